package tomlfile

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A yard has a field of every kind that the package supports.
type yard struct {
	Name   string          `toml:"name"`
	Office office          `toml:"office"`
	Gate   *gate           `toml:"gate"`
	Sheds  map[string]shed `toml:"shed"`
	Tracks []track         `toml:"track"`
}

type office struct {
	Phone   string `toml:"phone,numeric"`
	Staff   int    `toml:"max_staff"`
	Archive int64  `toml:"archive,size"`
	Open    bool   `toml:"open"`
}

type gate struct {
	Delay *time.Duration `toml:"delay"`
}

type shed struct {
	Doors int `toml:"doors"`
}

type track struct {
	Label   string            `toml:"label"`
	Uses    []string          `toml:"uses"`
	Notes   map[string]string `toml:"notes"`
	Signals []signal          `toml:"signal"`
}

type signal struct {
	Aspects int `toml:"aspects"`
}

func decodeYard(text string) (yard, error) {
	y, report := Decode[yard]("y.toml", []byte(text))
	return y, report.Err()
}

func TestDecode(t *testing.T) {
	t.Setenv("YARD", "east ${YARD}")
	t.Setenv("STAFF", "12")
	tests := []struct {
		name, text string
		want       yard
	}{
		{"empty", "", yard{}},
		{"comments alone", "# a = [\n  # \"", yard{}},
		{
			"scalars", "[office]\nphone = 555\nmax_staff = 1e3\narchive = '1.5 KiB'\nopen = true",
			yard{Office: office{"555", 1000, 1536, true}},
		},
		{"letter case and dashes", "[Office]\nMAX-Staff = 2", yard{Office: office{Staff: 2}}},
		{"dotted and quoted keys", `"office" . 'max_staff' = 2`, yard{Office: office{Staff: 2}}},
		{"a table that is only present", "[gate]", yard{Gate: &gate{}}},
		{"an explicit zero", "gate.delay = 0", yard{Gate: &gate{new(time.Duration(0))}}},
		{"named tables keep their spelling", "[shed.No-1]\ndoors = 2", yard{Sheds: map[string]shed{"No-1": {2}}}},
		{"an empty array is not nil", "track = []", yard{Tracks: []track{}}},
		{
			"one element without its array", "[track]\nuses = 'freight'\n[track.signal]\naspects = 3",
			yard{Tracks: []track{{Uses: []string{"freight"}, Signals: []signal{{3}}}}},
		},
		{
			"arrays of tables, either way in each element",
			"[[track]]\n[[track.signal]]\n[[track.signal]]\naspects = 2\n[[track]]\n[track.signal]\naspects = 4",
			yard{Tracks: []track{{Signals: []signal{{}, {2}}}, {Signals: []signal{{4}}}}},
		},
		{"a variable is expanded once", `name = "${YARD}!"`, yard{Name: "east ${YARD}!"}},
		{"dollars that are no variable", `name = '$${YARD} $YARD $$ $$${ $'`, yard{Name: "${YARD} $YARD $$ $${ $"}},
		{"a variable as a number", `office.max_staff = "${STAFF}"`, yard{Office: office{Staff: 12}}},
		{
			"variables in values but not in keys", `track = [{ notes = { "${STAFF}" = "${STAFF}" } }]`,
			yard{Tracks: []track{{Notes: map[string]string{"${STAFF}": "12"}}}},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := decodeYard(tt.text)
			require.NoError(t, err)
			assert.Equal(t, tt.want, got)
		})
	}
}

func TestOneMistakeGivesOneError(t *testing.T) {
	tests := []struct{ text, want string }{
		// Keys.
		{"namr = 'x'", `1: namr: unknown key; did you mean "name"?`},
		{"[office]\nmaxStaff = 1", `2: office.maxStaff: unknown key; did you mean "max_staff"?`},
		{"[gate]\nx = 1", `2: gate.x: unknown key; valid here: delay`},
		{"[[tracks]]\nlabel = 'x'", `1: tracks: unknown table; did you mean "track"?`},
		{"doors = 1", `1: doors: not valid here; it belongs under [shed.NAME]`},
		{"[office]\naspects = 1", `2: office.aspects: not valid here; it belongs under [[track.signal]]`},
		{"[[signal]]", `1: signal: not valid here; write it as the table [[track.signal]]`},
		{"[[office]]", `1: office: there is only one such table: write [office], with single brackets`},
		{"track.notes.a.b = 'x'", `1: track.notes.a: a name with a dot needs quotes, as in "a.b" = value`},
		{`"\u001b[2J" = 1`, `1: "\u001B[2J": unknown key; valid here: name, office, gate, shed, track`},

		// Keys set twice.
		{"name = 'a'\nname = 'b'", `2: name: already set on line 1`},
		{"name = 'a'\nNAME = 'b'", `2: NAME: already set on line 1, spelled "name"; use one spelling`},
		{"[[track]]\n[[Track]]", `2: Track: already set on line 1, spelled "track"; use one spelling`},
		{"gate.delay = 0\ngate = 1", `2: gate: already set on line 1`},
		{"name = 'a'\nname.b = 1", `2: name.b: "name" is already set on line 1`},
		{"gate = { delay = 0, delay = 0 }", `1: gate: delay is already set on line 1`},
		{
			"[track]\nlabel = 'a'\n[track]\nlabel = 'b'",
			`3: track: this table is already on line 1; merge the two or, where there may be several, write [[track]] for each`,
		},

		// Values.
		{"name = 1", `1: name: must be a string in quotes, not a number`},
		{"name = ['a']", `1: name: must be a string in quotes, not an array`},
		{"office = true", `1: office: must be a table under the header [office], not true`},
		{"track = ['a', 'b']", `1: track: must be a table under the header [[track]], not a string`},
		{"track.notes = 'a'", `1: track.notes: must be a table such as { name = value }, not a string`},
		{"office.max_staff = 1.5", `1: office.max_staff: "1.5" is not a whole number`},
		{"office.max_staff = 1e19", `1: office.max_staff: "10000000000000000000" is too large`},
		{"office.open = 'yes'", `1: office.open: must be true or false, not "yes"`},
		{"gate.delay = 30", `1: gate.delay: a duration needs a unit: write "30s" or "30ms"`},
		{"gate.delay = 00:00:30", `1: gate.delay: must be a duration such as "1.5s", not a date or time`},
		{"name = '${NO_SUCH_YARD}'", `1: name: the environment variable NO_SUCH_YARD is not set`},
		{"name = '${A:-b}c'", `1: name: "${A:-b}" is not a variable: write ${NAME}, or $${ for a literal ${`},
		{"name = '${A'", `1: name: "${A" is not a variable: write ${NAME}, or $${ for a literal ${`},

		// Syntax.
		{"name = east", `1: name: the value needs quotes: write name = "east"`},
		{"name = a.# # all", `1: name: the value needs quotes: write name = "a.#"`},
		{"[gate]\ndelay = 1.5s", `2: gate.delay: the value needs quotes: write delay = "1.5s"`},
		{"name =", `1: name: the value is missing`},
		{"name = # later", `1: name: the value is missing`},
		{"name = “east”", `1: name: typographic quotes are not TOML; use straight ones (")`},
		{"name\u00a0= 'a'", `1: name: the invisible character U+00A0 is not allowed here; delete it or type a plain space`},
		{"name: 'a'", `1: name: expected "=" after the key: write key = value`},
		{"name = 'a' // b", `1: name: a comment starts with "#"`},
		{"```toml", `1: a Markdown code fence is not TOML; delete this line`},
		{"office.open = True", `1: office.open: write office.open = true, in lower case`},
		{"office.max_staff = 1,000", `1: office.max_staff: write the number without separators or leading zeros`},
		{"name = \"a\n[gate]", `1: name: the closing quote is missing`},
		{"name = '''a\n[gate]", `1: name: the value that starts here is never closed`},
		{`name = "C:\yard"`, `1: name: invalid escape in string '\y'; write \\ for a backslash, or put the text in single quotes`},
		{"[track]\nuses = ['a'\nlabel = 'b'", `2: track.uses: the closing bracket is missing`},
		{"[track]\nuses = [\n'a',\nb,\n'c',\n]", `4: track.uses: expected value but found "b" instead; text needs quotes`},
		{"[gate\ndelay = 0", `1: gate: expected '.' or ']' to end table name, but got '\n' instead`},
		{"name = 'a'\n# \x07", `2: TOML files cannot contain control characters: '0x07'`},
		{"name = " + strings.Repeat("[", 1<<20), `1: name: nested more than 16 deep`},
	}
	for _, tt := range tests {
		_, err := decodeYard(tt.text)
		assert.EqualError(t, err, "y.toml:"+tt.want, "%.80q", tt.text)
	}
}

func TestEveryMistakeIsReportedInLineOrder(t *testing.T) {
	_, err := decodeYard(`name = """
[[track]]
label = "\""" # not a table, nor the end
"""
[[track]]
label = '''
x = 1'''''
[[track]]
label = bare
[office]
open = 1
[[track]] # the third
uses = [ # ]
  "a",
  2,
]
signal = [
  { aspects = 1 },
  { aspects = 2,
    colour = "red" },
]
[track.notes]
"a\tb" = 3
`)
	assert.EqualError(t, err, `y.toml:9: track.label: the value needs quotes: write label = "bare"
y.toml:11: office.open: must be true or false, not a number
y.toml:15: track.uses: must be a string in quotes, not a number
y.toml:20: track.signal.colour: unknown key; valid here: aspects
y.toml:23: track.notes."a\tb": must be a string in quotes, not a number`)
}
