package rules

import (
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	// A contract pays a stranger, who hands it on to the wallet, beside a second call.
	passThrough := func(in *Input) {
		paid := in.Run().Moves[0]
		handedOn := verdict.Transfer{Token: paid.Token, From: paid.To, To: theWallet(in), Amount: paid.Amount}
		in.Simulation.Moves = append(in.Simulation.Moves, handedOn)
	}
	addCall := func(in *Input) { in.Meaning.Readings = append(in.Meaning.Readings, in.Meaning.Readings[0]) }
	onTheNode := func(in *Input) { in.Simulation.Traced = false }
	addTable(untracedPayouts, []row{
		{name: "two calls on the node", job: "payout-to-stranger", change: inTurn(passThrough, addCall, onTheNode),
			want: review(spendLimit)},
		{name: "two calls that were traced", job: "payout-to-stranger", change: inTurn(passThrough, addCall)},
		{name: "one call on the node", job: "payout-to-stranger", change: inTurn(passThrough, onTheNode)},
		{name: "a stranger who keeps it, which is counted", job: "payout-to-stranger", change: inTurn(addCall, onTheNode)},
	})
}
