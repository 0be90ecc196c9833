// Package version tells which release of Signalbox is running.
package version

import "runtime/debug"

const modulePath = "github.com/signalbox-router/signalbox"

// override lets a packager who builds without version control name the release:
//
//	go build -ldflags "-X github.com/signalbox-router/signalbox/internal/version.override=v1.2.3"
var override string

// String returns the module's version, such as "v1.2.3", or "devel" if the build recorded none.
func String() string {
	if override != "" {
		return override
	}
	info, _ := debug.ReadBuildInfo()
	return fromBuild(info)
}

// fromBuild finds this module in info, which may be nil. In a program that
// embeds the router, it is one of the dependencies.
func fromBuild(info *debug.BuildInfo) string {
	if info != nil {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == modulePath && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
