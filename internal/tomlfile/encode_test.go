package tomlfile

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEncodeReadsBack(t *testing.T) {
	want := yard{
		Name:   "\"${A}\" $${B}\\\n\x1b\u202e\U000e0001é",
		Office: office{"555", 3, 1 << 20, true},
		Gate:   &gate{new(time.Duration(0))},
		Sheds:  map[string]shed{"b": {1}, "a.1": {}},
		Tracks: []track{
			{Uses: []string{"x", "y"}, Notes: map[string]string{"z": "1", "": "2"}, Signals: []signal{{2}, {}}},
			{Uses: []string{}, Notes: map[string]string{}, Signals: []signal{}},
		},
	}
	text, err := Encode(want)
	require.NoError(t, err)
	assert.Equal(t, `name = "\"$${A}\" $$${B}\\\n\u001B\u202E\U000E0001é"

[office]
phone = "555"
max_staff = 3
archive = "1MiB"
open = true

[gate]
delay = 0

[shed."a.1"]

[shed.b]
doors = 1

[[track]]
uses = ["x", "y"]
notes = { "" = "2", z = "1" }

[[track.signal]]
aspects = 2

[[track.signal]]

[[track]]
uses = []
notes = {}
signal = []
`, string(text))

	got, err := decodeYard(string(text))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestEncodeWritesAZeroThatIsTaggedAlways(t *testing.T) {
	type timer struct {
		On    bool          `toml:"on,always"`
		Every time.Duration `toml:"every,milliseconds,always"`
		Runs  int           `toml:"runs"`
	}
	text, err := Encode(timer{})
	require.NoError(t, err)
	assert.Equal(t, "on = false\nevery = 0\n", string(text))

	got, report := Decode[timer]("t.toml", []byte("every = 250"))
	require.NoError(t, report.Err())
	assert.Equal(t, timer{Every: 250 * time.Millisecond}, got, "the option before it still counts")
}

// Lock is exported, since the fields of an embedded struct can be set only then.
type Lock struct {
	Code string `toml:"code,secret"`
	Plan string `toml:"plan,path"`
}

type safe struct {
	Owner string `toml:"owner"`
	Lock
}

func TestEmbeddedKeysPathsAndSecrets(t *testing.T) {
	folder := t.TempDir()
	got, report := Decode[safe](filepath.Join(folder, "s.toml"), []byte("owner = 'ann'\ncode = '1234'\nplan = 'plans/a'"))
	require.NoError(t, report.Err())
	assert.Equal(t, safe{"ann", Lock{"1234", filepath.Join(folder, "plans", "a")}}, got)

	got.Plan = ""
	text, err := EncodeMasked(got, "***")
	require.NoError(t, err)
	assert.Equal(t, "owner = \"ann\"\ncode = \"***\"\n", string(text))

	text, err = EncodeMasked(safe{}, "***")
	require.NoError(t, err)
	assert.Empty(t, text, "a secret that is not set must not seem to be")
}
