package router

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// builtInAddresses are the patterns of the addresses that the router serves or makes itself.
var builtInAddresses = []string{"$queue", "$events", "$management", "_local.$management", "_topo.0.#.$management", "$dynamic.#"}

func isBuiltIn(name string) bool {
	return strings.Contains(name, "$") && slices.ContainsFunc(builtInAddresses, func(text string) bool {
		pattern, _ := addr.ParsePattern(text) // each is valid
		return pattern.Match(name)
	})
}

// resolveDeadLetter returns the normalised address, or "" where there is none or it has a mistake.
func resolveDeadLetter(s setting, text string) string {
	if !given(s, text) {
		return ""
	}
	name := addr.Normalize(text)
	if err := checkDeadLetter(text, name); err != nil {
		s.errorf("%v", err)
		return ""
	}
	return name
}

func checkDeadLetter(text, name string) error {
	if text == "" {
		return errors.New("is empty; name an address, or leave the key out")
	}
	if err := addr.Check(name); err != nil {
		return err
	}
	switch {
	case strings.Contains(name, "?"):
		return fmt.Errorf(`%s holds "?", which starts link options, so no client could receive from it`, spell.Quote(text))
	case isBuiltIn(name):
		return fmt.Errorf("%s is a built-in or dynamic address; name an ordinary one", spell.Quote(text))
	case addr.Normalize(name) != name: // it would be read back as another address
		return fmt.Errorf("%s has a stray separator at its start or end", spell.Quote(text))
	}
	return checkName(name)
}

// A deadLetterWalk follows dead letters from rule to rule, depth first, and
// reports each one that closes a circle.
type deadLetterWalk struct {
	at      setting // of the rules
	rules   []AddressRule
	indexes addr.Table[int]
	visited []bool
	leaving map[int]setting // for each rule on the current path, the dead_letter that is being followed
}

// checkDeadLetterCircles takes the rules as given, and their patterns in normal form.
func checkDeadLetterCircles(s setting, rules []AddressRule, patterns []string) {
	w := deadLetterWalk{at: s, rules: rules, visited: make([]bool, len(rules)), leaving: make(map[int]setting)}
	for i, text := range patterns {
		pattern, err := addr.ParsePattern(text)
		if err != nil {
			return // it has been reported, and there is no telling which addresses the rule was meant for
		}
		w.indexes.Add(pattern, i)
	}
	for i := range rules {
		w.visit(i)
	}
}

func (w *deadLetterWalk) visit(rule int) {
	if w.visited[rule] {
		return
	}
	w.visited[rule] = true
	defer delete(w.leaving, rule)
	for i, q := range w.rules[rule].Queues {
		key := w.at.index(rule).field("queue").index(i).field("dead_letter")
		next, matches := w.indexes.Lookup(addr.Normalize(q.DeadLetter))
		if q.DeadLetter == "" || key.failed() || !matches {
			continue
		}
		w.leaving[rule] = key
		switch onward, onPath := w.leaving[next]; {
		case next == rule:
			key.errorf("%s leads back to this queue, since this same rule matches it; name an address outside the rule, "+
				"or give that address a rule of its own", spell.Quote(q.DeadLetter))
		case onPath:
			key.errorf("%s leads back to this queue, by way of the dead_letter %s", spell.Quote(q.DeadLetter), onward.place())
		default:
			w.visit(next)
		}
	}
}
