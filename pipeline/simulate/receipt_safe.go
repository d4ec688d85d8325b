package simulate

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

// safeNonceSlots returns the nonce's slot of each account that executed a Safe transaction.
func (r *receiptReader) safeNonceSlots(accounts []common.Address) []chain.Slot {
	var slots []chain.Slot
	for _, account := range accounts {
		if len(r.mined.Executions(account)) > 0 {
			slots = append(slots, safe.NonceSlotOf(account))
		}
	}
	return slots
}

// usedSafeNonces returns the nonces of each Safe whose executions in this transaction are all that it had in the block.
func (r *receiptReader) usedSafeNonces(accounts []common.Address) []chain.Nonce {
	var nonces []chain.Nonce
	for _, slot := range r.safeNonceSlots(accounts) {
		before := amountOf(r.before.Slots[slot].Bytes())
		after := amountOf(r.after.Slots[slot].Bytes())
		executions := uint64(len(r.mined.Executions(slot.Address)))
		if after.Minus(before).Cmp(verdict.AmountOf(executions)) != 0 {
			continue
		}
		for i := range executions {
			nonces = append(nonces, chain.NonceOfSafe(slot.Address, before.Plus(verdict.AmountOf(i))))
		}
	}
	return nonces
}

// safeControlSlots returns the wallet's slots that a delegatecall can change with no log.
func (r *receiptReader) safeControlSlots() []chain.Slot {
	if !r.mined.Acts(r.wallet) || !r.mined.Alone {
		return nil
	}
	var slots []chain.Slot
	for key := range safeSlots {
		slots = append(slots, chain.Slot{Address: r.wallet, Key: key})
	}
	return append(slots, chain.Slot{Address: r.wallet, Key: safe.ThresholdSlot})
}

// safeEvents has the change of control that each of a Safe's events announces.
var safeEvents = map[common.Hash]verdict.Control{
	topic("AddedOwner(address)"):     {Kind: verdict.SafeOwner},
	topic("RemovedOwner(address)"):   {Kind: verdict.SafeOwner, Removed: true},
	topic("EnabledModule(address)"):  {Kind: verdict.Module},
	topic("DisabledModule(address)"): {Kind: verdict.Module, Removed: true},
}

// controls returns the changes of control that the wallet's storage, the request and the wallet's logs show.
func (r *receiptReader) controls(ctx context.Context) ([]verdict.Control, error) {
	for slot, before := range r.before.Slots {
		if slot.Key != safe.NonceSlot {
			r.run.addWrite(slot.Address, slot.Key, write{before: before, after: r.after.Slots[slot]})
		}
	}
	controls, err := storageControls(ctx, r.facts, r.run, r.wallet)
	if err != nil {
		return nil, err
	}
	if r.result.Failed == "" {
		controls = append(controls, r.job.Meaning.Controls...)
	}
	for _, log := range r.logsSinceCreation() {
		if len(log.Topics) == 0 || log.Address != r.wallet {
			continue
		}
		if control, ok := safeEvents[log.Topics[0]]; ok {
			control.Account = r.wallet
			control.Party = common.BytesToAddress(chain.Log(log).FirstArgument().Bytes())
			controls = append(controls, control)
		}
	}
	return distinctControls(controls), nil
}

// logsSinceCreation leaves out the set-up of a wallet that an EntryPoint has just had created, in which nothing changes hands.
func (r *receiptReader) logsSinceCreation() []eventLog {
	creation := slices.IndexFunc(r.run.logs, func(log eventLog) bool {
		return log.is(accountDeployedTopic, 3) && log.addressAt(2) == r.wallet && userop.IsEntryPoint(r.state.Network, log.Address)
	})
	return r.run.logs[creation+1:]
}
