package sign

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// spender is someone who takes an account's token under an allowance.
type spender struct {
	address common.Address
	owner   common.Address
	token   verdict.Asset
}

// reservedSpenders returns those of a spend's spenders whose reserved allowance bounds all that they can take.
//
// A spender can have an older allowance that the ledger never counted. What it takes under that one
// leaves the reserved one whole, which could then excuse any number of requests. So the chain has to be asked.
func (j *judgement) reservedSpenders(spend cost.Spend, before ledger.Usage) []common.Address {
	var addresses []common.Address
	for address := range spend.Pulled {
		reserved := before.Allowances[address]
		if reserved.Sign() == 0 {
			continue
		}
		who := spender{address: address, owner: spend.Account, token: spend.Asset}
		allowed, isKnown := j.allowances[who]
		if !isKnown && j.in.Source.CanAuthorise() {
			j.unaskedSpenders = append(j.unaskedSpenders, who)
			continue
		}
		// An unlimited allowance is reserved as the balance.
		if spend.Balance != nil {
			allowed = allowed.Min(*spend.Balance)
		}
		if allowed.Cmp(reserved) <= 0 {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// askAboutAllowances finds what each spender can take at the job's block, by itself and through Permit2.
// With no answer, what it takes counts beside its allowance, so a failure is only logged.
func (s *Signer) askAboutAllowances(ctx context.Context, e *entry) {
	if len(e.spenders) == 0 {
		return
	}
	var queries []chain.Query
	for _, who := range e.spenders {
		queries = append(queries, who.query(verdict.Allowance), who.query(verdict.Permit2Allowance))
	}
	answers, err := s.Chains[e.job.Subject.ChainID].At(e.job.Block).Ask(ctx, queries...)
	if err != nil {
		s.Log.Debug("the chain could not be asked about allowances", "err", err)
		return
	}
	e.allowances = map[spender]verdict.Amount{}
	for _, who := range e.spenders {
		direct, isAnswered := answers[who.query(verdict.Allowance)].Number()
		// On a chain without Permit2, its lack of an answer reads as zero.
		throughPermit2, _ := answers[who.query(verdict.Permit2Allowance)].Number()
		if isAnswered {
			e.allowances[who] = verdict.NewAmount(direct).Plus(verdict.NewAmount(throughPermit2))
		}
	}
}

func (s spender) query(kind verdict.ApprovalKind) chain.Query {
	return chain.RightQuery(s.owner, verdict.Approval{Token: verdict.Token{Asset: s.token}, Kind: kind, Spender: s.address})
}
