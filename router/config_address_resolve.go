package router

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// everyAddress is the pattern of the rule from which the others inherit.
const everyAddress = "#"

const (
	defaultMaxBehind = 1000
	maxPriority      = 9
)

func builtInRule() AddressRule {
	return AddressRule{
		Pattern:         everyAddress,
		Fanout:          FanoutMultiple,
		Bias:            BiasDefault,
		LBModeBySubject: map[string]LBMode{},
		NoConsumer:      NoConsumerWait,
		Linger:          new(30 * time.Second),
		Undelivered:     UndeliveredReject,
		SlowConsumer:    SlowConsumerWait,
		MaxBehind:       defaultMaxBehind,
		Settlement:      SettlementOutcome,
		Selectors:       SelectorsRefuse,
		Available:       new(true),
		SendPhase:       new(0),
		ReceivePhase:    new(0),
		Fallback:        new(false),
		HeaderPriority:  new(false),
		StallTimeout:    new(time.Duration(0)),
		ClientOptions:   slices.Sorted(slices.Values(linkopt.Keys())),
	}
}

// resolveRules returns the rule "#" and then the others, sorted.
func resolveRules(s setting, rules []AddressRule) []AddressRule {
	patterns := resolvePatterns(s, rules)
	base, baseHasFanout := builtInRule(), false
	baseIndex := slices.Index(patterns, everyAddress)
	if baseIndex >= 0 {
		rule, at := rules[baseIndex], s.index(baseIndex)
		base, baseHasFanout = rule.resolve(at, everyAddress, base), given(at.field("fanout"), rule.Fanout)
	}

	effective := []AddressRule{base}
	names := uniqueNames{}
	for i, rule := range rules {
		at := s.index(i)
		names.take(at.field("name"), rule.Name)
		if i != baseIndex {
			effective = append(effective, rule.resolve(at, patterns[i], base))
		}
		// The built-in fanout does not count. Under it a bias governs groups
		// only, and whoever wrote one would silently get a copy per consumer.
		if rule.Bias != "" && !baseHasFanout && !given(at.field("fanout"), rule.Fanout) {
			at.field("bias").errorf(`a bias needs a fanout: add fanout = "single" to give each message to one consumer ` +
				`("multiple" and "group" use the bias inside groups)`)
		}
	}
	checkDeadLetterCircles(s, rules, patterns)
	slices.SortFunc(effective[1:], func(a, b AddressRule) int { return strings.Compare(a.Pattern, b.Pattern) })
	return effective
}

// resolve completes the rule from base, which is complete.
func (r AddressRule) resolve(s setting, pattern string, base AddressRule) AddressRule {
	effective := AddressRule{
		Name:            r.Name,
		Pattern:         pattern,
		Fanout:          named(s.field("fanout"), r.Fanout, base.Fanout, new(fanout.Fanout)),
		Bias:            named(s.field("bias"), r.Bias, base.Bias, new(fanout.Bias)),
		LBModeBySubject: resolveModes(s.field("lb_mode_by_subject"), r.LBModeBySubject, base.LBModeBySubject),
		NoConsumer:      word(s.field("no_consumer"), r.NoConsumer, base.NoConsumer, NoConsumerWait, NoConsumerFail),
		Linger:          duration(s.field("linger"), r.Linger, *base.Linger),
		Undelivered:     word(s.field("undelivered"), r.Undelivered, base.Undelivered, UndeliveredReject, UndeliveredRelease),
		SlowConsumer:    word(s.field("slow_consumer"), r.SlowConsumer, base.SlowConsumer, SlowConsumerWait, SlowConsumerDrop),
		StallTimeout:    duration(s.field("stall_timeout"), r.StallTimeout, *base.StallTimeout),
		ClientOptions:   resolveClientOptions(s.field("client_options"), r.ClientOptions, base.ClientOptions),
		Queues:          resolveQueues(s.field("queue"), r.Queues, pattern),
		MaxBehind:       count(s.field("max_behind"), r.MaxBehind, base.MaxBehind, maxLinkCapacity),
		Settlement:      word(s.field("settlement"), r.Settlement, base.Settlement, SettlementOutcome, SettlementRelay),
		Selectors:       word(s.field("selectors"), r.Selectors, base.Selectors, SelectorsRefuse, SelectorsIgnore),
		Available:       new(*cmp.Or(r.Available, base.Available)),
		SendPhase:       resolvePhase(s.field("send_phase"), r.SendPhase, *base.SendPhase),
		ReceivePhase:    resolvePhase(s.field("receive_phase"), r.ReceivePhase, *base.ReceivePhase),
		Fallback:        new(*cmp.Or(r.Fallback, base.Fallback)),
		HeaderPriority:  new(*cmp.Or(r.HeaderPriority, base.HeaderPriority)),
	}
	if priority := cmp.Or(r.Priority, base.Priority); priority != nil {
		effective.Priority = new(amount(s.field("priority"), *priority, maxPriority))
	}
	if len(r.Queues) > 0 && *effective.SendPhase+*effective.ReceivePhase > 0 {
		s.field("queue").errorf("only phase 0 can have a queue; set send_phase and receive_phase to 0, or use another address")
	}
	return effective
}

func resolveModes(s setting, modes, inherited map[string]LBMode) map[string]LBMode {
	if modes == nil {
		return maps.Clone(inherited)
	}
	effective := make(map[string]LBMode, len(modes))
	for _, subject := range slices.Sorted(maps.Keys(modes)) {
		at := s.field(subject)
		if err := checkSubject(subject); err != nil {
			at.errorf("%v", err)
		}
		effective[subject] = readName(at, modes[subject], LBModeNone, new(fanout.Mode))
	}
	return effective
}

func checkSubject(subject string) error {
	switch {
	case subject == "":
		return errors.New("the subject is empty; messages without one follow the rule's fanout and bias")
	case !utf8.ValidString(subject):
		return fmt.Errorf("%s is not valid UTF-8", spell.Quote(subject))
	}
	return cmp.Or(checkLength(subject, addr.MaxLength), checkLookAlike(subject))
}

func resolveClientOptions(s setting, words, inherited []string) []string {
	if words == nil {
		return slices.Clone(inherited)
	}
	effective := set(s, words, parseClientOption)
	if slices.ContainsFunc(effective, isModeName) {
		// Whoever names modes means those alone, and "lb-mode" would allow every one.
		return slices.DeleteFunc(effective, func(option string) bool { return option == "lb-mode" })
	}
	return effective
}

func isModeName(word string) bool { return slices.Contains(modeNames(), word) }

// modeNames returns the words by which a message asks for a mode.
func modeNames() []string {
	names := []string{fanout.Mode{}.String()}
	for bias := fanout.Closest; bias <= fanout.Sorted; bias++ {
		names = append(names, fanout.Mode{Fanout: fanout.Single, Bias: bias}.String())
	}
	return names
}

func parseClientOption(word string) (string, error) {
	keys := linkopt.Keys()
	if i := spell.Index(word, keys); i >= 0 {
		return keys[i], nil
	}
	if mode := new(fanout.Mode); mode.UnmarshalText([]byte(word)) == nil {
		return mode.String(), nil
	}
	return "", fmt.Errorf("unknown link option or mode %s; %s", spell.Quote(word), spell.Hint(word, slices.Concat(keys, modeNames())))
}

// resolvePatterns returns each rule's pattern in normal form, or "" where it has a mistake.
func resolvePatterns(s setting, rules []AddressRule) []string {
	patterns := make([]string, len(rules))
	taken := make(map[string]setting)
	for i, rule := range rules {
		pattern, source := rule.resolvePattern(s.index(i))
		if first, twice := taken[pattern]; twice {
			source.errorf("means the same as the rule %s: both are the pattern %s; merge them", first.place(), spell.Quote(pattern))
		} else if pattern != "" {
			patterns[i], taken[pattern] = pattern, source
		}
	}
	return patterns
}

// resolvePattern also returns the key that the pattern came from.
func (r AddressRule) resolvePattern(s setting) (string, setting) {
	prefix, pattern := s.field("prefix"), s.field("pattern")
	source, text, parse := pattern, r.Pattern, addr.ParsePattern
	switch hasPrefix, hasPattern := given(prefix, r.Prefix), given(pattern, r.Pattern); {
	case prefix.failed(), pattern.failed():
		return "", s
	case hasPrefix && hasPattern:
		pattern.errorf("a rule has a prefix or a pattern, not both; another rule starts with its own [[address]]")
		return "", s
	case !hasPrefix && !hasPattern:
		s.errorf(`a rule needs a prefix or a pattern; pattern = "#" matches every address`)
		return "", s
	case hasPrefix:
		source, text, parse = prefix, r.Prefix, addr.ParsePrefix
	}

	normal, err := normalPattern(text, parse)
	if err != nil {
		source.errorf("%v", err)
	}
	return normal, source
}

func normalPattern(text string, parse func(string) (addr.Pattern, error)) (string, error) {
	p, err := parse(text)
	normal := p.String()
	switch {
	case err != nil:
		return "", err
	case text != strings.TrimSpace(text), normal != strings.TrimSpace(normal):
		return "", fmt.Errorf("%s starts or ends with a blank, so it would not match the address that it seems to", spell.Quote(text))
	case len(normal) > addr.MaxLength:
		return "", fmt.Errorf("as a pattern, %w", checkLength(normal, addr.MaxLength))
	}
	if err := checkLookAlike(normal); err != nil {
		return "", err
	}
	return normal, nil
}
