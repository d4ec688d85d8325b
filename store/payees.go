package store

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// Payees are filed by how they end, which is how a look-alike is found.
func payeePrefix(payer, like common.Address) []byte { return slices.Concat(payer[:], like[18:]) }

// AddPayee notes that a payer has paid an address.
func (tx Tx) AddPayee(payer, payee common.Address, chainID uint64) error {
	return tx.bolt.Bucket(payeesBucket).Put(slices.Concat(payeePrefix(payer, payee), payee[:], key(chainID)), nil)
}

// PayeesLike adds to found the payer's payees that end like an address, each
// with whether it was paid on the given chain.
func (tx Tx) PayeesLike(payer, like common.Address, chainID uint64, found map[common.Address]bool) {
	prefix := payeePrefix(payer, like)
	cursor := tx.bolt.Bucket(payeesBucket).Cursor()
	for k, _ := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, _ = cursor.Next() {
		payee := common.Address(k[len(prefix):])
		found[payee] = found[payee] || bytes.HasSuffix(k, key(chainID))
	}
}
