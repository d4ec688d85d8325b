package ofac

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

var (
	first  = common.Address{0xab, 0xcd}
	second = common.Address{0xef}
)

// tron has the form of an address of Tron.
const tron = "TAbcdefghijkmnopqrstuvwxyz12345678"

func text(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }
}

// listAt returns a list with its copy at a path, whose sources are local servers. inForce has what it last enforced.
func listAt(t *testing.T, path string, sources ...http.HandlerFunc) (list *List, inForce *[]common.Address) {
	t.Helper()
	inForce = new([]common.Address)
	list = &List{Path: path, Log: slog.New(slog.DiscardHandler), Enforce: func(addresses []common.Address) { *inForce = addresses }}
	for _, source := range sources {
		server := httptest.NewServer(source)
		t.Cleanup(server.Close)
		list.Sources = append(list.Sources, server.URL+"/secret")
	}
	return list, inForce
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	main := "\ufeff# A comment\r\n" + second.Hex() + " \r\n\r\n" + strings.ToLower(first.Hex()) + "\r\n" + common.Address{}.Hex()
	list, inForce := listAt(t, filepath.Join(t.TempDir(), "ofac.json"), text(main), text(tron+"\n"+first.Hex()), text(""))
	if err := list.Sync(t.Context()); err != nil || !slices.Equal(*inForce, []common.Address{first, second}) {
		t.Errorf("got %v, %v", *inForce, err)
	}
}

func TestAFailedSyncKeepsTheOldList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ofac.json")
	good, _ := listAt(t, path, text(first.Hex()))
	if err := good.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	var many strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&many, "0x%040x\n", i+1)
	}
	brokenOff := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		_, _ = io.WriteString(w, second.Hex())
	}
	for want, sources := range map[string][]http.HandlerFunc{
		"1 of 1: it holds no address":               {text(tron)},
		"1 of 2: it holds no address":               {text(""), text(second.Hex())},
		"2 of 2: download: the server answered 404": {text(second.Hex()), http.NotFound},
		"line 1 is not an address":                  {text(second.Hex()), text("<html>Sign in</html>")},
		"line 2 is not an address":                  {text(second.Hex() + "\n" + first.Hex()[:30])},
		"unexpected EOF":                            {brokenOff},
		"limit of 10000 addresses":                  {text(many.String())},
		"limit of 1 MiB":                            {text(strings.Repeat("\n", 1<<20) + second.Hex())},
	} {
		list, inForce := listAt(t, path, sources...)
		err := list.Sync(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
		if !slices.Equal(*inForce, []common.Address{first}) || list.Status().LastError == "" {
			t.Errorf("after %q, %v is in force, with %+v", want, *inForce, list.Status())
		}
	}
}

func TestADamagedCopyUnblocksNothing(t *testing.T) {
	list, inForce := listAt(t, filepath.Join(t.TempDir(), "ofac.json"), text(first.Hex()))
	if err := list.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(list.Path, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	list.Refresh()
	if !slices.Equal(*inForce, []common.Address{first}) || !strings.Contains(list.Status().LastError, "cannot be read") {
		t.Errorf("%v is in force, with %+v", *inForce, list.Status())
	}
}
