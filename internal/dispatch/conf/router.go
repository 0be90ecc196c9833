package conf

import (
	"fmt"
	"math"
	"time"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/router"
)

// maxMessageSize stands in for no limit. It is the most that the default memory_limit allows.
const maxMessageSize = 64 << 20

// labelled are the attributes that no key of the router holds. They are kept for management to report.
var labelled = []string{
	"metadata", "area", "workerThreads", "helloIntervalSeconds", "raIntervalSeconds", "raIntervalFluxSeconds", "remoteLsMaxAgeSeconds",
	"allowUnsettledMulticast", "allowResumableLinkRoute",
	"defaultDistribution", // for when an address with the pattern "#" has taken its rule
}

func (t *translator) router(e *schema.Entity) error {
	t.config.Router = router.Settings{
		ID:             e.String("id"),
		Vocabulary:     router.VocabularyDispatch,
		MaxMessageSize: maxMessageSize,
		DrainTimeout:   new(time.Duration(0)),
	}
	for _, name := range labelled {
		if e.Has(name) {
			t.setLabel(name, fmt.Sprint(e.Value(name)))
		}
	}
	if len(t.config.Users) == 0 {
		t.config.Router.Manage = router.ManageConfigure
	}
	t.config.Addresses = []router.AddressRule{defaultRule(e.String("defaultDistribution"))}
	t.config.Log.Connections = true
	t.refusesResumable = !e.Bool("allowResumableLinkRoute")
	t.came("router", e)

	if mode := e.String("mode"); mode != "standalone" {
		t.config.Mesh = &router.MeshConfig{Role: router.MeshRole(mode), Topology: router.TopologyExplicit, Insecure: true, TrustEdges: true}
		if e.Has("helloMaxAgeSeconds") {
			t.config.Mesh.LinkTimeout = seconds(e, "helloMaxAgeSeconds")
		}
		t.came("mesh", e)
	}
	if e.Has("timestampFormat") || e.Bool("timestampsInUTC") {
		t.warnf(e, "", "timestampFormat and timestampsInUTC have no effect: times have one format, in the zone of the variable TZ")
	}
	return t.readCyrus(e)
}

func (t *translator) setLabel(name, text string) {
	if t.config.Router.Labels == nil {
		t.config.Router.Labels = make(map[string]string)
	}
	t.config.Router.Labels[name] = text
}

func (t *translator) console(e *schema.Entity) error {
	t.warnf(e, "", "no proxy is started; a listener with \"http: yes\" takes WebSockets, and serves the files of its httpRootDir")
	return nil
}

// seconds returns an attribute as a duration. One that is absurd stays so, for validation to refuse.
func seconds(e *schema.Entity, name string) time.Duration {
	return time.Duration(number(e, name)) * time.Second
}

// number returns an attribute as an int, cut to a range in which products do not overflow.
func number(e *schema.Entity, name string) int {
	return int(min(max(e.Int(name), math.MinInt32), math.MaxInt32))
}

// optionalNumber returns nil for an attribute that was not given.
func optionalNumber(e *schema.Entity, name string) *int {
	if !e.Has(name) {
		return nil
	}
	return new(number(e, name))
}
