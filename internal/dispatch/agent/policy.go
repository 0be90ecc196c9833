package agent

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/router"
)

// policyTypes returns the types policy, vhost and vhostStats.
func (a *agent) policyTypes() []*entityType {
	v := &vhosts{agent: a, names: map[string]string{}}
	return []*entityType{
		{Type: schema.Policy, list: a.policy},
		{Type: schema.Vhost, list: v.list, create: v.create, update: v.update, remove: v.remove},
		{Type: schema.VhostStats, list: a.vhostStats},
	}
}

func (a *agent) policy(*request) []entity {
	var report core.PolicyReport
	a.inspect(func(c *core.Core) { report = c.PolicyReport(false) })
	config := a.router.Effective()
	p := valueOr(config.Policy, router.PolicyConfig{})
	return []entity{{
		"identity":                "policy/None",
		"name":                    "policy/None",
		"maxConnections":          config.Router.MaxConnections,
		"maxMessageSize":          p.MaxMessageSize,
		"enableVhostPolicy":       valueOr(p.Enforce, false),
		"enableVhostNamePatterns": p.NamePatterns,
		"policyDir":               p.ImportDir,
		"defaultVhost":            p.DefaultVhost,
		"connectionsProcessed":    report.ConnectionsApproved + report.ConnectionsDenied,
		"connectionsDenied":       report.ConnectionsDenied,
		"connectionsCurrent":      report.Connections,
		"linksDenied":             report.SendersDenied + report.ReceiversDenied,
		"maxMessageSizeDenied":    report.OversizeMessages,
		"totalDenials":            report.Denials(),
	}}
}

func (a *agent) vhostStats(*request) []entity {
	var report core.PolicyReport
	a.inspect(func(c *core.Core) { report = c.PolicyReport(true) })
	entities := make([]entity, len(report.Vhosts))
	for i, v := range report.Vhosts {
		entities[i] = entity{
			"identity":             "vhostStats/" + v.Name,
			"name":                 "vhostStats/" + v.Name,
			"id":                   v.Name,
			"hostname":             v.Name,
			"connectionsApproved":  v.ConnectionsApproved,
			"connectionsDenied":    v.ConnectionsDenied,
			"connectionsCurrent":   len(v.Seats),
			"sessionDenied":        v.SessionsDenied,
			"senderDenied":         v.SendersDenied,
			"receiverDenied":       v.ReceiversDenied,
			"maxMessageSizeDenied": v.OversizeMessages,
			"perUserState":         remotesBy(v.Seats, func(s policy.Seat) string { return s.User }),
			"perHostState":         remotesBy(v.Seats, func(s policy.Seat) string { return s.Remote.Addr().String() }),
		}
	}
	return entities
}

// remotesBy lists the remote addresses of connections under their keys.
func remotesBy(seats []policy.Seat, key func(policy.Seat) string) map[string][]string {
	remotes := map[string][]string{}
	for _, s := range seats {
		remotes[key(s)] = append(remotes[key(s)], s.Remote.String())
	}
	for _, list := range remotes {
		slices.Sort(list)
	}
	return remotes
}
