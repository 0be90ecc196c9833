package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressComesLateAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		line := &progressLine{out: &out}
		stop := line.start(time.Duration.String)
		notef(line, "early")
		time.Sleep(progressAfter + time.Nanosecond)
		notef(line, "late")
		time.Sleep(progressEvery)
		stop()
		plain := strings.NewReplacer(wrapOff, "", wrapOn, "", eraseLineEnd, "|").Replace(out.String())
		assert.Equal(t, "signalbox: early\n\r1s|\r|signalbox: late\n\r1.25s|\r|", plain)
	})
}

func TestSendProgressInWords(t *testing.T) {
	known, endless := &sendProgress{total: 10000}, &sendProgress{presettled: true}
	known.update(6000, 5000, 3)
	endless.update(50, 50, 0)
	assert.Equal(t, "6,000 of 10,000 sent, 5,000 accepted, 3 failed in 2s (2,000/s)", known.describe(2500*time.Millisecond))
	assert.Equal(t, "50 sent in 1s (50/s)", endless.describe(time.Second))
}

func TestScreenIsWrittenOverAndCutToItsHeight(t *testing.T) {
	var out strings.Builder
	s := &screen{out: &out}
	assert.NoError(t, s.draw("a\nb\nc\n", 4))
	assert.NoError(t, s.draw("a\nb\nc\nd\n", 4))
	plain := strings.NewReplacer(wrapOff, "", wrapOn, "", eraseLineEnd, "|", eraseScreen, "<erase>", cursorHome, "<home>", eraseScreenEnd, "<end>")
	assert.Equal(t, "<erase><home>a|\nb|\nc|\n<end><home>a|\nb|\n... and 2 more lines|\n<end>", plain.Replace(out.String()))
}
