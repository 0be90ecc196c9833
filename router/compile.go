package router

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"math/rand/v2"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/vocabulary"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/internal/version"
)

// This file turns an effective Config into what the core and the mesh take.

func (c Config) coreSettings(users *access.Users) core.Settings {
	// On a 32-bit machine the address space is the tighter limit.
	memoryLimit := int(min(c.Router.MemoryLimit, math.MaxInt/2))
	settings := core.Settings{
		ID:              c.Router.ID,
		Version:         version.String(),
		MemoryLimit:     memoryLimit,
		MaxMessageSize:  int(min(c.Router.MaxMessageSize, int64(memoryLimit/8))),
		MaxConnections:  c.Router.MaxConnections,
		MaxLinks:        c.Router.MaxLinks,
		Users:           users,
		ChecksUserID:    c.checksUserID(),
		LogLevel:        c.Log.Level.Level(),
		LogsConnections: c.Log.Connections,
		Policy:          c.corePolicy(),
		LinkRoutes:      c.coreLinkRoutes(),
		AutoLinks:       c.coreAutoLinks(),
	}
	if c.Router.Manage != "" {
		settings.Manage = new(manageRights[c.Router.Manage])
	}
	if c.Router.Vocabulary == VocabularyDispatch {
		settings.Vocabulary = vocabulary.Dispatch()
	}
	if c.Mesh != nil {
		settings.Mesh = &core.MeshSettings{Boot: newBootID(), Edge: c.Mesh.Role == RoleEdge, LinkTimeout: c.Mesh.LinkTimeout}
	}
	for _, rule := range c.Addresses {
		r := rule.coreSettings()
		settings.Rules.Add(r.Pattern, r)
	}
	return settings
}

func (r AddressRule) coreSettings() *core.Rule {
	pattern, _ := addr.ParsePattern(r.Pattern) // Effective has parsed it before
	var queues []core.QueueRule
	for _, q := range r.Queues {
		queues = append(queues, q.coreSettings())
	}
	modes := make(map[string]fanout.Mode, len(r.LBModeBySubject))
	for subject, mode := range r.LBModeBySubject {
		modes[subject] = valueNamed[fanout.Mode](mode)
	}
	var priority *uint8
	if r.Priority != nil {
		priority = new(uint8(*r.Priority))
	}
	return &core.Rule{
		Pattern:             pattern,
		Mode:                fanout.Mode{Fanout: valueNamed[fanout.Fanout](r.Fanout), Bias: valueNamed[fanout.Bias](r.Bias)},
		ModeBySubject:       modes,
		FailWithoutConsumer: r.NoConsumer == NoConsumerFail,
		Linger:              *r.Linger,
		ReleaseUndelivered:  r.Undelivered == UndeliveredRelease,
		DropForSlowConsumer: r.SlowConsumer == SlowConsumerDrop,
		StallTimeout:        *r.StallTimeout,
		ForbiddenOptions:    ^linkopt.SetOf(r.ClientOptions...),
		Queues:              queues,
		MaxBehind:           r.MaxBehind,
		RelaysSettlement:    r.Settlement == SettlementRelay,
		IgnoresSelectors:    r.Selectors == SelectorsIgnore,
		Priority:            priority,
		HeedsHeaderPriority: *r.HeaderPriority,
		Unavailable:         !*r.Available,
		SendPhase:           core.Stage(*r.SendPhase),
		ReceivePhase:        core.Stage(*r.ReceivePhase),
		HasFallback:         *r.Fallback,
	}
}

// valueNamed takes a name that [named] has returned.
func valueNamed[V any, Reader interface {
	*V
	nameReader
}, Name ~string](name Name) (value V) {
	_ = Reader(&value).UnmarshalText([]byte(name)) // Effective has read it before
	return value
}

var onErrorPolicies = map[OnErrorPolicy]dq.OnError{OnErrorBlock: dq.Block, OnErrorPark: dq.Park, OnErrorSkip: dq.Skip}

func (q QueueConfig) coreSettings() core.QueueRule {
	rule := core.QueueRule{
		Name: q.Name,
		Settings: dq.Settings{
			MaxAttempts:     *q.MaxAttempts,
			RetryDelay:      q.RetryDelay,
			DeadLetter:      q.DeadLetter,
			DedupeWindow:    q.DedupeWindow,
			Quorum:          q.Quorum,
			Ordered:         q.Ordered,
			Lanes:           q.Lanes,
			PackageMessages: q.PackageMessages,
			PackageBytes:    int(q.PackageBytes),
			PackageWait:     q.PackageWait,
			OnError:         onErrorPolicies[q.OnError],
			MaxParked:       q.MaxParked,
		},
		Member: dq.MemberSettings{
			SchedulerWeight: uint16(q.SchedulerWeight),
			Heartbeat:       q.Heartbeat,
			Activation:      q.Activation,
			Weight:          uint32(*q.Weight),
			AcceptTime:      q.AcceptTime,
			CompleteTime:    q.CompleteTime,
			Tasks:           q.Tasks,
		},
	}
	if q.Settle == SettleStored {
		rule.Stored, rule.MaxStored = true, q.MaxStored
	}
	return rule
}

// newBootID returns a number that tells this run of the router from any other. It is never 0.
func newBootID() uint64 { return 1 + rand.Uint64N(math.MaxUint64) }

func (c Config) admissionConfig(boot uint64) admission.Config {
	m := c.Mesh
	config := admission.Config{
		Self: admission.Identity{
			ID: c.Router.ID, Boot: boot, Edge: m.Role == RoleEdge, Zone: m.Zone, LinkTimeout: m.LinkTimeout,
			Versions: admission.Versions{Oldest: overlay.ProtocolVersion, Newest: overlay.ProtocolVersion},
		},
		CrossZoneCost: m.CrossZoneCost,
		Secrets:       admission.SecretFiles{Mesh: m.SecretFile, Edge: m.EdgeSecretFile},
		TLS:           c.TLS[m.TLS].files(),
	}
	if m.Role == RoleEdge {
		config.Secrets = admission.SecretFiles{Mesh: cmp.Or(m.SecretFile, m.EdgeSecretFile)}
	}
	return config
}

// ruleDigest is equal on routers whose address rules mean the same, however they were written.
func (c Config) ruleDigest() (string, error) {
	normalForm, err := tomlfile.Encode(Config{Addresses: c.Addresses})
	sum := sha256.Sum256(normalForm)
	return hex.EncodeToString(sum[:8]), err
}

func (c Config) coreAutoLinks() (links []core.AutoLink) {
	for _, l := range c.AutoLinks {
		links = append(links, core.AutoLink{
			Peering: core.Peering{Connection: l.Connection, Container: l.Container},
			Name:    l.Name, Address: addr.Normalize(l.Address), External: l.ExternalAddress,
			Phase: core.Stage(*l.Phase), Inbound: l.Direction == DirectionIn, Fallback: l.Fallback,
		})
	}
	return links
}

func (c Config) coreLinkRoutes() (routes []core.LinkRoute) {
	for _, r := range c.LinkRoutes {
		routes = append(routes, core.LinkRoute{
			Peering: core.Peering{Connection: r.Connection, Container: r.Container},
			Name:    r.Name, Match: cmp.Or(r.Prefix, r.Pattern), IsPrefix: r.Prefix != "", Inbound: r.Direction == DirectionIn,
			AddPrefix: r.AddPrefix, RemovePrefix: r.RemovePrefix, RefusesResumable: !*r.Resumable,
		})
	}
	return routes
}
