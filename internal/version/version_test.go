package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFromBuild(t *testing.T) {
	host := debug.Module{Path: "example.com/host", Version: "v9.0.0"}
	ours := debug.Module{Path: modulePath, Version: "v1.2.3"}
	tests := []struct {
		name string
		info *debug.BuildInfo
		want string
	}{
		{"no build information", nil, "devel"},
		{"no version control", &debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: "(devel)"}}, "devel"},
		{"our own binary", &debug.BuildInfo{Main: ours}, "v1.2.3"},
		{"embedded in another program", &debug.BuildInfo{Main: host, Deps: []*debug.Module{&ours}}, "v1.2.3"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Equal(t, tt.want, fromBuild(tt.info))
		})
	}
}

func TestOverrideWins(t *testing.T) {
	override = "v4.5.6"
	t.Cleanup(func() { override = "" })
	assert.Equal(t, "v4.5.6", String())
}
