package store

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// payeesBucket has each Payee's VerdictID, by its payer, the last two bytes of its address, its address and its chain.
var payeesBucket = []byte("payees")

// Payee is an address that a payer has paid, or was allowed to pay.
type Payee struct {
	Payer, Address common.Address
	ChainID        uint64
	// VerdictID names the verdict that allowed the payment. It is empty if the payment is known to have been made.
	VerdictID string
}

// payeePrefix files payees by how their addresses end, which is how a look-alike is found.
func payeePrefix(payer, like common.Address) []byte { return slices.Concat(payer[:], like[18:]) }

// PutPayee adds a payee, or replaces what is known of it.
func (tx Tx) PutPayee(payee Payee) error {
	key := slices.Concat(payeePrefix(payee.Payer, payee.Address), payee.Address[:], numberKey(payee.ChainID))
	return tx.bolt.Bucket(payeesBucket).Put(key, []byte(payee.VerdictID))
}

// PayeesLike returns the payer's payees, on any chain, that end like an address.
func (v View) PayeesLike(payer, like common.Address) []Payee {
	var found []Payee
	prefix := payeePrefix(payer, like)
	cursor := v.bolt.Bucket(payeesBucket).Cursor()
	for key, id := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, id = cursor.Next() {
		rest := key[len(prefix):]
		found = append(found, Payee{
			Payer:     payer,
			Address:   common.Address(rest),
			ChainID:   numberOf(rest[common.AddressLength:]),
			VerdictID: string(id),
		})
	}
	return found
}
