package sim

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

const kib, mib = 1 << 10, 1 << 20

// A cable is one of the graph's, with what was drawn for it.
type cable struct {
	*coretest.Cable
	cost  int
	delay time.Duration
}

func (c *cable) String() string { return c.A.Config.ID + "-" + c.B.Config.ID }

func (c *cable) touches(r *coretest.Router) bool { return c.A == r || c.B == r }

func isEdge(r *coretest.Router) bool { return r.Config.Mesh.Edge }

// A shape lists pairs that connect n interior routers.
type shape func(s *run, n int) [][2]int

func chain(_ *run, n int) (pairs [][2]int) {
	for i := 1; i < n; i++ {
		pairs = append(pairs, [2]int{i - 1, i})
	}
	return pairs
}

// ring makes parallel links of two routers.
func ring(s *run, n int) [][2]int { return append(chain(s, n), [2]int{n - 1, 0}) }

func star(_ *run, n int) (pairs [][2]int) {
	for i := 1; i < n; i++ {
		pairs = append(pairs, [2]int{0, i})
	}
	return pairs
}

func full(_ *run, n int) (pairs [][2]int) {
	for i := range n {
		for j := range i {
			pairs = append(pairs, [2]int{j, i})
		}
	}
	return pairs
}

// tangle is a random tree, and a few links more.
func tangle(s *run, n int) (pairs [][2]int) {
	for i := 1; i < n; i++ {
		pairs = append(pairs, [2]int{s.IntN(i), i})
	}
	for range 1 + s.IntN(n) {
		ends := s.Perm(n)
		pairs = append(pairs, [2]int{ends[0], ends[1]})
	}
	return pairs
}

func (s *run) drawGraph() {
	timeout := s.drawTimeout()
	interior, shapes := pick(s, 2, 3, 3, 4, 4, 5, 6), []shape{chain, star, ring, full, tangle, tangle}
	if s.class == sheltered || s.class == targeted || s.class == rolling {
		interior, shapes = max(interior, 3), shapes[2:] // with paths to spare
	}
	for range interior {
		s.addRouter(coretest.Interior(), timeout)
	}
	for _, pair := range pick(s, shapes...)(s, interior) {
		if s.oneIn(2) {
			pair = [2]int{pair[1], pair[0]}
		}
		s.join(s.routers[pair[0]], s.routers[pair[1]])
	}
	for range pick(s, 0, 0, 1, 2) {
		edge := s.addRouter(coretest.Edge(), timeout)
		for _, i := range s.Perm(interior)[:min(pick(s, 1, 2, 2, 3), interior)] {
			s.join(edge, s.routers[i])
		}
	}
	// Few hosts make clients meet, and leave routers that only carry traffic.
	for _, i := range s.Perm(len(s.routers))[:min(pick(s, 2, 2, 3, 4), len(s.routers))] {
		s.hosts = append(s.hosts, s.routers[i])
	}
}

func (s *run) drawTimeout() time.Duration {
	return pick(s, time.Second, 3*time.Second, 3*time.Second, 8*time.Second)
}

func (s *run) addRouter(role coretest.Option, timeout time.Duration) *coretest.Router {
	if s.inStorm(8) {
		timeout = s.drawTimeout()
	}
	options := []coretest.Option{role, coretest.LinkTimeout(timeout)}
	if !s.roomy {
		options = append(options, coretest.MemoryLimit(pick(s, mib, mib, 2*mib)))
	}
	r := s.world.NewRouter(append(options, s.load.rules()...)...)
	s.routers = append(s.routers, r)
	s.tracef("%s: %+v, memory limit %d", r.Config.ID, *r.Config.Mesh, r.Config.MemoryLimit)
	return r
}

func (s *run) join(a, b *coretest.Router) {
	c := &cable{cost: pick(s, 1, 1, 1, 2, 5), delay: pick(s, 0, time.Millisecond, time.Millisecond, 5*time.Millisecond, 20*time.Millisecond)}
	capacity, bandwidth := pick(s, 16*kib, 256*kib, 4*mib), 0
	if s.class == calm {
		capacity = 4 * mib
	} else if s.oneIn(6) {
		bandwidth = pick(s, mib/2, 4*mib)
	}
	options := []coretest.CableOption{
		coretest.Cost(c.cost), coretest.Delay(c.delay), coretest.Capacity(capacity), coretest.Bandwidth(bandwidth),
		coretest.Redial(pick(s, 50*time.Millisecond, 400*time.Millisecond)),
	}
	if s.oneIn(3) {
		options = append(options, coretest.Split(s.splitOddly))
	}
	if s.class == calm || s.trace != nil {
		options = append(options, coretest.Wiretap(s.newWiretap))
	}
	c.Cable = s.world.Join(a, b, options...)
	s.cables = append(s.cables, c)
	s.tracef("%v: cost %d, delay %v, capacity %d, bandwidth %d", c, c.cost, c.delay, capacity, bandwidth)
}

// splitOddly often ends a read within a header.
func (s *run) splitOddly(available int) int {
	return 1 + s.IntN(pick(s, available, min(available, 24)))
}

// maxMessageSize returns the size that every router takes.
func (s *run) maxMessageSize() int {
	size := s.routers[0].Config.MaxMessageSize
	for _, r := range s.routers {
		size = min(size, r.Config.MaxMessageSize)
	}
	return size
}
