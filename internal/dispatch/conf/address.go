package conf

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

const (
	everyAddress        = "#"
	defaultLinkCapacity = 250
)

// defaultRule has every address deliver as Dispatch does. The other rules inherit from it.
func defaultRule(distribution string) router.AddressRule {
	rule := router.AddressRule{
		Pattern:        everyAddress,
		Linger:         new(time.Duration(0)),
		Undelivered:    router.UndeliveredRelease,
		SlowConsumer:   router.SlowConsumerDrop,
		MaxBehind:      defaultLinkCapacity,
		Settlement:     router.SettlementRelay,
		Selectors:      router.SelectorsIgnore,
		HeaderPriority: new(true),
	}
	distribute(&rule, distribution)
	return rule
}

// fitMaxBehind follows linkCapacity, at which Dispatch begins to drop a slow consumer's
// pre-settled messages. A rule has one bound for all consumers, so it gets the largest.
func fitMaxBehind(config *router.Config) {
	most := 0
	for _, l := range config.Listeners {
		most = max(most, l.LinkCapacity)
	}
	for _, c := range config.Connectors {
		most = max(most, c.LinkCapacity)
	}
	if i := slices.IndexFunc(config.Addresses, isForEveryAddress); i >= 0 && most > 0 {
		config.Addresses[i].MaxBehind = most
	}
}

func isForEveryAddress(rule router.AddressRule) bool { return rule.Pattern == everyAddress }

func distribute(rule *router.AddressRule, distribution string) {
	rule.Fanout, rule.Bias, rule.Available = router.FanoutSingle, router.BiasBalanced, nil
	switch distribution {
	case "closest":
		rule.Bias = router.BiasClosest
	case "multicast":
		rule.Fanout, rule.Bias = router.FanoutMultiple, ""
	case "unavailable":
		rule.Available = new(false)
	}
}

func (t *translator) address(e *schema.Entity) error {
	prefix, pattern, err := matcher(e)
	if err != nil {
		return err
	}
	rule := router.AddressRule{Name: e.String("name"), Prefix: prefix, Pattern: pattern}
	distribute(&rule, e.String("distribution"))
	if rule.SendPhase, rule.ReceivePhase, err = phases(e); err != nil {
		return err
	}
	if e.Bool("enableFallback") {
		rule.Fallback = new(true)
	}
	if e.Int("priority") != -1 { // which is how management reports none
		rule.Priority = optionalNumber(e, "priority")
	}

	rules, normal := t.config.Addresses, normalPattern(rule)
	i := slices.IndexFunc(rules, func(r router.AddressRule) bool { return normal != "" && normalPattern(r) == normal })
	switch {
	case i < 0:
		i = len(rules)
		t.config.Addresses = append(t.config.Addresses, rule)
	case normal == everyAddress && rules[i].Name == "":
		t.replaceDefault(&rules[i], rule, e)
	default:
		return skippedError("another address has the pattern " + spell.Quote(normal) + " already")
	}
	t.came(tomlfile.Key("address").Index(i), e)
	stopInheritance(t.config.Addresses)
	return nil
}

// replaceDefault lets a rule for every address take the place of defaultDistribution.
// It gets a name, which tells it from the default that it replaces.
func (t *translator) replaceDefault(base *router.AddressRule, rule router.AddressRule, e *schema.Entity) {
	base.Name = cmp.Or(rule.Name, "address/#")
	base.Fanout, base.Bias, base.Available = rule.Fanout, rule.Bias, rule.Available
	base.SendPhase, base.ReceivePhase, base.Fallback, base.Priority = rule.SendPhase, rule.ReceivePhase, rule.Fallback, rule.Priority
	if rule.Priority != nil {
		t.warnf(e, "priority", "also holds for the other addresses that give none")
	}
}

// stopInheritance writes out what rules would otherwise take from the rule "#": in Dispatch nothing is merged.
func stopInheritance(rules []router.AddressRule) {
	at := slices.IndexFunc(rules, isForEveryAddress)
	if at < 0 {
		return
	}
	for i := range rules {
		rule, base := &rules[i], rules[at]
		pin(&rule.Available, base.Available, true)
		pin(&rule.SendPhase, base.SendPhase, 0)
		pin(&rule.ReceivePhase, base.ReceivePhase, 0)
		pin(&rule.Fallback, base.Fallback, false)
	}
}

func pin[T any](field **T, inherited *T, value T) {
	if *field == nil && inherited != nil {
		*field = &value
	}
}

// phases returns nil for phases that are not given.
func phases(e *schema.Entity) (send, receive *int, err error) {
	send, receive = optionalNumber(e, "ingressPhase"), optionalNumber(e, "egressPhase")
	switch {
	case (send == nil) != (receive == nil):
		return nil, nil, errors.New("ingressPhase and egressPhase go together; give both or neither")
	case send == nil && e.Bool("waypoint"):
		return new(0), new(1), nil
	}
	return send, receive, nil
}

// matcher returns the one of an entity's prefix and pattern that it has.
func matcher(e *schema.Entity) (prefix, pattern string, err error) {
	prefix, pattern = e.String("prefix"), e.String("pattern")
	words := strings.FieldsFunc(prefix+pattern, func(r rune) bool { return r == '.' || r == '/' })
	switch {
	case prefix != "" && pattern != "":
		return "", "", skippedError("it has both a prefix and a pattern")
	case prefix == "" && pattern == "":
		return "", "", skippedError("it has neither a prefix nor a pattern")
	case slices.Contains(words, ">"):
		return "", "", errors.New(`the word ">" is a wildcard in Signalbox, so no address can have it; rename the address`)
	case prefix != "" && (slices.Contains(words, "*") || slices.Contains(words, "#")):
		return "", strings.TrimRight(prefix, "./") + ".#", nil // Dispatch takes wildcards in a prefix too
	}
	return prefix, pattern, nil
}

// normalPattern returns "" for a rule that validation will refuse.
func normalPattern(rule router.AddressRule) string {
	pattern, err := addr.ParsePattern(rule.Pattern)
	if rule.Prefix != "" {
		pattern, err = addr.ParsePrefix(rule.Prefix)
	}
	if err != nil {
		return ""
	}
	return pattern.String()
}
