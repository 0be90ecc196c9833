package ledger

import (
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
)

// A compaction would take the whole reserve, and leave none for the removals that make room.
func TestReserveIsNotForTheIndex(t *testing.T) {
	disk, m := ledgertest.NewDisk(smallDisk), model{}
	l, _ := open(t, disk)
	for i := range int64(50) {
		m.commit(t, l, adds(2*i+1, 2*i+2, 5000))
	}
	disk = disk.PowerCut(nil)
	disk.Fill()
	before, err := disk.List(path.Join(testDir, indexName))
	require.NoError(t, err)

	l = m.check(t, disk)
	m.commit(t, l, removes(1, 1))
	after, err := disk.List(path.Join(testDir, indexName))
	require.NoError(t, err)
	require.ElementsMatch(t, before, after)
}
