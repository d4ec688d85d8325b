package store

import (
	"cmp"
	"math/big"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// termsOf reads a booking's slot, such as "safe 0x5afe… 7".
func (m *migration) termsOf(v *verdict.Verdict, booked booking, uses []ledger.Use) ledger.Terms {
	budget := oldBudget(booked.key)
	holds := []ledger.Hold{{Budget: budget, Amount: booked.Amount}}
	words := strings.Fields(booked.Slot)
	address := func(i int) common.Address { return common.HexToAddress(words[i]) }
	const addressSize = 2 + 2*common.AddressLength
	switch {
	case len(words) == 3 && words[0] == "tx":
		return ledger.TermsOf(chain.NewNonce(chain.KeyNonce, address(1), common.Address{}, parseNumber(words[2])), holds)
	case len(words) == 3 && words[0] == "safe":
		return ledger.TermsOf(chain.NonceOfSafe(address(1), parseNumber(words[2])), holds)
	case len(words) == 4 && words[0] == "op":
		return ledger.TermsOf(chain.NewNonce(chain.OperationNonce, address(2), address(1), parseNumber(words[3])), holds)
	case len(words) == 2 && words[0] == "payment" && len(words[1]) > addressSize:
		contract := common.HexToAddress(words[1][:addressSize])
		number := words[1][addressSize:]
		kind := chain.Permit2Nonce
		if strings.HasPrefix(number, "0x") {
			kind = chain.PaymentNonce
		}
		terms := ledger.TermsOf(chain.NewNonce(kind, budget.Account, contract, parseNumber(number)), holds)
		terms.Deadline = deadlineOf(v.Subject.TypedData, booked.Until)
		return terms
	case v.Subject.Kind == verdict.Transaction && len(uses) > 0:
		return ledger.TermsOf(uses[0].Nonce, holds)
	case v.Subject.Kind == verdict.Transaction || v.Subject.Kind == verdict.Batch:
		terms := ledger.Terms{Account: *cmp.Or(v.Wallet, &budget.Account), Deadline: v.ExpiresAt, Holds: holds}
		if next, known := m.keyNonces[v.ID]; known {
			terms.Checks = []chain.UseCheck{{To: terms.Account, Start: verdict.AmountOf(next)}}
		}
		return terms
	default:
		return ledger.TermsOf(chain.Nonce{Kind: chain.MessageHash, Account: budget.Account, Value: v.Digest}, holds)
	}
}

// addBooking joins the bookings of one verdict that have one nonce.
func addBooking(list []ledger.Terms, terms ledger.Terms) []ledger.Terms {
	for i, other := range list {
		if isSameNonce(other.Nonce, terms.Nonce) {
			list[i].Holds = append(list[i].Holds, terms.Holds...)
			return list
		}
	}
	return append(list, terms)
}

func isSameNonce(a, b *chain.Nonce) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}

// deadlineOf reads the deadline of a payment, if it comes before the limit.
func deadlineOf(typedData []byte, limit time.Time) time.Time {
	var data struct {
		Message struct{ ValidBefore, Deadline json.Number }
	}
	if json.Unmarshal(typedData, &data) != nil {
		return limit
	}
	seconds, err := cmp.Or(data.Message.ValidBefore, data.Message.Deadline).Int64()
	if err != nil || seconds > limit.Unix() {
		return limit
	}
	return time.Unix(seconds, 0).UTC()
}

// parseNumber reads decimal digits, or hex after 0x.
func parseNumber(text string) verdict.Amount {
	n, ok := new(big.Int).SetString(text, 0)
	if !ok {
		return verdict.Amount{}
	}
	return verdict.NewAmount(n)
}
