package agent

import (
	"cmp"
	"slices"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/router"
)

// This file has the entities that say where messages go: address, linkRoute and autoLink.

// addressRules leaves out a rule "#" that has no name, since that is the router's defaultDistribution.
func (a *agent) addressRules() (entries []entry) {
	rules := a.router.Config().Addresses // as they were written, and in that order
	base := baseRule(rules)
	for i, rule := range rules {
		if !isBase(rule) || rule.Name != "" {
			entries = append(entries, entry{addressRuleEntity(rule, base), func(c *router.Config) { conf.RemoveAddress(c, i) }})
		}
	}
	return entries
}

func isBase(rule router.AddressRule) bool { return rule.Pattern == "#" }

// baseRule returns the rule that the others inherit from, which is zero if none is written.
func baseRule(rules []router.AddressRule) router.AddressRule {
	if i := slices.IndexFunc(rules, isBase); i >= 0 {
		return rules[i]
	}
	return router.AddressRule{}
}

func addressRuleEntity(rule, base router.AddressRule) entity {
	send, receive := valueOr(cmp.Or(rule.SendPhase, base.SendPhase), 0), valueOr(cmp.Or(rule.ReceivePhase, base.ReceivePhase), 0)
	return entity{
		"name": rule.Name, "prefix": orNull(rule.Prefix), "pattern": orNull(rule.Pattern),
		"distribution": ruleDistribution(rule, base),
		"waypoint":     send == 0 && receive == 1, "ingressPhase": send, "egressPhase": receive,
		"priority":       valueOr(cmp.Or(rule.Priority, base.Priority), -1),
		"enableFallback": valueOr(cmp.Or(rule.Fallback, base.Fallback), false),
	}
}

// ruleDistribution takes rules as they were given, in which a word may have any of its spellings.
func ruleDistribution(rule, base router.AddressRule) string {
	// The router has validated both. One that is left out is an error here, which leaves the default.
	var mode fanout.Mode
	_ = mode.Fanout.UnmarshalText([]byte(cmp.Or(rule.Fanout, base.Fanout)))
	_ = mode.Bias.UnmarshalText([]byte(cmp.Or(rule.Bias, base.Bias)))
	return distribution(valueOr(cmp.Or(rule.Available, base.Available), true), mode)
}

func (a *agent) linkRoutes() (entries []entry) {
	for i, route := range a.router.Config().LinkRoutes {
		entries = append(entries, entry{entity{
			"name": route.Name, "prefix": orNull(route.Prefix), "pattern": orNull(route.Pattern),
			"direction": string(route.Direction), "distribution": "linkBalanced",
			"connection": orNull(route.Connection), "containerId": orNull(route.Container),
			"addExternalPrefix": orNull(route.AddPrefix), "delExternalPrefix": orNull(route.RemovePrefix),
		}, removeAt(i, func(c *router.Config) *[]router.LinkRouteConfig { return &c.LinkRoutes })})
	}
	return entries
}

func (a *agent) observeLinkRoutes(entries []entry) {
	a.inspect(func(c *core.Core) {
		for i, e := range entries {
			if e.entity["operStatus"] = "inactive"; c.LinkRouteIsActive(i) {
				e.entity["operStatus"] = "active"
			}
		}
	})
}

func (a *agent) autoLinks() (entries []entry) {
	for i, link := range a.router.Effective().AutoLinks {
		if link.ExternalAddress == link.Address {
			link.ExternalAddress = ""
		}
		entries = append(entries, entry{entity{
			"name": link.Name, "address": link.Address, "externalAddress": orNull(link.ExternalAddress),
			"direction": string(link.Direction), "phase": *link.Phase, "fallback": link.Fallback,
			"connection": orNull(link.Connection), "containerId": orNull(link.Container),
		}, removeAt(i, func(c *router.Config) *[]router.AutoLinkConfig { return &c.AutoLinks })})
	}
	return entries
}

func (a *agent) observeAutoLinks(entries []entry) {
	var states []core.AutoLinkState
	a.inspect(func(c *core.Core) { states = c.AutoLinkStates() })
	for i, state := range states[:min(len(states), len(entries))] { // a reload may have come between
		e := entries[i].entity
		e["operStatus"], e["lastError"] = string(state.State), orNull(state.LastError)
		if state.LinkID != 0 {
			e["linkRef"] = formatID(state.LinkID)
		}
	}
}
