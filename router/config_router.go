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

// Settings are the identity and the limits of a router as a whole.
type Settings struct {
	// ID names the router. It becomes part of addresses, so it may hold no "/",
	// "?", blank or control character. The default is the host's name and the
	// first listener's port, as in "alder-5672".
	ID string `toml:"id"`

	// MemoryLimit bounds all buffered messages together, in bytes. The default
	// is 512 MiB and the least is 1 MiB.
	MemoryLimit int64 `toml:"memory_limit,size"`

	// MaxMessageSize bounds one message, in bytes. It may be at most an eighth
	// of MemoryLimit. The default is 16 MiB, or that eighth if it is less.
	MaxMessageSize int64 `toml:"max_message_size,size"`

	// MaxConnections bounds the connections of all listeners. The default is 65,535.
	MaxConnections int `toml:"max_connections"`

	// MaxLinks bounds the links of all connections. The default is 1,000,000.
	MaxLinks int `toml:"max_links"`

	// DrainTimeout is how long a drain waits for messages in flight. Zero means
	// not at all. The default is 25 seconds.
	DrainTimeout *time.Duration `toml:"drain_timeout"`

	// DataDir is the folder that holds the tasks of stored queues. They need
	// it, and an ID that is not left to the default.
	DataDir string `toml:"data_dir,path"`

	// Labels are free text for tools, which management shows. The router itself reads none.
	Labels map[string]string `toml:"labels"`

	// Manage is every client's right to management while there are no users. By
	// default all may read, and those that use AMQP on loopback may also write.
	Manage ManageRight `toml:"manage"`

	// Vocabulary chooses the names and the wording that clients see. The default is [VocabularySignalbox].
	Vocabulary Vocabulary `toml:"vocabulary"`
}

// A Vocabulary is a set of names and wording: the product in the open frame, the form of dynamic
// addresses, capabilities, annotations, and the conditions and descriptions of errors.
type Vocabulary string

// The vocabularies.
const (
	VocabularySignalbox Vocabulary = "signalbox"
	VocabularyDispatch  Vocabulary = "dispatch" // what clients of Qpid Dispatch 1.19 expect
)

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
