package simulate

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// receiptReader reads a mined transaction's effects from its receipt. The state on
// both sides of its block only corrects them: other transactions changed it too,
// and the node may no longer have it.
type receiptReader struct {
	*facts
	mined *job.Mined
	// run stands for the transaction. It has no calls, only the logs, the payments and a few writes.
	run *run
	// before and after are the state on the two sides of the block. They are empty if the node has no such state.
	before, after chain.Values
	result        *job.Simulation
}

func receiptEffects(ctx context.Context, f *facts, mined *job.Mined) (*job.Simulation, error) {
	result := &job.Simulation{Engine: verdict.ReceiptEngine, GasUsed: uint64(mined.Receipt.GasUsed)}
	r := &receiptReader{facts: f, mined: mined, result: result}
	result.Fee = r.transactionFee()
	if mined.Receipt.Status == 0 {
		result.Revert = "it was mined, and failed"
		return result, nil
	}
	r.run = &run{logs: r.ownLogs()}
	result.Failed = innerFailure(f, r.run)
	r.addPayments()
	moves := r.run.movements(f.state.Network)
	if len(moves) > maxEffects {
		return nil, errTooManyEffects
	}
	result.Moves = transfersOf(moves)

	accounts := []common.Address{f.wallet}
	if f.subject.Concerns == nil {
		accounts = accountsTouched(f, r.run, result.Moves)
	}
	approvals := approvalsToRead(f.job.Meaning.Grants, r.run, accounts)
	balances := balancesToRead(f, r.run, accounts, moves, nil)
	reads := chain.Reads{
		Accounts: accounts,
		Slots:    slices.Concat(r.safeControlSlots(), r.safeNonceSlots(accounts)),
		Queries:  queriesOf(balances, approvals),
	}
	if err := r.readBothSides(ctx, reads); err != nil {
		return nil, err
	}
	if err := r.correctCoin(ctx); err != nil {
		return nil, err
	}
	for _, account := range accounts {
		r.addAccount(account, balances, approvals)
	}
	result.UsedNonces = r.usedSafeNonces(accounts)
	if result.Fee == nil {
		result.Fee = r.operationFee()
	}
	controls, err := r.controls(ctx)
	if err != nil {
		return nil, err
	}
	result.Control = controls
	return result, nil
}

// ownLogs returns a user operation's own logs, and otherwise all.
func (r *receiptReader) ownLogs() []eventLog {
	var logs []eventLog
	for _, log := range r.mined.Receipt.Logs {
		logs = append(logs, eventLog(log))
	}
	if r.subject.Kind != verdict.UserOp {
		return logs
	}
	// The EntryPoint ends the logs of each operation in a bundle with an event that has its hash.
	op := r.userOp()
	hash := op.Hash(r.subject.ChainID)
	start := 0
	for i, log := range logs {
		if log.Address != op.EntryPoint || !log.is(userOperationTopic, 4) {
			continue
		}
		if log.Topics[1] == hash {
			return logs[start : i+1]
		}
		start = i + 1
	}
	return logs
}

// readBothSides reads nothing if verify has found that the state before the block is gone, and so has pinned another.
func (r *receiptReader) readBothSides(ctx context.Context, reads chain.Reads) (err error) {
	if r.state.Head.Hash != r.mined.Block.ParentHash {
		return nil
	}
	r.before, err = r.state.Read(ctx, reads)
	if err != nil {
		return err
	}
	r.after, err = r.state.At(&r.mined.Block).Read(ctx, reads)
	return err
}

// addAccount adds an account's changes and holdings to the result.
func (r *receiptReader) addAccount(account common.Address, balances []balance, approvals []ownedApproval) {
	changes := verdict.AccountChanges{Account: account}
	for _, held := range balances {
		if held.holder == account {
			r.addToken(&changes, held)
		}
	}
	r.addCoin(&changes)
	for _, approval := range approvals {
		if approval.owner == account && approval.Spender != (common.Address{}) {
			r.addApproval(&changes, approval)
		}
	}
	r.result.Accounts = append(r.result.Accounts, changes)
}

// addToken passes over an unlisted token whose balances do not bear out its logs, as with address poisoners' tokens.
func (r *receiptReader) addToken(changes *verdict.AccountChanges, held balance) {
	change := verdict.AssetChange{Token: held.token, Delta: netOf(r.result.Moves, held.holder, held.token)}
	before, answered := held.amountIn(r.before.Answers)
	after, _ := held.amountIn(r.after.Answers)
	_, hasState := r.before.Accounts[held.holder]
	contradictsLogs := hasState && change.Delta.Sign() != after.Cmp(before)
	if contradictsLogs && r.doubtsLogsOf(held.token.Asset) {
		return
	}
	if answered {
		r.result.Holdings = append(r.result.Holdings, job.Holding{Holder: held.holder, AssetChange: change, Before: before})
	}
	r.addChange(changes, change)
}

func (r *receiptReader) addCoin(changes *verdict.AccountChanges) {
	holder := changes.Account
	change := verdict.AssetChange{Token: coin, Delta: netOf(r.result.Moves, holder, coin)}
	if account, hasState := r.before.Accounts[holder]; hasState {
		holding := job.Holding{Holder: holder, AssetChange: change, Before: verdict.NewAmount(account.Balance)}
		r.result.Holdings = append(r.result.Holdings, holding)
	}
	r.addChange(changes, change)
}

// addChange adds the change in one asset, and the transfers that make it up.
func (r *receiptReader) addChange(changes *verdict.AccountChanges, change verdict.AssetChange) {
	if change.Delta.Sign() != 0 {
		changes.Assets = append(changes.Assets, change)
	}
	for _, move := range r.result.Moves {
		if move.Key() == change.Key() && involves(move, changes.Account) {
			changes.Transfers = append(changes.Transfers, move)
		}
	}
}

// addApproval adds an approval that the request sets, or that the transaction has changed.
func (r *receiptReader) addApproval(changes *verdict.AccountChanges, approval ownedApproval) {
	approval.Amount = r.lastLoggedAmount(approval)
	before, hasState := r.before.Answers[approval.query()]
	approval.Previous = approval.amountOf(before, uint64(r.mined.Block.Time))
	isUnchanged := hasState && slices.Equal(before, r.after.Answers[approval.query()])
	// A token may log what is left of an allowance as it is spent, which is no new approval.
	// Only the state tells the two apart, and only if the transaction is alone in its block.
	stateTells := hasState && r.mined.Alone
	mayBeRemainder := sends(*changes, approval.Asset) && !stateTells
	hasChanged := !isUnchanged && !mayBeRemainder
	if approval.source == fromRequest || hasChanged {
		changes.Approvals = append(changes.Approvals, approval.Approval)
	}
}

// lastLoggedAmount returns the approval's own amount if no log is about it.
func (r *receiptReader) lastLoggedAmount(approval ownedApproval) verdict.Amount {
	for _, log := range slices.Backward(r.run.logs) {
		logged, isApproval := log.approval()
		if !isApproval || !logged.SameRight(approval.Approval) || log.addressAt(1) != approval.owner {
			continue
		}
		if approval.Kind == verdict.OneNFT {
			return verdict.AmountOf(1)
		}
		return amountAt(common.RightPadBytes(log.Data, wordSize), 0)
	}
	return approval.Amount
}
