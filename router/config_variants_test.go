package router

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// everyTable has "é x" in each kind of name that is compared byte by byte.
const everyTable = `# Every table.
[router]
id = "routé"
memory_limit = "1 GiB"
[log]
level = "warn"
[[listener]]
tls = "s"
auth = ["plain", "anonymous"]
websocket = true
origins = ["https://app.example"]
[tls.s]
cert_file = "tls.crt"
key_file = "tls.key"
[[user]]
name = "usé x"
password_hash = "` + someHash + `"
send = ["sené x.#"]
receive = ["recé x.{user}"]
manage = "read"
[http]
hosts = ["router.example"]
[mesh]
zone = "zoné x"
[[mesh.link]]
to = "localhost"
[[address]]
prefix = "pré x"
fanout = "single"
lb_mode_by_subject = { "subjé x" = "round_robin" }
client_options = ["name", "lb-mode"]
[[address.queue]]
name = "queué x"
dead_letter = "deadé x"
`

func TestConfigOrdinaryVariantsMeanTheSame(t *testing.T) {
	folder := folderOfCredentials(t)
	want, err := effectiveConfigIn(folder, everyTable)
	require.NoError(t, err)

	crlf := strings.ReplaceAll(everyTable, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	keys := regexp.MustCompile(`(?m)^(\[*\w+)`)
	words := regexp.MustCompile(`"(warn|plain|anonymous|read|single|round_robin|name|lb-mode|localhost|1 GiB|\S+\.example)"`)
	for name, text := range map[string]string{
		"CRLF":                     crlf,
		"CR":                       strings.ReplaceAll(everyTable, "\n", "\r"),
		"no last line end":         strings.TrimSpace(everyTable),
		"byte-order mark":          "\ufeff" + everyTable,
		"UTF-16":                   utf16,
		"no blanks":                strings.ReplaceAll(everyTable, " = ", "="),
		"tabs and empty lines":     strings.NewReplacer(" = ", "\t=  ", "\n", " \t\n\n\t").Replace(everyTable),
		"single quotes":            strings.ReplaceAll(everyTable, `"`, "'"),
		"keys in capitals":         keys.ReplaceAllStringFunc(everyTable, strings.ToUpper),
		"keys with dashes":         keys.ReplaceAllStringFunc(everyTable, func(key string) string { return strings.ReplaceAll(key, "_", "-") }),
		"words in capitals":        words.ReplaceAllStringFunc(everyTable, strings.ToUpper),
		"no-break space in a size": strings.Replace(everyTable, "1 GiB", "1\u00a0GiB", 1),
		"anything in a comment":    "# “e\u0301”\u00a0\n" + everyTable,
	} {
		got, err := effectiveConfigIn(folder, text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestConfigLookAlikeNamesAreRefusedWithTheCause(t *testing.T) {
	folder := folderOfCredentials(t)
	names := []string{"user.name", "user.send", "user.receive", "mesh.zone", "address.prefix", "address.lb_mode_by_subject",
		"address.queue.name", "address.queue.dead_letter"}
	for _, tt := range []struct {
		text, cause string
		keys        []string
	}{
		{norm.NFD.String(everyTable), "decomposed accent", append([]string{"router.id"}, names...)},
		{strings.ReplaceAll(everyTable, "é x", "é\u00a0x"), `\u00a0`, names},
		{strings.ReplaceAll(everyTable, "é x", "é\u200bx"), `\u200b`, names},
		{strings.Replace(everyTable, `"usé x"`, "“usé x”", 1), "typographic quotes", names[:1]},
	} {
		_, err := effectiveConfigIn(folder, tt.text)
		var mistakes tomlfile.Errors
		require.ErrorAs(t, err, &mistakes)
		require.Len(t, mistakes, len(tt.keys), err)
		for i, key := range tt.keys {
			assert.Contains(t, mistakes[i].Key, key)
			assert.Contains(t, mistakes[i].Message, tt.cause)
		}
	}
}

func TestConfigKeepsNamesOfEveryScript(t *testing.T) {
	for _, name := range []string{"O’Brien", "東京", "हिन्दी", "می\u200cروم", "👨\u200d🎨"} {
		c := effectiveConfig(t, "[user]\nname = '"+name+"'\npassword_hash = '"+someHash+"'")
		assert.Equal(t, name, c.Users[0].Name)
	}
}

func TestConfigFileMayHave16MiB(t *testing.T) {
	const last = "\nrouter.id = 'last'"
	path := filepath.Join(t.TempDir(), "r.toml")
	load := func(size int) (Config, error) {
		require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("#", size-len(last))+last), 0o600))
		return LoadConfig(path)
	}
	c, err := load(16 << 20)
	require.NoError(t, err)
	assert.Equal(t, "last", c.Router.ID)

	_, err = load(16<<20 + 1)
	assert.ErrorContains(t, err, "the file is larger than the limit of 16MiB")
}

// BenchmarkConfigSize reads, validates and prints a file with n rules and n users.
func BenchmarkConfigSize(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		var file strings.Builder
		for i := range n {
			fmt.Fprintf(&file, "[[user]]\nname = 'u%d'\npassword_hash = '%s'\nsend = ['a%[1]d.#']\nreceive = ['in.{user}.#']\n"+
				"[[address]]\nprefix = 'a%[1]d'\nclient_options = ['name']\n[[address.queue]]\ndead_letter = 'a%[3]d'\n", i, someHash, i+1)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c, err := ParseConfig("r.toml", []byte(file.String()))
				require.NoError(b, err)
				_, err = c.TOML()
				require.NoError(b, err)
			}
		})
	}
}
