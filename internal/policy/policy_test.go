package policy

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
)

func TestAddresses(t *testing.T) {
	name, pattern := (*Addresses).AddName, (*Addresses).AddPattern
	for _, tt := range []struct {
		add         func(*Addresses, string) error
		entry, user string
		in, out     []string
	}{
		{name, "a/b", "ann", []string{"a/b"}, []string{"a.b", "a", "a/b/c", "a/bc"}},
		{name, "amqp:/a/", "ann", []string{"a"}, []string{"a/b"}},
		{name, "a/*", "ann", []string{"a/b", "a/b/c"}, []string{"a", "a.b", "ab"}},
		{name, "a*b", "ann", []string{"a*b"}, []string{"axb"}},
		{name, "*", "ann", []string{"a", "$management"}, nil},
		{name, "tmp-{user}-*", "ann", []string{"tmp-ann-1"}, []string{"tmp-bob-1", "tmp-anne-1", "tmp-{user}-1"}},
		{name, "box.{user}", "a*", []string{"box.a*"}, []string{"box.ann"}},
		{name, "{user}*", "", nil, []string{"a"}},
		{pattern, "a.*.c", "ann", []string{"a.b.c", "a/b/c"}, []string{"a.c", "a.b.c.d"}},
		{pattern, "{user}", "ann", []string{"ann"}, []string{"ann.x"}},
		{pattern, "{user}.#", "ann", []string{"ann", "ann/x.y"}, []string{"anne", "bob.ann"}},
		{pattern, "*/{user}", "a@b.c", []string{"x.a@b.c"}, []string{"a@b.c", "x.a@b/c", "xa@b.c", "x.ya@b.c"}},
		{pattern, "box.{user}", "#", nil, []string{"box", "box.ann"}},
		{pattern, "{user}.#", "", nil, []string{"/a", "a"}},
	} {
		var a Addresses
		require.NoError(t, tt.add(&a, tt.entry))
		for _, address := range tt.in {
			assert.True(t, a.Contain(address, tt.user), "%q for %q has %q", tt.entry, tt.user, address)
		}
		for _, address := range tt.out {
			assert.False(t, a.Contain(address, tt.user), "%q for %q lacks %q", tt.entry, tt.user, address)
		}
	}
}

func TestAddressesRefuseWhatCannotMatch(t *testing.T) {
	var a Addresses
	assert.ErrorContains(t, a.AddName("/"), "names no address")
	assert.ErrorContains(t, a.AddName("{user}.{user}"), "more than once")
	assert.ErrorContains(t, a.AddPattern("{user}.a.{user}"), "more than once")
	assert.ErrorContains(t, a.AddPattern("a.{user}.b"), "first word or the whole last")
	assert.ErrorContains(t, a.AddPattern("a-{user}"), "first word or the whole last")
	assert.ErrorContains(t, a.AddPattern("a.>"), "no address may have")
	assert.Zero(t, a)
}

func TestGrantedAddressesHaveNoPlaceholder(t *testing.T) {
	r := Granted([]string{"event/*", "{user}"}, []string{""})
	assert.True(t, r.Send.Contain("event/x", "ann"))
	assert.False(t, r.Send.Contain("ann", "ann"))
	assert.False(t, r.Receive.Contain("event/x", "ann"))
}

func FuzzAddresses(f *testing.F) {
	f.Add("{user}.#", "ann", "ann.x")
	f.Add("a/{user}-*", "#", "a/#-1")
	f.Fuzz(func(t *testing.T, entry, user, address string) {
		for _, add := range []func(*Addresses, string) error{(*Addresses).AddName, (*Addresses).AddPattern} {
			var a Addresses
			if add(&a, entry) == nil && a.Contain(address, user) && strings.Contains(addr.Normalize(entry), UserPlaceholder) {
				assert.Contains(t, address, user, "what is one user's has that user's name in it")
			}
		}
	})
}

func TestHosts(t *testing.T) {
	for entry, want := range map[string]struct{ in, out []string }{
		"*":                       {[]string{"10.0.0.1", "::1"}, nil},
		"localhost":               {[]string{"127.0.0.2", "::1"}, []string{"10.0.0.1"}},
		"10.0.0.1":                {[]string{"10.0.0.1", "::ffff:10.0.0.1"}, []string{"10.0.0.2", "::a00:1"}},
		"10.0.0.0/8":              {[]string{"10.255.0.1"}, []string{"11.0.0.0"}},
		"10.0.0.5 - 10.0.1.5":     {[]string{"10.0.0.5", "10.0.0.200", "10.0.1.5"}, []string{"10.0.0.4", "10.0.1.6"}},
		"0.0.0.0-255.255.255.255": {[]string{"10.0.0.1"}, []string{"::1"}},
		"fe80::1-fe80::9":         {[]string{"fe80::9%eth0"}, []string{"fe80::a", "10.0.0.1"}},
	} {
		var h Hosts
		require.NoError(t, h.Add(entry))
		for _, host := range want.in {
			assert.True(t, h.Contain(netip.MustParseAddr(host)), "%q has %s", entry, host)
		}
		for _, host := range want.out {
			assert.False(t, h.Contain(netip.MustParseAddr(host)), "%q lacks %s", entry, host)
		}
	}
	var h Hosts
	assert.ErrorContains(t, h.Add("db-1.example"), "host names are not looked up")
	assert.ErrorContains(t, h.Add("10.0.0.0/33"), "not a network")
	assert.ErrorContains(t, h.Add("10.0.0.1-::1"), "mixes")
	assert.ErrorContains(t, h.Add("10.0.0.2-10.0.0.1"), "ends before")
	assert.Zero(t, h)
}

func FuzzHosts(f *testing.F) {
	f.Add("10.0.0.1-10.0.0.9")
	f.Add("fd00::/8")
	f.Fuzz(func(t *testing.T, entry string) {
		var h Hosts
		err := h.Add(entry)
		assert.Equal(t, err == nil && entry == AnyHost, h.Contain(netip.Addr{}), "only * admits a client of unknown address")
	})
}

func TestFind(t *testing.T) {
	vhosts := []*Vhost{{Name: "a.example", Aliases: []string{"b"}}, {Name: "#.example"}, {Name: ""}, {Name: "rest"}}
	for _, tt := range []struct {
		fallback   string
		asPatterns bool
		want       map[string]string
	}{
		{"rest", false, map[string]string{"a.example": "a.example", "b": "a.example", "": "", "c.example": "rest"}},
		{"rest", true, map[string]string{"a.example": "a.example", "c.d.example": "#.example", "other": "rest"}},
	} {
		p := New(vhosts, tt.fallback, tt.asPatterns)
		for hostname, want := range tt.want {
			v, err := p.Find(hostname)
			require.NoError(t, err)
			assert.Equal(t, want, v.Name, hostname)
		}
	}
	for _, fallback := range []string{"", "absent"} {
		_, err := New(vhosts, fallback, true).Find("other")
		assert.EqualError(t, err, `there is no virtual host "other"`)
	}
}

func TestTenants(t *testing.T) {
	for _, hostname := range []string{"", "a.example:5672", "$default", (&Vhost{Name: "#.*.example"}).Tenant()} {
		assert.NoError(t, CheckTenant(hostname), hostname)
	}
	for _, hostname := range []string{"a/b", "a?phase=1", "*.example", "\xff", strings.Repeat("a", 300)} {
		assert.Error(t, CheckTenant(hostname), hostname)
	}
}
