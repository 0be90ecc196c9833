package addr_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
)

func TestNormalize(t *testing.T) {
	for name, want := range map[string]string{
		"a": "a", "/a": "a", "a/": "a", "a.": "a", "/a.b/": "a.b",
		"amqp:/a": "a", "amqp://h:1/a/b": "a/b", "amqps://h/a": "a", "amqp:///a": "a",
		"//a": "/a", "a..": "a.", ".a": ".a", "/amqp:/a": "amqp:/a",
		"amqp://a": "amqp://a", "amqp:a": "amqp:a", "amqps:": "amqps:", "amqp.a": "amqp.a", "AMQP:/a": "AMQP:/a",
		"topic://a": "topic://a", "topic://a/b": "topic://a/b", "q::a": "q::a",
		"": "", "/": "", ".": "", "amqp:/": "", "amqp://h/": "",
	} {
		assert.Equal(t, want, addr.Normalize(name), name)
		assert.Equal(t, want, string(addr.Normalize([]byte(name))), name)
	}
}

func TestCheck(t *testing.T) {
	for _, name := range []string{"a", "a..b", "x*.#y/>>", "$management", "größe", strings.Repeat("a", addr.MaxLength)} {
		require.NoError(t, addr.Check(name))
	}
	for _, name := range []string{"*", "a.#", "a/>/b", ".*", "#."} {
		require.ErrorIs(t, addr.Check(name), addr.ErrWildcard, name)
	}
	for name, want := range map[string]string{
		"":      "address is empty",
		"a\xff": `address "a\xff" is not valid UTF-8`,

		strings.Repeat("a", addr.MaxLength+1): `"... is 1025 bytes long; the limit is 1024`,
	} {
		err := addr.Check(name)
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, addr.ErrWildcard)
	}
}

func TestWorkPerMessageDoesNotAllocate(t *testing.T) {
	raw, pattern := []byte("amqp://host/a.b.c.d/"), mustPattern(t, "#.b.#.d")
	table := tableOf(t, "#", "a.*", "#.b.#.d")
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		rule, _ := table.Lookup("a.b.c.d")
		if len(addr.Normalize(raw)) != 7 || addr.Check("a.b.c.d") != nil || !pattern.Match("a.b.c.d") || rule != "#.b.#.d" {
			t.Error("wrong result")
		}
	}))
}

func BenchmarkNormalize(b *testing.B) {
	name := []byte("orders.eu.created")
	for b.Loop() {
		addr.Normalize(name)
	}
}
