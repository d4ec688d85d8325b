package rules

func init() {
	addTable(unfinished, []row{
		{name: "every stage finished", job: "pay-friend"},
		{name: "a stage failed", job: "pay-friend", change: failInSimulate, want: review(simulationFailed)},
		{
			name: "a stage was passed over", job: "pay-friend",
			change: func(in *Input) { in.Done = in.Done[1:] }, want: review(simulationFailed),
		},
		{name: "nothing was run", job: "pay-friend", change: func(in *Input) { in.Simulation = nil }, want: review(simulationFailed)},
		{name: "a revert, which is an outcome", job: "swap-minimum-unreachable"},
		{name: "no sender, which has a code of its own", job: "send-eth-no-sender"},
	})
}

func init() {
	addTable(unknownFork, []row{
		{
			name: "a block with an unknown field", job: "pay-friend",
			change: func(in *Input) { in.Block.UnknownFields = "novelRoot" }, want: review(simulationFailed),
		},
		{name: "a block with known fields", job: "pay-friend"},
	})
}

func init() {
	addTable(failure, []row{
		{name: "a minimum that cannot be met", job: "swap-minimum-unreachable", want: reject(wouldRevert)},
		{name: "a minimum that is met", job: "swap"},
		{
			name: "a Safe's guard refuses", job: "safe-payment",
			change: func(in *Input) { in.Simulation.GuardRefusal = "it reverts" }, want: review(simulationFailed),
		},
		{
			name: "it fails ahead of its nonce's turn", job: "swap-minimum-unreachable",
			change: func(in *Input) { in.Simulation.Curable = true }, want: review(simulationFailed),
		},
		{name: "a Safe's transaction reverts", job: "safe-reverts", want: reject(wouldRevert)},
		{
			name: "it reverts in the Safe's queue, where an earlier proposal may cure it", job: "safe-reverts",
			change: inSafeQueue, want: review(simulationFailed),
		},
		{name: "a Safe's inner call fails", job: "safe-inner-call-fails", want: review(simulationFailed)},
		{name: "a token returns false", job: "send-token-returns-false", want: review(simulationFailed)},
		{name: "a token returns true", job: "send-token"},
		{name: "nothing is left for the fee", job: "send-eth-all", want: reject(insufficientFunds)},
		{name: "enough is left for the fee", job: "send-eth-all-but-one"},
	})
}

func init() {
	addTable(divergence, []row{
		{name: "who is paid depends on the coinbase", job: "call-reads-coinbase", want: reject(simulationDivergence)},
		{name: "the block decides only a deadline", job: "call-reads-deadline"},
	})
}
