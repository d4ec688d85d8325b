package chain

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Nonce is a number that the chain lets an account use once. Of all the signatures that name it, only one can take effect.
type Nonce struct {
	Kind     NonceKind      `json:"kind"`
	Account  common.Address `json:"account"`
	Contract common.Address `json:"contract,omitzero"` // the contract that keeps it; zero if the account itself does
	Value    common.Hash    `json:"value"`
}

// NonceKind says who keeps a nonce, and so how to ask whether it is used.
type NonceKind string

// The kinds of nonce.
const (
	// KeyNonce numbers the transactions of a key.
	KeyNonce NonceKind = "key"
	// SafeNonce numbers the transactions of a Safe.
	SafeNonce NonceKind = "safe"
	// OperationNonce numbers the operations of a smart account, and is kept by an EntryPoint.
	OperationNonce NonceKind = "operation"
	// PaymentNonce is that of an EIP-3009 authorisation, and is kept by its token.
	PaymentNonce NonceKind = "payment"
	// Permit2Nonce is that of a Permit2 transfer.
	Permit2Nonce NonceKind = "permit2"
	// MessageHash is the hash of any other signature, which stands in for a nonce.
	MessageHash NonceKind = "message"
)

// NewNonce makes a nonce that is a number.
func NewNonce(kind NonceKind, account, contract common.Address, value verdict.Amount) Nonce {
	return Nonce{Kind: kind, Account: account, Contract: contract, Value: common.BigToHash(value.Big())}
}

// NonceOfKey is the nonce of a transaction.
func NonceOfKey(key common.Address, value uint64) Nonce {
	return NewNonce(KeyNonce, key, common.Address{}, verdict.AmountOf(value))
}

// NonceOfSafe is the nonce of a Safe transaction.
func NonceOfSafe(safe common.Address, value verdict.Amount) Nonce {
	return NewNonce(SafeNonce, safe, common.Address{}, value)
}

// Checks returns the questions that show whether the nonce is used. A MessageHash has none.
func (n Nonce) Checks() []UseCheck {
	value := n.Value.Big()
	account := AddressWord(n.Account)
	switch n.Kind {
	case KeyNonce:
		return []UseCheck{CounterCheck(n.Account, nil, value)}
	case SafeNonce:
		return []UseCheck{CounterCheck(n.Account, Calldata("nonce()"), value)}
	case OperationNonce:
		// An EntryPoint keeps a counter for each key, which is the nonce without its low 64 bits.
		key := NumberWord(new(big.Int).Rsh(value, 64))
		calldata := Calldata("getNonce(address,uint192)", account, key)
		return []UseCheck{CounterCheck(n.Contract, calldata, value)}
	case PaymentNonce:
		calldata := Calldata("authorizationState(address,bytes32)", account, HashWord(n.Value))
		return []UseCheck{CounterCheck(n.Contract, calldata, common.Big0)}
	case Permit2Nonce:
		// Permit2 keeps a bitmap. The nonce's last byte picks the bit, and the rest of it picks the word.
		word := NumberWord(new(big.Int).Rsh(value, 8))
		bit := int(n.Value[common.HashLength-1])
		calldata := Calldata("nonceBitmap(address,uint256)", account, word)
		check := CounterCheck(n.Contract, calldata, common.Big0)
		check.Bit = &bit
		return []UseCheck{check}
	default:
		return nil
	}
}
