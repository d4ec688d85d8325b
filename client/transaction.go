package client

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
)

// setTransaction sends a transaction in serialized form, since only then does the verdict name its signing hash.
func (p *prepared) setTransaction(tx *types.Transaction) (err error) {
	// Blobs are not signed, and would not fit in a request.
	tx = tx.WithoutBlobTxSidecar()
	signer := types.LatestSignerForChainID(new(big.Int).SetUint64(p.ChainID))
	if !isSigned(tx) {
		tx, err = withChain(tx, signer)
	} else {
		if !tx.Protected() {
			signer = types.HomesteadSigner{}
		}
		err = p.setSender(tx, signer)
	}
	if err != nil {
		return fmt.Errorf("the request's Tx: %w", err)
	}
	p.hash = signer.Hash(tx)
	p.RawTx, err = tx.MarshalBinary()
	return err
}

func isSigned(tx *types.Transaction) bool {
	_, r, s := tx.RawSignatureValues()
	return r.Sign() != 0 || s.Sign() != 0
}

// withChain writes the signer's chain into an unsigned transaction. go-ethereum's bindings leave that to whoever signs.
func withChain(tx *types.Transaction, signer types.Signer) (*types.Transaction, error) {
	if tx.Type() != types.LegacyTxType {
		return tx.WithSignature(signer, make([]byte, crypto.SignatureLength))
	}
	// EIP-155 puts the chain id in v until the transaction is signed.
	return types.NewTx(&types.LegacyTx{
		Nonce:    tx.Nonce(),
		GasPrice: tx.GasPrice(),
		Gas:      tx.Gas(),
		To:       tx.To(),
		Value:    tx.Value(),
		Data:     tx.Data(),
		V:        signer.ChainID(),
	}), nil
}

func (p *prepared) setSender(signed *types.Transaction, signer types.Signer) error {
	sender, err := types.Sender(signer, signed)
	if err != nil {
		return err
	}
	if p.From != (common.Address{}) && p.From != sender {
		return fmt.Errorf("it is signed by %s, not by %s", sender, p.From)
	}
	p.From = sender
	return nil
}
