package request

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// TransferChain is the chain of a transfer that names none: Monad's testnet, which Moss's clients assume.
const TransferChain = 10143

// These errors refuse a transfer without repeating any of its values.
var (
	ErrSecret = &Error{
		Cause: errors.New("it holds what looks like a private key or a seed phrase; send addresses only, and treat that secret as leaked"),
	}
	// ErrHashOrKey is the cause of an Error about a field that takes an address.
	ErrHashOrKey = errors.New("it has 64 digits, as a transaction's hash has, and an address has 40; " +
		"if it is a private key, which has 64 too, treat that as leaked")
	ErrSigned = &Error{
		Field: "unsignedTx",
		Cause: errors.New("it is signed already; preview it before signing, or have the signed form checked as rawTx"),
	}
)

var (
	secretName  = regexp.MustCompile(`(?i)private|secret|mnemonic|seed|password`)
	secretValue = regexp.MustCompile(`(?i)\b((0x)?[0-9a-f]{64}|([a-z]{3,8}[,.]? [ .\d]*){11}[a-z]{3,8})\b`)
	hashValue   = regexp.MustCompile(`^"0x[0-9a-fA-F]{64}"$`)
	// A secret that was pasted often comes with line breaks, which JSON escapes.
	jsonEscape = regexp.MustCompile(`\\(u....|.)`)
)

// Transfer is a payment in the words of its sender, who counts in whole tokens.
type Transfer struct {
	ChainID   uint64
	Sender    string
	Recipient string
	Asset     string
	Amount    string
	// Tx is the transaction that is said to make it, if any. Its ChainID is zero if it names none.
	Tx *verdict.Subject
	// Screened says that the input was searched for a secret, and had none.
	Screened bool
}

// ParseTransfer reads a transfer. With an error, it gives as much as could be read.
func ParseTransfer(input []byte, context Context) (Transfer, error) {
	text, err := boundedText(input)
	if err != nil {
		return Transfer{}, err
	}
	obj, err := parseObject(text)
	if err != nil {
		return Transfer{}, err
	}
	// The r and s of a signature look like keys, so a signed transaction is told apart first.
	if peek(obj.members["unsignedTx"]).has("r", "s", "v", "yParity", "signature") {
		return Transfer{}, ErrSigned
	}
	for _, name := range []string{"sender", "recipient", "asset"} {
		if hashValue.Match(obj.members[name]) {
			return Transfer{}, &Error{Field: name, Cause: ErrHashOrKey}
		}
	}
	if holdsSecret(obj) {
		return Transfer{}, ErrSecret
	}
	transfer := Transfer{
		Screened:  true,
		Sender:    required(obj, asString, "sender"),
		Recipient: required(obj, asString, "recipient"),
		Amount:    required(obj, asString, "amount"),
		Asset:     cmp.Or(orZero(optional(obj, asString, "asset", "token")), "native"),
	}
	if obj.has("unsignedTx") {
		tx, isSigned := readTransferTx(obj.child("unsignedTx"), context.Chains)
		if isSigned {
			return transfer, ErrSigned
		}
		transfer.Tx = tx
	}
	namedChain := readChain(obj, context.Chains)
	obj.finish()
	if namedChain == nil && context.Chain == "" {
		namedChain = new(uint64(TransferChain))
		if context.Chains.ByID(TransferChain) == nil {
			obj.failf("chainId", "it is missing, and the default, monad-testnet, is not configured; name one of %s", context.Chains)
		}
	}
	transfer.ChainID = context.resolveChain(obj, namedChain)
	return transfer, obj.err()
}

func holdsSecret(obj *object) bool {
	for name, value := range obj.members {
		unescaped := jsonEscape.ReplaceAll(value, []byte(" "))
		if secretName.MatchString(name) || secretValue.Match(unescaped) {
			return true
		}
	}
	return false
}

// readTransferTx reads the transaction that is said to make a transfer.
func readTransferTx(obj *object, chains chain.Networks) (tx *verdict.Subject, isSigned bool) {
	reader := parser{chains: chains}
	reader.readChainAndSender(obj)
	reader.readTransaction(obj)
	obj.finish()
	reader.Subject.ChainID = orZero(reader.namedChain)
	return &reader.Subject, reader.TxHash != nil
}
