package blocks

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// account is what shows that an address was active, where no log does.
type account struct {
	Nonce   hexutil.Uint64 `json:"nonce"`
	Balance hexutil.Big    `json:"balance"`
	HasCode bool           `json:"hasCode,omitempty"`
}

// accounts are the watched addresses at one block.
type accounts map[common.Address]*account

// change is how the accounts differ between two blocks.
type change struct {
	// unknown is set if an address is missing from the earlier reading.
	unknown bool
	// nonces is the number of nonces that were used.
	nonces uint64
	// moved is set if a balance changed, and fell if one went down.
	// Only code can move coin without using a nonce, so other balances are left out.
	moved, fell bool
}

func (c change) none() bool { return c == change{} }

func compare(before, after accounts) (changed change) {
	for address, now := range after {
		was := before[address]
		if was == nil {
			changed.unknown = true
			changed.moved = changed.moved || now.HasCode
			continue
		}
		changed.nonces += uint64(max(now.Nonce, was.Nonce) - min(now.Nonce, was.Nonce))
		if was.HasCode || now.HasCode {
			order := now.Balance.ToInt().Cmp(was.Balance.ToInt())
			changed.moved = changed.moved || order != 0
			changed.fell = changed.fell || order < 0
		}
	}
	return changed
}
