package devnet

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// Safe is a Multisig behind its proxy. It behaves as a Safe, but a guard knows
// that its code is not an official release.
type Safe struct {
	Address common.Address
	Owners  []Account // in ascending order; all of them must sign

	node *Node
}

// NewSafe sets up a Safe, at the faucet's cost, and gives it 100 of the coin.
func (n *Node) NewSafe(ctx context.Context, owners ...Account) (*Safe, error) {
	owners = slices.SortedFunc(slices.Values(owners), func(a, b Account) int { return a.Address.Cmp(b.Address) })
	var addresses []common.Address
	for _, owner := range owners {
		addresses = append(addresses, owner.Address)
	}
	create := Calldata("create(address,address[],uint256)", At("Multisig"), addresses, len(owners))
	receipt, err := n.Send(ctx, Faucet, At("MultisigFactory"), nil, create)
	if err != nil {
		return nil, err
	}
	safe := &Safe{Address: common.BytesToAddress(receipt.Logs[0].Topics[1][:]), Owners: owners, node: n}
	_, err = n.Send(ctx, Faucet, safe.Address, Units(100, 18), nil)
	return safe, err
}

// Tx returns a call by the Safe. The value may be nil.
func (s *Safe) Tx(nonce uint64, to common.Address, value *big.Int, data []byte) *verdict.SafeTx {
	tx := &verdict.SafeTx{Safe: s.Address, To: to, Data: data, Nonce: verdict.AmountOf(nonce)}
	if value != nil {
		tx.Value = verdict.NewAmount(value)
	}
	return tx
}

// Takeover returns what reads as a token transfer, and replaces the Safe's code with that at singleton.
func (s *Safe) Takeover(nonce uint64, singleton common.Address) *verdict.SafeTx {
	tx := s.Tx(nonce, At("Usurper"), nil, Calldata("transfer(address,uint256)", singleton, 0))
	tx.Operation = 1
	return tx
}

// Hash asks the Safe for the hash that its owners sign.
func (s *Safe) Hash(ctx context.Context, tx *verdict.SafeTx) (common.Hash, error) {
	data := safeCalldata("getTransactionHash", tx, "uint256", tx.Nonce.Big())
	output, err := s.node.CallContract(ctx, ethereum.CallMsg{To: &s.Address, Data: data}, nil)
	return common.BytesToHash(output), err
}

// Execution returns the calldata that executes tx, signed by every owner.
func (s *Safe) Execution(ctx context.Context, tx *verdict.SafeTx) ([]byte, error) {
	hash, err := s.Hash(ctx, tx)
	if err != nil {
		return nil, err
	}
	var signatures []byte
	for _, owner := range s.Owners {
		signature, err := crypto.Sign(hash[:], owner.Key)
		must(err)
		signature[crypto.RecoveryIDOffset] += 27
		signatures = append(signatures, signature...)
	}
	return safeCalldata("execTransaction", tx, "bytes", signatures), nil
}

// Execute has the faucet send the Execution, and mines it.
func (s *Safe) Execute(ctx context.Context, tx *verdict.SafeTx) (*types.Receipt, error) {
	data, err := s.Execution(ctx, tx)
	if err != nil {
		return nil, err
	}
	return s.node.Send(ctx, Faucet, s.Address, nil, data)
}

func safeCalldata(function string, tx *verdict.SafeTx, lastType string, last any) []byte {
	return Calldata(function+"(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,"+lastType+")",
		tx.To, tx.Value.Big(), []byte(tx.Data), tx.Operation,
		tx.SafeTxGas.Big(), tx.BaseGas.Big(), tx.GasPrice.Big(), tx.GasToken, tx.RefundReceiver, last)
}
