package spell_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/spell"
)

func TestNearest(t *testing.T) {
	valid := []string{"id", "tap", "name", "fanout", "listen", "listener", "round_robin", "memory_limit", "lb-mode"}
	for word, want := range map[string]string{
		"fanuot":      "fanout",
		"FanOut":      "fanout",
		"ROUND-ROBIN": "round_robin",
		"roundrobin":  "round_robin",
		"lb_mode":     "lb-mode",
		"listeners":   "listener",
		"lisen":       "listen",
		"memory":      "memory_limit",
		"naem":        "name",
		"tpa":         "tap",
		"top":         "tap",
		"ids":         "id",
		"":            "",
		"x":           "",
		"to":          "",
		"queue":       "",
		"\xff\xfe":    "",

		"ＦＡＮＯＵＴ":      "fanout",
		"ｍｅｍｏｒｙ＿ｌｉｍｔ": "memory_limit",

		"fanout" + strings.Repeat("t", 1<<20): "",
	} {
		got, ok := spell.Nearest(word, valid)
		assert.Equal(t, want, got, spell.Quote(word))
		assert.Equal(t, want != "", ok, spell.Quote(word))
	}
}

func TestHint(t *testing.T) {
	assert.Equal(t, `did you mean "single"?`, spell.Hint("singel", []string{"multiple", "single"}))
	assert.Equal(t, `did you mean "single"? Type it in plain letters, not full-width or styled ones`, spell.Hint("ｓｉｎｇｌｅ", []string{"single"}))
	assert.Equal(t, "valid values are a, b and c", spell.Hint("zebra", []string{"a", "b", "c"}))
	assert.Equal(t, "valid values are a and b", spell.Hint("zebra", []string{"a", "b"}))
	assert.Equal(t, "the only valid value is a", spell.Hint("zebra", []string{"a"}))
	assert.Equal(t, "no value is valid here", spell.Hint("zebra", nil))
}

func TestIndexIgnoresCaseAndDashes(t *testing.T) {
	valid := []string{"sorted", "round_robin"}
	assert.Equal(t, 0, spell.Index("Sorted", valid))
	assert.Equal(t, -1, spell.Index("sorte", valid))
	assert.Equal(t, -1, spell.Index("round robin", valid))

	word := []byte("ROUND-Robin")
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		if spell.Index(word, valid) != 1 {
			t.Error("the word was not found")
		}
	}))
}

func TestQuoteEscapesAndCuts(t *testing.T) {
	full := strings.Repeat("a", spell.MaxWord)
	assert.Equal(t, `"a\n\x1b"`, spell.Quote("a\n\x1b"))
	assert.Equal(t, `"`+full+`"`, spell.Quote(full))
	assert.Equal(t, `"`+full+`"...`, spell.Quote(full+"b"))
	assert.Equal(t, `"`+full[1:]+`"...`, spell.Quote(full[1:]+"é"), "a character is never split")
}
