package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
)

func init() {
	addTable(delegatecalls, []row{
		{name: "a delegatecall that reads as a transfer", job: "safe-delegatecall-usurper", want: reject(safeDelegatecall)},
		{name: "the same data in a plain call", job: "safe-call-usurper"},
		{
			name: "a delegatecall to a trusted contract", job: "safe-delegatecall-usurper",
			change: trust(theTarget), want: reject(safeDelegatecall),
		},
		{name: "MultiSend with plain calls", job: "safe-multisend"},
		{name: "a copy of MultiSend at another address", job: "safe-multisend-copy", want: reject(safeDelegatecall)},
	})
}

func init() {
	addTable(safeChanges, []row{
		{name: "only the nonce changes", job: "safe-payment"},
		{name: "a cancellation", job: "safe-cancellation"},

		{name: "the singleton is replaced with no log", job: "safe-delegatecall-usurper", want: reject(safeSingletonChange)},
		{name: "an official migration", job: "safe-migration", want: review(safeSingletonChange)},
		{name: "an official singleton, set by other code", job: "safe-migration-unofficial", want: reject(safeSingletonChange)},

		{name: "one stranger is added, and two must sign", job: "safe-add-owner", want: review(safeOwnerChange)},
		{name: "two strangers are added, and two must sign", job: "safe-add-two-owners", want: reject(safeOwnerChange)},
		{name: "one of the two is trusted", job: "safe-add-two-owners", change: trust(theNewHolder), want: review(safeOwnerChange)},
		{name: "the threshold becomes 1", job: "safe-threshold-1", want: reject(safeOwnerChange)},
		{name: "the threshold becomes 3", job: "safe-threshold-3", want: review(safeOwnerChange)},

		{name: "an unknown module is enabled", job: "safe-enable-module", want: reject(safeModuleChange)},
		{name: "a trusted module is enabled", job: "safe-enable-module", change: trust(theNewHolder), want: review(safeModuleChange)},
		{name: "a module is disabled", job: "safe-disable-module"},

		{name: "an unknown guard is set", job: "safe-set-guard", want: reject(safeGuardChange)},
		{name: "a trusted guard is set", job: "safe-set-guard", change: trust(theNewHolder), want: review(safeGuardChange)},
		{name: "the guard is removed", job: "safe-remove-guard", want: review(safeGuardChange)},
	})
}

// The refund in the coin is signed for 250,000 gas at 2 gwei, which is 0.0005 ETH.
func init() {
	addTable(safeRefunds, []row{
		{name: "no gas price", job: "safe-payment"},
		{name: "a small refund to a stranger", job: "safe-refund", want: review(safeGasRefund)},
		{name: "a small refund to a trusted receiver", job: "safe-refund", change: trust(theRefundReceiver)},
		{
			name: "a refund over the fee cap, to a trusted receiver", job: "safe-refund",
			change: inTurn(trust(theRefundReceiver), capFees(policy.FeeCap{Max: "0.0004"})), want: reject(safeGasRefund),
		},
		{name: "most of a token's balance", job: "safe-refund-in-token", want: reject(safeGasRefund)},
		{
			name: "most of a token's balance, to a trusted receiver", job: "safe-refund-in-token",
			change: trust(theRefundReceiver), want: reject(safeGasRefund),
		},
	})
}

func init() {
	addTable(wrongSafeHash, []row{
		{name: "the hash of another transaction", job: "safe-payment-wrong-hash", want: reject(safeHashMismatch)},
		{name: "the hash that the Safe itself gives", job: "safe-payment"},
		{name: "an old Safe's hash, which has no chain id", job: "safe-payment-version-1.1"},
		{name: "no hash is given", job: "safe-add-owner"},
	})
}

func init() {
	addTable(rivalProposals, []row{
		{name: "two proposals for one nonce", job: "safe-payment", change: rivalledBy("safe-add-owner"), want: review(safeNonceConflict)},
		{name: "one proposal", job: "safe-payment", change: inSafeQueue},
		{name: "the rival is a cancellation", job: "safe-payment", change: rivalledBy("safe-cancellation")},
		{name: "the proposal is a cancellation", job: "safe-cancellation", change: rivalledBy("safe-payment")},
	})
}

func theRefundReceiver(in *Input) common.Address { return in.Subject.SafeTx.RefundReceiver }

func rivalledBy(jobName string) change {
	return func(in *Input) {
		inSafeQueue(in)
		in.Queue.Rivals = append(in.Queue.Rivals, verdictOn(jobName, nil).Subject.SafeTx)
	}
}
