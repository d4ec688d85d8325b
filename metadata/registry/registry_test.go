package registry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/test/reference"
)

const (
	secret = "s3cret"
	vault  = `{"includes": "../../ercs/base.json", "context": {"contract": {
		"deployments": [{"chainId": 1, "address": "0x00000000000000000000000000000000000000aa"}]}}}`
	base = `{"display": {"formats": {"pause()": {"intent": "Pause"}}}}`
)

type entry struct {
	name, content string
	kind          byte // of a tar entry; 0 for a file
}

func checkout(extra ...entry) []entry {
	return append([]entry{
		{name: "repo-master/", kind: tar.TypeDir},
		{name: "repo-master/package.json", content: "{}"},
		{name: "repo-master/AGENTS.md", kind: tar.TypeSymlink},
		{name: "repo-master/ercs/base.json", content: base},
		{name: "repo-master/auditors/a/profile.json", content: "{}"},
		{name: "repo-master/registry/acme/calldata-vault.json", content: vault},
		{name: "repo-master/registry/acme/sigs/calldata-vault.a.json", content: "{}"},
		{name: "repo-master/registry/acme/testsv2/calldata-vault.tests.json", content: "{}"},
	}, extra...)
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func tarGz(t testing.TB, entries []entry) []byte {
	var out bytes.Buffer
	packed, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	archive := tar.NewWriter(packed)
	check(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "abc"}}))
	for _, e := range entries {
		check(t, archive.WriteHeader(&tar.Header{Name: e.name, Typeflag: e.kind, Size: int64(len(e.content))}))
		_, err := archive.Write([]byte(e.content))
		check(t, err)
	}
	check(t, archive.Close(), packed.Close())
	return out.Bytes()
}

func zipped(t testing.TB, entries []entry) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		if e.kind == tar.TypeSymlink {
			header.SetMode(fs.ModeSymlink)
		}
		file, err := archive.CreateHeader(header)
		check(t, err)
		_, err = file.Write([]byte(e.content))
		check(t, err)
	}
	check(t, archive.Close())
	return out.Bytes()
}

func serveFunc(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/" + secret
}

func serve(t *testing.T, data []byte) string {
	return serveFunc(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
}

func TestSyncKeepsWhatIsNeeded(t *testing.T) {
	archive := filepath.Join(t.TempDir(), "registry.tgz")
	check(t, os.WriteFile(archive, tarGz(t, checkout()), 0o600))
	want := []string{
		"auditors/a/profile.json",
		"ercs/base.json",
		"registry/acme/calldata-vault.json",
		"registry/acme/sigs/calldata-vault.a.json",
	}
	for name, source := range map[string]string{
		"tar.gz":        serve(t, tarGz(t, checkout())),
		"zip":           serve(t, zipped(t, checkout())),
		"local archive": archive,
		"redirect":      serveFunc(t, http.RedirectHandler(serve(t, tarGz(t, checkout())), http.StatusFound).ServeHTTP),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if _, err := Open(dir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("before a sync, error = %v", err)
			}
			check(t, os.WriteFile(filepath.Join(dir, copyName+".new"), []byte("left by a crash"), 0o600))
			report, err := Sync(t.Context(), source, dir)
			check(t, err)
			current, err := Open(dir)
			check(t, err)
			var got []string
			check(t, fs.WalkDir(current, ".", func(name string, e fs.DirEntry, err error) error {
				if err == nil && !e.IsDir() {
					got = append(got, name)
				}
				return err
			}))
			isFresh := time.Since(current.SyncedAt) <= time.Minute
			if report.Descriptors != 1 || len(report.Problems) != 1 || !slices.Equal(got, want) || !isFresh {
				t.Errorf("report = %v, files = %v, synced at %v", report, got, current.SyncedAt)
			}
		})
	}
}

func TestFailureKeepsTheLastGoodCopy(t *testing.T) {
	good := tarGz(t, checkout())
	dir := t.TempDir()
	first, err := Sync(t.Context(), serve(t, good), dir)
	check(t, err)

	with := func(extra ...entry) string { return serve(t, tarGz(t, checkout(extra...))) }
	crowd := make([]entry, maxEntries)
	for i := range crowd {
		crowd[i].name = fmt.Sprint("repo-master/", i)
	}
	huge := strings.Repeat(" ", maxKept+1)
	// This server keeps its port until every other one has its own.
	closed := httptest.NewServer(nil)
	linked := t.TempDir()
	check(t, os.Symlink(dir, filepath.Join(linked, "elsewhere")))
	for name, tc := range map[string]struct{ source, want string }{
		"climbing entry":     {with(entry{name: "repo-master/../../x.json"}), "leaves its folder"},
		"absolute entry":     {with(entry{name: "/x.json"}), "leaves its folder"},
		"climbing zip entry": {serve(t, zipped(t, checkout(entry{name: `..\x.json`}))), "leaves its folder"},
		"symbolic link":      {with(entry{name: "repo-master/registry/x", kind: tar.TypeSymlink}), "is a link"},
		"hard link":          {with(entry{name: "repo-master/registry/x.json", kind: tar.TypeLink}), "is a link"},
		"link in a folder":   {linked, "is a link"},
		"repeated entry":     {with(entry{name: "repo-master/ercs/base.json"}), "repeated"},
		"escape in a name":   {with(entry{name: "repo-master/ercs/\x1b[2J.json"}), "unfit to show"},
		"too many entries":   {with(crowd...), "entries"},
		"too much JSON":      {with(entry{name: "repo-master/x.json", content: huge}), "MiB of JSON"},
		"bomb":               {with(slices.Repeat([]entry{{name: "repo-master/x.bin", content: huge}}, 4)...), "unpacks to more"},
		"large archive":      {serve(t, make([]byte, maxArchive+1)), "larger than"},
		"cut short":          {serve(t, good[:len(good)-4]), "damaged"},
		"a web page":         {serve(t, []byte("<html>")), "not a tar.gz or zip"},
		"nothing usable":     {serve(t, tarGz(t, []entry{{name: "a.json", content: "{"}})), "no usable descriptor"},
		"not found":          {serveFunc(t, http.NotFound), "404"},
		"endless redirects":  {serveFunc(t, http.RedirectHandler("/"+secret, http.StatusFound).ServeHTTP), "redirects"},
		"server down":        {closed.URL + "/" + secret, "refused"},
		"malformed URL":      {closed.URL + "/%" + secret, "well-formed"},
	} {
		closed.Close()
		t.Run(name, func(t *testing.T) {
			_, err := Sync(t.Context(), tc.source, dir)
			text := fmt.Sprint(err)
			hasURL := strings.Contains(text, secret) || strings.Contains(text, "127.0.0.1")
			if err == nil || !strings.Contains(text, tc.want) || hasURL {
				t.Errorf("error = %v, want %q and no URL", err, tc.want)
			}
			if current, err := Open(dir); err != nil || !current.SyncedAt.Equal(first.SyncedAt) {
				t.Errorf("the good copy is gone: %v", err)
			}
		})
	}
}

func TestReadersSeeWholeCopies(t *testing.T) {
	source := serve(t, tarGz(t, checkout()))
	dir := t.TempDir()
	var syncs sync.WaitGroup
	for range 6 {
		syncs.Go(func() {
			_, syncErr := Sync(t.Context(), source, dir)
			current, err := Open(dir)
			if err != nil || syncErr != nil {
				t.Error(syncErr, err)
			} else if library, problems := metadata.LoadLibrary(current); library.Len() != 1 {
				t.Error(problems)
			}
		})
	}
	syncs.Wait()
}

func TestSyncWaitsForAnother(t *testing.T) {
	dir := t.TempDir()
	other := flock.New(filepath.Join(dir, "sync.lock"))
	check(t, other.Lock())
	defer other.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Sync(ctx, serve(t, tarGz(t, checkout())), dir); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, want a time-out", err)
	}
}

func TestSyncOfThePublicRegistry(t *testing.T) {
	dir := t.TempDir()
	report, err := Sync(t.Context(), reference.Path(t, "erc7730-registry"), dir)
	check(t, err)
	current, err := Open(dir)
	check(t, err)
	signatures, err := fs.Glob(current, "registry/*/sigs/*.json")
	if report.Descriptors != 348 || report.Problems != nil || len(signatures) != 181 {
		t.Errorf("report = %v, with %d signatures: %v", report, len(signatures), err)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(tarGz(f, checkout()))
	f.Add(zipped(f, checkout()))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := &collector{files: map[string][]byte{}}
		if c.archive(data) != nil {
			return
		}
		for name := range c.registry() {
			if !filepath.IsLocal(name) {
				t.Errorf("kept %q", name)
			}
		}
	})
}
