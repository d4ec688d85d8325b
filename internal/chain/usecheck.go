package chain

import (
	"context"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/verdict"
)

// UseCheck is a question for the chain. Its answer is a number that rises as a signature is used.
type UseCheck struct {
	To   common.Address `json:"to"`
	Data hexutil.Bytes  `json:"data,omitempty"` // empty to ask for the nonce of the account To
	Word int            `json:"word,omitzero"`  // the word of the answer that counts
	Bit  *int           `json:"bit,omitempty"`  // set if only one bit of that word counts

	// Start is the highest answer at which the signature is still untouched.
	Start verdict.Amount `json:"start"`
	// End is the lowest answer at which the signature can no longer be used.
	End *verdict.Amount `json:"end,omitempty"`
	// Cancels marks an answer that rises only when the signature is withdrawn, which moves nothing.
	Cancels bool `json:"cancels,omitzero"`
	// Resets marks an answer that can be put back to zero once the deadline has passed.
	Resets bool `json:"resets,omitzero"`
}

// CounterCheck asks for a counter that uses up the given value as it moves past it.
func CounterCheck(to common.Address, data []byte, value *big.Int) UseCheck {
	start := verdict.NewAmount(value)
	end := start.Plus(verdict.AmountOf(1))
	return UseCheck{To: to, Data: data, Start: start, End: &end}
}

// Question returns a key that is the same for all the checks that one answer serves.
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
			reads.Nonces = append(reads.Nonces, check.To)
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
			nonce := new(big.Int).SetUint64(values.Nonces[check.To])
			answers[check.Question()] = Answer(NumberWord(nonce))
		} else {
			answers[check.Question()] = values.Answers[check.Query()]
		}
	}
	return answers, nil
}

// Number returns the answer to a check, if the contract gave one.
func (a UseAnswers) Number(check UseCheck) (_ verdict.Amount, answered bool) {
	number, answered := a[check.Question()].Word(check.Word).Number()
	if check.Bit != nil {
		return verdict.AmountOf(uint64(number.Bit(*check.Bit))), answered
	}
	return verdict.NewAmount(number), answered
}

// Use is what a block shows of a signature. With both false, it may or may not have been used.
type Use struct {
	// Untouched means that nothing has moved under the signature.
	Untouched bool
	// Finished means that nothing more can move under it.
	Finished bool
}

// Use reads the answers to all the checks of one signature.
func (a UseAnswers) Use(checks []UseCheck) Use {
	use := Use{Untouched: len(checks) > 0}
	for _, check := range checks {
		number, answered := a.Number(check)
		mayHaveRisen := !answered || number.Cmp(check.Start) > 0
		if mayHaveRisen && !check.Cancels {
			use.Untouched = false
		}
		if answered && check.End != nil && number.Cmp(*check.End) >= 0 {
			use.Finished = true
		}
	}
	return use
}
