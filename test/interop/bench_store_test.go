//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// BenchmarkStoreBytes has the daemon authorise transfers and swaps by turns. All of them are still reserved at the end.
func BenchmarkStoreBytes(b *testing.B) {
	b.Run("plain", func(b *testing.B) {
		measureStoreBytes(b, func(guard endpoint, body []byte) { guard.post(b, body) })
	})
	// A verdict's id is then a hash, and not a time, so the keys of the ledger are scattered.
	b.Run("idempotency-keys", func(b *testing.B) {
		measureStoreBytes(b, func(guard endpoint, body []byte) {
			conn := client.Conn{
				URL: strings.TrimSuffix(guard.url, "/v1/check"), Token: guard.token, HTTP: benchClient,
				Header: http.Header{"Idempotency-Key": {rand.Text()}},
			}
			if answer, err := conn.Check(b.Context(), body); err != nil || !bytes.Contains(answer, []byte(guard.mark)) {
				b.Errorf("%s is answered with %.1500s, %v", body, answer, err)
			}
		})
	})
}

func measureStoreBytes(b *testing.B, ask func(guard endpoint, body []byte)) {
	const (
		verdicts = 10_000
		callers  = 64
		perBlock = 1000
	)
	m := newTrading(b)
	in := install(b, m.config(shared.url, ""))
	guard, daemon := startProgram(b, in)
	for range verdicts / perBlock {
		bodies := m.mixed(perBlock, m.request)
		var load sync.WaitGroup
		for caller := range callers {
			load.Go(func() {
				for i := caller; i < len(bodies); i += callers {
					ask(guard, bodies[i])
				}
			})
		}
		load.Wait()
		m.rpc(nil, "evm_mine")
	}
	gt.Must(b, cmp.Or(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()))
	reportStoreBytes(b, in.home.StorePath(), verdicts)
}

// BenchmarkStoreBytesOfRealCalls puts the verdicts of the replay, which are dry runs, into one log.
func BenchmarkStoreBytesOfRealCalls(b *testing.B) {
	all := replayAll(b)
	identity := proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	path := filepath.Join(b.TempDir(), "db")
	records := must(store.Open(path, identity.DID()))
	signedBytes := 0
	for _, one := range all {
		gt.Must(b, records.Update(func(tx store.Tx) error {
			v := one.Verdict
			v.Seq, v.Prev = tx.Head()
			v.Seq++
			sealed := must(identity.Seal(v))
			signedBytes += len(sealed)
			return tx.AddVerdict(v, sealed)
		}))
	}
	gt.Must(b, records.Close())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(signedBytes/len(all)), "signed-B/verdict")
	reportStoreBytes(b, path, len(all))
}

// reportStoreBytes reports the file's length, the pages that have ever been used, and the pages of each large table.
// The first two differ by the step in which the file grows, which is a thirty-second of it.
func reportStoreBytes(b *testing.B, path string, verdicts int) {
	b.ReportMetric(float64(must(os.Stat(path)).Size())/float64(verdicts), "file-B/verdict")
	db := must(bolt.Open(path, 0, &bolt.Options{ReadOnly: true}))
	defer db.Close()
	gt.Must(b, db.View(func(tx *bolt.Tx) error {
		b.ReportMetric(float64(tx.Size())/float64(verdicts), "pages-B/verdict")
		return tx.ForEach(func(name []byte, table *bolt.Bucket) error {
			stats := table.Stats()
			if share := (stats.LeafAlloc + stats.BranchAlloc) / verdicts; share >= 10 {
				b.ReportMetric(float64(share), string(name)+"-B/verdict")
			}
			return nil
		})
	}))
}
