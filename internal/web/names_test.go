package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/compat"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestRouteNames(t *testing.T) {
	var names []string
	for _, r := range newRig(t, access.NewUsers()).served {
		names = append(names, r.method+" "+strings.TrimSuffix(r.path, "{$}"))
	}
	compat.Check(t, "routes", names)
}

// Each route is asked for its parameters, by giving it one that it does not know.
func TestParameterNames(t *testing.T) {
	r := newRig(t, usersByRight(t))
	hint := regexp.MustCompile(`valid values? (?:are|is) ([a-z_, ]+)`)
	names := compat.Under("POST "+apiPrefix+"queues/… body: ", compat.Keys[queueArguments]("json"))
	names = append(names, compat.Under("GET "+apiPrefix+"session reply: ", compat.Keys[sessionReply]("json"))...)
	for _, route := range r.served {
		if !strings.HasPrefix(route.path, apiPrefix) || route.path == apiPrefix+"events" {
			continue
		}
		line := route.method + " " + route.path + "?"
		response := r.ask(line+"zzzzzz=1", as("write"))
		require.Equal(t, http.StatusBadRequest, response.Code, line)
		known := hint.FindStringSubmatch(response.Body.String())
		require.NotNil(t, known, line)
		names = append(names, compat.Under(line, strings.Split(strings.ReplaceAll(known[1], " and ", ", "), ", "))...)
	}
	compat.Check(t, "parameters", names)
}

// Items, the entries of "partial" and the replies to commands are those of $management, which has its own lists.
func TestResponseNames(t *testing.T) {
	// A listing is partial if a queue has no member, and a task at another router.
	mesh, _ := coretest.NewWorld(t).Chain(2, coretest.Rule("jobs", func(rule *core.Rule) {
		rule.Queues = []core.QueueRule{{Name: "default", Settings: dq.DefaultSettings(), Member: dq.DefaultMemberSettings(), Stored: true, MaxStored: 1 << 20}}
	}))
	mesh[1].Sender("jobs").SendMessage(coretest.Message{Body: "x"})
	mesh[0].Converge()
	r := newRig(t, access.NewUsers())
	r.core = mesh[0].Core

	fields := func(path string, status int) []string {
		response := r.ask(apiPrefix + path)
		require.Equal(t, status, response.Code, path)
		var object map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &object))
		return slices.Collect(maps.Keys(object))
	}
	compat.Check(t, "responses", slices.Concat(
		compat.Under("page ", fields("queues", http.StatusOK)),
		compat.Under("failure ", fields("nowhere", http.StatusNotFound)),
		compat.Under("why ", compat.Keys[client.Explanation]("json")),
	))
}

func TestMetricNames(t *testing.T) {
	// One of each thing that has metrics of its own. Their names are empty, so a label with a value is one of a fixed set.
	state := figures{Metrics: core.Metrics{Rules: make([]core.RuleMetrics, 1), Neighbors: make([]core.NeighborInfo, 1)}}
	state.queues.add(new(core.QueueInfo))
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { newSink(out).all(&state) }))
	families, err := registry.Gather()
	require.NoError(t, err)

	var names []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			words := []string{family.GetName(), strings.ToLower(family.GetType().String())}
			for _, label := range metric.GetLabel() {
				if slices.Contains([]string{"", runtime.Version()}, label.GetValue()) {
					words = append(words, label.GetName())
				} else {
					words = append(words, label.GetName()+"="+label.GetValue())
				}
			}
			names = append(names, strings.Join(words, " "))
		}
	}
	compat.Check(t, "metrics", names)
}
