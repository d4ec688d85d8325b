package catalog

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/test/auditortest"
	"github.com/clearwatch/clearwatch/test/reference"
)

func TestSignatures(t *testing.T) {
	hash := common.Hash{1}
	signed := func(key byte) fstest.MapFS {
		content := files("acme/vault.json", "own")
		file, _ := auditortest.Sign(t, crypto.ToECDSAUnsafe(common.Hash{key}.Bytes()), hash, time.Time{})
		content["acme/sigs/good.json"] = &fstest.MapFile{Data: file}
		content["acme/sigs/bad.json"] = &fstest.MapFile{Data: file[1:]}
		content["index.json"] = &fstest.MapFile{}
		return content
	}
	c := open(t, Options{Dirs: []string{folder(t, "own", signed(1))}, Source: folder(t, "synced", signed(2)), Dir: t.TempDir()})
	if got := c.Signatures(hash); len(got) != 2 || got[0].Signer == got[1].Signer {
		t.Errorf("signatures = %v", got)
	}
	if s := c.Status(); s.Local != 1 || s.Registry != 1 || s.Refused != 2 || s.Problems[1].File != "registry/acme/sigs/bad.json" {
		t.Errorf("status = %+v", s)
	}
	if c.Signatures(common.Hash{2}) != nil || (*Catalog)(nil).Signatures(hash) != nil {
		t.Error("there are signatures of something else")
	}
}

func TestRefresh(t *testing.T) {
	dir := folder(t, "own", files("vault.json", "one"))
	path := filepath.Join(dir, "vault.json")
	c := open(t, Options{Dirs: []string{dir}})
	before, _ := c.Libraries()
	c.Refresh()
	if after, _ := c.Libraries(); after != before {
		t.Error("the library was replaced though nothing changed")
	}

	info, err := os.Stat(path)
	must(t, err)
	must(t, os.WriteFile(path, files("vault.json", "two")["vault.json"].Data, 0o600))
	must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	c.Refresh()
	if after, _ := c.Libraries(); best(after) != "local/1-own/vault.json two" || best(before) != "local/1-own/vault.json one" {
		t.Errorf("after an edit of the same size and time: %s", best(after))
	}

	file, _ := auditortest.Sign(t, crypto.ToECDSAUnsafe(common.Hash{1}.Bytes()), common.Hash{1}, time.Time{})
	must(t, os.CopyFS(dir, fstest.MapFS{"sigs/a.json": {Data: file}}))
	c.Refresh()
	if len(c.Signatures(common.Hash{1})) != 1 {
		t.Error("a new signature was missed")
	}
}

func TestKaiSignBesideTheRegistry(t *testing.T) {
	repository := files("MCP-main/metadata/tokens/vault.json", "kaisign")
	published := repository["MCP-main/metadata/tokens/vault.json"]
	published.Data = append(published.Data, "\r\n"...)
	maps.Copy(repository, files("MCP-main/registry/seed.json", "not a descriptor of its"))
	s := serve(t)
	c := open(t, Options{Source: s.url, KaiSign: folder(t, "repository", repository), Dir: t.TempDir()})

	s.broken.Store(true)
	if _, err := c.Sync(t.Context()); err == nil {
		t.Error("a failed download passed")
	}
	expectRegistry(t, c, "kaisign/tokens/vault.json kaisign")
	s.broken.Store(false)
	_, err := c.Sync(t.Context())
	must(t, err)
	if _, err := c.SyncKaiSignFrom(t.Context(), t.TempDir()); err == nil {
		t.Error("an empty source passed")
	}

	expectRegistry(t, c, "registry/acme/vault.json v1")
	if _, synced := c.Libraries(); synced.Len() != 2 || synced.Descriptors()[1].Hashes.Bytes != crypto.Keccak256Hash(published.Data) {
		t.Errorf("%d descriptors, or KaiSign's is not as published", synced.Len())
	}
	got := c.Status()
	if got.Registry != 1 || got.LastError != "" || got.KaiSign.Descriptors != 1 || !strings.Contains(got.KaiSign.LastError, "no usable") {
		t.Errorf("status = %+v, %+v", got, got.KaiSign)
	}
}

func TestKaiSignsOwnFiles(t *testing.T) {
	// This hash is from the seed of KaiSign's registry.
	const wbtc = "0x3177a1b85786474c059e7ebd47085116f7109ddd425f67a4d98437bb8bf3b072"
	for _, source := range []string{"kaisign", "kaisign/metadata"} {
		_, synced := open(t, Options{KaiSign: reference.Path(t, source), Dir: t.TempDir()}).Libraries()
		found := synced.Contract(1, common.HexToAddress("0x2260fac5e5542a773aa44fbcfedf7c193bc2c599"))
		if len(found) != 1 || found[0].ID != "kaisign/tokens/wbtc.json" || found[0].Hashes.Canonical.Hex() != wbtc {
			t.Errorf("%s: got %+v", source, found)
		}
	}
}

func TestFailedSyncIsRetried(t *testing.T) {
	failing := serve(t)
	sound := serve(t)
	failing.broken.Store(true)
	c := open(t, Options{Source: failing.url, KaiSign: sound.url, Dir: t.TempDir()})
	c.firstRetry = 10 * time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { c.Run(ctx, cron.Every(24*time.Hour)) })
	await := func(done func(Status) bool) {
		t.Helper()
		for ; !done(c.Status()); time.Sleep(5 * time.Millisecond) {
			if ctx.Err() != nil {
				t.Fatalf("status = %+v", c.Status())
			}
		}
	}
	await(func(s Status) bool { return s.LastError != "" && !s.KaiSign.LastSync.IsZero() })
	failing.broken.Store(false)
	await(func(s Status) bool { return s.LastError == "" && time.Until(s.NextSync) > 23*time.Hour })
	if failing.downloads.Load() != 1 || sound.downloads.Load() != 1 {
		t.Errorf("%d and %d downloads, want one each", failing.downloads.Load(), sound.downloads.Load())
	}
}
