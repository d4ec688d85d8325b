package rules

func init() {
	addTable(sentUnchecked, []row{
		{name: "mined with no verdict", job: "mined-payment", want: reject(uncheckedTransaction)},
		{name: "mined under a verdict", job: "mined-payment", change: coveredBy("pay-friend")},
		{name: "mined for a wallet that need not ask", job: "mined-payment", change: requireNoCheck},
		{
			name: "mined after its verdict expired", job: "mined-payment",
			change: func(in *Input) { in.Expired = "earlier" }, want: reject(uncheckedTransaction),
		},
		{
			name: "mined after its verdict was revoked", job: "mined-payment",
			change: func(in *Input) { in.Revoked = "earlier" }, want: reject(uncheckedTransaction),
		},
		{
			name: "mined a second time on one verdict", job: "mined-payment",
			change: func(in *Input) { in.UsedUp = "earlier" }, want: reject(uncheckedTransaction),
		},
		{name: "mined after a refusal", job: "mined-payment", change: refused, want: reject(rejectedSent)},
		{
			name: "mined after a refusal, for a wallet that need not ask", job: "mined-payment",
			change: inTurn(refused, requireNoCheck), want: reject(rejectedSent),
		},
		{name: "pending with no verdict", job: "pay-friend", change: seenPending, want: reject(uncheckedTransaction)},
		{name: "at the gate, where it can still be stopped", job: "pay-friend", change: atTheGate},
		{name: "only asked about", job: "pay-friend"},
		{name: "a Safe's execution, which needs no verdict", job: "mined-safe-payment"},
		{name: "a permit that someone else submits", job: "mined-permit", want: reject(uncheckedTransaction)},
		{name: "someone else's transaction that gives no right", job: "mined-signed-payment"},
	})
}

func init() {
	addTable(refusedBefore, []row{
		{name: "at the gate after a refusal", job: "pay-friend", change: inTurn(atTheGate, refused), want: reject(intentMismatch)},
		{name: "at the gate with no refusal", job: "pay-friend", change: atTheGate},
		{name: "asked about again after a refusal", job: "pay-friend", change: refused},
		{
			name: "at the gate, and authorised since the refusal", job: "pay-friend",
			change: inTurn(atTheGate, refused, coveredBy("pay-friend")),
		},
	})
}

func init() {
	addTable(unexplainedOutflows, []row{
		{name: "taken, and no verdict explains it", job: "mined-signed-payment", change: explainNothing, want: reject(unexpectedOutflow)},
		{name: "taken, and a verdict explains it", job: "mined-signed-payment"},
		{
			name: "spent by an untrusted module", job: "mined-module-payment",
			change: inTurn(explainNothing, forget(theSender)), want: reject(unexpectedOutflow),
		},
		{name: "spent by a trusted module", job: "mined-module-payment", change: explainNothing},
	})
}

func requireNoCheck(in *Input) {
	for i := range in.Policy.Wallets {
		in.Policy.Wallets[i].RequireCheck = false
	}
}

func refused(in *Input) { in.Refusal = verdictOn("pay-friend", reject(intentMismatch)) }

func explainNothing(in *Input) { in.Unexplained = in.Simulation.Accounts[0].Transfers }
