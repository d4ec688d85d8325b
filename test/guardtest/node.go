package guardtest

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/devnet"
)

// Node is a devnet whose methods fail the test.
type Node struct{ *devnet.Node }

// StartNode runs a devnet until the test ends.
func StartNode(t testing.TB, options devnet.Options) Node {
	t.Helper()
	if options.ChainID == 0 {
		options.ChainID = 1337
	}
	node, err := devnet.Start(options)
	Must(t, err)
	t.Cleanup(func() { Must(t, node.Close()) })
	return Node{node}
}

// Do sends a call from the wallet, and mines it.
func (n Node) Do(t testing.TB, to common.Address, signature string, arguments ...any) *types.Receipt {
	t.Helper()
	return n.Mined(t, Tx{To: to, Data: devnet.Calldata(signature, arguments...)})
}

// Mined sends tx from the wallet, and mines it.
func (n Node) Mined(t testing.TB, tx Tx) *types.Receipt {
	t.Helper()
	receipt, err := n.Send(t.Context(), devnet.Wallet, tx.To, tx.Value, tx.Data)
	Must(t, err)
	return receipt
}
