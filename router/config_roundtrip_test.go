package router

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

// requireConfigReadsBack checks the promises of Effective and TOML for a valid Config.
func requireConfigReadsBack(t require.TestingT, c Config) {
	effective, err := c.Effective()
	require.NoError(t, err)
	again, err := effective.Effective()
	require.NoError(t, err)
	require.Equal(t, effective, again)

	text, err := c.TOML()
	require.NoError(t, err)
	read, err := ParseConfig("printed", text)
	require.NoError(t, err, string(text))
	for i, user := range effective.Users {
		effective.Users[i].PasswordHash = user.PasswordHash.masked()
	}
	require.Equal(t, effective, read, string(text))
}

func TestConfigPrintedReadsBackTheSame(t *testing.T) {
	files := certtest.NewAuthority(t).Issue()
	configs := rapid.Custom(func(t *rapid.T) Config {
		c := drawConfig(t)
		drawAccess(t, &c, TLSConfig{CertFile: files.Cert, KeyFile: files.Key, CAFile: files.CA})
		return c
	})
	for seed := range 300 {
		requireConfigReadsBack(t, configs.Example(seed))
	}
}

func FuzzParseConfig(f *testing.F) {
	sample, err := os.ReadFile("../router.toml")
	require.NoError(f, err)
	f.Add(sample)
	f.Add([]byte("router.id = '$${a}'\nlistener = [{ listen = '[::1]', idle_timeout = '1 min' }]"))
	f.Add([]byte("[address]\nprefix = '/a/*'\nfanout = 'group'\nbias = 'sorted'\nlb_mode_by_subject.'a.b' = 'none'"))
	f.Add([]byte("[mesh]\nlisten = ':1'\nadvertise = 'a'\ninsecure = true\njoin = [2, 'B']\nlink = { to = '[::1]', cost = 2 }"))
	f.Add([]byte("router = { id = 'a', data_dir = 'd' }\n[address]\nprefix = 'a'\n[address.queue]\nheartbeat = 5000\n" +
		"dead_letter = '/b'\nsettle = 'stored'\nordered = true\nlanes = 4\non_error = 'skip'"))
	f.Add([]byte("[user]\nname = 'é'\npassword_hash = '" + someHash + "'\nsend = ['/a/{user}/#', '*']\nmanage = 'Read'\n" +
		"[http]\nlisten = ':1'\nhosts = ['A.example.', '[::1]']"))
	f.Add([]byte("router.drain_timeout = 0\nuser = [{ name = 'anonymous', receive = '#' }]\n" +
		"[listener]\nwebsocket = true\norigins = ['HTTPS://a:443/', 'app://[::1]:1', '*']\n" +
		"[address]\npattern = '#'\nclient_options = ['Lb_Mode', 'none']"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := ParseConfig("r.toml", data); err == nil {
			requireConfigReadsBack(t, c)
		}
	})
}

func drawConfig(t *rapid.T) Config {
	c := Config{
		Router: Settings{
			ID:           orUnset(awkwardText("$", "{", "}", "${HOME}", "$${", `"`, `\`, "'", "é", ".")).Draw(t, "id"),
			MemoryLimit:  orUnset(rapid.Int64Range(minMemoryLimit, maxMemoryLimit)).Draw(t, "memory"),
			MaxLinks:     rapid.IntRange(0, 1<<20).Draw(t, "links"),
			DrainTimeout: optionalDuration(0, time.Hour).Draw(t, "drain"),
		},
		Log: LogConfig{Level: rapid.SampledFrom([]LogLevel{"", "Debug", LogError}).Draw(t, "level")},
	}
	if rapid.Bool().Draw(t, "has listeners") {
		c.Listeners = []ListenerConfig{}
		for port := range rapid.IntRange(0, 3).Draw(t, "listeners") {
			c.Listeners = append(c.Listeners, ListenerConfig{
				Listen: rapid.SampledFrom([]string{"", ":", "[::0]:", "Host:"}).Draw(t, "host") + strconv.Itoa(port),
				ConnectionConfig: ConnectionConfig{
					MaxFrameSize: orUnset(rapid.IntRange(minMaxFrameSize, maxMaxFrameSize)).Draw(t, "frame"),
					IdleTimeout:  optionalDuration(minIdleTimeout, maxIdleTimeout).Draw(t, "idle"),
				},
				Auth: []AuthMethod{"Anonymous", AuthAnonymous},
			})
		}
	}
	for i := range rapid.IntRange(0, 3).Draw(t, "rules") {
		rule := drawRule(t)
		words := awkwardText("a", ".", "/", "*", "#", "${HOME}", "$", "\x00", "\n", `"`).Draw(t, "words")
		if text := strconv.Itoa(i) + "." + words + "z"; rapid.Bool().Draw(t, "by prefix") {
			rule.Prefix = text
		} else {
			rule.Pattern = text
		}
		for j := range rapid.IntRange(0, 2).Draw(t, "queues") {
			rule.Queues = append(rule.Queues, drawQueue(t, strconv.Itoa(9-j), c.Router.ID != ""))
			c.Router.DataDir = "data"
		}
		c.Addresses = append(c.Addresses, rule)
	}
	if rapid.Bool().Draw(t, "has #") {
		rule := drawRule(t)
		rule.Pattern = "#"
		c.Addresses = append(c.Addresses, rule)
	}
	return c
}

// drawAccess adds users, HTTP and what listeners need for them.
func drawAccess(t *rapid.T, c *Config, tls TLSConfig) {
	patterns := someOf("#", "/a/{user}/", "a.#.#", "a.${user}", "é.*", `"`)
	for i := range rapid.IntRange(0, 3).Draw(t, "users") {
		user := UserConfig{
			Name:           strconv.Itoa(9-i) + awkwardText("a", "${HOME}", "$", `"`, "é", ".").Draw(t, "name"),
			Send:           patterns.Draw(t, "send"),
			Receive:        patterns.Draw(t, "receive"),
			Manage:         rapid.SampledFrom([]ManageRight{"", "READ", ManageWrite}).Draw(t, "manage"),
			MaxConnections: rapid.IntRange(0, 3).Draw(t, "connections"),
		}
		if i == 0 || rapid.Bool().Draw(t, "has a password") {
			user.PasswordHash = someHash
		}
		c.Users = append(c.Users, user)
	}
	c.TLS = map[string]TLSConfig{"a.b": tls}
	tlsName := rapid.SampledFrom([]string{"", "a.b"})
	for i := range c.Listeners {
		l := &c.Listeners[i]
		l.TLS, l.Insecure = tlsName.Draw(t, "tls"), rapid.Bool().Draw(t, "insecure")
		if len(c.Users) > 0 && (l.TLS != "" || l.Insecure) {
			l.Auth = nil
		}
		if l.WebSocket = rapid.Bool().Draw(t, "websocket"); l.WebSocket {
			l.Origins = someOf("*", "HTTP://A:80/", "https://a:80", "app://[0::1]").Draw(t, "origins")
		}
	}
	if rapid.Bool().Draw(t, "has HTTP") {
		c.HTTP = &HTTPConfig{TLS: tlsName.Draw(t, "HTTP tls"), Hosts: someOf("A.example.", "[::1]", "b").Draw(t, "hosts")}
	}
}

func someOf(words ...string) *rapid.Generator[[]string] {
	return orUnset(rapid.SliceOfN(rapid.SampledFrom(words), 0, 3))
}

func drawRule(t *rapid.T) AddressRule {
	bias := rapid.SampledFrom([]Bias{"", BiasDefault, BiasClosest, BiasSpread, BiasBalanced, BiasLatency, BiasWeighted, BiasRoundRobin, BiasSorted, "Round-Robin"})
	mode := rapid.SampledFrom([]LBMode{
		LBModeNone, LBModeClosest, LBModeSpread, LBModeBalanced, LBModeLatency, LBModeWeighted, LBModeRoundRobin, LBModeSorted, "T_IPC_LB_NONE",
	})
	subject := rapid.OneOf(rapid.StringN(1, 8, -1).Filter(func(s string) bool { return checkLookAlike(s) == nil }), awkwardText("${HOME}", "$", ".", "A", "a"))
	rule := AddressRule{
		Fanout:          rapid.SampledFrom([]Fanout{"", FanoutMultiple, FanoutSingle, FanoutGroup, "Single"}).Draw(t, "fanout"),
		LBModeBySubject: orUnset(rapid.MapOfN(subject, mode, 0, 3)).Draw(t, "modes"),
		NoConsumer:      rapid.SampledFrom([]NoConsumerPolicy{"", "WAIT", NoConsumerFail}).Draw(t, "no consumer"),
		Linger:          optionalDuration(0, maxDuration).Draw(t, "linger"),
		StallTimeout:    optionalDuration(0, time.Hour).Draw(t, "stall"),
		ClientOptions:   someOf(append(linkopt.Keys(), "LB_MODE", "Round-Robin", "none")...).Draw(t, "client options"),
	}
	if rule.Fanout != "" {
		rule.Bias = bias.Draw(t, "bias")
	}
	return rule
}

func drawQueue(t *rapid.T, name string, mayBeStored bool) QueueConfig {
	upToAnHour := orUnset(rapid.Map(rapid.Int64Range(1e6, 3600e9), func(n int64) time.Duration { return time.Duration(n) }))
	q := QueueConfig{
		Name:         name + awkwardText("a", "${HOME}", `"`, "é").Draw(t, "name"),
		Heartbeat:    upToAnHour.Draw(t, "heartbeat"),
		Weight:       rapid.Ptr(rapid.Int64Range(0, math.MaxUint32), true).Draw(t, "weight"),
		CompleteTime: upToAnHour.Draw(t, "complete"),
		MaxAttempts:  rapid.Ptr(rapid.IntRange(0, 3), true).Draw(t, "attempts"),
		RetryDelay:   upToAnHour.Draw(t, "retry"),
		DeadLetter:   rapid.SampledFrom([]string{"", "failed", "/failed/eu/", "amqp://host/$failed"}).Draw(t, "dead letter"),
		Ordered:      rapid.Bool().Draw(t, "ordered"),
		OnError:      rapid.SampledFrom([]OnErrorPolicy{"", OnErrorBlock}).Draw(t, "on error"),
	}
	if mayBeStored && rapid.Bool().Draw(t, "stored") {
		q.Settle, q.MaxStored = "STORED", rapid.Int64Range(0, maxMaxStored).Draw(t, "max stored")
	}
	if q.Ordered {
		q.Lanes, q.PackageWait = rapid.IntRange(0, dq.MaxLanes).Draw(t, "lanes"), upToAnHour.Draw(t, "wait")
	}
	return q
}

func orUnset[T any](g *rapid.Generator[T]) *rapid.Generator[T] {
	var unset T
	return rapid.OneOf(rapid.Just(unset), g)
}

func optionalDuration(least, most time.Duration) *rapid.Generator[*time.Duration] {
	nanoseconds := orUnset(rapid.Int64Range(int64(least), int64(most)))
	return rapid.Ptr(rapid.Map(nanoseconds, func(n int64) time.Duration { return time.Duration(n) }), true)
}

func awkwardText(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6), func(s []string) string { return strings.Join(s, "") })
}
