package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(signedHashes, []row{
		{name: "a bare hash", job: "sign-hash", want: reject(blindHash)},
		{name: "the hash of an authorised Safe transaction", job: "sign-hash", change: hashIsOf("safe-payment", nil)},
		{
			name: "the same, authorised on another chain", job: "sign-hash",
			change: inTurn(hashIsOf("safe-payment", nil), moveCheckedToBase), want: reject(blindHash),
		},
		{name: "the hash of the signer's own authorised permit", job: "sign-hash", change: hashIsOf("permit2-router", nil)},
		{
			name: "the hash of a payment that another wallet may sign", job: "sign-hash",
			change: hashIsOf("signed-payment", nil), want: reject(blindHash),
		},
		{name: "32 bytes of readable text", job: "sign-text-32-bytes", want: review(blindHash)},
		{name: "33 bytes of readable text", job: "sign-text-33-bytes"},

		{name: "approveHash", job: "safe-approve-hash", want: review(safeOpaqueApproval)},
		{name: "approveHash of an authorised transaction", job: "safe-approve-hash", change: hashIsOf("safe-payment", nil)},
		{
			name: "approveHash of a transaction in review", job: "safe-approve-hash",
			change: hashIsOf("safe-add-owner", review(safeOwnerChange)), want: review(safeOpaqueApproval),
		},
		{
			name: "approveHash of a rejected transaction", job: "safe-approve-hash",
			change: hashIsOf("safe-threshold-1", reject(safeOwnerChange)), want: reject(safeOpaqueApproval),
		},
		{name: "a Safe's message", job: "safe-message", want: review(safeOpaqueApproval)},
	})
}

// hashIsOf has the store answer for the signed hash with a verdict on a recorded job.
func hashIsOf(jobName string, found grades) change {
	return func(in *Input) {
		in.Checked = map[common.Hash]*verdict.Verdict{in.SignedHashes()[0].Hash: verdictOn(jobName, found)}
	}
}

func moveCheckedToBase(in *Input) {
	for _, v := range in.Checked {
		v.ChainID = baseID
	}
}
