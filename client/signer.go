package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
)

// SignerFn can be assigned to and from go-ethereum's bind.SignerFn. Naming that type here would link its keystore and RPC client.
type SignerFn = func(common.Address, *types.Transaction) (*types.Transaction, error)

// SignerFn returns a signer that calls sign only for a transaction that [Client.Authorise] lets pass, and checks what comes back.
// A bind.SignerFn takes no context, so ctx serves all calls, and must last as long as the signer is used.
func (c *Client) SignerFn(ctx context.Context, chainID uint64, sign SignerFn) SignerFn {
	return func(from common.Address, tx *types.Transaction) (*types.Transaction, error) {
		v, err := c.Authorise(ctx, Request{ChainID: chainID, From: from, Tx: tx})
		if err != nil {
			return nil, err
		}
		signed, err := sign(from, tx)
		if err != nil {
			return nil, err
		}
		if signed == nil || !isSigned(signed) {
			return nil, fmt.Errorf("%w: it returned no signature", ErrSignature)
		}
		err = Request{ChainID: chainID, From: from, Tx: signed}.AuthorisedBy(v)
		if errors.Is(err, ErrExpired) {
			// A person at a hardware wallet can take longer than a verdict holds.
			return nil, err
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrSignature, err)
		}
		return signed, nil
	}
}
