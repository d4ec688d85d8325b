package chain

import (
	"context"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/verdict"
)

// Nonce is a number that the chain lets an account use once. Of all the signatures that name it, only one can take effect.
type Nonce struct {
	Kind     NonceKind      `json:"kind"`
	Account  common.Address `json:"account"`
	Contract common.Address `json:"contract,omitzero"` // that keeps it, unless the account itself does
	Value    common.Hash    `json:"value"`
}

// NonceKind says who keeps a nonce, and so how to ask whether it is used.
type NonceKind string

// The kinds of nonce.
const (
	KeyNonce       NonceKind = "key"       // of a key's transactions
	SafeNonce      NonceKind = "safe"      // of a Safe's transactions
	OperationNonce NonceKind = "operation" // of a smart account, at an EntryPoint
	PaymentNonce   NonceKind = "payment"   // of an EIP-3009 authorisation, at its token
	Permit2Nonce   NonceKind = "permit2"   // of a Permit2 transfer
	MessageHash    NonceKind = "message"   // any other signature, whose hash stands in for a nonce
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
	value, account := n.Value.Big(), AddressWord(n.Account)
	switch n.Kind {
	case KeyNonce:
		return []UseCheck{CounterCheck(n.Account, nil, value)}
	case SafeNonce:
		return []UseCheck{CounterCheck(n.Account, Calldata("nonce()"), value)}
	case OperationNonce:
		sequence := NumberWord(new(big.Int).Rsh(value, 64))
		return []UseCheck{CounterCheck(n.Contract, Calldata("getNonce(address,uint192)", account, sequence), value)}
	case PaymentNonce:
		return []UseCheck{CounterCheck(n.Contract, Calldata("authorizationState(address,bytes32)", account, HashWord(n.Value)), common.Big0)}
	case Permit2Nonce:
		word, bit := new(big.Int).Rsh(value, 8), int(n.Value[common.HashLength-1])
		check := CounterCheck(n.Contract, Calldata("nonceBitmap(address,uint256)", account, NumberWord(word)), common.Big0)
		check.Bit = &bit
		return []UseCheck{check}
	default:
		return nil
	}
}

// UseCheck is a question for the chain. Its answer is a number that rises as a signature is used.
type UseCheck struct {
	To   common.Address `json:"to"`
	Data hexutil.Bytes  `json:"data,omitempty"` // empty to ask for the nonce of the account To
	Word int            `json:"word,omitzero"`  // of the answer
	Bit  *int           `json:"bit,omitempty"`  // set if only one bit of that word counts

	Start verdict.Amount  `json:"start"`         // up to this answer, the signature is untouched
	End   *verdict.Amount `json:"end,omitempty"` // from this answer on, it can no longer be used
	// Cancels marks an answer that rises only when the signature is withdrawn, which moves nothing.
	Cancels bool `json:"cancels,omitzero"`
	// Resets marks an answer that can be put back to zero once the deadline has passed.
	Resets bool `json:"resets,omitzero"`
}

// CounterCheck asks for a counter that uses up the given value as it moves past it.
func CounterCheck(to common.Address, data []byte, value *big.Int) UseCheck {
	start := verdict.NewAmount(value)
	return UseCheck{To: to, Data: data, Start: start, End: new(start.Plus(verdict.AmountOf(1)))}
}

// Question is equal for the checks that one answer serves.
func (c UseCheck) Question() string { return fmt.Sprintf("%x %x", c.To, []byte(c.Data)) }

// Query returns the call that asks a contract.
func (c UseCheck) Query() Query { return QueryOf(c.To, c.Data) }

// UseAnswers holds what one block says, by each check's Question.
type UseAnswers map[string]Answer

// AskChecks puts the checks to the chain, in one round trip.
func (s *State) AskChecks(ctx context.Context, checks []UseCheck) (UseAnswers, error) {
	var reads Reads
	for _, check := range checks {
		if len(check.Data) == 0 {
			reads.Accounts = append(reads.Accounts, check.To)
		} else {
			reads.Queries = append(reads.Queries, check.Query())
		}
	}
	values, err := s.Read(ctx, reads)
	if err != nil {
		return nil, err
	}
	answers := UseAnswers{}
	for _, check := range checks {
		if len(check.Data) == 0 {
			nonce := new(big.Int).SetUint64(values.Accounts[check.To].Nonce)
			answers[check.Question()] = Answer(NumberWord(nonce))
		} else {
			answers[check.Question()] = values.Answers[check.Query()]
		}
	}
	return answers, nil
}

// Number returns the answer to a check, if the contract gave one.
func (a UseAnswers) Number(check UseCheck) (_ verdict.Amount, answered bool) {
	n, answered := a[check.Question()].Word(check.Word).Number()
	if check.Bit != nil {
		return verdict.AmountOf(uint64(n.Bit(*check.Bit))), answered
	}
	return verdict.NewAmount(n), answered
}

// Use is what a block shows of a signature. With both false, it may or may not have been used.
type Use struct {
	Untouched bool // nothing has moved under it
	Finished  bool // nothing more can
}

// Use reads the answers to all the checks of one signature.
func (a UseAnswers) Use(checks []UseCheck) Use {
	use := Use{Untouched: len(checks) > 0}
	for _, check := range checks {
		n, answered := a.Number(check)
		if !check.Cancels && (!answered || n.Cmp(check.Start) > 0) {
			use.Untouched = false
		}
		if answered && check.End != nil && n.Cmp(*check.End) >= 0 {
			use.Finished = true
		}
	}
	return use
}
