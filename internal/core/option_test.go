package core_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func textOption(key, value string) coretest.LinkOption {
	return coretest.Property("signalbox:"+key, wire.AppendString(nil, value))
}

func TestReceiverOptionsComeFromTheQueryOrFromProperties(t *testing.T) {
	type options struct {
		role        core.LinkRole
		name, group string
	}
	for _, tt := range []struct {
		name, address string
		property      coretest.LinkOption
		want          options
	}{
		{"query", "orders?name=eu%201&group=a%26b?", nil, options{core.RoleConsumer, "eu 1", "a&b?"}},
		{"string", "orders", textOption("group", "billing"), options{core.RoleConsumer, "", "billing"}},
		{"symbol", "orders", coretest.Property("signalbox:name", wire.AppendSymbol(nil, "eu")), options{core.RoleConsumer, "eu", ""}},
		{"unsigned", "orders", coretest.Property("signalbox:name", wire.AppendUbyte(nil, 7)), options{core.RoleConsumer, "7", ""}},
		{"signed", "orders", coretest.Property("signalbox:name", wire.AppendLong(nil, -7)), options{core.RoleConsumer, "-7", ""}},
		{"boolean", "orders", coretest.Property("signalbox:tap", wire.AppendBool(nil, true)), options{role: core.RoleTap}},
		{"no tap", "orders?tap=false", nil, options{role: core.RoleConsumer}},
		{"a property beats the query", "orders?name=a&group=g", textOption("name", "b"), options{core.RoleConsumer, "b", "g"}},
		{"a property without the prefix", "orders", coretest.Property("group", wire.AppendString(nil, "g")), options{role: core.RoleConsumer}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := coretest.New(t)
			var properties []coretest.LinkOption
			if tt.property != nil {
				properties = append(properties, tt.property)
			}
			info := linkInfo(t, r, r.Consumer(tt.address, properties...).Link)
			assert.Equal(t, "orders", info.Address)
			assert.Equal(t, tt.want, options{info.Role, info.Name, info.Group})
		})
	}
}

func TestSenderOptionsComeFromPropertiesToo(t *testing.T) {
	r := coretest.New(t, everywhere(failWithoutConsumer))
	s := r.Sender("work?lb-mode=none", textOption("lb-mode", "sorted"), textOption("undelivered", "release"))
	s.Send("one").WantReleased("there is no consumer")

	consumers := consumersOf(r, "work?name=a", "work?name=b")
	sendEach(s, "1", "2")
	assert.Equal(t, asSorted, shares(consumers))
}

func TestBadOptionRefusesTheLink(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin()
	for mention, link := range map[string]*coretest.Link{
		`did you mean "group"`: session.Consumer("orders?gruop=billing").Link,
		`"colour"`:             session.Consumer("orders", textOption("colour", "red")).Link,
		"exclude each other":   session.Consumer("orders?tap=true", textOption("group", "billing")).Link,
		`"maybe"`:              session.Consumer("orders?tap=maybe").Link,
		"the limit is 1024":    session.Consumer("orders?name=" + strings.Repeat("n", 1025)).Link,
		"signalbox:name":       session.Consumer("orders", coretest.Property("signalbox:name", wire.AppendBinary(nil, nil))).Link,
		"is for a sender":      session.Consumer("orders?lb-mode=sorted").Link,
		"is for a receiver":    session.Sender("orders?group=billing").Link,
		`"fastest"`:            session.Sender("orders?lb-mode=fastest").Link,
		`"drop"`:               session.Sender("orders?undelivered=drop").Link,
	} {
		assert.Contains(t, link.WantRefused("an option is wrong", wire.InvalidField).Description, mention)
	}
	session.WantActive("only the links were refused")
	assert.Zero(t, r.Info().Addresses)
}

func TestBrowserIsRefusedWhereItWouldTakeFromOthers(t *testing.T) {
	browse := func(_ *wire.Attach, node *wire.Terminus) { node.Browses = true }
	r := coretest.New(t,
		coretest.Rule("jobs", func(r *core.Rule) { r.Mode.Fanout = fanout.Single }),
		coretest.Rule("lenient", func(r *core.Rule) { r.Mode.Fanout, r.IgnoresSelectors = fanout.Single, true }))
	r.Consumer("jobs", browse).WantRefused("each message goes to one link", wire.NotImplemented)
	r.Consumer("news?queue=work", browse).WantRefused("each task goes to one member", wire.NotImplemented)
	assert.Zero(t, r.Info().Addresses)

	r.Consumer("jobs?tap=true", browse).WantAttached("a tap takes nothing")
	r.Consumer("news", browse).WantAttached("every link gets a copy, as a durable subscriber of JMS asks")
	c := r.Consumer("lenient", browse)
	c.WantAttached("the rule says to ignore it")
	assert.False(t, c.Node().Browses, "the reply shows that it consumes")
}

func TestSelectorIsRefusedAndOtherFiltersAreLeftOut(t *testing.T) {
	filter := func(code wire.Code) coretest.LinkOption {
		return func(_ *wire.Attach, node *wire.Terminus) {
			b, start := wire.BeginMap(nil)
			node.Filter = wire.EndCompound(wire.AppendString(wire.AppendDescriptor(wire.AppendSymbol(b, "f"), code), "price > 1"), start)
		}
	}
	r := coretest.New(t)
	r.Consumer("orders", filter(wire.CodeSelector)).WantRefused("it would be ignored unnoticed", wire.NotImplemented)

	c := r.Consumer("orders", filter(wire.CodeSelector-1))
	c.WantAttached("the reply shows that it is not applied")
	assert.True(t, c.Node().Filter.IsNull())
}
