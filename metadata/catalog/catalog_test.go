package catalog

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

var vault = common.Address{1}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files holds one descriptor of the vault, which its owner tells from others.
func files(name, owner string) fstest.MapFS {
	return fstest.MapFS{name: {Data: fmt.Appendf(nil, `{
		"context": {"contract": {"deployments": [{"chainId": 1, "address": %q}]}},
		"metadata": {"owner": %q},
		"display": {"formats": {"pause()": {"intent": "Pause", "fields": []}}}}`, vault, owner)}}
}

func folder(t *testing.T, name string, content fstest.MapFS) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	must(t, os.CopyFS(dir, content))
	return dir
}

func open(t *testing.T, options Options) *Catalog {
	t.Helper()
	c, err := Open(options)
	must(t, err)
	return c
}

// best returns the ID and owner of the descriptor that a library picks.
func best(library *metadata.Library) string {
	if found := library.Contract(1, vault); len(found) > 0 {
		return found[0].ID + " " + found[0].Owner
	}
	return "none"
}

func expectRegistry(t *testing.T, c *Catalog, want string) {
	t.Helper()
	if _, registry := c.Libraries(); best(registry) != want {
		t.Errorf("the registry gives %s, want %s", best(registry), want)
	}
}

// server hands out a registry whose owner counts the downloads.
type server struct {
	url       string
	downloads atomic.Int32
	broken    atomic.Bool
}

func serve(t *testing.T) *server {
	s := new(server)
	var busy atomic.Bool
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if busy.Swap(true) {
			t.Error("two syncs overlap")
		}
		defer busy.Store(false)
		if s.broken.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		// The download is slow on purpose, so that syncs which do not take turns would overlap.
		time.Sleep(5 * time.Millisecond)
		archive := zip.NewWriter(w)
		owner := fmt.Sprint("v", s.downloads.Add(1))
		if err := errors.Join(archive.AddFS(files("registry/acme/vault.json", owner)), archive.Close()); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(listener.Close)
	s.url = listener.URL + "/secret.zip"
	return s
}

func TestNothingIsNil(t *testing.T) {
	for _, c := range []*Catalog{nil, open(t, Options{})} {
		if local, registry := c.Libraries(); local.Len()+registry.Len() != 0 {
			t.Error("there are descriptors")
		}
	}
}

func TestFirstFolderWins(t *testing.T) {
	dirs := []string{folder(t, "zeta", files("z.json", "first"))}
	for range 10 {
		dirs = append(dirs, folder(t, "alpha", files("a.json", "later")))
	}
	if local, _ := open(t, Options{Dirs: dirs}).Libraries(); best(local) != "local/01-zeta/z.json first" || local.Len() != 11 {
		t.Errorf("got %s of %d", best(local), local.Len())
	}
}

func TestFolderMustExist(t *testing.T) {
	dir := folder(t, "own", files("a.json", "own"))
	for _, name := range []string{"missing", "a.json"} {
		if _, err := Open(Options{Dirs: []string{filepath.Join(dir, name)}}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUnusableFiles(t *testing.T) {
	content := files("good.json", "own")
	for i := range 30 {
		content[fmt.Sprintf("bad%02d.json", i)] = &fstest.MapFile{Data: []byte("{")}
	}
	for level, lines := range map[slog.Level]int{slog.LevelWarn: 1, slog.LevelInfo: 31} {
		var log bytes.Buffer
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: level}))
		c := open(t, Options{Dirs: []string{folder(t, "own", content)}, Log: logger})
		if c.Status().Loaded || log.Len() > 0 {
			t.Error("loaded before the first use")
		}
		c.Libraries()
		c.Libraries()
		if got := log.String(); strings.Count(got, "\n") != lines || !strings.Contains(got, "files=30") {
			t.Errorf("at %s the log is\n%s", level, got)
		}
		s := c.Status()
		if s.Local != 1 || s.Refused != 30 || len(s.Problems) != maxProblems || s.Problems[0].File != "local/1-own/bad00.json" {
			t.Errorf("status = %+v", s)
		}
	}
}

func TestSync(t *testing.T) {
	s := serve(t)
	options := Options{Source: s.url, Dir: t.TempDir()}
	c := open(t, options)
	other := open(t, options)
	// Using a catalogue downloads nothing.
	expectRegistry(t, c, "none")

	var running sync.WaitGroup
	for range 3 {
		running.Go(func() {
			if _, err := other.Sync(t.Context()); err != nil {
				t.Error(err)
			}
			c.Libraries()
		})
	}
	running.Wait()
	expectRegistry(t, c, "registry/acme/vault.json v3")

	s.broken.Store(true)
	if _, err := c.Sync(t.Context()); err == nil {
		t.Error("a failed download passed")
	}
	expectRegistry(t, c, "registry/acme/vault.json v3")
	if got := c.Status(); !strings.Contains(got.LastError, "502") || strings.Contains(got.LastError, "secret") || got.LastSync.IsZero() {
		t.Errorf("status = %+v", got)
	}
	s.broken.Store(false)
	_, err := other.Sync(t.Context())
	must(t, err)
	if got := c.Status(); got.LastError != "" {
		t.Errorf("the error outlasts a good sync: %s", got.LastError)
	}

	off := open(t, Options{Dir: options.Dir})
	expectRegistry(t, off, "none")
	if _, err := off.Sync(t.Context()); !errors.Is(err, ErrOff) {
		t.Errorf("with the registry off: %v", err)
	}
}

func TestLocalSource(t *testing.T) {
	dir := t.TempDir()
	first := folder(t, "a", files("vault.json", "first"))
	second := folder(t, "b", files("vault.json", "second"))
	c := open(t, Options{Source: first, Dir: dir})
	expectRegistry(t, c, "registry/vault.json first")

	_, err := c.SyncFrom(t.Context(), folder(t, "c", files("vault.json", "stand-in")))
	must(t, err)
	expectRegistry(t, open(t, Options{Source: first, Dir: dir}), "registry/vault.json stand-in")
	expectRegistry(t, open(t, Options{Source: second, Dir: dir}), "registry/vault.json second")

	lost := open(t, Options{Source: filepath.Join(dir, "secret"), Dir: dir})
	expectRegistry(t, lost, "registry/vault.json second")
	if got := lost.Status().LastError; !strings.Contains(got, "no such file") || strings.Contains(got, "secret") {
		t.Errorf("last error = %q", got)
	}
}

func TestDamagedCopy(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
		"a changed byte": func(data []byte) []byte {
			data[100]++
			return data
		},
	} {
		t.Run(name, func(t *testing.T) {
			options := Options{Source: serve(t).url, Dir: t.TempDir()}
			_, err := open(t, options).Sync(t.Context())
			must(t, err)
			path := filepath.Join(options.Dir, "registry.zip")
			data, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, damage(data), 0o600))

			c := open(t, options)
			expectRegistry(t, c, "none")
			if s := c.Status(); s.LastError != errDamaged.Error() || !s.LastSync.IsZero() {
				t.Errorf("status = %+v", s)
			}
		})
	}
}

// once is a schedule with one run that is not far off.
type once time.Time

func (o once) Next(after time.Time) time.Time {
	if after.Before(time.Time(o)) {
		return time.Time(o)
	}
	return after.Add(time.Hour)
}

func TestSyncAtStart(t *testing.T) {
	s := serve(t)
	dir := t.TempDir()
	// Syncs are counted as they begin, so one that is cancelled before its download still shows.
	var syncs atomic.Int32
	start := func(when, source string, schedule cron.Schedule, downloads int32) {
		t.Helper()
		c := open(t, Options{Source: source, Dir: dir})
		c.registry.sync = func(ctx context.Context, source, dir string) (registry.Report, error) {
			syncs.Add(1)
			return registry.Sync(ctx, source, dir)
		}
		isSettled := func() bool {
			_, synced := c.Libraries()
			return strings.HasSuffix(best(synced), fmt.Sprint("v", downloads)) && !c.Status().NextSync.IsZero()
		}
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		var running sync.WaitGroup
		running.Go(func() { c.Run(ctx, schedule) })
		for ctx.Err() == nil && !isSettled() {
			time.Sleep(5 * time.Millisecond)
		}
		next := c.Status().NextSync
		cancel()
		running.Wait()
		if syncs.Load() != downloads || s.downloads.Load() != downloads || next.Before(time.Now()) {
			t.Errorf("%s: %d syncs and %d downloads, want %d; next at %s", when, syncs.Load(), s.downloads.Load(), downloads, next)
		}
	}
	hourly := cron.Every(time.Hour)
	start("with no copy", s.url, hourly, 1)
	start("with a fresh copy", s.url, hourly, 1)
	start("after a missed run", s.url, once(time.Now()), 2)
	start("with another source", s.url+"?2", hourly, 3)
}
