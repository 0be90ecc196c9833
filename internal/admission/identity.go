package admission

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// identityParts are what a user's name can be made of. Of an attribute that is repeated, the first counts.
var identityParts = map[string]func(*x509.Certificate) string{
	"subject":      subjectOf,
	"common_name":  func(c *x509.Certificate) string { return c.Subject.CommonName },
	"country":      func(c *x509.Certificate) string { return first(c.Subject.Country) },
	"state":        func(c *x509.Certificate) string { return first(c.Subject.Province) },
	"locality":     func(c *x509.Certificate) string { return first(c.Subject.Locality) },
	"organization": func(c *x509.Certificate) string { return first(c.Subject.Organization) },
	"unit":         func(c *x509.Certificate) string { return first(c.Subject.OrganizationalUnit) },
	"sha1":         func(c *x509.Certificate) string { return fmt.Sprintf("%x", sha1.Sum(c.Raw)) },
	"sha256":       func(c *x509.Certificate) string { return fmt.Sprintf("%x", sha256.Sum256(c.Raw)) },
	"sha512":       func(c *x509.Certificate) string { return fmt.Sprintf("%x", sha512.Sum512(c.Raw)) },
}

// IdentityParts returns the words that [TLSProfile.Identity] may hold, sorted.
func IdentityParts() []string { return slices.Sorted(maps.Keys(identityParts)) }

// identify joins those of the parts that the certificate has.
func identify(c *x509.Certificate, parts []string) string {
	if parts == nil {
		return c.Subject.CommonName
	}
	var found []string
	for _, part := range parts {
		if text := identityParts[part](c); text != "" {
			found = append(found, text)
		}
	}
	return strings.Join(found, ";")
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// attributeNames are those that OpenSSL has, and package pkix lacks or spells otherwise.
var attributeNames = map[string]string{
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC", "1.2.840.113549.1.9.1": "emailAddress",
	"2.5.4.4": "SN", "2.5.4.5": "serialNumber", "2.5.4.9": "street", "2.5.4.12": "title", "2.5.4.17": "postalCode", "2.5.4.42": "GN",
}

// subjectOf returns a subject as RFC 4514 writes it. That keeps to the
// certificate's own order of attributes, which [pkix.Name] forgets.
func subjectOf(c *x509.Certificate) string {
	var subject pkix.RDNSequence
	if _, err := asn1.Unmarshal(c.RawSubject, &subject); err != nil {
		return ""
	}
	var names []string
	for _, name := range slices.Backward(subject) {
		var attributes []string
		for _, attribute := range name {
			attributes = append(attributes, formatAttribute(attribute))
		}
		names = append(names, strings.Join(attributes, "+"))
	}
	return strings.Join(names, ",")
}

func formatAttribute(a pkix.AttributeTypeAndValue) string {
	name, known := attributeNames[a.Type.String()]
	if text, ok := a.Value.(string); ok && known {
		escaped := strings.TrimPrefix(pkix.Name{CommonName: text}.String(), "CN=")
		return name + "=" + escaped
	}
	return pkix.RDNSequence{{a}}.String()
}
