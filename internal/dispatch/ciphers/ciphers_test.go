package ciphers

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSelect(t *testing.T) {
	const (
		rsa128, rsa256 = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"
		chacha         = "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"
	)
	for cipherString, want := range map[string][]string{
		"ECDHE-RSA-AES128-GCM-SHA256":                       {rsa128},
		"AES256-SHA, ECDHE-ECDSA-CHACHA20-POLY1305":         {"TLS_RSA_WITH_AES_256_CBC_SHA", chacha},
		"ECDH+AESGCM+aRSA:DH+AES:!aNULL:+AES128:@STRENGTH":  {rsa128, rsa256},
		"ECDH+AESGCM+aRSA:-AES128:-AES256:ECDH+AESGCM+aRSA": {rsa128, rsa256},
		"!AES128:ECDH+AESGCM+aRSA":                          {rsa256},
		"ECDH+AESGCM+aRSA;!AES128":                          {rsa256},
		"AES256-SHA:@SECLEVEL=2":                            {"TLS_RSA_WITH_AES_256_CBC_SHA"},
		"AESGCM+aRSA@SECLEVEL=3":                            {rsa128, rsa256},
		"@SECLEVEL=4:AES+aRSA":                              {rsa256},
		"@SECLEVEL=5:AESGCM+aRSA:@SECLEVEL=3":               {rsa128, rsa256},
		"HIGH:!AES:!aRSA":                                   {chacha},
	} {
		got, err := Select(cipherString)
		assert.NoError(t, err, cipherString)
		assert.ElementsMatch(t, want, got, cipherString)
	}
	for _, cipherString := range []string{"", "RC4:3DES", "ALL:!HIGH", "Blah", "!", "@", "kRSA:@SECLEVEL=3"} {
		_, err := Select(cipherString)
		assert.ErrorContains(t, err, "allows none", cipherString)
	}
	for _, cipherString := range []string{"ALL:@SECLEVEL=6", "ALL:@SECLEVEL=", "ALL@SECLEVEL=33", "ALL:@FAST"} {
		_, err := Select(cipherString)
		assert.ErrorContains(t, err, "is neither @STRENGTH nor", cipherString)
	}
}

func FuzzSelect(f *testing.F) {
	f.Add("ECDH+AESGCM:-RSA:!MD5:+AES:@SECLEVEL=2")
	f.Fuzz(func(t *testing.T, cipherString string) {
		names, err := Select(cipherString)
		assert.Equal(t, err == nil, len(names) > 0)
	})
}
