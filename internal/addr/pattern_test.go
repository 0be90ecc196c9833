package addr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
)

func mustPattern(t require.TestingT, text string) addr.Pattern {
	p, err := addr.ParsePattern(text)
	require.NoError(t, err)
	return p
}

func TestNormalForm(t *testing.T) {
	for text, want := range map[string]string{
		"a/b": "a.b", "/a/b/": "a.b", "amqp://h/a/#": "a.#", "..a..": "a", "a//b": "a..b",
		"#.#": "#", "#.*": "*.#", "a.#.*.#.*.b.#": "a.*.*.#.b.#", "x*/#y": "x*.#y",
	} {
		assert.Equal(t, want, mustPattern(t, text).String(), text)
	}
	for prefix, pattern := range map[string]string{"a/b": "a.b.#", "a.": "a/#", "a.#": "a.#", "*.b": "*.b.#"} {
		got, err := addr.ParsePrefix(prefix)
		require.NoError(t, err)
		assert.Equal(t, mustPattern(t, pattern), got, prefix)
	}
}

func TestBadPatterns(t *testing.T) {
	for text, want := range map[string]string{
		"":      `is empty; "#" matches every address`,
		"/./":   `"/./" has no words`,
		"a.>":   `"a.>" has the word ">", which no address may have; "#" matches any number of words`,
		"a\xff": "is not valid UTF-8",

		strings.Repeat("a", addr.MaxLength+1): "the limit is 1024",
	} {
		_, err := addr.ParsePattern(text)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "pattern ")
		_, err = addr.ParsePrefix(text)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "prefix ")
	}
}

func TestMatch(t *testing.T) {
	for pattern, names := range map[string]struct{ match, miss string }{
		"a.b":     {"a.b a/b .a.b", "a a.b.c a..b A.b"},
		"a.b.#":   {"a.b a/b a.b.c/d", "a a.bc"},
		"a.*.c":   {"a.b.c a..c", "a.c a.b.b.c"},
		"x*":      {"x*", "x xy"},
		"#.a.b":   {"a.b a.a.b a.b.a.b", "a.b.a b"},
		"a.#.b.*": {"a.b.b a.x.b.b.c", "a.b a.b.c.d"},
	} {
		p := mustPattern(t, pattern)
		for name := range strings.FieldsSeq(names.match) {
			assert.True(t, p.Match(name), "%s against %s", pattern, name)
		}
		for name := range strings.FieldsSeq(names.miss) {
			assert.False(t, p.Match(name), "%s against %s", pattern, name)
		}
	}
}

func wordsOf(name string) []string {
	name = strings.Trim(strings.ReplaceAll(name, "/", "."), ".")
	if name == "" {
		return nil
	}
	return strings.Split(name, ".")
}

// naiveMatch is the definition of matching. It takes exponential time.
func naiveMatch(pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return len(name) == 0
	case pattern[0] == "#":
		return naiveMatch(pattern[1:], name) || len(name) > 0 && naiveMatch(pattern, name[1:])
	default:
		return len(name) > 0 && slices.Contains([]string{"*", name[0]}, pattern[0]) && naiveMatch(pattern[1:], name[1:])
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("amqp://h/a.#.*/b", "a/x.b")
	f.Add("#..#.a.", "/a..a")
	f.Add("*.>", "amqps:/")
	f.Fuzz(func(t *testing.T, text, name string) {
		require.Contains(t, name, addr.Normalize(name))
		p, err := addr.ParsePattern(text)
		if err != nil {
			return
		}
		require.Equal(t, p, mustPattern(t, p.String()), "the normal form reads back")
		_, found := tableOf(t, text).Lookup(name)
		require.Equal(t, p.Match(name), found)
		if strings.Count(text, "#") <= 3 && len(name) <= 64 {
			require.Equal(t, naiveMatch(wordsOf(addr.Normalize(text)), wordsOf(name)), found)
		}
	})
}
