package router

import (
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

// meshTerms are what a reload may change of a router's part in the mesh.
type meshTerms struct {
	gate         *admission.Gate
	join         []string
	links        []meshdial.Fixed
	names        []string              // of each
	logins       map[string]*meshLogin // by the Login of a link
	core         core.MeshTerms
	ruleDigest   string
	insecure     bool
	loopbackOnly bool // it has neither credentials nor insecure = true
}

func (m *meshNode) newTerms(config Config) (*meshTerms, error) {
	mesh := config.Mesh
	terms := &meshTerms{join: mesh.Join, insecure: mesh.Insecure, loopbackOnly: mesh.SecretFile == "" && mesh.TLS == "" && !mesh.Insecure}
	terms.core = core.MeshTerms{TrustEdges: mesh.TrustEdges, RoutesLevel: slog.LevelDebug}
	if mesh.Topology == TopologyExplicit {
		terms.core.RoutesLevel = slog.LevelInfo // whoever lays out a topology wants to see it take effect
	}
	if err := m.addLinks(terms, config); err != nil {
		return nil, err
	}
	gate := config.admissionConfig(m.boot)
	gate.Self.ID, gate.Admit, gate.Logger = m.id, m.admit, m.log
	var err error
	if terms.gate, err = admission.New(gate); err != nil {
		return nil, err
	}
	terms.ruleDigest, err = config.ruleDigest()
	return terms, err
}

func (m *meshNode) setTerms(terms *meshTerms) {
	m.terms.Store(terms)
	m.engine.do(func(c *core.Core, now time.Time) { c.SetMeshTerms(terms.core, now) })
}

// prepareReload takes an effective configuration that needs no restart, and changes
// nothing. The function that it returns applies it, at any time in the node's
// life. That does not wait for the network, and takes the engine's lock.
func (m *meshNode) prepareReload(config Config) (commit func(), err error) {
	terms, err := m.newTerms(config)
	if err != nil {
		return nil, err
	}
	return func() {
		m.turning.Lock()
		defer m.turning.Unlock()
		m.setTerms(terms)
		if m.membership != nil {
			m.membership.SetRuleDigest(terms.ruleDigest)
		}
		if m.dialling {
			m.dialer.Reconfigure(terms.join, terms.links)
		}
	}, nil
}
