package simulate

import (
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// run is what a plan did, without whatever it undid.
type run struct {
	// failure is empty if the run succeeded.
	failure string
	// frames has one frame for each step that ran.
	frames  []*frame
	gasUsed uint64
	// gasPeak is the gas before refunds, and so the least gas limit that could do.
	gasPeak uint64

	// calls are the frames that may have changed something, in order.
	calls []*frame
	logs  []eventLog
	// payments are the transfers of the coin.
	payments []verdict.Transfer

	// Not every engine can tell the writes, or the preimages of the hashes that the code took.
	writes    map[common.Address]map[common.Hash]write
	preimages map[common.Hash][]byte
	// knownContracts are those that are known to have run, where the engine sees no inner calls.
	knownContracts []common.Address
	// runsUntrustedCode is known only of a local run.
	runsUntrustedCode bool
	// readsEnvironment is set if untrusted code looked at its block or gas, or a call ran out of gas.
	readsEnvironment bool
	// mayNeedSpareGas is set if the run may need a limit well above the gas that it used. That is so if any code
	// looked at its gas, or if the calls went deep, since each holds back a 64th.
	mayNeedSpareGas bool
	// readsTime is set if untrusted code looked at its block's time.
	readsTime bool
}

// write is the change of one storage slot.
type write struct{ before, after common.Hash }

// addStep takes in the outcome of one step. The plan goes on only if that leaves the run without a failure.
func (r *run) addStep(done step, top *frame, gasPeak uint64) {
	r.frames = append(r.frames, top)
	top.gasPeak = max(gasPeak, uint64(top.GasUsed))
	if !top.failed() {
		r.gasUsed += uint64(top.GasUsed)
		r.gasPeak += top.gasPeak
		r.addCall(top)
		return
	}
	if done.mayFail {
		return
	}
	r.failure = top.explainFailure()
	if done.label != "" {
		r.failure = "in " + done.label + ", " + r.failure
	}
}

func (r *run) addCall(call *frame) {
	if !call.mayHaveEffects() {
		return
	}
	r.calls = append(r.calls, call)
	if call.pays() {
		r.addPayment(call.From, call.To, call.Value.ToInt())
	}
	r.logs = append(r.logs, call.Logs...)
	for _, inner := range call.Calls {
		r.addCall(inner)
	}
}

func (r *run) addPayment(from, to common.Address, amount *big.Int) {
	r.payments = append(r.payments, verdict.Transfer{From: from, To: to, Amount: verdict.NewAmount(amount)})
}

// addWrite joins a write to any earlier one of the same slot, and forgets a slot that is back at its first value.
func (r *run) addWrite(contract common.Address, slot common.Hash, change write) {
	if r.writes == nil {
		r.writes = map[common.Address]map[common.Hash]write{}
	}
	if r.writes[contract] == nil {
		r.writes[contract] = map[common.Hash]write{}
	}
	if earlier, ok := r.writes[contract][slot]; ok {
		change.before = earlier.before
	}
	if change.before == change.after {
		delete(r.writes[contract], slot)
		return
	}
	r.writes[contract][slot] = change
}

func (r *run) coinChange(holder common.Address) verdict.Amount {
	return netOf(r.payments, holder, coin)
}

// writtenContracts returns them in order, so that a result does not depend on the order of a map.
func (r *run) writtenContracts() []common.Address {
	return slices.SortedFunc(maps.Keys(r.writes), common.Address.Cmp)
}

// writtenSlots returns those of one contract, in order.
func (r *run) writtenSlots(contract common.Address) []common.Hash {
	return slices.SortedFunc(maps.Keys(r.writes[contract]), common.Hash.Cmp)
}
