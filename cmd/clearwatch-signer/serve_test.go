package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// The agent could read such a URL in the list of processes, and have the upstream sign anything.
func TestAnUpstreamsSecretIsNotTakenFromTheCommandLine(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":["0x0000000000000000000000000000000000000001"]}`)
	}))
	defer upstream.Close()
	withPassword := strings.Replace(upstream.URL, "://", "://user:hunter2@", 1)
	for _, url := range []string{withPassword, upstream.URL + "/hunter2", upstream.URL + "?key=hunter2"} {
		t.Setenv("CLEARWATCH_UPSTREAM", "")
		flags := serveFlags{upstream: url}
		message := fmt.Sprint(flags.openKey(t.Context()))
		if !strings.Contains(message, "CLEARWATCH_UPSTREAM") || strings.Contains(message, "hunter2") {
			t.Errorf("%s as a flag: %s", url, message)
		}

		t.Setenv("CLEARWATCH_UPSTREAM", url)
		if err := new(serveFlags).openKey(t.Context()); err != nil {
			t.Errorf("%s in the environment: %v", url, err)
		}
	}
	flags := serveFlags{upstream: upstream.URL + "/"}
	if err := flags.openKey(t.Context()); err != nil {
		t.Errorf("with no secret: %v", err)
	}
}
