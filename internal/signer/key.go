package signer

import (
	"context"
	"crypto/ecdsa"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/client"
)

// Key is a key in memory, or one behind an upstream signer.
type Key interface {
	Address() common.Address
	// sign returns r, s and a parity of 0 or 1. An upstream signs the request and not its hash, so the result must be checked.
	sign(ctx context.Context, request client.Request, hash common.Hash) ([]byte, error)
}

type localKey struct {
	private *ecdsa.PrivateKey
	address common.Address
}

// LocalKey returns a key that signs in this process.
func LocalKey(private *ecdsa.PrivateKey) Key {
	return localKey{private: private, address: crypto.PubkeyToAddress(private.PublicKey)}
}

func (k localKey) Address() common.Address { return k.address }

func (k localKey) sign(_ context.Context, _ client.Request, hash common.Hash) ([]byte, error) {
	return crypto.Sign(hash[:], k.private)
}
