package tomlfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallersErrorsGetTheirLines(t *testing.T) {
	_, r := Decode[yard]("y.toml", []byte("name = 1\n[[track]]\nlabel = ''\n[[track]]\nlabl = 'a'\n[[track]]"))
	label := func(i int) Key { return Key("track").Index(i).Field("label") }

	assert.True(t, r.Has(label(0)), "an empty string is set")
	assert.False(t, r.Has(label(2)))
	assert.True(t, r.Failed("name"))

	r.Errorf(label(2), "is missing, unlike %s", r.Place(label(0)))
	r.Errorf(label(1), "is missing, which follows from the misspelling")
	r.Errorf("name", "is empty, which follows from its type")
	assert.EqualError(t, r.Err(), `y.toml:1: name: must be a string in quotes, not a number
y.toml:5: track.labl: unknown key; did you mean "label"?
y.toml:6: track.label: is missing, unlike on line 3`)

	first, ok := errors.AsType[*Error](r.Err())
	require.True(t, ok)
	assert.Equal(t, 1, first.Line)
}

func TestReportWithoutFileNamesIndexes(t *testing.T) {
	var r Report
	require.NoError(t, r.Err())
	r.Errorf(Key("track").Index(1).Field("a b"), "also %s", r.Place(Key("track").Index(0)))
	assert.EqualError(t, r.Err(), `track[1]."a b": also in track[0]`)
}

func TestErrorsAreBounded(t *testing.T) {
	_, err := decodeYard("name = " + strings.Repeat("é", 1<<16) + "\n" + strings.Repeat("?\n", maxErrors+4))
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, maxErrors+1)
	assert.Less(t, len(lines[0]), 2*maxErrorLength)
	assert.Equal(t, "y.toml: and 5 more", lines[maxErrors])
}
