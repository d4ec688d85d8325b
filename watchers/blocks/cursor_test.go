package blocks

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store"
)

// The rest of this store is read in store/fixture_test.go.
func TestFixtureCursor(t *testing.T) {
	const signer = "did:key:z6MkgfCh81QVNckt9WogXCE1Ss5UBATE7od2Ud8ZwENiRe6B"
	backup, err := os.Open("../../store/testdata/format1.db.gz")
	must(t, err)
	defer backup.Close()
	path := filepath.Join(t.TempDir(), "db")
	_, err = store.Restore(t.Context(), path, signer, backup)
	must(t, err)
	s, err := store.Open(path, signer)
	must(t, err)
	defer s.Close()

	var c cursor
	must(t, c.load(s, 1337))
	hash := common.HexToHash("0x36ceb8c4cf96fa12f8d5232eba0fbe52d7cb395f8159ab7cde719b15613b32ca")
	tip := blockRef{Number: 8, Hash: hash, Time: 1798756560}
	if len(c.Passed) != 6 || c.tip() != tip || c.AccountsAt != tip.Hash || c.Accounts[wallet.Address].Nonce != 4 {
		t.Errorf("got %+v", c.position)
	}
}
