package safe_test

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"

	contracts "github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
)

func TestMessageIsJudgedAgainUntilItsOwnersHaveSigned(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	second := devnet.NewAccount("second owner")
	w.safe = must(w.node.NewSafe(t.Context(), owner, second))
	hash := contracts.MessageHash(w.safe.Address, common.Hash(accounts.TextHash([]byte("hello"))), 1337, "1.4.1")
	w.service.ProposeMessage(w.safe.Address, []byte(`"hello"`), hash, time.Now(), owner.Key)
	w.service.ConfirmMessage(hash, devnet.NewAccount("former owner").Key)

	w.watch()
	w.expect(`"hello"`)
	w.node.Mine()
	w.expect(`"hello"`)

	w.service.ConfirmMessage(hash, second.Key)
	w.expect(`"hello"`)
	w.node.Mine()
	w.idle()
}
