package simulate

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// safeNonceQueries ask each Safe whose signed transaction the request carries for its nonce. Not every engine sees storage.
func (m *measurement) safeNonceQueries() []chain.Query {
	var queries []chain.Query
	for _, account := range m.job.Meaning.SignedSafes {
		queries = append(queries, safe.NonceQuery(account))
	}
	return queries
}

// safeNoncesUsed reads the answers to safeNonceQueries.
func (m *measurement) safeNoncesUsed() map[common.Address]job.NonceRange {
	used := map[common.Address]job.NonceRange{}
	for _, query := range m.safeNonceQueries() {
		// A Safe that the run creates gives no answer before it, and starts at zero.
		first, _ := m.answers.before[query].Number()
		next, answered := m.answers.after[query].Number()
		if !answered {
			// The run has replaced its code, which takes at least one transaction.
			next = new(big.Int).Add(first, common.Big1)
		}
		if next.Cmp(first) > 0 {
			used[query.To] = job.NonceRange{
				First:     verdict.NewAmount(first),
				Next:      verdict.NewAmount(next),
				FirstHash: m.run.firstSafeExecution(query.To),
			}
		}
	}
	return used
}

// firstSafeExecution returns the hash of the first transaction that a Safe says it executed, or zero.
func (r *run) firstSafeExecution(account common.Address) common.Hash {
	for _, log := range r.logs {
		if job.IsExecution(chain.Log(log), account) {
			return chain.Log(log).FirstArgument()
		}
	}
	return common.Hash{}
}
