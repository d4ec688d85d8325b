package daemon

import (
	"runtime/debug"
	"strings"
)

// Version is the release. A build may set it with -ldflags -X.
var Version string

func init() {
	if Version != "" {
		return
	}
	Version = "0.1.0"
	// A tree with no tag is (devel), or v0.0.0 and its commit.
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasPrefix(info.Main.Version, "v0.0.0-") {
		Version = info.Main.Version[1:]
	}
}
