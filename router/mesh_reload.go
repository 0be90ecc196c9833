package router

import (
	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

// meshTerms are what a reload may change of a router's part in the mesh.
type meshTerms struct {
	gate         *admission.Gate
	join         []string
	links        []meshdial.Fixed
	ruleDigest   string
	loopbackOnly bool // it has neither credentials nor insecure = true
}

func (m *meshNode) newTerms(config Config) (*meshTerms, error) {
	mesh := config.Mesh
	terms := &meshTerms{join: mesh.Join, loopbackOnly: mesh.SecretFile == "" && mesh.TLS == "" && !mesh.Insecure}
	for _, link := range mesh.Links {
		terms.links = append(terms.links, meshdial.Fixed{Address: link.To, Cost: link.Cost})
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
		m.terms.Store(terms)
		if m.membership != nil {
			m.membership.reload(terms.ruleDigest)
		}
		if m.dialling {
			m.dialer.Reconfigure(terms.join, terms.links)
		}
	}, nil
}
