package core

import (
	"log/slog"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	defaultQueue = "default"

	// drainPatience is how long a member that pulls is kept waiting, while its credit is known to the scheduler.
	drainPatience = 100 * time.Millisecond
)

// A member is a link that takes a queue's tasks. It implements [queue.Link].
type member struct {
	outlet
	queue     *taskQueue
	inQueue   *queue.Member
	options   dq.MemberOptions
	counts    Counts
	unsettled int
	timer     timer
	drainBy   time.Duration // 0 unless a drain is being held
}

// queueFor returns the name of the queue that a receiver joins, or "" if it is not a member.
func (a *address) queueFor(options *linkopt.Receiver) (string, *wire.Error) {
	declared := a.declaredQueues()
	names := make([]string, len(declared))
	for i, rule := range declared {
		names[i] = rule.Name
	}
	switch named := options.Queue; {
	case named != "" && !a.mayHaveQueues():
		return "", wire.Errorf(wire.InvalidField, `link option "queue" (%s): a built-in or dynamic address cannot have a queue`, spell.Quote(named))
	case named != "" && len(names) > 0 && !slices.Contains(names, named):
		return "", wire.Errorf(wire.InvalidField, `link option "queue": the rule for %q declares no queue %s; %s`,
			a.name, spell.Quote(named), spell.Hint(named, names))
	case named != "":
		return named, nil
	case len(names) == 0 && options.MemberOption() != "":
		return "", wire.Errorf(wire.InvalidField, `link option %q is for a member of a queue, and the link names none: add the option "queue"`,
			options.MemberOption())
	case len(names) == 0 || options.Tap || options.Group != "":
		return "", nil
	case len(names) == 1:
		return names[0], nil
	case slices.Contains(names, defaultQueue):
		return defaultQueue, nil
	}
	return "", wire.Errorf(wire.InvalidField, `%q has several queues and none is called %q: give the link option "queue", one of %q`,
		a.name, defaultQueue, names)
}

// newMember joins a link to a queue, and says in the attach's reply with what settings.
func newMember(base outlet, name string, options *linkopt.Receiver, r *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	a, c := base.address, base.conn
	// A queue outlives its members for the linger time.
	if limit := c.core.settings.MaxLinks; c.core.queues.all.Len() >= limit && a.findQueue(name) == nil {
		return nil, wire.Errorf(wire.ResourceLimitExceeded, "the router has as many queues as its max_links of %d", limit)
	}
	var settings dq.MemberSettings
	err := usePriority(options, r.Properties)
	base.chosen = options.Given()
	if refusal := a.mayChoose(base.chosen); refusal != nil {
		return nil, refusal // of the weight, which a priority sets
	}
	if err == nil {
		settings, err = options.Member.Over(a.rule.queue(name).Member)
	}
	m := &member{outlet: base, options: options.Member}
	if err == nil {
		m.queue = a.queue(name)
		m.inQueue, err = m.queue.Join(m.id, m, m.name, c.container, settings)
	}
	if err != nil {
		return nil, wire.Errorf(wire.InvalidField, "the link cannot join the queue %s: %v", spell.Quote(name), err)
	}
	c.core.links.Append(m.id, m)
	c.members.Append(m.id, m)
	r.SendUnsettled, r.ReplyProperties = true, m.replyProperties(&settings)
	m.followRule()
	return m, nil
}

// followRule keeps the member's settings in step with a reloaded rule, until a drain retires it.
func (m *member) followRule() {
	if m.conn.core.IsDraining() {
		m.inQueue.Retire()
		return
	}
	if settings, err := m.options.Over(m.address.rule.queue(m.queue.name).Member); err == nil {
		m.inQueue.Update(settings)
	} else {
		m.conn.log(slog.LevelWarn, "a member keeps its settings, since its own options do not fit the reloaded rule: change one or the other",
			slog.String("address", m.address.name), slog.String("queue", m.queue.name), slog.String("cause", err.Error()))
	}
}

func usePriority(options *linkopt.Receiver, properties wire.Value) error {
	for items := properties.Map(); items.More(); {
		key, _ := items.Next().Text()
		if value := items.Next(); linkopt.IsPriority(string(key)) {
			text, _ := optionText(value)
			if err := options.UsePriority(string(key), text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *member) replyProperties(settings *dq.MemberSettings) wire.Value {
	b, start := wire.BeginMap(nil)
	b = wire.AppendString(wire.AppendSymbol(b, linkopt.Prefix+"queue"), m.queue.name)
	for _, p := range []struct {
		key   string
		value int64
	}{
		{"tasks", int64(settings.Tasks)},
		{"accept-time", settings.AcceptTime.Milliseconds()},
		{"complete-time", settings.CompleteTime.Milliseconds()},
		{"package-messages", int64(m.queue.PackageMessages())},
	} {
		b = wire.AppendLong(wire.AppendSymbol(b, linkopt.Prefix+p.key), p.value)
	}
	return wire.EndCompound(b, start)
}

func (m *member) Credit() int { return m.link.Credit() }

func (m *member) HasSizeLimit() bool { return m.link.MaxMessageSize() != 0 }

func (m *member) Ready() bool { return m.link.Ready() }

func (m *member) Expel(cause *wire.Error) { m.link.Detach(cause) }

// Supply implements [endpoint.OutboundHandler]. The tasks are not here, so a
// link that pulls is told that none waits only once the scheduler has had time to send some.
func (m *member) Supply() (waiting bool) {
	c := m.conn.core
	waiting = m.inQueue.Supply()
	if !m.link.Draining() || m.link.Credit() == 0 {
		m.drainBy = 0
		return waiting
	}
	if m.drainBy == 0 {
		m.drainBy = c.now() + drainPatience
	}
	if !c.isDue(&m.timer, m, m.drainBy) || waiting {
		return true
	}
	m.drainBy = 0
	return false
}

func (m *member) took() {
	a := m.address
	a.counts.Out++
	a.metrics.Out++
	m.counts.Out++
	if m.unsettled++; m.drainBy != 0 && m.link.Credit() == 0 {
		a.core.timers.Arm(&m.timer, m, a.core.now())
	}
}

func (m *member) onTimer() { m.link.Resupply() }

// Detached implements [endpoint.OutboundHandler].
func (m *member) Detached() {
	m.conn.core.timers.Disarm(&m.timer)
	m.conn.members.Remove(m.id)
	m.inQueue.Detached()
	m.forget()
}

func (m *member) info() LinkInfo {
	info := m.describe(RoleMember, m.link, m.counts)
	info.Name, info.Queue, info.Unsettled = m.name, m.queue.name, m.unsettled
	return info
}
