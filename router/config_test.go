package router

import (
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func effectiveConfig(t *testing.T, text string) Config {
	t.Helper()
	c, err := ParseConfig("r.toml", []byte(text))
	require.NoError(t, err)
	c, err = c.Effective()
	require.NoError(t, err)
	return c
}

func TestConfigDefaults(t *testing.T) {
	host, err := os.Hostname()
	require.NoError(t, err)
	got, err := Config{}.Effective()
	require.NoError(t, err)
	assert.Equal(t, Config{
		Router: Settings{
			ID: host + "-5672", MemoryLimit: 512 << 20, MaxMessageSize: 16 << 20, MaxConnections: 65535, MaxLinks: 1000000,
			DrainTimeout: new(25 * time.Second), Vocabulary: "signalbox",
		},
		Log: LogConfig{Level: "info", Format: "text"},
		Listeners: []ListenerConfig{{
			Listen: "127.0.0.1:5672", Auth: []AuthMethod{"anonymous"},
			ConnectionConfig: ConnectionConfig{LinkCapacity: 1000, MaxFrameSize: 128 << 10, IdleTimeout: new(16 * time.Second)},
		}},
		Addresses: []AddressRule{{
			Pattern: "#", Fanout: FanoutMultiple, Bias: BiasDefault, LBModeBySubject: map[string]LBMode{},
			NoConsumer: "wait", Linger: new(30 * time.Second), Undelivered: "reject", SlowConsumer: "wait",
			StallTimeout: new(time.Duration(0)), MaxBehind: 1000, Settlement: "outcome", Selectors: "refuse",
			Available: new(true), SendPhase: new(0), ReceivePhase: new(0), Fallback: new(false), HeaderPriority: new(false),
			ClientOptions: []string{
				"accept-time", "activation", "complete-time", "confirm-start", "fallback", "group", "heartbeat", "lb-mode",
				"name", "queue", "scheduler-weight", "tap", "tasks", "undelivered", "waypoint", "weight",
			},
		}},
	}, got)
	assert.Equal(t, got, effectiveConfig(t, ""), "an empty file is the zero Config")
}

func TestConfigSampleFileShowsTheDefaults(t *testing.T) {
	sample, err := LoadConfig("../router.toml")
	require.NoError(t, err)
	sample, err = sample.Effective()
	require.NoError(t, err)
	sample.Addresses = sample.Addresses[:1] // the others are examples
	assert.Equal(t, effectiveConfig(t, "[http]"), sample)
}

func TestConfigDefaultsFollowLaterChanges(t *testing.T) {
	c, err := ParseConfig("r.toml", []byte("[listener]\nlisten = 5000"))
	require.NoError(t, err)
	c.Router.MemoryLimit = 1 << 20
	c.Listeners[0].Listen = "6000"
	got, err := c.Effective()
	require.NoError(t, err)
	assert.Equal(t, int64(128<<10), got.Router.MaxMessageSize, "the default shrinks to an eighth")
	assert.Equal(t, defaultID(6000), got.Router.ID)

	c.Listeners[0].Listen = ":6000"
	_, err = c.Effective()
	assert.ErrorContains(t, err, "listener[0].auth: must be set", "the default for loopback did not stick")
}

func TestConfigWithoutAPortLeavesTheID(t *testing.T) {
	anyPort := effectiveConfig(t, "[[listener]]\nlisten = 0\n[[listener]]\nlisten = 0")
	assert.Empty(t, anyPort.Router.ID)
	assert.Len(t, anyPort.Listeners, 2, "port 0 never clashes")

	none, err := Config{Listeners: []ListenerConfig{}}.Effective()
	require.NoError(t, err)
	assert.Empty(t, none.Router.ID)
	assert.Equal(t, []ListenerConfig{}, none.Listeners)
}

func TestConfigListenForms(t *testing.T) {
	for _, tt := range []struct {
		value, want string
		loopback    bool
	}{
		{`5673`, "127.0.0.1:5673", true},
		{`" 5673 "`, "127.0.0.1:5673", true},
		{`"127.0.0.9"`, "127.0.0.9:5672", true},
		{`"LocalHost"`, "localhost:5672", true},
		{`"[0:0::1]:5673"`, "[::1]:5673", true},
		{`"[::1]"`, "[::1]:5672", true},
		{`"[::ffff:127.0.0.1]:1"`, "127.0.0.1:1", true},
		{`":5673"`, ":5673", false},
		{`"0.0.0.0:0"`, "0.0.0.0:0", false},
		{`"[::]:65535"`, "[::]:65535", false},
		{`"[fe80::1%eth0]:1"`, "[fe80::1%eth0]:1", false},
		{`"localhost.example:1"`, "localhost.example:1", false},
	} {
		text := "[[listener]]\nlisten = " + tt.value
		assert.Equal(t, tt.want, effectiveConfig(t, text+"\nauth = 'Anonymous'").Listeners[0].Listen)
		_, err := ParseConfig("r.toml", []byte(text))
		assert.Equal(t, tt.loopback, err == nil, "%s without auth: %v", tt.value, err)
	}
}

func TestConfigRulesInheritFromTheRuleForEveryAddress(t *testing.T) {
	rules := effectiveConfig(t, `
[[address]]
prefix = "b/c"
bias = "T_IPC_LB_SORTED"

[[address]]
pattern = "#.#"
fanout = "Single"
bias = "ROUND-ROBIN"
lb_mode_by_subject = { Quote = "none" }
no_consumer = "FAIL"
linger = "1m"
undelivered = "release"
slow_consumer = "drop"
stall_timeout = "5s"
client_options = ["Tap", "LB_MODE", "tap"]
max_behind = 7
settlement = "Relay"
selectors = "ignore"
priority = 9
header_priority = true
available = false
send_phase = 2
receive_phase = 3
fallback = true

[[address]]
pattern = "a"
fanout = "multiple"
bias = "default"
lb_mode_by_subject = {}
no_consumer = "wait"
linger = 0
undelivered = "reject"
slow_consumer = "wait"
stall_timeout = 0
client_options = []
max_behind = 1000
settlement = "outcome"
selectors = "refuse"
priority = 0
header_priority = false
available = true
send_phase = 0
receive_phase = 0
fallback = false
`).Addresses

	base := AddressRule{
		Pattern: "#", Fanout: FanoutSingle, Bias: BiasRoundRobin, LBModeBySubject: map[string]LBMode{"Quote": LBModeNone},
		NoConsumer: NoConsumerFail, Linger: new(time.Minute), Undelivered: UndeliveredRelease, SlowConsumer: SlowConsumerDrop,
		StallTimeout: new(5 * time.Second), ClientOptions: []string{"lb-mode", "tap"},
		MaxBehind: 7, Settlement: SettlementRelay, Selectors: SelectorsIgnore, Priority: new(9),
		Available: new(false), SendPhase: new(2), ReceivePhase: new(3), Fallback: new(true), HeaderPriority: new(true),
	}
	overriding := builtInRule()
	overriding.Pattern, overriding.Linger, overriding.ClientOptions = "a", new(time.Duration(0)), []string{}
	overriding.Priority = new(0)
	inheriting := base
	inheriting.Pattern, inheriting.Bias = "b.c.#", BiasSorted
	assert.Equal(t, []AddressRule{base, overriding, inheriting}, rules)
}

func TestConfigNamedModesAreTheOnlyOnesAllowed(t *testing.T) {
	c := effectiveConfig(t, "[address]\npattern = '#'\nclient_options = ['T_IPC_LB_SORTED', 'lb-mode', 'Round-Robin', 'none', 'weight']")
	assert.Equal(t, []string{"none", "round_robin", "sorted", "weight"}, c.Addresses[0].ClientOptions)
}

func TestConfigEffectiveSharesNoMemory(t *testing.T) {
	build := func() Config {
		return Config{
			Listeners: []ListenerConfig{{ConnectionConfig: ConnectionConfig{IdleTimeout: new(time.Second)}, Auth: []AuthMethod{"ANONYMOUS"}}},
			Addresses: []AddressRule{
				{Prefix: "a", Queues: []QueueConfig{{Weight: new(int64(2)), MaxAttempts: new(3)}}},
				{Pattern: "#", Fanout: FanoutSingle, Linger: new(time.Second), LBModeBySubject: map[string]LBMode{"q": LBModeNone}},
			},
		}
	}
	c := build()
	got, err := c.Effective()
	require.NoError(t, err)
	*got.Listeners[0].IdleTimeout, got.Listeners[0].Auth[0] = 0, ""
	*got.Addresses[0].Linger = 0
	clear(got.Addresses[0].LBModeBySubject)
	*got.Addresses[1].Queues[0].Weight, *got.Addresses[1].Queues[0].MaxAttempts = 0, 0

	assert.Equal(t, build(), c)
	assert.Equal(t, time.Second, *got.Addresses[1].Linger, "nor do its rules among themselves")
	assert.Len(t, got.Addresses[1].LBModeBySubject, 1)
}

func TestConfigLogLevelIsALeveler(t *testing.T) {
	for level, want := range map[LogLevel]slog.Level{
		"": slog.LevelInfo, LogDebug: slog.LevelDebug, LogInfo: slog.LevelInfo, LogWarn: slog.LevelWarn, LogError: slog.LevelError,
	} {
		assert.Equal(t, want, level.Level())
	}
}
