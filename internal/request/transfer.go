package request

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/clearwatch/clearwatch/verdict"
)

// TransferChain is the chain of a transfer that names none: Monad's testnet, which Moss's clients assume.
const TransferChain = 10143

// Transfers that are refused with none of their values repeated.
var (
	ErrSecret = &Error{Cause: errors.New("it holds what looks like a private key or a seed phrase; send addresses only, and treat that secret as leaked")}
	ErrSigned = &Error{"unsignedTx", errors.New("it is signed already; preview it before signing, or have the signed form checked as rawTx")}
)

var (
	secretName  = regexp.MustCompile(`(?i)private|secret|mnemonic|seed|password`)
	secretValue = regexp.MustCompile(`(?i)\b((0x)?[0-9a-f]{64}|([a-z]{3,8}[,.]? [ .\d]*){11}[a-z]{3,8})\b`)
	// A secret that was pasted often comes with line breaks, which JSON escapes.
	escape = regexp.MustCompile(`\\(u....|.)`)
)

// Transfer is a payment in the words of its sender, who counts in whole tokens.
type Transfer struct {
	ChainID                          uint64
	Sender, Recipient, Asset, Amount string
	// Tx is the transaction that is said to make it, if any. Its ChainID is zero if it names none.
	Tx *verdict.Subject
	// Screened says that the input was searched for a secret, and had none.
	Screened bool
}

// ParseTransfer reads a transfer. With an error, it gives as much as could be read.
func ParseTransfer(input []byte, c Context) (t Transfer, err error) {
	if len(input) > MaxBytes {
		return t, ErrTooLarge
	}
	text, err := Text(input)
	if err != nil {
		return t, &Error{Cause: err}
	}
	o, err := parseObject(text)
	if err != nil {
		return t, err
	}
	// The r and s of a signature look like keys, so a signed transaction is told apart first.
	if value, ok := o.members["unsignedTx"]; ok && value.Kind() == '{' {
		if _, signed := o.open("unsignedTx", value).find("r", "s", "v", "yParity", "signature"); signed {
			return t, ErrSigned
		}
	}
	for name, value := range o.members {
		if secretName.MatchString(name) || secretValue.Match(escape.ReplaceAll(value, []byte(" "))) {
			return t, ErrSecret
		}
	}
	t.Screened = true

	t.Sender, t.Recipient, t.Amount = required(o, asString, "sender"), required(o, asString, "recipient"), required(o, asString, "amount")
	t.Asset = cmp.Or(orZero(optional(o, asString, "asset", "token")), "native")
	if _, ok := o.find("unsignedTx"); ok {
		inner, tx := o.child("unsignedTx"), parser{chains: c.Chains}
		tx.readParties(inner)
		tx.readTransaction(inner)
		if inner.finish(); tx.TxHash != nil {
			return t, ErrSigned
		}
		tx.Subject.ChainID, t.Tx = orZero(tx.chain), &tx.Subject
	}

	p := parser{chains: c.Chains}
	p.chain = optional(o, p.asChain, chainNames...)
	o.finish()
	if p.chain == nil && c.Chain == "" {
		if p.chain = new(uint64(TransferChain)); c.Chains.ByID(TransferChain) == nil {
			o.failf("chainId", "it is missing, and the default, monad-testnet, is not configured; name one of %s", c.Chains)
		}
	}
	p.settleChain(o, c.Chain)
	t.ChainID = p.Subject.ChainID
	return t, *o.err
}
