package docs

import (
	"path"
	"strings"
	"testing"
)

// TestLockFilesNameNoRegistry keeps npm ci working with any registry. npm fetches a package from its "resolved" URL if it has one.
func TestLockFilesNameNoRegistry(t *testing.T) {
	for _, folder := range []string{"client/typescript", "test/interop"} {
		name := path.Join(folder, "package-lock.json")
		if strings.Contains(read(t, name), `"resolved":`) {
			t.Errorf("%s says where a package came from; run npm install in its folder, whose .npmrc leaves that out", name)
		}
	}
}
