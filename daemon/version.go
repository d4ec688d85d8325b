package daemon

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// Version is the release. A build may set it with -ldflags -X.
var Version string

func init() {
	if Version == "" {
		Version = cmp.Or(taggedVersion(), "0.1.0")
	}
}

// taggedVersion returns the module's version without its "v", or "" if the tree has no tag.
func taggedVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	// A tree with no tag is (devel), or v0.0.0 and its commit.
	version, isVersion := strings.CutPrefix(info.Main.Version, "v")
	if !isVersion || strings.HasPrefix(version, "0.0.0-") {
		return ""
	}
	return version
}
