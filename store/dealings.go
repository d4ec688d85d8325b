package store

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"
)

// Dealing says that a wallet has itself moved, bought or approved a token. No stranger can bring that about.
type Dealing struct {
	ChainID       uint64
	Wallet, Token common.Address
}

func (d Dealing) key() string { return fmt.Sprintf("dealt %d %x %x", d.ChainID, d.Wallet, d.Token) }

// HasDealing reports whether a dealing is known.
func (v View) HasDealing(d Dealing) bool {
	return v.bolt.Bucket(cursorsBucket).Get([]byte(d.key())) != nil
}

// PutDealing notes a dealing.
func (tx Tx) PutDealing(d Dealing) error {
	if tx.HasDealing(d) {
		return nil
	}
	return tx.SetCursor(d.key(), true)
}
