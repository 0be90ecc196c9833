package addr_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/addr"
	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
)

// tableOf returns a table in which each pattern's value is its normal form.
func tableOf(t require.TestingT, patterns ...string) *addr.Table[string] {
	table := new(addr.Table[string])
	for _, text := range patterns {
		p := mustPattern(t, text)
		table.Add(p, p.String())
	}
	return table
}

func TestMostSpecificPatternWins(t *testing.T) {
	for _, c := range []struct{ name, winner, loser, why string }{
		{"a.b", "a.b", "a.*", "a literal beats *"},
		{"a.b", "a.*", "a.#", "* beats #"},
		{"a", "a", "a.#", "the end beats #"},
		{"a.b.c", "a.b.#", "a.*.c", "the leftmost difference decides"},
		{"a.z", "a.#", "#.z", "the leftmost difference decides"},
		{"a.z", "#.z", "#", "a literal beats the end"},
		{"a.x.a.b", "#.a.b", "#.a.*.#", "it does not matter how much # takes"},
		{"b.a", "#.b.#", "#.a.#", "a tie goes to the match further left"},
	} {
		for _, table := range []*addr.Table[string]{tableOf(t, c.winner, c.loser), tableOf(t, c.loser, c.winner)} {
			got, _ := table.Lookup(c.name)
			assert.Equal(t, c.winner, got, c.why)
		}
		assert.True(t, mustPattern(t, c.loser).Match(c.name), "the loser is a real rival")
	}
}

func TestDuplicateIsNotAdded(t *testing.T) {
	var table addr.Table[int]
	_, ok := table.Lookup("a.b")
	assert.False(t, ok)

	prefix, err := addr.ParsePrefix("a/b")
	require.NoError(t, err)
	assert.True(t, table.Add(prefix, 1))
	assert.False(t, table.Add(mustPattern(t, "a.b.#"), 2))
	got, _ := table.Lookup("a.b")
	assert.Equal(t, 1, got)
}

// With plain backtracking, this test would never end.
func TestManyWildcardsStayPolynomial(t *testing.T) {
	pattern, name := strings.Repeat("#.a.", 200)+"b", strings.Repeat("a.", 500)
	for last, want := range map[string]bool{"b": true, "c": false} {
		_, found := tableOf(t, pattern).Lookup(name + last)
		assert.Equal(t, want, found)
		assert.Equal(t, want, mustPattern(t, pattern).Match(name+last))
	}
}

// rank is lower for a more specific pattern.
func rank(pattern string) string {
	var ranks []byte
	for _, word := range wordsOf(pattern) {
		switch word {
		case "*":
			ranks = append(ranks, '1')
		case "#":
			ranks = append(ranks, '3')
		default:
			ranks = append(ranks, '0')
		}
	}
	return string(ranks) + "2"
}

func TestTableAgreesWithNaiveSearch(t *testing.T) {
	texts := func(most int, words ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(words), 1, most), func(words []string) string {
			return strings.Join(words, ".")
		}).Filter(func(text string) bool { return wordsOf(text) != nil })
	}
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(texts(6, "#", "a", "b", "*", "#", ""), 1, 20).Draw(t, "patterns")
		table := tableOf(t, patterns...)
		for _, name := range rapid.SliceOfN(texts(8, "a", "b", "c", ""), 20, 20).Draw(t, "names") {
			var matching, ranks []string
			for _, text := range patterns {
				p, matches := mustPattern(t, text), naiveMatch(wordsOf(text), wordsOf(name))
				require.Equal(t, matches, p.Match(name), "%s against %s", text, name)
				if matches {
					matching, ranks = append(matching, p.String()), append(ranks, rank(p.String()))
				}
			}
			got, found := table.Lookup(name)
			require.Equal(t, matching != nil, found, name)
			if found {
				require.Contains(t, matching, got, name)
				require.Equal(t, slices.Min(ranks), rank(got), name)
			}
		}
	})
}

func BenchmarkLookup(b *testing.B) {
	for _, unrelated := range []int{10, 1000, 100_000} {
		b.Run("rules="+strconv.Itoa(unrelated), func(b *testing.B) {
			patterns := []string{"#", "orders.#", "orders.*.created"}
			for i := range unrelated / 2 {
				patterns = append(patterns, fmt.Sprintf("orders.r%d.#", i), fmt.Sprintf("#.r%d", i))
			}
			table := tableOf(b, patterns...)
			for b.Loop() {
				table.Lookup("orders.eu.created")
			}
		})
	}
}

func ExampleTable() {
	var rules addr.Table[string]
	for text, rule := range map[string]string{"#": "default", "orders.#": "orders", "orders.*.eu": "European orders"} {
		pattern, err := addr.ParsePattern(text)
		if err != nil {
			panic(err)
		}
		rules.Add(pattern, rule)
	}
	fmt.Println(rules.Lookup(addr.Normalize("amqp://example.com/orders/new/eu")))
	fmt.Println(rules.Lookup("ordersheet"))
	// Output:
	// European orders true
	// default true
}
