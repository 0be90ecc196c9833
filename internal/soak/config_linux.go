package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	clientAddress = "127.0.0.1:5672"
	httpAddress   = "127.0.0.1:8672"
	secretFile    = "mesh.key"
	drainTimeout  = 10 * time.Second

	// The broker behind the link route is a further router, outside the mesh.
	broker        = "broker"
	brokerAddress = "127.0.0.1:5673"
	brokerConfig  = "[[listener]]\nlisten = '" + brokerAddress + "'\n[[address]]\npattern = '#'\nfanout = 'single'\n"
)

// A tuning is what a reload changes.
type tuning struct {
	lanes        int
	linkCapacity int
	costs        map[[2]string]int // unequal, so that messages pass through routers, and by changing ways
}

func randomTuning(r *rand.Rand) tuning {
	t := tuning{lanes: 4 + r.IntN(8), linkCapacity: 80 << r.IntN(4), costs: map[[2]string]int{}}
	for i, from := range interiors {
		for _, to := range interiors[:i] {
			t.costs[[2]string{from, to}] = []int{1, 1, 5}[r.IntN(3)]
		}
	}
	return t
}

func (t tuning) config(router string) string {
	var b strings.Builder
	table := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n\n", args...) }
	table("[router]\nid = '%s'\ndata_dir = '%[1]s.data'\ndrain_timeout = '%v'", router, drainTimeout)
	table("[[listener]]\nlisten = '%s'\nlink_capacity = %d", clientAddress, t.linkCapacity)
	table("[http]\nlisten = '%s'", httpAddress)
	if router == edge {
		table("[mesh]\nrole = 'edge'\nsecret_file = '%s'\nlink_timeout = '2s'", secretFile)
		for _, to := range interiors {
			table("[[mesh.link]]\nto = '%s'", addressOf(to))
		}
	} else {
		table("[mesh]\nlisten = '%s'\nsecret_file = '%s'", addressOf(router), secretFile)
		for _, to := range interiors[:slices.Index(interiors, router)] {
			table("[[mesh.link]]\nto = '%s'\ncost = %d", addressOf(to), t.costs[[2]string{router, to}])
		}
	}
	for _, s := range streams {
		if s.rule != "" {
			table("[[address]]\nprefix = '%s'\n%s", s.Name, strings.ReplaceAll(s.rule, "LANES", strconv.Itoa(t.lanes)))
		}
		if s.Via == "" {
			continue
		}
		connection := ""
		if s.Via == router {
			table("[[connector]]\nname = '%s'\nrole = 'container'\nto = '%s'", s.Name, brokerAddress)
			connection = fmt.Sprintf("connection = '%s'", s.Name)
		}
		for _, direction := range []string{"in", "out"} {
			table("[[link_route]]\nprefix = '%s'\ndirection = '%s'\n%s", s.Name, direction, connection)
		}
	}
	return b.String()
}
