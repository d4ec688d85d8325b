package safe

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// NonceSlot is where a Safe keeps its next nonce.
var NonceSlot = common.Hash{31: 5}

// NonceSlotOf returns the NonceSlot of one Safe, for reading its nonce along with other state.
func NonceSlotOf(safe common.Address) chain.Slot { return chain.Slot{Address: safe, Key: NonceSlot} }

// NextNonce returns the nonce of a Safe's next transaction. It reads storage, so it works whatever code the Safe runs.
func NextNonce(ctx context.Context, state *chain.State, safe common.Address) (verdict.Amount, error) {
	word, err := state.Storage(ctx, NonceSlotOf(safe))
	return verdict.NewAmount(word.Big()), err
}

// NonceQuery asks a Safe for its next nonce, for where storage cannot be read. The ledger puts the same question.
func NonceQuery(safe common.Address) chain.Query {
	checks := chain.NonceOfSafe(safe, verdict.Amount{}).Checks()
	return checks[0].Query()
}
