package bench

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func measureIdleAt(t *testing.T, tamper tamperer) error {
	t.Helper()
	if !UsageKnown() {
		t.Skip("this system has no /proc")
	}
	server := Server{SendAt: startMirror(t, tamper), PIDs: []int{os.Getpid()}}
	_, err := MeasureIdle(t.Context(), server, Idle{Prefix: "idle", Connections: 3, Links: attachBatch + 1, Patience: time.Minute})
	return err
}

func TestIdleLinksEachHaveAnAddressAndCredit(t *testing.T) {
	var mu sync.Mutex
	addresses, grants := map[string]bool{}, 0
	require.NoError(t, measureIdleAt(t, func(raw []byte, frame *composite) []byte {
		mu.Lock()
		defer mu.Unlock()
		var source composite
		if frame.code == codeAttach && source.parse(frame.field(5)) {
			addresses[source.text(0)] = true
		} else if frame.code == codeFlow && frame.number(6, 0) > 0 {
			grants++
		}
		return raw
	}))
	mu.Lock()
	defer mu.Unlock()
	assert.Len(t, addresses, 3*(attachBatch+1))
	assert.Equal(t, len(addresses), grants)
}

func TestIdleFailsIfTheServerDropsALink(t *testing.T) {
	detach := appendFrame(nil, frameAMQP, described(codeDetach, uint4(attachBatch), boolean(true), amqpError("limit", "too many")))
	err := measureIdleAt(t, func(raw []byte, frame *composite) []byte {
		if frame.code == codeFlow && frame.number(4, 0) == attachBatch {
			return detach
		}
		return raw
	})
	assert.ErrorContains(t, err, `connection 0 did not last: the server detached the link: "limit: too many"`)
}

func TestUsageFromProcFiles(t *testing.T) {
	const stat = "7 (a) b) S 1 7 7 0 -1 4194560 100 0 0 0 120 30 9 9 20 0"
	var u usage
	for range 2 {
		require.NoError(t, u.add(stat, "Name:\ta\nVmHWM:\t  2048 kB\nVmRSS:\t  1000 kB\n"))
	}
	assert.Equal(t, usage{cpu: 3 * time.Second, residentKiB: 2000, peakKiB: 4096}, u)
	assert.ErrorContains(t, u.add(stat, "Name:\ta\nState:\tZ (zombie)\n"), "may have exited")
	assert.ErrorContains(t, u.add("", ""), "no CPU time")
}
