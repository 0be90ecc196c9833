package router

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConfigOneMistakeGivesOneError(t *testing.T) {
	const listener, rule = "[[listener]]\n", "[[address]]\n"
	tests := []struct{ text, want string }{
		{`router.id = ""`, `1: router.id: is empty`},
		{`router.id = "a/b"`, `1: router.id: "a/b" holds "/"`},
		{`router.id = "a?"`, `1: router.id: "a?" holds "?"`},
		{`router.id = "a b"`, `1: router.id: "a b" holds " "`},
		{`router.id = "a\u001b"`, `1: router.id: "a\x1b" holds "\x1b"`},
		{`router.id = "a.*"`, `1: router.id: "a.*" has a word "*"`},
		{`router.id = "` + strings.Repeat("a", 256) + `"`, `is 256 bytes long; the limit is 255`},
		{"[router]\nmemory_limit = 512\nmax_message_size = '1MiB'", `2: router.memory_limit: must be at least 1MiB, not 512B`},
		{"[router]\nmemory_limt = '8GiB'\nmax_message_size = '1GiB'", `2: router.memory_limt: unknown key; did you mean "memory_limit"?`},
		{
			`router.max_message_size = "65MiB"`,
			`1: router.max_message_size: 65MiB is more than an eighth of memory_limit (512MiB); lower it to 64MiB, or raise memory_limit to 520MiB`,
		},
		{`router.max_message_size = 0`, `1: router.max_message_size: must be at least 1B, not 0B`},
		{`router.max_links = 0`, `1: router.max_links: must be at least 1, not 0`},
		{`router.max_connections = -1`, `1: router.max_connections: must be at least 1, not -1`},
		{`router.drain_timeout = "-1s"`, `1: router.drain_timeout: must be at least 0s, not -1s`},
		{`router.listen = 5672`, `1: router.listen: not valid here; it belongs under [[listener]] or [http] or [mesh]`},
		{`log.level = "warning"`, `1: log.level: unknown value "warning"; did you mean "warn"?`},
		{`log.format = ""`, `1: log.format: unknown value ""; valid values are text and json`},

		{listener + `listen = ""`, `2: listener.listen: is empty`},
		{listener + `listen = 65536`, `2: listener.listen: the port "65536" is not a number from 0 to 65535`},
		{listener + `listen = "0.0.0.0:amqp"`, `2: listener.listen: the port "amqp" is not a number`},
		{listener + `listen = "::1:5672"`, `2: listener.listen: "::1:5672" needs brackets`},
		{listener + `listen = "amqp://a:5672"`, `2: listener.listen: "amqp://a:5672" is a URL`},
		{listener + `listen = "127.0.0.1.5672"`, `2: listener.listen: "127.0.0.1.5672" is not a host name or an IP address`},
		{listener + `listen = "*:1"`, `2: listener.listen: "*" is not a host name or an IP address; every interface is ":1"`},
		{listener + `listen = "a:1:2"`, `2: listener.listen: "a:1:2" is not "host:port"`},
		{listener + listener + `listen = 5672`, `3: listener.listen: 127.0.0.1:5672 is already used on line 1`},
		{listener + listener + "listen = ':5672'\nauth = 'anonymous'", `3: listener.listen: :5672 is already used on line 1`},
		{listener + "listen = '[::]'\nauth = 'anonymous'\n" + listener, `4: listener.listen: 127.0.0.1:5672 is already used on line 2`},
		{listener + listener + `listen = 'localhost'`, `3: listener.listen: localhost:5672 is already used on line 1`},
		{listener + listener + `listen = a`, `3: listener.listen: the value needs quotes`},
		{
			listener + `listen = ":1"`,
			`1: listener.auth: must be set, since other machines can reach :1; to admit anyone who can, write auth = ["anonymous"]`,
		},
		{listener + "listen = ':1'\nauth = anonymous", `3: listener.auth: the value needs quotes`},
		{listener + `auth = []`, `2: listener.auth: is empty, so no client could connect`},
		{listener + `auth = ["anonymus"]`, `2: listener.auth: unknown value "anonymus"; did you mean "anonymous"?`},
		{listener + `link_capacity = 1000001`, `2: listener.link_capacity: must be at most 1000000, not 1000001`},
		{listener + `max_frame_size = 511`, `2: listener.max_frame_size: must be at least 512B, not 511B`},
		{listener + `max_frame_size = "17MiB"`, `2: listener.max_frame_size: must be at most 16MiB, not 17MiB`},
		{listener + `idle_timeout = "1ms"`, `2: listener.idle_timeout: must be at least 10ms, not 1ms`},
		{listener + `idle_timeout = 16`, `2: listener.idle_timeout: a duration needs a unit: write "16s" or "16ms"`},

		{rule, `1: address: a rule needs a prefix or a pattern`},
		{rule + `prefx = "a"`, `2: address.prefx: unknown key; did you mean "prefix"?`},
		{rule + "prefixes = 'a'\npattern = 'b'", `2: address.prefixes: unknown key`},
		{rule + "prefix = 'a'\npattern = 'b'", `3: address.pattern: a rule has a prefix or a pattern, not both`},
		{rule + `prefix = ""`, `2: address.prefix: prefix is empty`},
		{rule + `prefix = "a "`, `2: address.prefix: "a " starts or ends with a blank`},
		{rule + `prefix = "` + strings.Repeat("a", 1023) + `"`, `is 1025 bytes long; the limit is 1024`},
		{
			rule + "prefix = 'a/b'\n" + rule + "prefix = 'c'\n" + rule + "pattern = 'a.b.#'",
			`6: address.pattern: means the same as the rule on line 2: both are the pattern "a.b.#"`,
		},
		{rule + "prefix = 'a'\nbias = 'spread'", `3: address.bias: a bias needs a fanout: add fanout = "single"`},
		{rule + "pattern = '#'\nbias = 'spread'\n" + rule + "prefix = 'a'", `3: address.bias: a bias needs a fanout`},
		{rule + "pattern = '#'\n" + rule + "prefix = 'a'\nbias = 'spread'", `5: address.bias: a bias needs a fanout`},
		{rule + "prefix = 'a'\nfanout = 'singel'\nbias = 'spread'", `3: address.fanout: unknown fanout "singel"; did you mean "single"?`},
		{rule + "prefix = 'a'\nclient_options = ['round_robn']", `3: address.client_options: unknown link option or mode "round_robn"; did you mean "round_robin"?`},
		{rule + "prefix = 'a'\nlinger = '-1s'", `3: address.linger: must be at least 0s, not -1s`},
		{rule + "prefix = 'a'\nundelivered = 'released'", `3: address.undelivered: unknown value "released"; did you mean "release"?`},
		{rule + "prefix = 'a'\n[address.lb_mode_by_subject]\nq = 'sortd'", `4: address.lb_mode_by_subject.q: unknown mode "sortd"`},
		{rule + "prefix = 'a'\nlb_mode_by_subject = { '' = 'none' }", `3: address.lb_mode_by_subject."": the subject is empty`},
	}
	for _, tt := range tests {
		_, err := ParseConfig("r.toml", []byte(tt.text))
		require.Error(t, err, tt.text)
		assert.Contains(t, err.Error(), tt.want)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestConfigLimitsThemselvesAreValid(t *testing.T) {
	c := effectiveConfig(t, `
router = { memory_limit = "1MiB", max_message_size = "128KiB", max_links = 1 }
listener = [{ max_frame_size = 512, idle_timeout = 0 }, { listen = 1, max_frame_size = "16MiB", idle_timeout = "10ms" }]`)
	assert.Zero(t, *c.Listeners[0].IdleTimeout)
	assert.Equal(t, 16<<20, c.Listeners[1].MaxFrameSize)
}

func TestConfigBuiltInGoReportsEveryMistakeByIndex(t *testing.T) {
	_, err := Config{
		Router:    Settings{ID: "\xff"},
		Listeners: []ListenerConfig{{Auth: []AuthMethod{""}}, {}},
		Addresses: []AddressRule{
			{Prefix: "a", Fanout: "all", StallTimeout: new(-time.Second)},
			{Pattern: "a.#", LBModeBySubject: map[string]LBMode{"q": ""}},
		},
	}.Effective()
	assert.EqualError(t, err, `router.id: "\xff" is not valid UTF-8
listener[0].auth[0]: is empty
listener[1].listen: 127.0.0.1:5672 is already used in listener[0].listen
address[1].pattern: means the same as the rule in address[0].prefix: both are the pattern "a.#"; merge them
address[0].fanout: unknown fanout "all"; valid values are multiple, single and group
address[0].stall_timeout: must be at least 0s, not -1s
address[1].lb_mode_by_subject.q: unknown mode ""; valid values are none, closest, spread, balanced, latency, weighted, round_robin and sorted`)
}
