package simulate

import (
	"cmp"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// aftermath reads a mined transaction's effects from its receipt. The state on
// both sides of its block only corrects them: other transactions changed it too,
// and the node may no longer have it.
type aftermath struct {
	*simulation
	*job.Mined
	before, after chain.Values // empty if the node has no such state
}

func (s *simulation) fromReceipt(ctx context.Context, mined *job.Mined) (*job.Simulation, error) {
	a := &aftermath{simulation: s, Mined: mined}
	result := &job.Simulation{Engine: verdict.ReceiptEngine, GasUsed: uint64(mined.Receipt.GasUsed), Fee: a.fee()}
	r := &run{logs: a.logs()}
	if mined.Receipt.Status == 0 {
		result.Revert = "it was mined, and failed"
		return result, nil
	}
	result.Failed = s.innerFailure(r)
	a.addPayments(r, result.Failed != "")
	for _, log := range r.logs {
		if log.is(withdrawalTopic, 2) && len(log.Data) == 32 && s.state.Network.IsWrapped(log.token().Asset) && s.watches(log.party(1)) {
			r.pay(log.Address, log.party(1), amountOf(log.Data).Big())
		}
	}
	moves := s.movements(r)
	if len(moves) > maxEffects {
		return nil, errTooManyEffects
	}
	for _, move := range moves {
		result.Moves = append(result.Moves, move.Transfer)
	}
	accounts := []common.Address{s.wallet}
	if s.subject.Concerns == nil {
		accounts = s.accountsTouched(r, result.Moves)
	}
	rights, balances := s.rightsToRead(r, accounts), s.balancesToRead(r, accounts, moves, nil)
	if err := a.read(ctx, chain.Reads{Accounts: accounts, Slots: slices.Concat(a.safeSlots(), a.safeNonceSlots(accounts)), Queries: queriesOf(balances, rights)}); err != nil {
		return nil, err
	}
	if err := a.correctCoin(ctx, result); err != nil {
		return nil, err
	}
	for _, account := range accounts {
		changes := a.changes(account, balances, result)
		changes.Approvals = a.approvals(r, rights, changes)
		result.Accounts = append(result.Accounts, changes)
	}
	result.UsedNonces = a.usedSafeNonces(accounts)
	if result.Fee == nil {
		result.Fee = a.operationFee()
	}
	var err error
	result.Control, err = a.controls(ctx, r, result.Failed != "")
	return result, err
}

// addPayments adds the coin that watched accounts paid. Where nothing has shown that, it is what their calls say.
func (a *aftermath) addPayments(r *run, failed bool) {
	isShown := map[common.Address]bool{}
	for _, payment := range a.Paid {
		r.pay(payment.From, payment.To, payment.Amount.Big())
		isShown[payment.From] = true
	}
	for _, reading := range a.job.Meaning.Readings {
		// The sender has paid even so, since anyone whose code it runs can log a failure in its transaction.
		if failed && reading.From != a.job.Sent.From {
			continue
		}
		if reading.Value.Sign() > 0 && !reading.Delegate && a.watches(reading.From) && !isShown[reading.From] {
			r.pay(reading.From, *cmp.Or(reading.To, new(common.Address)), reading.Value.Big())
		}
	}
}

// logs returns a user operation's own logs, and otherwise all.
func (a *aftermath) logs() (logs []eventLog) {
	for _, log := range a.Receipt.Logs {
		logs = append(logs, eventLog(log))
	}
	if a.subject.Kind != verdict.UserOp {
		return logs
	}
	start, hash := 0, a.op().Hash(a.subject.ChainID)
	for i, log := range logs {
		if log.Address == a.op().EntryPoint && log.is(userOperationEvent, 4) {
			if log.Topics[1] == hash {
				return logs[start : i+1]
			}
			start = i + 1
		}
	}
	return logs
}

func (a *aftermath) read(ctx context.Context, reads chain.Reads) (err error) {
	if a.state.Head.Hash != a.Block.ParentHash {
		return nil // verify has found it gone
	}
	if a.before, err = a.state.Read(ctx, reads); err == nil {
		a.after, err = a.state.At(&a.Block).Read(ctx, reads)
	}
	return err
}

func (a *aftermath) fee() *verdict.Fee {
	if a.job.Sent.From != a.wallet {
		return nil
	}
	fee := &verdict.Fee{Token: a.state.Network.NativeToken(), Gas: uint64(a.Receipt.GasUsed)}
	fee.GasPrice, fee.L1, fee.Total = a.Receipt.Fee()
	fee.Max = fee.Total
	return fee
}

// operationFee returns what the wallet paid for its user operations, or nil if it paid for none.
// A trusted paymaster may have charged it as much in a token.
func (a *aftermath) operationFee() *verdict.Fee {
	var cost verdict.Amount
	for _, op := range a.job.OwnOperations(a.state.Network) {
		if op.Paymaster == (common.Address{}) || a.policy.Trusted.Has(a.subject.ChainID, op.Paymaster) {
			cost = cost.Plus(op.Cost)
		}
	}
	if cost.Sign() == 0 {
		return nil
	}
	return &verdict.Fee{Token: a.state.Network.NativeToken(), Total: cost, Max: cost}
}

func (a *aftermath) safeNonceSlots(accounts []common.Address) (slots []chain.Slot) {
	for _, account := range accounts {
		if len(a.Executions(account)) > 0 {
			slots = append(slots, safe.NonceSlotOf(account))
		}
	}
	return slots
}

// usedSafeNonces returns the nonces of each Safe whose executions in this transaction are all that it had in the block.
func (a *aftermath) usedSafeNonces(accounts []common.Address) (nonces []chain.Nonce) {
	for _, slot := range a.safeNonceSlots(accounts) {
		before, after := amountOf(a.before.Slots[slot].Bytes()), amountOf(a.after.Slots[slot].Bytes())
		executions := uint64(len(a.Executions(slot.Address)))
		if after.Minus(before).Cmp(verdict.AmountOf(executions)) != 0 {
			continue
		}
		for i := range executions {
			nonces = append(nonces, chain.NonceOfSafe(slot.Address, before.Plus(verdict.AmountOf(i))))
		}
	}
	return nonces
}

// correctCoin adds what the balance shows and the calls do not, as a payment to or from the contract that was called.
func (a *aftermath) correctCoin(ctx context.Context, result *job.Simulation) error {
	before, known := a.before.Accounts[a.wallet]
	if !known || !a.Alone {
		return nil
	}
	after, none := a.after.Accounts[a.wallet], verdict.Amount{}
	shown, slack := netOf(result.Moves, a.wallet, verdict.Token{}), none // the slack is for fees that no receipt shows
	switch {
	case result.Fee != nil:
		shown, slack = shown.Minus(result.Fee.Total), result.Fee.Total
	case a.subject.Kind == verdict.UserOp:
		slack = a.op().MaxGas().Times(a.op().MaxFeePerGas)
	}
	change, err := a.state.CoinChange(ctx, a.wallet, a.Block, shown.Minus(slack))
	if err != nil {
		return err
	}
	rest := change.Minus(shown)
	result.CoinKnown = a.subject.Kind != verdict.UserOp
	other := a.job.Sent.From
	if a.subject.Kind == verdict.Transaction && a.subject.To != nil && *a.subject.To != a.wallet {
		other = *a.subject.To
	}
	if other == a.wallet {
		other = common.Address{}
	}
	switch hasCode := len(before.Code)+len(after.Code) > 0; {
	case rest.Sign() > 0:
		result.Moves = append(result.Moves, verdict.Transfer{From: other, To: a.wallet, Amount: rest})
	case hasCode && rest.Plus(slack).Sign() < 0:
		// No log says who got it.
		result.Moves = append(result.Moves, verdict.Transfer{From: a.wallet, Amount: none.Minus(rest)})
	}
	return nil
}

// changes passes over an unlisted token whose balances do not bear out its logs, as with address poisoners' tokens.
func (a *aftermath) changes(account common.Address, balances []balance, result *job.Simulation) verdict.AccountChanges {
	changes := verdict.AccountChanges{Account: account}
	held := append(slices.Clone(balances), balance{holder: account})
	for _, b := range held {
		if b.holder != account {
			continue
		}
		change := verdict.AssetChange{Token: b.token, Delta: netOf(result.Moves, account, b.token)}
		before, answered := b.read(a.before.Answers[b.query()])
		after, _ := b.read(a.after.Answers[b.query()])
		if coin, known := a.before.Accounts[account]; b.token.Asset == verdict.Native {
			if answered = known; known {
				before = verdict.NewAmount(coin.Balance)
			}
		} else if known && change.Delta.Sign() != after.Cmp(before) && a.subject.Concerns != nil && !a.believes(b.token.Asset) {
			continue
		}
		if answered {
			result.Holdings = append(result.Holdings, job.Holding{Holder: account, AssetChange: change, Before: before})
		}
		if change.Delta.Sign() != 0 {
			changes.Assets = append(changes.Assets, change)
		}
		for _, move := range result.Moves {
			if move.Key() == b.token.Key() && (move.From == account || move.To == account) {
				changes.Transfers = append(changes.Transfers, move)
			}
		}
	}
	return changes
}

// approvals takes each right as it was last logged. A token may log what is left
// of an allowance as it is spent, which is no new right.
func (a *aftermath) approvals(r *run, rights []right, changes verdict.AccountChanges) (approvals []verdict.Approval) {
	for _, right := range rights {
		if right.owner != changes.Account || right.Spender == (common.Address{}) {
			continue
		}
		for _, log := range r.logs {
			if logged, ok := log.approval(); ok && logged.SameRight(right.Approval) && log.party(1) == right.owner {
				if right.Amount = amountOf(common.RightPadBytes(log.Data, 32)[:32]); right.Kind == verdict.OneNFT {
					right.Amount = verdict.AmountOf(1)
				}
			}
		}
		before, known := a.before.Answers[right.query()]
		right.Previous = right.read(before, uint64(a.Block.Time))
		spent := slices.ContainsFunc(changes.Transfers, func(t verdict.Transfer) bool { return t.Asset == right.Asset && t.From == right.owner })
		unmoved := known && slices.Equal(before, a.after.Answers[right.query()])
		if right.source == fromRequest || !unmoved && (!spent || known && a.Alone) {
			approvals = append(approvals, right.Approval)
		}
	}
	return approvals
}

var safeEvents = map[common.Hash]verdict.Control{
	topic("AddedOwner(address)"):     {Kind: verdict.SafeOwner},
	topic("RemovedOwner(address)"):   {Kind: verdict.SafeOwner, Removed: true},
	topic("EnabledModule(address)"):  {Kind: verdict.Module},
	topic("DisabledModule(address)"): {Kind: verdict.Module, Removed: true},
}

// safeSlots are those that a delegatecall can change with no log.
func (a *aftermath) safeSlots() (slots []chain.Slot) {
	if !a.Acts(a.wallet) || !a.Alone {
		return nil
	}
	for key := range safeSlots {
		slots = append(slots, chain.Slot{Address: a.wallet, Key: key})
	}
	return append(slots, chain.Slot{Address: a.wallet, Key: safe.ThresholdSlot})
}

func (a *aftermath) controls(ctx context.Context, r *run, failed bool) (controls []verdict.Control, err error) {
	for slot, before := range a.before.Slots {
		if slot.Key != safe.NonceSlot {
			r.wrote(slot.Address, slot.Key, write{before, a.after.Slots[slot]})
		}
	}
	found, err := a.storageControls(ctx, r, a.wallet)
	if !failed {
		found = append(found, a.job.Meaning.Controls...)
	}
	for _, log := range r.logs {
		if len(log.Topics) == 0 || log.Address != a.wallet {
			continue
		}
		if control, ok := safeEvents[log.Topics[0]]; ok {
			control.Account, control.Party = a.wallet, common.BytesToAddress(chain.Log(log).First().Bytes())
			found = append(found, control)
		}
	}
	for _, control := range found {
		if !slices.ContainsFunc(controls, control.SameChange) {
			controls = append(controls, control)
		}
	}
	return controls, err
}
