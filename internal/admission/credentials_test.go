package admission

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestWhoIsAdmitted(t *testing.T) {
	ours, theirs := certtest.NewAuthority(t), certtest.NewAuthority(t)
	cert := TLSFiles(ours.Issue())
	foreign := TLSFiles(theirs.Issue())
	foreign.CA = cert.CA
	expired := TLSFiles(ours.Issue(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }))
	clientOnly := TLSFiles(ours.Issue(func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }))
	a, b, ba, e := writeFile(t, secretA), writeFile(t, secretB), writeFile(t, secretB+"\n"+secretA), writeFile(t, secretEdge)
	var none TLSFiles
	interior := func(secret, edgeSecret string, files TLSFiles) Config {
		return Config{Secrets: SecretFiles{secret, edgeSecret}, TLS: files}
	}
	edge := func(secret string, files TLSFiles) Config {
		return Config{Self: Identity{Edge: true}, Secrets: SecretFiles{Mesh: secret}, TLS: files}
	}
	const certificate = adviceCertificates

	for _, tt := range []struct {
		name              string
		dialler, listener Config
		refusal           string
	}{
		{"nothing at either end", Config{}, Config{}, ""},
		{"one secret", interior(a, "", none), interior(a, "", none), ""},
		{"the listener's second secret", interior(a, "", none), interior(ba, "", none), ""},
		{"only the first is offered", interior(ba, "", none), interior(a, "", none), reasonWrongSecret},
		{"another secret", interior(b, "", none), interior(a, "", none), reasonWrongSecret},
		{"a plain dialler", Config{}, interior(a, "", none), reasonDiallerPlain},
		{"a plain listener", interior(a, "", none), Config{}, reasonListenerPlain},

		{"an edge with the edge secret", edge(e, none), interior(a, e, none), ""},
		{"an edge with the mesh's secret", edge(a, none), interior(a, e, none), ""},
		{"an interior router with the edge secret", interior(e, "", none), interior(a, e, none), reasonWrongSecret},
		{"a listener with the edge secret", interior(a, e, none), interior(e, "", none), reasonWrongSecret},
		{"an edge where only edges may", edge(e, none), interior("", e, none), ""},
		{"an interior router where only edges may", interior(e, "", none), interior("", e, none), reasonEdgesOnly},
		{"a plain router where only edges may", Config{}, interior("", e, none), reasonDiallerPlain},

		{"mutual TLS", interior("", "", cert), interior("", "", cert), ""},
		{"a foreign dialler", interior("", "", foreign), interior("", "", cert), certificate},
		{"a foreign listener", interior("", "", cert), interior("", "", foreign), certificate},
		{"an expired dialler", interior("", "", expired), interior("", "", cert), "valid only from"},
		{"a client's certificate dials", interior("", "", clientOnly), interior("", "", cert), ""},
		{"a client's certificate listens", interior("", "", cert), interior("", "", clientOnly), certificate},
		{"a secret in place of a certificate", interior(a, "", none), interior("", "", cert), certificate},
		{"a listener with no certificate", interior(a, "", cert), interior(a, "", none), certificate},
		{"an edge by its secret, among certificates", edge(e, none), interior("", e, cert), ""},
		{"an edge by a wrong secret, among certificates", edge(b, none), interior("", e, cert), reasonWrongSecret},
		{"the edge secret for a certificate", interior(e, "", none), interior("", e, cert), certificate},

		{"both", interior(a, "", cert), interior(a, "", cert), ""},
		{"both, without the secret", interior("", "", cert), interior(a, "", cert), reasonDiallerNoSecret},
		{"both, without the certificate", interior(a, "", none), interior(a, "", cert), certificate},
		{"both, but an edge has no certificate", edge(e, none), interior(a, e, cert), certificate},
		{"both, but not at the listener", interior(a, "", cert), interior("", "", cert), reasonListenerNoSecret},
	} {
		t.Run(tt.name, func(t *testing.T) {
			listener := newGate(t, "L", tt.listener)
			dialled, accepted := meet(t, newGate(t, "D", tt.dialler), listener, Request{})
			if tt.refusal == "" {
				require.NoError(t, dialled.err)
				require.NoError(t, accepted.err)
				assert.Equal(t, tt.dialler.Self.Edge, accepted.peer.Edge)
				_, encrypted := dialled.conn.(*tls.Conn)
				assert.Equal(t, tt.listener.Secrets != SecretFiles{} || tt.listener.TLS != none, encrypted)
				return
			}
			for _, err := range []error{dialled.err, accepted.err} {
				var refusal *RefusalError
				require.ErrorAs(t, err, &refusal)
				assert.Contains(t, refusal.Reason, tt.refusal, "both ends hear why")
				assert.Equal(t, Misconfigured, refusal.Kind)
			}
			assert.NotRegexp(t, secretA+"|"+secretB+"|"+secretEdge, listener.log.String())
		})
	}
}

func TestEdgeSecretCannotBeFollowedByAnInteriorOpen(t *testing.T) {
	edgeFile := writeFile(t, secretEdge)
	listener := newGate(t, "L", Config{Secrets: SecretFiles{writeFile(t, secretA), edgeFile}})
	edge := newGate(t, "E", Config{Self: Identity{Edge: true}, Secrets: SecretFiles{Mesh: edgeFile}})
	out, in := socketPair(t)
	done := listener.accepting(t, in)
	_, _, err := edge.shake(t.Context(), out, func(h *handshake) (Peer, error) {
		require.NoError(t, h.dialTLS(""))
		require.NoError(t, h.dialSASL())
		edge.config.Self.Edge = false
		return h.dialOpen(Request{Claim: anyPeer})
	})
	assert.ErrorContains(t, err, "not the one that was proved")
	assert.ErrorContains(t, (<-done).err, "not the one that was proved")
}

func TestListenerMustProveTheSecretToo(t *testing.T) {
	for name, answer := range map[string]func(proof []byte) []byte{
		"with no proof":          func([]byte) []byte { return nil },
		"with the dialler's own": func(proof []byte) []byte { return proof },
	} {
		t.Run(name, func(t *testing.T) {
			listener := newGate(t, "L", Config{Secrets: SecretFiles{Mesh: writeFile(t, secretB)}})
			out, in := socketPair(t)
			h := &handshake{channel: channel{in}, gate: listener.Gate, secrets: listener.secrets.value}
			var impostor sync.WaitGroup
			defer impostor.Wait()
			impostor.Go(func() {
				var init wire.SASLInit
				header, _ := h.readHeader()
				assert.NoError(t, h.acceptTLS(header))
				assert.NoError(t, h.expectHeader(wire.HeaderSASL))
				assert.NoError(t, h.write(wire.HeaderSASL, wire.FrameSASL, &wire.SASLMechanisms{Mechanisms: []string{Mechanism}}))
				assert.NoError(t, h.read(wire.FrameSASL, wire.CodeSASLInit, &init))
				assert.NoError(t, h.write("", wire.FrameSASL, &outcome{wire.SASLOK, answer(init.Response[1:])}))
				in.Close()
			})
			_, _, err := newGate(t, "D", Config{Secrets: SecretFiles{Mesh: writeFile(t, secretA)}}).Dial(t.Context(), out, Request{})
			assert.EqualError(t, err, reasonUnproven)
		})
	}
}

func TestProofHoldsOnOneConnectionForOnePart(t *testing.T) {
	s := secrets{mesh: []secret{secretA}}
	proof := secret(secretA).prove(diallingEdge, []byte("one"))
	_, ok := s.match(diallingEdge, []byte("one"), proof)
	assert.True(t, ok)
	_, ok = s.match(diallingEdge, []byte("two"), proof)
	assert.False(t, ok, "another connection")
	_, ok = s.match(diallingInterior, []byte("one"), proof)
	assert.False(t, ok, "another part")
}

func TestFilesAreReadAgain(t *testing.T) {
	file := writeFile(t, secretA)
	listener := newGate(t, "L", Config{Secrets: SecretFiles{Mesh: file}})
	admits := func(secret string) bool {
		dialled, _ := meet(t, newGate(t, "D", Config{Secrets: SecretFiles{Mesh: writeFile(t, secret)}}), listener, Request{})
		return dialled.err == nil
	}
	assert.False(t, admits(secretB))

	require.NoError(t, os.WriteFile(file, []byte(secretB), 0o600))
	assert.True(t, admits(secretB))
	assert.False(t, admits(secretA))

	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.True(t, admits(secretB), "an emptied file changes nothing")
	assert.False(t, admits(secretA))
	assert.Equal(t, 1, strings.Count(listener.log.String(), "holds no secret"))
}

func TestCertificatesAreReadAgain(t *testing.T) {
	before, after := certtest.NewAuthority(t).Issue(), certtest.NewAuthority(t).Issue()
	listener, dialler := newGate(t, "L", Config{TLS: TLSFiles(before)}), newGate(t, "D", Config{TLS: TLSFiles(after)})
	dialled, _ := meet(t, dialler, listener, Request{})
	require.Error(t, dialled.err)
	for to, from := range map[string]string{before.Cert: after.Cert, before.Key: after.Key, before.CA: after.CA} {
		data, err := os.ReadFile(from)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(to, data, 0o600))
	}
	dialled, _ = meet(t, dialler, listener, Request{})
	assert.NoError(t, dialled.err)
}

func TestSecretFileForms(t *testing.T) {
	got, err := parseSecretFile(file{path: "f", data: []byte("\ufeff# rotated in spring\r\n\r\n  " + secretA + " \r\n" + secretB)})
	require.NoError(t, err)
	assert.Equal(t, []secret{secretA, secretB}, got)

	for text, want := range map[string]string{
		"":                                "holds no secret",
		"#" + secretA:                     "holds no secret",
		secretA + "\nhunter2":             "the secret on line 2 is shorter than 16 bytes",
		"hunter2\xff" + secretA:           "is not text",
		strings.Repeat(secretA+"\n", 100): "holds 100 secrets",
	} {
		_, err := parseSecretFile(file{path: "f", data: []byte(text)})
		require.ErrorContains(t, err, want)
		assert.NotRegexp(t, "hunter|aaaa", err.Error())
	}
}
