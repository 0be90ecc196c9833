package tomlfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	data, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return data
}

func TestEncodingsAndLineEnds(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8,
		unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll("# é\nname = '''Köln\n🚂'''\nx = 1\n", "\n", newline)
			got, err := decodeYard(encoded(t, e, text))
			assert.Equal(t, "Köln\n🚂", got.Name, "%v %q", e, newline)
			assert.ErrorContains(t, err, "y.toml:4: x: unknown key", "%v %q", e, newline)
		}
	}
}

func TestOtherEncodingsAreNamed(t *testing.T) {
	const text = "# a\nname = 'Köln'\n"
	utf16 := encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text)
	tests := []struct{ data, want string }{
		{encoded(t, charmap.Windows1252, text), "y.toml:2: byte 0xF6 is not UTF-8"},
		{encoded(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), text), "y.toml:1: the file is UTF-32"},
		{encoded(t, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), text), "y.toml:1: the file is UTF-32"},
		{utf16 + "x", "y.toml:3: the file starts as UTF-16 but is damaged"},
		{utf16 + "\x00\xd8a\x00", "y.toml:3: the file starts as UTF-16 but is damaged"},
		{text + utf16[2:8], "y.toml:3: a zero byte"},
	}
	for _, tt := range tests {
		_, err := decodeYard(tt.data)
		assert.ErrorContains(t, err, tt.want)
		assert.ErrorContains(t, err, "save it as UTF-8")
	}
}

func TestFileSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "y.toml")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("#", MaxSize+100)), 0o600))
	data, err := ReadFile(path)
	require.NoError(t, err)
	require.Len(t, data, MaxSize+1, "reading stops just past the limit")

	_, report := Decode[yard]("y.toml", data)
	assert.EqualError(t, report.Err(), "y.toml:1: the file is larger than the limit of 16MiB")
	_, err = DecodeText(data[:MaxSize])
	assert.NoError(t, err)
}

func TestReadFileRefusesAFolder(t *testing.T) {
	_, err := ReadFile(t.TempDir())
	assert.ErrorContains(t, err, "is a folder")
}
