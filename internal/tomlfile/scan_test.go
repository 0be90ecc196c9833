package tomlfile

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"
)

// FuzzDecode checks that any input gives printable errors on lines that exist,
// and that the scanner follows whatever the parser accepts.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"name = \"\"\"a\\\n\"\"\"\"\n[office]\narchive = '1KiB' # c\n[shed.'a b']\ndoors = 0x1",
		"[[track]]\nuses = [\n'a', # ]\n\"b\\\"\",\n]\n[[track.signal]]\n[[track]]\nnotes = { a = '''\n''', \"b\\t\" = '' }",
		"track = [{ signal = [{ aspects = 1 },\n{}] }]\ngate.delay = 1979-05-27 07:32:00Z",
		"name = “a”\r\n[gate\nuses = ['a'\n; x",
		"\xff\xfea\x00=\x001\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, report := Decode[yard]("y.toml", data)
		text, err := DecodeText(data)
		for _, e := range report.errs {
			require.Positive(t, e.Line, e)
			require.LessOrEqual(t, e.Line, 1+strings.Count(text, "\n"), e)
			require.False(t, strings.ContainsFunc(e.Error(), unicode.IsControl), e)
		}
		if err != nil {
			return
		}

		for st := range (&scanner{text: text, line: 1}).statements {
			if errors.Is(st.err, errTooDeep) {
				return
			}
			if errors.Is(st.err, errMalformed) {
				_, err := toml.Decode(st.text, new(map[string]any))
				require.Error(t, err, "the scanner refuses %q", st.text)
			}
		}
		var syntax Report
		if values, root := parse(text, reflect.TypeFor[yard](), &syntax); syntax.Err() == nil {
			_, err := toml.Decode(text, new(map[string]any))
			require.NoError(t, err, "no error of the parser's is lost")
			requirePlaces(t, values, root)
		}
	})
}

func requirePlaces(t *testing.T, value any, at *place) {
	t.Helper()
	require.NotNil(t, at, "the place of %v", value)
	switch v := value.(type) {
	case map[string]any:
		require.Len(t, at.fields, len(v))
		for name, field := range v {
			requirePlaces(t, field, at.fields[name])
		}
	case []map[string]any:
		require.Len(t, at.items, len(v))
		for i, item := range v {
			requirePlaces(t, item, at.items[i])
		}
	case []any:
		require.Len(t, at.items, len(v))
		for i, item := range v {
			requirePlaces(t, item, at.items[i])
		}
	}
}
