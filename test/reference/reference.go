// Package reference finds the public test vectors and recordings that some
// tests read. They belong to others, so they are kept outside the repository.
package reference

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns a file or folder of the reference data, which is looked for in
// ../shared/data beside the repository. Where it is absent the test is skipped,
// except in CI, where it fails.
func Path(t testing.TB, name string) string {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(self), "..", "..", "..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("reference data is missing: %v", err)
		}
		t.Skipf("reference data is missing: %v", err)
	}
	return path
}

// Read returns a file of the reference data.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
