package daemon_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// registryOf returns a registry of n descriptors and one broken file.
func registryOf(n int32) fstest.MapFS {
	files := fstest.MapFS{"registry/acme/broken.json": {Data: []byte("{")}}
	for i := range n {
		files[fmt.Sprintf("registry/acme/vault%d.json", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, `{
			"context": {"contract": {"deployments": [{"chainId": %d, "address": %q}]}},
			"display": {"formats": {"pause()": {"intent": "Pause", "fields": []}}}}`, i+1, friend)}
	}
	return files
}

func withRegistry(t *testing.T, url, schedule string) string {
	t.Helper()
	return strings.Replace(localConfig(t),
		`registry: "off"`, fmt.Sprintf("registry: %q, sync: %q", url, schedule), 1)
}

func awaitCatalog(t *testing.T, guard *gt.Guard, isDone func(catalog.Status) bool) catalog.Status {
	t.Helper()
	var latest catalog.Status
	eventually(t, 20*time.Second, func() error {
		var status api.Status
		_, body := send(t, guard, "GET /v1/status", "")
		gt.Must(t, json.Unmarshal([]byte(body), &status))
		latest = status.Metadata
		if !isDone(latest) {
			return fmt.Errorf("status = %+v", latest)
		}
		return nil
	})
	return latest
}

func TestRegistrySync(t *testing.T) {
	t.Parallel()
	var descriptors, downloads atomic.Int32
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		archive := zip.NewWriter(w)
		if err := errors.Join(archive.AddFS(registryOf(descriptors.Load())), archive.Close()); err != nil {
			// This is no failure, because the daemon may be stopping.
			t.Log(err)
		}
	}))
	t.Cleanup(source.Close)
	descriptors.Store(1)

	configText := withRegistry(t, source.URL+"/secret.zip", "@yearly")
	expectAuthorised(t, newGuest(t, home.Home(t.TempDir()), configText))
	gt.Must(t, startAndStop(t, home.Home(t.TempDir()), strings.Replace(configText, "@yearly", "off", 1)))
	if downloads.Load() != 0 {
		t.Error("a command, or a daemon with sync off, downloaded the registry")
	}

	guard := gt.Start(t, configText)
	status := awaitCatalog(t, guard, func(status catalog.Status) bool { return status.Registry == 1 })
	refusedBroken := status.Refused == 1 && status.Problems[0].File == "registry/acme/broken.json"
	if !refusedBroken || status.LastSync.IsZero() || !status.NextSync.After(status.LastSync) {
		t.Errorf("after the first start, status = %+v", status)
	}

	guard = gt.Start(t, strings.Replace(configText, "@yearly", "@every 1s", 1))
	awaitCatalog(t, guard, func(status catalog.Status) bool { return status.Registry == 1 })
	descriptors.Store(2)
	awaitCatalog(t, guard, func(status catalog.Status) bool { return status.Registry == 2 })
	descriptors.Store(0)
	status = awaitCatalog(t, guard, func(status catalog.Status) bool { return status.LastError != "" })
	if status.Registry != 2 || !strings.Contains(status.LastError, "no usable descriptor") {
		t.Errorf("after a failure, status = %+v", status)
	}
}

func TestStopEndsASync(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{})
	source := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
	}))
	t.Cleanup(source.Close)
	cfg, err := config.Parse([]byte(withRegistry(t, source.URL, "@daily")))
	gt.Must(t, err)
	gt.Must(t, gt.OnlyLoopback(cfg))
	var log strings.Builder
	dir := home.Home(t.TempDir())
	running, err := daemon.Start(t.Context(), dir, cfg, slog.New(slog.NewTextHandler(&log, nil)))
	gt.Must(t, err)
	guard := &gt.Guard{Daemon: running, Home: dir}
	<-asked
	if status, body := send(t, guard, "POST /v1/check", payment); status != http.StatusOK {
		t.Errorf("during a sync: %d %s", status, body)
	}
	gt.Must(t, guard.Stop())
	// A sync that was left to run into its own time limit would be logged as failed.
	if strings.Contains(log.String(), "the synced copy stays as it was") {
		t.Errorf("the stop waited for the sync:\n%s", &log)
	}
}
