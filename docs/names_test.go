package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/compat"
	"github.com/signalbox-router/signalbox/internal/manual"
)

// Other tests keep the lists of package compat true to the code. These compare them with the manual.
// Commands and flags are compared in cmd/signalbox, and the attributes of entities in internal/management.

func prose(t *testing.T, pages ...string) (text string) {
	t.Helper()
	for _, page := range pages {
		text += manual.Read(t, "docs/"+page+".md").Prose()
	}
	return text
}

// namesOf returns, once each, what the group of a pattern matches in the lines of a list.
func namesOf(t *testing.T, list, pattern string) []string {
	t.Helper()
	names := matches(pattern, compat.Names(t, list))
	require.NotEmpty(t, names, "%s in the list of %s", pattern, list)
	return names
}

func matches(pattern string, texts []string) (found []string) {
	wanted := regexp.MustCompile(pattern)
	for _, text := range texts {
		if match := wanted.FindStringSubmatch(text); match != nil {
			found = append(found, match[1])
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestReferencesListEveryNameAndNoOther(t *testing.T) {
	const (
		whole = `(.+)`
		route = `^(\w+ /api/[^?]+)`
	)
	column := func(heading string, pages ...string) []string { return manual.Names(prose(t, pages...), heading) }
	for _, tt := range []struct {
		list, pattern string
		documented    []string
	}{
		{"link-options", whole, slices.Concat(column("Option", "delivery"), column("Link option", "configuration"))},
		{"annotations", `^(x-opt-[a-z-]*[a-z])$`, manual.Code(prose(t, "delivery", "queues"))},
		{"conditions", whole, column("Condition", "delivery")},
		{"metrics", `^(signalbox_\w+)`, manual.Code(prose(t, "metrics"))},
		{"routes", route, column("Request", "http")},
		{"events", whole, column("`event`", "management")},
		{"management", `^([A-Z-]+)$`, column("Operation", "management")},
	} {
		assert.ElementsMatch(t, namesOf(t, tt.list, tt.pattern), matches(tt.pattern, tt.documented), "%s: A in the code, B in the manual", tt.list)
	}
}

func TestReferencesMentionEveryName(t *testing.T) {
	for _, tt := range []struct{ list, pattern, pages string }{
		{"addresses", `^(\$\w+)`, "delivery link-routes queues management"},
		{"addresses", `action=(\w+)`, "queues"},
		{"capabilities", `(.+)`, "brokers link-routes"},
		{"dispatch-metrics", `^qdr_(\w+)_total `, "qdmanage"},
		{"environment", `(.+)`, "commands migrating"},
		{"event-fields", `(.+)`, "management"},
		{"json", `^(?:bench|drain|queue|reload|why) (?:\w+\.)?(\w+)$`, "commands"},
		{"json", `^recv (\w+)$`, "commands"},
		{"management-replies", `(\w+)$`, "management"},
		{"management-requests", `([\w.]+)$`, "management"},
		{"member-properties", `(.+)`, "queues"},
		{"metrics", `^\w+ \w+ (.+)`, "metrics"}, // their labels, and the values of those
		{"parameters", `(?:\?|body: )(\w+)$`, "http"},
		{"responses", `(\w+)$`, "http"},
		{"routes", `^GET (/\w+|/debug/pprof/)$`, "http"},
	} {
		code := strings.Join(manual.Code(prose(t, strings.Fields(tt.pages)...)), "\n")
		for _, name := range regexp.MustCompile(`[ =]`).Split(strings.Join(namesOf(t, tt.list, tt.pattern), " "), -1) {
			mentioned := regexp.MustCompile(`(?m)(^|\W)` + regexp.QuoteMeta(name) + `($|\W)`).MatchString(code)
			assert.True(t, mentioned, "%s of %s is missing from %s", name, tt.list, tt.pages)
		}
	}
}
