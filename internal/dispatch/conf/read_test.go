package conf

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const plainSample = `# A router.
router {   # the only one
    id: first
    id: A      # the last counts
    metadata: a:b \u0041\\ \"c\"#cut
}

link-route{
	pattern : a.#.b # and a comment
	container_id: broker one
	dir: in
}
listener {
    openProperties: {
        # a comment
        "a": {"b": [1, 2.5, "#}",],},
    }  # done
    port: 5
}
`

const jsonSample = `# A router.
[
  ["router", {"id": "A#", "worker-threads": 2}],
  # a comment
  ["listener", {
    "port": 5672,
    "http": true
  }]
]
# the end
`

// outline returns one line for each attribute of a file.
func outline(t *testing.T, text string) (lines []string) {
	t.Helper()
	entities, err := Read(Source{Name: "f", Data: []byte(text)})
	require.NoError(t, err)
	for _, e := range entities {
		for _, f := range e.Fields() {
			lines = append(lines, fmt.Sprintf("%d %s %d %s=%v", e.Line, e.Type.Section, f.Line, f.Name, f.Value))
		}
	}
	return lines
}

func TestReadPlain(t *testing.T) {
	assert.Equal(t, []string{
		`2 router 4 id=A`,
		`2 router 5 metadata=a:b A\ "c"`,
		`8 linkRoute 9 pattern=a.#.b`,
		`8 linkRoute 10 containerId=broker one`,
		`8 linkRoute 11 dir=in`,
		`13 listener 18 port=5`,
		`13 listener 14 openProperties=map[a:map[b:[1 2.5 #}]]]`,
	}, outline(t, plainSample))
}

func TestReadJSON(t *testing.T) {
	assert.Equal(t, []string{"3 router 3 id=A#", "3 router 3 workerThreads=2", "5 listener 6 port=5672", "5 listener 7 http=true"},
		outline(t, jsonSample))
}

func TestHowAFileIsSavedDoesNotMatter(t *testing.T) {
	for _, text := range []string{plainSample, jsonSample} {
		var wide []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
		for how, saved := range map[string]string{
			"CRLF":         strings.ReplaceAll(text, "\n", "\r\n"),
			"a mark":       "\ufeff" + text,
			"tabs":         strings.NewReplacer("  ", "\t", ": ", ":\t", "\n", "\t\n").Replace(text),
			"no last line": strings.TrimSpace(text),
			"UTF-16":       string(wide),
		} {
			assert.Equal(t, outline(t, text), outline(t, saved), how)
			assert.True(t, Source{Data: []byte(saved)}.IsDispatch(), how)
		}
	}
}

func TestReadSaysWhereAndWhat(t *testing.T) {
	for text, want := range map[string]string{
		"router { id: A }":                                  `f:1: expected the start of a section`,
		"\nrouter\n{\n}":                                    `f:2: expected the start of a section`,
		"router {\nid: A":                                   `f:1: the section has no "}"`,
		"router {\nlistener {\n}":                           `f:2: a section starts here, but the one on line 1 has no "}" yet`,
		"router {\nid A\n}":                                 `f:2: expected "name: value"`,
		"router {\nid: #A\n}":                               `f:2: router.id: has no value`,
		"router {\nid: \"A\"\n}":                            `f:2: router.id: a value is written without quotes`,
		"router {\nid: \xe9\n}":                             `f:2: byte 0xE9 is not UTF-8`,
		"router {\nmode: Edge\n}":                           `f:2: router.mode: unknown value "Edge"`,
		"listener {\n\nhttp: 1\n}":                          `f:3: listener.http: "1" is not a boolean`,
		"listner {\n}":                                      `f:1: listner: unknown section; did you mean "listener"?`,
		"vhost {\ngroups: {\na: 1\n}\n}":                    `f:3: vhost.groups: not valid JSON`,
		"vhost {\ngroups: {\n\"a\": {\n":                    `f:2: vhost.groups: not valid JSON: what starts here does not end`,
		"vhost {\ngroups: {\n} }":                           `f:3: vhost.groups: nothing may follow`,
		"[[\"router\", {}],\n[\"log\" {}]]":                 `f:2: not valid JSON`,
		"[[\"router\", {}],\n[\"log\", 1]]":                 `f:2: the file is a list of pairs`,
		"[[\"router\", {}]\n]\n]":                           `f:2: nothing may follow`,
		"\ntcpListener {\n}":                                `f:2: tcpListener: Signalbox carries only AMQP, and has no TCP adaptor; keep skupper-router`,
		"router.config.exchange {\n}":                       `f:1: router.config.exchange: Signalbox has no exchanges; let senders`,
		"linkRoutePattern {\n}":                             `f:1: linkRoutePattern: this is from before Dispatch 1.0`,
		"connector {\nport: 1\naddr: a\nrole: on-demand\n}": `f:3: connector.addr: this is from before Dispatch 1.0, and 1.19 refuses it too; write "host"` + "\nf:4:",
	} {
		_, err := Read(Source{Name: "f", Data: []byte(text)})
		assert.ErrorContains(t, err, want)
	}
}

func TestNoErrorQuotesAPassword(t *testing.T) {
	for _, line := range []string{`saslPassword hunter2`, `saslPassword: hunter2"`, `saslPasword: hunter2`, `saslPassword: hunter2\`} {
		_, err := Read(Source{Data: []byte("connector {\n" + line + "\n}")})
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestNonsenseIsReportedInPart(t *testing.T) {
	_, err := Read(Source{Data: []byte(strings.Repeat("x {\n}\n", maxMistakes+5))})
	assert.ErrorContains(t, err, "\nand 5 more")
}

func TestIsDispatch(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		want       bool
	}{
		{"router.toml", "router {\n}", true},
		{"a.conf", "# nothing", true},
		{"a.conf", "router\n", true},
		{"a.JSON", "{", true},
		{"a.conf", "[router]\nid = 'A'", false},
		{"a.conf", "router = { id = 'A' }", false},
		{"a", `[["listener"]]`, false},
		{"router.toml", "", false},
	} {
		assert.Equal(t, tt.want, Source{Name: tt.name, Data: []byte(tt.text)}.IsDispatch(), "%s: %s", tt.name, tt.text)
	}
}

// FuzzTranslate checks that any file is either refused at one of its lines, or converts without loss.
func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{plainSample, jsonSample, everything, "vhost {\ngroups: {\n\"a\": {\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		result, err := Translate(Options{Offline: true}, Source{Name: "f", Data: data})
		if err != nil {
			var all tomlfile.Errors
			require.ErrorAs(t, err, &all)
			for _, mistake := range all {
				assert.LessOrEqual(t, mistake.Line, len(data)+1)
				assert.NotContains(t, mistake.Error(), "\n")
			}
			return
		}
		text, err := tomlfile.Encode(result.Config)
		require.NoError(t, err)
		if !strings.Contains(string(text), `= "${`) { // which reading would expand
			assert.Equal(t, string(text), reencoded(t, text))
		}
	})
}
