package simulate

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// signatureEffects gives a signature the effects of being used to the full. Nothing runs,
// since whoever gets the signature chooses how to use it.
func signatureEffects(ctx context.Context, f *facts, walletNonce uint64) (*job.Simulation, error) {
	meaning := f.job.Meaning
	moves := signedMoves(meaning)
	if len(moves)+len(meaning.Grants) > maxEffects {
		return nil, errTooManyEffects
	}
	balances, approvals := exposedBySignature(f, moves)
	queries := queriesOf(balances, approvals)
	var checks []chain.UseCheck
	if meaning.Validity != nil {
		checks = meaning.Validity.Checks
	}
	for _, check := range checks {
		queries = append(queries, check.Query())
	}
	answers, err := f.state.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}

	result := &job.Simulation{Engine: verdict.SignatureEngine, Moves: moves, Control: meaning.Controls, Nonce: walletNonce}
	if answersAll(answers, checks) {
		result.Checks = checks
	}
	_, isPayment := meaning.SignedPayment()
	for _, held := range balances {
		has, answered := held.amountIn(answers)
		result.Holdings = append(result.Holdings, unchangedHolding(held, has))
		needs := netOf(moves, held.holder, held.token).Abs()
		if isPayment && answered && needs.Cmp(has) > 0 {
			result.Shortfall = &job.Shortfall{Token: held.token, Has: has, Needs: needs}
		}
	}
	for _, actor := range meaning.Actors {
		changes := signedChanges(actor, moves)
		changes.Approvals = signedApprovals(actor, approvals, answers, uint64(f.state.Head.Time))
		result.Accounts = append(result.Accounts, changes)
	}
	result.Loans, err = loansSignedAway(ctx, f, moves)
	if err != nil {
		return nil, err
	}
	return result, addCoinHoldings(ctx, f.state, nil, result)
}

// signedMoves returns the transfers that a signature allows, with each order filled at its worst price.
func signedMoves(meaning job.Meaning) []verdict.Transfer {
	moves := slices.Clone(meaning.Transfers)
	for _, order := range meaning.Exchanges {
		for _, outlay := range order.Gives {
			moves = append(moves, verdict.Transfer{Token: outlay.Token, From: order.Payer, To: order.Via, Amount: *outlay.Most})
		}
		for _, receipt := range order.Gets {
			moves = append(moves, verdict.Transfer{Token: receipt.Token, From: order.Via, To: receipt.To, Amount: receipt.Least})
		}
	}
	return moves
}

// exposedBySignature returns the balances that a signature lets others draw on, and the approvals that it grants.
func exposedBySignature(f *facts, moves []verdict.Transfer) ([]balance, []ownedApproval) {
	var (
		list      balanceList
		approvals []ownedApproval
	)
	for _, move := range moves {
		if move.TokenID == nil && f.watches(move.From) {
			list.add(erc20Balance(move.Token, move.From))
		}
	}
	for _, grant := range f.job.Meaning.Grants {
		approvals = append(approvals, grantedApproval(grant))
		list.add(erc20Balance(verdict.Token{Asset: grant.Asset}, grant.Owner))
	}
	return list.balances, approvals
}

// answersAll reports whether the contract can be asked later if the signature has been used.
func answersAll(answers map[chain.Query]chain.Answer, checks []chain.UseCheck) bool {
	for _, check := range checks {
		_, answered := answers[check.Query()].Word(check.Word).Number()
		if !answered {
			return false
		}
	}
	return true
}

// signedChanges returns an actor's part in the moves, and what that comes to in each token.
func signedChanges(actor common.Address, moves []verdict.Transfer) verdict.AccountChanges {
	changes := verdict.AccountChanges{Account: actor}
	listed := map[verdict.TokenKey]bool{}
	for _, move := range moves {
		if !involves(move, actor) || move.Amount.Sign() == 0 {
			continue
		}
		changes.Transfers = append(changes.Transfers, move)
		if listed[move.Key()] {
			continue
		}
		listed[move.Key()] = true
		if delta := netOf(moves, actor, move.Token); delta.Sign() != 0 {
			changes.Assets = append(changes.Assets, verdict.AssetChange{Token: move.Token, Delta: delta})
		}
	}
	return changes
}

// signedApprovals returns those of one owner, each with the amount that it replaces.
func signedApprovals(owner common.Address, all []ownedApproval, answers map[chain.Query]chain.Answer, now uint64) []verdict.Approval {
	var approvals []verdict.Approval
	for _, approval := range all {
		if approval.owner == owner {
			approval.Previous = approval.amountOf(answers[approval.query()], now)
			approvals = append(approvals, approval.Approval)
		}
	}
	return approvals
}
