package api

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
)

// ConfigHeader names the config file that a command was told to use.
const ConfigHeader = "Clearwatch-Config"

// SameConfig refuses a command that was given another config than the one in
// force, which would otherwise be ignored without a word.
func SameConfig(next http.Handler, path string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wanted, _ := url.PathUnescape(r.Header.Get(ConfigHeader))
		if wanted == "" || IsSameFile(wanted, path) {
			next.ServeHTTP(w, r)
			return
		}
		err := fmt.Errorf("the process that owns this home runs with %s, not with %s; stop it, or use another home",
			cmp.Or(path, "no config"), wanted)
		writeError(w, http.StatusConflict, err)
	})
}

// IsSameFile reports whether two paths lead to one file.
func IsSameFile(path, otherPath string) bool {
	if path == otherPath {
		return true
	}
	file, err := os.Stat(path)
	otherFile, otherErr := os.Stat(otherPath)
	return err == nil && otherErr == nil && os.SameFile(file, otherFile)
}
