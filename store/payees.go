package store

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

var payeesBucket = []byte("payees") // payer, the payee's last two bytes, payee, chain: a verdict's id, or nothing

// Payee is an address that a payer has paid, or was allowed to pay.
type Payee struct {
	Payer, Address common.Address
	ChainID        uint64
	// VerdictID names the verdict that allowed the payment. It is empty if the payment is known to have been made.
	VerdictID string
}

// Payees are filed by how they end, which is how a look-alike is found.
func payeePrefix(payer, like common.Address) []byte { return slices.Concat(payer[:], like[18:]) }

// PutPayee adds a payee, or replaces what is known of it.
func (tx Tx) PutPayee(p Payee) error {
	k := slices.Concat(payeePrefix(p.Payer, p.Address), p.Address[:], key(p.ChainID))
	return tx.bolt.Bucket(payeesBucket).Put(k, []byte(p.VerdictID))
}

// PayeesLike returns the payer's payees, on any chain, that end like an address.
func (v View) PayeesLike(payer, like common.Address) []Payee {
	var found []Payee
	prefix := payeePrefix(payer, like)
	cursor := v.bolt.Bucket(payeesBucket).Cursor()
	for k, id := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, id = cursor.Next() {
		rest := k[len(prefix):]
		found = append(found, Payee{Payer: payer, Address: common.Address(rest), ChainID: numberOf(rest[common.AddressLength:]), VerdictID: string(id)})
	}
	return found
}
