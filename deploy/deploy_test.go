// Package deploy has no code. Its tests keep the files beside them true to the router.
package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/router"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// find returns what the group of a pattern matches.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(t, match, pattern)
	return match[1]
}

func number(t *testing.T, text, prefix string) int {
	t.Helper()
	n, err := strconv.Atoi(find(t, text, prefix+`(\d+)`))
	require.NoError(t, err)
	return n
}

// parse reads a configuration in a folder that has the files which the docs tell one to put there.
func parse(t *testing.T, toml string) router.Config {
	t.Helper()
	folder := filepath.Dir(certtest.NewAuthority(t).IssueServer().Cert)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "mesh.key"), []byte("a secret that is long enough\n"), 0o600))
	config, err := router.ParseConfig(filepath.Join(folder, "router.toml"), []byte(toml))
	require.NoError(t, err)
	config, err = config.Effective()
	require.NoError(t, err)
	return config
}

func TestUnitAndImageSuitTheConfiguration(t *testing.T) {
	toml, unit, image := read(t, "router.toml"), read(t, "signalbox.service"), read(t, "Dockerfile")
	config := parse(t, toml)
	assert.Greater(t, time.Duration(number(t, unit, "TimeoutStopSec="))*time.Second, *config.Router.DrainTimeout)
	assert.Greater(t, number(t, unit, "LimitNOFILE="), config.Router.MaxConnections)
	assert.Contains(t, toml, `data_dir = "/var/lib/`+find(t, unit, `StateDirectory=(\w+)`)+`"`)
	assert.Contains(t, toml, `data_dir = "`+find(t, image, `/out/data (/\S+)`)+`"`)
	assert.Equal(t, find(t, read(t, "../go.mod"), `\ngo (\d+\.\d+)`), find(t, image, `golang:(\S+)`))

	_, mesh, _ := strings.Cut(toml, "# For several routers:\n")
	assert.NotNil(t, parse(t, toml+strings.ReplaceAll(mesh, "# ", "")).Mesh, "the table in the comment")
}

func TestStatefulSetSuitsItsConfiguration(t *testing.T) {
	manifest := read(t, "kubernetes.yaml")
	t.Setenv(find(t, manifest, `env:\s+- name: (\w+)`), "signalbox-0")
	t.Setenv("ADMIN_PASSWORD_HASH", password.Masked)
	t.Setenv("APP_PASSWORD_HASH", password.Masked)
	config := parse(t, find(t, manifest, `(?s)router\.toml: \|\n(.*?)\n---`))

	assert.Equal(t, "signalbox-0", config.Router.ID)
	assert.Equal(t, []string{find(t, manifest, `serviceName: (\S+)`) + ":7672"}, config.Mesh.Join)
	for name, listen := range map[string]string{"amqps": config.Listeners[0].Listen, "mesh": config.Mesh.Listen, "https": config.HTTP.Listen} {
		assert.Equal(t, ":"+find(t, manifest, `name: `+name+`\s+containerPort: (\d+)`), listen)
	}
	left := number(t, manifest, "terminationGracePeriodSeconds: ") - number(t, manifest, `sleep:\s+seconds: `)
	assert.Greater(t, time.Duration(left)*time.Second, *config.Router.DrainTimeout)
}
