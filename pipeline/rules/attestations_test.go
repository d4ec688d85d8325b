package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(revokedFiles, []row{
		{
			name: "the descriptor that is shown is revoked", job: "call-unknown-function",
			change: showFile(verdict.Revoked), want: reject(attestationRevoked),
		},
		{name: "the descriptor that is shown is attested", job: "call-unknown-function", change: showFile(verdict.Attested)},
		{name: "the descriptor that is shown was never attested", job: "call-unknown-function", change: showFile(verdict.Unattested)},
		{
			name: "the registry could not be read", job: "call-unknown-function",
			change: showFile(verdict.Unchecked), want: note(attestationUnchecked),
		},
		{
			name: "a revoked descriptor, where our own words serve", job: "pay-friend",
			change: findFile(verdict.Revoked), want: note(attestationRevoked),
		},
	})
}

func init() {
	addTable(changedCode, []row{
		{
			name: "the contract that is called has changed", job: "approve-stranger",
			change: ranOtherCode(theTarget), want: review(implementationChanged),
		},
		{name: "the spender has changed", job: "approve-stranger", change: ranOtherCode(theSpender), want: review(implementationChanged)},
		{name: "nothing has changed", job: "approve-stranger"},
		{
			name: "one of the operator's own accounts has changed", job: "approve-stranger",
			change: inTurn(ranOtherCode(theSpender), guard(theSpender)),
		},
	})
}

func init() {
	addTable(rechecked, []row{
		{name: "judged again", job: "pay-friend", change: inTurn(judgedAgain, previously("pay-friend", nil)), want: note(verdictStale)},
		{name: "asked again", job: "pay-friend", change: previously("pay-friend", nil)},
	})
}

// findFile adds a descriptor that fits the request's target, and is not shown.
func findFile(standing verdict.AttestationStatus) change {
	return func(in *Input) {
		file := verdict.Descriptor{ID: "local/target.json", Contract: theTarget(in)}
		dependency := in.Depend(file.Contract, [4]byte{})
		dependency.Files = []verdict.Descriptor{file.With(verdict.Attestation{Status: standing})}
	}
}

func showFile(standing verdict.AttestationStatus) change {
	return func(in *Input) {
		findFile(standing)(in)
		in.Use(in.Depend(theTarget(in), [4]byte{}).Files[0])
	}
}

func ranOtherCode(contract party) change {
	return func(in *Input) { in.Depend(contract(in), [4]byte{}).Was = &verdict.Code{Hash: common.Hash{1}} }
}
