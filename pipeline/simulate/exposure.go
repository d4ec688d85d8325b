package simulate

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxAllowanceQueries bounds the questions about one call.
const maxAllowanceQueries = 250

var errTooManyAllowances = fmt.Errorf("a call reaches more than the limit of %d allowances", maxAllowanceQueries)

// drawSelectors are the functions by which a spender uses an allowance, or learns how much it could take.
var drawSelectors = slices.Concat(pullSelectors, [][]byte{chain.Selector("allowance(address,address)")})

// allowanceFinder finds the caller's allowances that one call's code can draw on. Nobody can read how much the call
// permits, so each counts whole: a swap that takes 5 today can take all that it is allowed tomorrow.
type allowanceFinder struct {
	*facts
	first  execution
	result *job.Simulation
	call   *frame
	moves  []verdict.Transfer
}

func (a allowanceFinder) find(ctx context.Context) ([]job.Exposure, error) {
	used := a.usedUnder(a.call, nil)
	unused := slices.DeleteFunc(a.targetsRights(), func(right verdict.Approval) bool { return slices.ContainsFunc(used, right.SameRight) })
	if len(used)+len(unused) > maxAllowanceQueries {
		return nil, errTooManyAllowances
	}
	// The engine has the state of the rights that were used, with what earlier transactions do to it. One request asks for the rest.
	queries := a.queriesFor(unused)
	// A pending transaction that lowers an allowance may never be mined, so the block is asked about the used ones too.
	if a.first.plan.followsPending {
		queries = append(queries, a.queriesFor(used)...)
	}
	answers, err := a.state.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	var exposures []job.Exposure
	for _, right := range unused {
		exposures = append(exposures, job.Exposure{Spender: right.Spender, Token: right.Token, Most: a.allowed(right, answers)})
	}
	compared := newComparison()
	if len(used) > 0 {
		compared, err = a.first.engine.compare(ctx, a.queriesFor(used))
	}
	if err != nil {
		return nil, err
	}
	for _, right := range used {
		most := a.allowed(right, compared.before).Max(a.allowed(right, answers))
		// A trusted spender's allowance is not counted when it is given, so it can be raised unseen before this is mined.
		mayDraw := most.Sign() > 0 || a.triesToDraw(a.call, right)
		if mayDraw && a.jobFacts().TrustsSpender(right.Spender) {
			most = verdict.NewAmount(common.MaxHash.Big())
		}
		exposures = append(exposures, job.Exposure{Spender: right.Spender, Token: right.Token, Most: most})
	}
	exposures = slices.DeleteFunc(exposures, func(e job.Exposure) bool { return e.Most.Sign() == 0 })
	return exposures, a.addHoldings(ctx, exposures)
}

// usedUnder returns the rights that the code under a frame used, or looked at. A call that failed may work once it is mined.
func (a allowanceFinder) usedUnder(parent *frame, found []verdict.Approval) []verdict.Approval {
	add := func(kind verdict.ApprovalKind, token, spender common.Address) {
		right := verdict.Approval{Kind: kind, Token: verdict.Token{Asset: verdict.Asset(token)}, Spender: spender}
		if !slices.ContainsFunc(found, right.SameRight) && len(found) <= maxAllowanceQueries {
			found = append(found, right)
		}
	}
	for _, inner := range parent.Calls {
		switch {
		case inner.isDelegatecall() || !a.usesOwnersToken(inner):
			found = a.usedUnder(inner, found)
			continue
		case inner.From == chain.Permit2:
			add(verdict.Permit2Allowance, inner.To, parent.From)
		default:
			add(verdict.Allowance, inner.To, inner.From)
		}
		found = a.usedUnder(inner, found)
	}
	return found
}

func (a allowanceFinder) usesOwnersToken(call *frame) bool {
	if !call.storage.namesOwner || call.To == chain.Permit2 || bytes.Equal(call.storage.selector, transferSelector) {
		return false
	}
	leaves := func(move verdict.Transfer) bool { return move.From == a.call.From && move.Asset.Address() == call.To }
	return startsWithAny(call.storage.selector, tokenSelectors) || slices.ContainsFunc(a.moves, leaves)
}

// triesToDraw reports whether a spender, under a frame, asks for its allowance or tries to use it. To read a balance is neither.
func (a allowanceFinder) triesToDraw(parent *frame, right verdict.Approval) bool {
	return slices.ContainsFunc(parent.Calls, func(inner *frame) bool {
		isSpendersCall := inner.From == right.Spender && inner.To == right.Asset.Address()
		draws := inner.storage.startsWithOwner && startsWithAny(inner.storage.selector, drawSelectors)
		return isSpendersCall && draws || a.triesToDraw(inner, right)
	})
}

// targetsRights returns those that the called contract may have over the tokens that matter, though this run leaves them alone.
func (a allowanceFinder) targetsRights() []verdict.Approval {
	tokens := listedTokens(a.state.Network)
	for _, limit := range a.policy.Limits {
		if limit.Wallet == a.call.From && limit.ChainID == a.subject.ChainID && limit.Asset.IsToken() {
			tokens = append(tokens, limit.Asset.Address())
		}
	}
	for _, move := range a.moves {
		if move.From == a.call.From && move.Asset.IsToken() {
			tokens = append(tokens, move.Asset.Address())
		}
	}
	return rightsOver(tokens, a.call.To)
}

func listedTokens(network *chain.Network) []common.Address {
	var tokens []common.Address
	for address := range network.Contracts {
		if network.IsListedToken(verdict.Asset(address)) {
			tokens = append(tokens, address)
		}
	}
	return tokens
}

// rightsOver returns a spender's allowance for each token, both the token's own and Permit2's.
func rightsOver(tokens []common.Address, spender common.Address) []verdict.Approval {
	var rights []verdict.Approval
	for _, token := range distinct(tokens) {
		for _, kind := range []verdict.ApprovalKind{verdict.Allowance, verdict.Permit2Allowance} {
			rights = append(rights, verdict.Approval{Kind: kind, Token: verdict.Token{Asset: verdict.Asset(token)}, Spender: spender})
		}
	}
	return rights
}

func (a allowanceFinder) queriesFor(rights []verdict.Approval) []chain.Query {
	var queries []chain.Query
	for _, right := range rights {
		queries = append(queries, chain.RightQuery(a.call.From, right))
	}
	return queries
}

// allowed also takes in what the request itself gives a trusted spender. What it gives any other is counted as it is given.
func (a allowanceFinder) allowed(right verdict.Approval, answers map[chain.Query]chain.Answer) verdict.Amount {
	owned := ownedApproval{Approval: right, owner: a.call.From}
	amount := owned.amountOf(answers[owned.query()], a.nextBlockTime())
	for _, grant := range a.job.Meaning.Grants {
		if grant.Owner == a.call.From && grant.SameRight(right) && a.jobFacts().TrustsSpender(right.Spender) {
			amount = amount.Plus(grant.Amount)
		}
	}
	return amount
}

// addHoldings has the result show what the caller holds of each exposed token.
func (a allowanceFinder) addHoldings(ctx context.Context, exposures []job.Exposure) error {
	var unread balanceList
	for _, exposure := range exposures {
		if _, isRead := a.result.Holding(a.call.From, exposure.Token); !isRead {
			unread.add(erc20Balance(exposure.Token, a.call.From))
		}
	}
	answers, err := a.state.Ask(ctx, queriesOf(unread.balances, nil)...)
	for _, held := range unread.balances {
		amount, _ := held.amountIn(answers)
		a.result.Holdings = append(a.result.Holdings, unchangedHolding(held, amount))
	}
	return err
}

// markUnlimitedExposures finds the allowances that have no real bound, and puts the balance in place of their amounts.
func markUnlimitedExposures(result *job.Simulation, known map[verdict.Asset]chain.TokenInfo) {
	for _, bound := range result.Bounds {
		for i, exposure := range bound.Allowances {
			if known[exposure.Asset].Unlimited(verdict.Approval{Kind: verdict.Allowance, Amount: exposure.Most}) {
				held, _ := result.Holding(bound.From, exposure.Token)
				bound.Allowances[i].Most = held.Before
				bound.Allowances[i].Unlimited = true
			}
		}
	}
}
