package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

// metrics has each figure under its name and labels, and their sum under the name alone.
type metrics map[string]int

func (r *router) metrics() (metrics, error) {
	page, err := r.get("/metrics")
	if err != nil {
		return nil, err
	}
	m := metrics{}
	for line := range strings.Lines(string(page)) {
		series, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			m[series] = int(value)
			if name, _, labelled := strings.Cut(series, "{"); labelled {
				m[name] += int(value)
			}
		}
	}
	return m, nil
}

// glance returns a sample without the heap, and how often garbage has been collected.
func (r *router) glance() (s audit.Sample, collections int, err error) {
	s = audit.Sample{Router: r.name, Started: r.process.started, Buffered: -r.unloaded}
	m, err := r.metrics()
	for name, figure := range map[string]*int{
		"go_gc_duration_seconds_count":     &collections,
		"go_goroutines":                    &s.Goroutines,
		"process_resident_memory_bytes":    &s.Resident,
		"signalbox_links":                  &s.Links,
		"signalbox_memory_bytes":           &s.Buffered,
		"signalbox_queue_waiting_messages": &s.Tasks,
		"signalbox_queue_running_messages": &s.Tasks,
		"signalbox_queue_stored_tasks":     &s.Tasks,
	} {
		value, ok := m[name]
		if !ok && err == nil {
			err = fmt.Errorf("it has no metric %s", name)
		}
		*figure += value
	}
	if err == nil {
		s.Files, s.Tables, err = r.process.openFiles()
	}
	return s, collections, err
}

// openFiles counts the tables of the ledger's index apart from all other files and sockets.
func (p *process) openFiles() (others, tables int, err error) {
	folder := fmt.Sprintf("/proc/%d/fd", p.Process.Pid)
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		switch target, err := os.Readlink(filepath.Join(folder, entry.Name())); {
		case err != nil: // it has been closed since
		case strings.HasSuffix(target, ".sst"):
			tables++
		default:
			others++
		}
	}
	return others, tables, err
}

// sample returns the least that a router has over three garbage collections, which the
// scrapes themselves bring about. Pools take two to give up what is not in use.
func (r *router) sample() (audit.Sample, error) {
	least, first, err := r.glance()
	for collections := first; err == nil && collections < first+3; {
		var s audit.Sample
		s, collections, err = r.glance()
		s.Goroutines, s.Files = min(s.Goroutines, least.Goroutines), min(s.Files, least.Files)
		s.Buffered = min(s.Buffered, least.Buffered) // what routers tell each other counts while it passes through
		least = s
	}
	if err != nil {
		return least, err
	}
	profile, err := r.get("/debug/pprof/heap?debug=1")
	if err != nil {
		return least, err
	}
	if least.Heap, least.Cached = liveBytes(string(profile)); least.Heap == 0 {
		return least, errors.New("its heap profile shows nothing")
	}
	return least, nil
}

// profileRate is the mean number of bytes from one sample of a heap profile to the next.
const profileRate = 8 << 10

// liveBytes adds up a heap profile, in which each paragraph has the counts and the stack of one place.
func liveBytes(profile string) (heap, cached int) {
	_, places, _ := strings.Cut(profile, "\n")
	for place := range strings.SplitSeq(places, "\n\n") {
		var objects, size float64
		if _, err := fmt.Sscanf(place, "%f: %f", &objects, &size); err != nil || objects == 0 {
			continue
		}
		estimate := int(size / -math.Expm1(-size/objects/profileRate)) // by the chance that one such object is sampled
		if strings.Contains(place, "/buffer.(*Pool).Get+") || strings.Contains(place, "/pebble/") {
			cached += estimate
		} else {
			heap += estimate
		}
	}
	return heap, cached
}

// saveState keeps what it takes to look into a violation.
func (r *router) saveState(round int) error {
	var state []byte
	for _, path := range []string{
		"/api/v1/routers", "/api/v1/addresses", "/api/v1/links", "/api/v1/queues", "/api/v1/members",
		"/api/v1/tasks", "/api/v1/keys", "/debug/pprof/goroutine?debug=1",
	} {
		page, err := r.get(path)
		if err != nil {
			page = []byte(err.Error())
		}
		state = fmt.Appendf(state, "%s\n%s\n", path, page)
	}
	heap, err := r.get("/debug/pprof/heap")
	return errors.Join(err,
		os.WriteFile(r.path(fmt.Sprintf(".%d.state", round)), state, 0o600),
		os.WriteFile(r.path(fmt.Sprintf(".%d.heap", round)), heap, 0o600))
}
