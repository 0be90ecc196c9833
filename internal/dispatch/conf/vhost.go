package conf

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/internal/wire"
	"github.com/signalbox-router/signalbox/router"
)

const (
	// UnknownUsersGroup is the group that allowUnknownUser opens to all.
	UnknownUsersGroup = "$default"
	// UserPlaceholder is how Dispatch spells [policy.UserPlaceholder].
	UserPlaceholder = "${user}"
)

// Abilities holds the ability that each switch of a group stands for. It must not be changed.
var Abilities = map[string]router.Ability{
	"allowDynamicSource":     router.AllowDynamicSource,
	"allowAnonymousSender":   router.AllowAnonymousSender,
	"allowUserIdProxy":       router.AllowUserIDProxy,
	"allowWaypointLinks":     router.AllowWaypoint,
	"allowFallbackLinks":     router.AllowFallback,
	"allowDynamicLinkRoutes": router.AllowLinkRoutes,
	"allowAdminStatusUpdate": router.AllowCloseConnections,
}

// Vhost translates one entity of that type. The router validates the result.
func Vhost(e *schema.Entity) (v router.VhostConfig, warnings []error, _ error) {
	v = router.VhostConfig{
		Name:                  e.String("hostname"),
		Aliases:               e.Words("aliases"),
		MaxConnections:        optionalNumber(e, "maxConnections"),
		MaxConnectionsPerUser: optionalNumber(e, "maxConnectionsPerUser"),
		MaxConnectionsPerHost: optionalNumber(e, "maxConnectionsPerHost"),
		MaxMessageSize:        optionalSize(e, "maxMessageSize"),
	}
	if e.Bool("allowUnknownUser") {
		v.DefaultGroup = UnknownUsersGroup
	}
	groups := e.Map("groups")
	if len(groups) > 0 {
		v.Groups = make(map[string]router.UserGroupConfig, len(groups))
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g, unknown, err := userGroup(groups[name])
		v.Groups[name] = g
		for _, key := range unknown {
			warnings = append(warnings, e.Errorf("groups", "the group %s has %s, which is no setting of a group and has no effect, as in Dispatch; %s",
				spell.Quote(name), spell.Quote(key), spell.Hint(key, schema.VhostGroup.AttributeNames())))
		}
		if err != nil {
			errs = append(errs, e.Errorf("groups", "the group %s: %v", spell.Quote(name), err))
		}
	}
	return v, warnings, errors.Join(errs...)
}

// userGroup also returns the keys that mean nothing.
func userGroup(value any) (g router.UserGroupConfig, unknown []string, _ error) {
	settings, ok := schema.Plain(value).(map[string]any) // a copy
	if !ok {
		return g, nil, errors.New("must be a map of settings")
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if schema.VhostGroup.Attribute(key) == nil {
			unknown = append(unknown, key)
			delete(settings, key)
		}
	}
	e, err := schema.New(schema.VhostGroup, settings)
	if found, ok := errors.AsType[tomlfile.Errors](err); ok {
		return g, unknown, fmt.Errorf("%s: %s", strings.TrimPrefix(found[0].Key, schema.VhostGroup.Name+"."), found[0].Message)
	}
	g = groupLimits(e)
	g.Users, g.Hosts = e.Words("users"), e.Words("remoteHosts")
	for _, key := range slices.Sorted(maps.Keys(Abilities)) {
		if e.Bool(key) {
			g.Allow = append(g.Allow, Abilities[key])
		}
	}
	if g.Send, g.SendPatterns, err = addresses(e, "targets", "targetPattern"); err == nil {
		g.Receive, g.ReceivePatterns, err = addresses(e, "sources", "sourcePattern")
	}
	return g, unknown, err
}

// groupLimits brings those of a connection within what AMQP and the router can have, as Dispatch does.
func groupLimits(e *schema.Entity) router.UserGroupConfig {
	g := router.UserGroupConfig{
		MaxConnectionsPerUser: optionalNumber(e, "maxConnectionsPerUser"),
		MaxConnectionsPerHost: optionalNumber(e, "maxConnectionsPerHost"),
		MaxMessageSize:        optionalSize(e, "maxMessageSize"),
		MaxSenders:            optionalNumber(e, "maxSenders"),
		MaxReceivers:          optionalNumber(e, "maxReceivers"),
		MaxFrameSize:          min(number(e, "maxFrameSize"), endpoint.MaxMaxFrameSize),
		MaxSessions:           min(number(e, "maxSessions"), endpoint.MaxMaxSessions),
		SessionWindowBytes:    min(e.Int("maxSessionWindow"), math.MaxInt32*wire.MinMaxFrameSize),
	}
	if g.MaxFrameSize > 0 {
		g.MaxFrameSize = max(g.MaxFrameSize, wire.MinMaxFrameSize)
	}
	return g
}

// addresses reads the two ways to list those of one direction.
func addresses(e *schema.Entity, namesKey, patternsKey string) (names, patterns []string, _ error) {
	if e.Has(namesKey) && e.Has(patternsKey) {
		return nil, nil, fmt.Errorf("has both %s and %s; give only one of them", namesKey, patternsKey)
	}
	names, patterns = e.Words(namesKey), e.Words(patternsKey)
	for _, list := range [][]string{names, patterns} {
		for i, text := range list {
			if strings.Count(text, policy.UserPlaceholder) != strings.Count(text, UserPlaceholder) {
				return nil, nil, fmt.Errorf("%s has %q, which would stand for the user's name; write %q for that",
					spell.Quote(text), policy.UserPlaceholder, UserPlaceholder)
			}
			list[i] = strings.ReplaceAll(text, UserPlaceholder, policy.UserPlaceholder)
		}
	}
	return names, patterns, nil
}

func optionalSize(e *schema.Entity, name string) *int64 {
	if !e.Has(name) {
		return nil
	}
	return new(e.Int(name))
}
