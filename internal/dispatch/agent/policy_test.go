package agent

import (
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

const managersVhost = `
policy.default_vhost = "managers"
[[vhost]]
name = "managers"
default_group = "all"
[vhost.group.all]
hosts = "localhost"
send = "$management"
send_patterns = "{user}.#"
allow = "dynamic_source"
`

func onVhost(operation, name string) props {
	return props{"operation": operation, "type": schema.Vhost.FullName(), "name": name}
}

func TestVhostIsCreatedUpdatedAndDeleted(t *testing.T) {
	g := startRig(t, managersVhost)
	groups := props{"$default": props{"remoteHosts": "*", "targets": "a, tmp-${user}", "allowAnonymousSender": true, "maxSenders": 5}}
	created := g.must(201, onVhost("CREATE", "mine"), props{"hostname": "shop", "allowUnknownUser": "yes", "groups": groups})
	assertHas(t, created, props{"identity": "vhost/shop", "name": "mine", "maxConnections": 65535, "groups": groups})
	assert.Equal(t, 400, g.call(onVhost("CREATE", "again"), props{"hostname": "shop"}).code)

	session := g.connect(&amqp.ConnOptions{HostName: "shop"})
	g.sender(session, "tmp-anonymous")
	_, err := session.NewSender(t.Context(), "b", nil)
	assert.ErrorContains(t, err, "amqp:unauthorized-access")
	stats := g.await(schema.VhostStats.FullName(), props{"hostname": "shop", "connectionsCurrent": 1, "senderDenied": 1})
	assert.Len(t, stats["perUserState"].(props)["anonymous"], 1)
	g.await(schema.Policy.FullName(), props{"enableVhostPolicy": true, "connectionsProcessed": 2, "linksDenied": 1, "totalDenials": 1})

	assertHas(t, g.must(200, onVhost("UPDATE", "mine"), props{"maxConnections": 7}), props{"maxConnections": 7, "groups": groups})
	refused := g.call(onVhost("UPDATE", "mine"), props{"aliases": "managers"})
	assert.Equal(t, 500, refused.code)
	assert.Contains(t, refused.description, "alias of a virtual host already")

	g.must(204, onVhost("DELETE", "mine"), nil)
	assert.Len(t, g.query(schema.Vhost.FullName(), nil), 1)
	g.await(schema.Policy.FullName(), props{"connectionsCurrent": 1})
}

func TestVhostUpdateKeepsWhatItsEntityCannotShow(t *testing.T) {
	g := startRig(t, managersVhost)
	want := g.router.Config().Vhosts
	want[0].MaxConnectionsPerUser = new(3)
	g.must(200, onVhost("UPDATE", "vhost/managers"), props{"maxConnectionsPerUser": 3, "allowUnknownUser": true})
	assert.Equal(t, want, g.router.Config().Vhosts)
}

func TestCreatingAVhostDoesNotTurnEnforcementOn(t *testing.T) {
	g := startRig(t, "")
	g.must(201, onVhost("CREATE", "a"), props{"hostname": "a"})
	assert.False(t, *g.router.Effective().Policy.Enforce)
}

func TestClosingAConnectionNeedsItsAbility(t *testing.T) {
	g := startRig(t, managersVhost)
	g.connect(&amqp.ConnOptions{ContainerID: "victim"})
	victim := g.await(schema.Connection.FullName(), props{"container": "victim"})
	update := props{"operation": "UPDATE", "type": schema.Connection.FullName(), "identity": victim["identity"]}
	require.Equal(t, 403, g.call(update, props{"adminStatus": "deleted"}).code)

	group := props{"remoteHosts": "*", "users": "*", "targets": "$management", "allowDynamicSource": true}
	g.must(200, onVhost("UPDATE", "vhost/managers"), props{"groups": props{"all": group}})
	g.must(200, update, props{"adminStatus": "deleted"})
}
