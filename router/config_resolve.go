package router

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const (
	defaultMemoryLimit    = 512 << 20
	defaultMaxMessageSize = 16 << 20
	defaultMaxConnections = 65535
	defaultMaxLinks       = 1_000_000
	defaultDrainTimeout   = 25 * time.Second

	minMemoryLimit = 1 << 20
	maxMemoryLimit = 1 << 50

	// maxIDLength leaves room for the rest of an address that holds the id.
	maxIDLength = admission.MaxIDLength
)

// resolve returns the effective configuration, which counts only if it adds no
// mistake to the report. Each table has a resolve method with one line per key,
// giving its default and its valid values.
func (c Config) resolve(report *tomlfile.Report) Config {
	root := setting{report: report}
	effective := Config{
		Router: c.Router.resolve(root.field("router")),
		Log:    c.Log.resolve(root.field("log")),
		TLS:    resolveTLS(root.field("tls"), c.TLS),
		Users:  resolveUsers(root.field("user"), c.Users),
	}
	known, taken := credentialsOf(root, c.Users, effective.TLS), newSockets()
	effective.AuthServices = resolveAuthServices(root.field("auth_service"), c.AuthServices, effective.TLS)
	known.services = effective.AuthServices
	effective.Connectors = resolveConnectors(root.field("connector"), c.Connectors, effective.TLS)
	effective.Listeners = resolveListeners(root.field("listener"), c.Listeners, known, taken)
	effective.HTTP = c.HTTP.resolve(root.field("http"), known, taken)
	effective.Addresses = resolveRules(root.field("address"), c.Addresses)
	effective.LinkRoutes = resolveLinkRoutes(root.field("link_route"), c.LinkRoutes)
	effective.AutoLinks = resolveAutoLinks(root.field("auto_link"), c.AutoLinks)
	c.resolvePolicy(root, &effective)
	if c.Router.Manage != "" && len(c.Users) > 0 {
		root.field("router").field("manage").errorf("has no effect once there is a [[user]]; give each user its own manage")
	}
	c.checkStorage(root)
	effective.Mesh = c.Mesh.resolve(root.field("mesh"), effective.TLS, taken)
	effective.checkRouterListeners(root)
	effective.checkAuthorities(root)
	effective.checkTLSUses(root)
	if effective.Router.ID == "" && len(effective.Listeners) > 0 {
		if first, err := parseHostPort(effective.Listeners[0].Listen, defaultPort); err == nil && first.port != 0 {
			effective.Router.ID = defaultID(int(first.port))
		}
	}
	return effective
}

func (r Settings) resolve(s setting) Settings {
	if id := s.field("id"); given(id, r.ID) {
		if err := checkID(r.ID); err != nil {
			id.errorf("%v", err)
		}
	}
	memory := s.field("memory_limit")
	limit := size(memory, r.MemoryLimit, defaultMemoryLimit, minMemoryLimit, maxMemoryLimit)
	if memory.failed() {
		limit = maxMemoryLimit // so that max_message_size is not blamed as well
	}
	return Settings{
		ID:             r.ID,
		MemoryLimit:    limit,
		MaxMessageSize: resolveMaxMessageSize(s.field("max_message_size"), r.MaxMessageSize, limit),
		MaxConnections: count(s.field("max_connections"), r.MaxConnections, defaultMaxConnections, math.MaxInt32),
		MaxLinks:       count(s.field("max_links"), r.MaxLinks, defaultMaxLinks, math.MaxInt32),
		DrainTimeout:   duration(s.field("drain_timeout"), r.DrainTimeout, defaultDrainTimeout),
		DataDir:        resolveFolder(s.field("data_dir"), r.DataDir),
		Labels:         resolveLabels(s.field("labels"), r.Labels),
		Manage:         r.Manage.resolve(s.field("manage"), ""),
		Vocabulary:     word(s.field("vocabulary"), r.Vocabulary, VocabularySignalbox, VocabularySignalbox, VocabularyDispatch),
	}
}

func resolveLabels(s setting, labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !utf8.ValidString(key) || !utf8.ValidString(labels[key]) {
			s.field(key).errorf("is not valid UTF-8")
		}
	}
	return maps.Clone(labels)
}

func resolveMaxMessageSize(s setting, n, memoryLimit int64) int64 {
	eighth := memoryLimit / 8
	n = size(s, n, min(defaultMaxMessageSize, eighth), 1, maxMemoryLimit/8)
	if n > eighth {
		s.errorf("%s is more than an eighth of memory_limit (%s); lower it to %s, or raise memory_limit to %s",
			tomlfile.FormatSize(n), tomlfile.FormatSize(memoryLimit), tomlfile.FormatSize(eighth), tomlfile.FormatSize(8*n))
	}
	return n
}

func checkID(id string) error {
	if id == "" {
		return errors.New("is empty; leave the key out for the default")
	}
	if !utf8.ValidString(id) {
		return fmt.Errorf("%s is not valid UTF-8", spell.Quote(id))
	}
	for _, r := range id {
		if r == '/' || r == '?' || r == ' ' || !unicode.IsPrint(r) {
			return fmt.Errorf(`%s holds %q; an id goes into addresses, so it may hold no "/", "?", blank or control character`,
				spell.Quote(id), string(r))
		}
	}
	if errors.Is(addr.Check(id), addr.ErrWildcard) {
		return fmt.Errorf(`%s has a word "*", "#" or ">"; an id goes into addresses, where those are wildcards`, spell.Quote(id))
	}
	return cmp.Or(checkLength(id, maxIDLength), checkLookAlike(id))
}

// defaultID returns the id of a router whose first listener is bound to port.
func defaultID(port int) string {
	suffix := "-" + strconv.Itoa(port)
	host, err := os.Hostname()
	if host = strings.TrimSpace(host); err != nil || host == "" || checkID(host+suffix) != nil {
		host = "signalbox"
	}
	return host + suffix
}
