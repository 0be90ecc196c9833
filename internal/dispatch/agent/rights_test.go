package agent

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/logbook"
)

func TestOnlyTheRightToConfigureOpensSocketsOrFiles(t *testing.T) {
	t.Parallel()
	const needs = `needs manage = "configure"`
	updatingLog := props{"operation": "UPDATE", "identity": "log/DEFAULT"}
	for name, rights := range map[string]string{
		"on loopback":   "",
		"all may write": "router = { manage = 'write' }",
		"a user, not others": "user = [{ name = 'anonymous', manage = 'write' }, { name = 'admin', manage = 'configure' }]\n" +
			"listener = [{ listen = '127.0.0.1:0', auth = 'anonymous' }]",
	} {
		t.Run(name, func(t *testing.T) {
			g, path := startRig(t, rights), filepath.Join(t.TempDir(), "file")
			before := g.router.Config()
			g.refused(403, needs, creating("listener"), props{"host": "127.0.0.1", "port": "0", "httpRootDir": t.TempDir()})
			g.refused(403, needs, creating("connector"), props{"port": portOf(t, g.router.Addrs()[0]), "saslUsername": "u", "saslPassword": "file:" + path})
			g.refused(403, needs, creating("sslProfile"), props{"name": "p", "caCertFile": path})
			g.refused(403, needs, creating("authServicePlugin"), props{"name": "s", "host": "127.0.0.1", "port": portOf(t, g.router.Addrs()[0])})
			g.refused(403, needs, deleting("listener", g.query("listener", nil)[0]), nil)
			g.refused(403, needs, updatingLog, props{"outputFile": path})
			assert.Equal(t, before, g.router.Config())
			assert.NoFileExists(t, path)

			g.must(200, updatingLog, props{"enable": "error+"})
			g.must(201, creating(addressType), props{"prefix": "a"})
		})
	}
}

func TestUserWhoMayConfigureMayAlsoWrite(t *testing.T) {
	t.Parallel()
	g := startRig(t, "user = [{ name = 'anonymous', manage = 'configure' }]")
	g.must(201, creating("listener"), props{"host": "127.0.0.1", "port": "0"})
	g.must(201, creating(addressType), props{"prefix": "a"})
}

func TestLogIsNotShownToOtherMachinesByDefault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rights   coretest.Option
		loopback bool
		want     error
	}{
		"by default":              {coretest.Users(), false, errLogIsLocal},
		"by default, on loopback": {coretest.Users(), true, nil},
		"all may read":            {func(c *coretest.Config) { c.Manage = new(access.ManageRead) }, false, nil},
		"the user may read":       {coretest.Users(coretest.User{Name: "ann", Manage: access.ManageRead}), false, nil},
	} {
		a := &agent{do: coretest.New(t, c.rights).Do, log: new(logbook.Ring)}
		_, err := a.recentLog(&request{from: core.Requester{User: "ann", Loopback: c.loopback}})
		assert.Equal(t, c.want, err, name)
	}
}
