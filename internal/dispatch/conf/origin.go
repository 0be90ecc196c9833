package conf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// origins say which entity each table of the configuration came from.
type origins map[tomlfile.Key]*schema.Entity

// came records the entity that a table came from.
func (t *translator) came(table tomlfile.Key, e *schema.Entity) {
	if t.origins == nil {
		t.origins = origins{}
	}
	t.origins[table] = e
}

// sources lists, for the keys whose attribute is not their name in camel case, the attributes that may have set them.
var sources = map[string][]string{
	"listen":            {"port", "host"},
	"to":                {"host", "port"},
	"tls":               {"sslProfile"},
	"auth":              {"saslMechanisms", "authenticatePeer"},
	"auth_service":      {"saslPlugin"},
	"user":              {"saslUsername"},
	"password":          {"saslPassword"},
	"password_file":     {"saslPassword"},
	"idle_timeout":      {"idleTimeoutSeconds"},
	"handshake_timeout": {"initialHandshakeTimeoutSeconds"},
	"session_window":    {"maxSessionFrames"},
	"properties":        {"openProperties"},
	"failover":          {"failoverUrls"},
	"vhost":             {"policyVhost"},
	"http":              {"httpRootDir"},
	"ca_file":           {"caCertFile"},
	"key_file":          {"privateKeyFile"},
	"key_password":      {"password"},
	"key_password_file": {"password", "passwordFile"},
	"versions":          {"protocols"},
	"identity":          {"uidFormat"},
	"identity_map_file": {"uidNameMappingFile"},
	"send_phase":        {"ingressPhase"},
	"receive_phase":     {"egressPhase"},
	"container":         {"containerId"},
	"add_prefix":        {"addExternalPrefix"},
	"remove_prefix":     {"delExternalPrefix"},
	"link_timeout":      {"helloMaxAgeSeconds"},
	"group":             {"groups"},
	"default_group":     {"allowUnknownUser"},
	"import_dir":        {"policyDir"},
	"name":              {"hostname"},
	"file":              {"outputFile"},
}

// validate returns the router's own findings, in the terms of the entities.
func (t *translator) validate() error {
	var err error
	if t.offline {
		err = t.withStandInUser().ValidateOffline()
	} else {
		_, err = t.config.Effective()
	}
	findings, ok := errors.AsType[tomlfile.Errors](err)
	if !ok {
		return err
	}
	traced := make([]error, len(findings))
	for i, finding := range findings {
		traced[i] = t.origins.trace(finding)
	}
	return errors.Join(traced...)
}

var (
	firstField = regexp.MustCompile(`^\.(\w+)`)
	otherKey   = regexp.MustCompile(`\bin ([a-z_.]+\[\d+\])[\w.]*`) // as a finding points to the key that it clashes with
)

// trace finds the innermost table around a finding's key that came from an entity.
func (o origins) trace(finding *tomlfile.Error) error {
	message := otherKey.ReplaceAllStringFunc(finding.Message, func(place string) string {
		if e := o[tomlfile.Key(otherKey.FindStringSubmatch(place)[1])]; e != nil && e.Line > 0 {
			return fmt.Sprintf("at %s:%d", e.File, e.Line)
		}
		return place
	})
	for end := len(finding.Key); end > 0; end = strings.LastIndexAny(finding.Key[:end], ".[") {
		e := o[tomlfile.Key(finding.Key[:end])]
		if e == nil {
			continue
		}
		if m := firstField.FindStringSubmatch(finding.Key[end:]); m != nil {
			return e.Errorf(sourceOf(e, m[1]), "%s", message)
		}
		return e.Errorf("", "%s", message)
	}
	return finding
}

// sourceOf returns the attribute of e that a key came from, or "".
func sourceOf(e *schema.Entity, key string) (unset string) {
	for _, name := range append([]string{camelCase(key)}, sources[key]...) {
		switch a := e.Type.Attribute(name); {
		case a == nil:
		case e.Has(a.Name):
			return a.Name
		case unset == "":
			unset = a.Name
		}
	}
	return unset
}

// placed gives an error the place of its entity, unless it has one.
// Errors whose wording tools match on are made with none.
func placed(e *schema.Entity, err error) error {
	if _, ok := errors.AsType[*tomlfile.Error](err); ok || err == nil {
		return err
	}
	return e.Errorf("", "%v", err)
}
