package guardtest

import (
	"net/http"
	"strings"
	"testing"
)

// ConsoleKey follows a sign-in link as the console's script does, and returns the key of the session.
func ConsoleKey(t testing.TB, link string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, link, nil)
	Must(t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	Must(t, err)
	defer response.Body.Close()
	key, found := strings.CutPrefix(response.Header.Get("Location"), "/#key=")
	if !found || len(response.Cookies()) > 0 {
		t.Fatalf("the link answers %s with %v, want a key and no cookie", response.Status, response.Header)
	}
	return key
}
