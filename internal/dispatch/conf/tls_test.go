package conf

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecurityLevelLimitsSuitesAndWarnsOfTheRest(t *testing.T) {
	c, warnings := convert(t, "sslProfile {|name: a|ciphers: AES256+AESGCM+aRSA:@SECLEVEL=3|}")
	assert.Equal(t, []string{"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"}, c.TLS["a"].Ciphers)
	assert.Contains(t, warnings, "f:3: sslProfile.ciphers: @SECLEVEL=3 limits only the cipher suites")

	_, warnings = convert(t, "sslProfile {|name: a|ciphers: DEFAULT@SECLEVEL=1|}")
	assert.Empty(t, warnings)
}
