package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const polygonID = 137

// bridgeTo makes the request a built-in bridge's deposit of the coin.
func bridgeTo(recipient party, chainID uint64) change {
	return func(in *Input) {
		coin := in.Network.NativeToken()
		in.Meaning.Exchanges = []job.Exchange{{
			Payer: *in.Wallet(), Via: theTarget(in), Sort: job.Bridge,
			Gives: []job.Outlay{{Token: coin, Most: new(verdict.AmountOf(100))}},
			Gets:  []job.Receipt{{Token: coin, Least: verdict.AmountOf(99), To: recipient(in), ChainID: chainID}},
		}}
	}
}

func refundTo(recipient party) change {
	return func(in *Input) {
		bridge := &in.Meaning.Exchanges[0]
		bridge.Gets = append(bridge.Gets, job.Receipt{To: recipient(in), Refund: true})
	}
}

func trustOnlyOn(trusted party, chainID uint64) change {
	return func(in *Input) {
		in.Policy.Trusted = append(in.Policy.Trusted, policy.Party{Address: trusted(in), Chains: []uint64{chainID}})
	}
}

func makeKind(account party, kind verdict.AccountKind) change {
	return func(in *Input) { in.Accounts[account(in)] = verdict.Account{Address: account(in), Kind: kind} }
}

func init() {
	const deposit = "bridge-to-wallet"
	toWallet := bridgeTo(theWallet, baseID)
	toKey := inTurn(bridgeTo(someoneElse, baseID), makeKind(someoneElse, verdict.EOA))
	fromContract := inTurn(toWallet, makeKind(theWallet, verdict.Contract))
	undeployedSafe := func(in *Input) { in.Policy.Wallets = policy.Parties{{Address: *in.Wallet(), Safe: true}} }
	trustedHere := func(in *Input) { trustOnlyOn(someoneElse, in.Network.ID)(in) }
	stranger := reject(foreignRecipient)
	wrongChain := review(recipientWrongChain)
	addTable(bridgeRecipients, []row{
		{name: "to the wallet", job: deposit, change: toWallet},
		{name: "to a stranger", job: deposit, change: toKey, want: stranger},
		{name: "to a trusted key", job: deposit, change: inTurn(toKey, trust(someoneElse))},
		{name: "to another wallet of ours", job: deposit, change: inTurn(toKey, guard(someoneElse))},
		{name: "to a key that is trusted only there", job: deposit, change: inTurn(toKey, trustOnlyOn(someoneElse, baseID))},
		{name: "to a key that is trusted only here", job: deposit, change: inTurn(toKey, trustedHere), want: wrongChain},
		{name: "to a contract wallet", job: deposit, change: fromContract, want: wrongChain},
		{name: "to a contract wallet that is listed there", job: deposit, change: inTurn(fromContract, trustOnlyOn(theWallet, baseID))},
		{name: "to a Safe that is not deployed", job: deposit, change: inTurn(toWallet, undeployedSafe), want: wrongChain},
		{name: "to a chain that is not built in", job: deposit, change: bridgeTo(theWallet, polygonID), want: wrongChain},
		{name: "to such a chain, listed", job: deposit, change: inTurn(bridgeTo(theWallet, polygonID), trustOnlyOn(theWallet, polygonID))},
		{name: "refunded to a stranger", job: deposit, change: inTurn(toWallet, refundTo(someoneElse)), want: stranger},
		{name: "refunded to a wallet of ours", job: deposit, change: inTurn(toWallet, refundTo(someoneElse), guard(someoneElse))},
		{
			name: "refunded here to one who is trusted only there", job: deposit, want: stranger,
			change: inTurn(toWallet, refundTo(someoneElse), trustOnlyOn(someoneElse, baseID)),
		},
	})

	unchecked := inTurn(toWallet, forget(theTarget), func(in *Input) { in.Meaning.Exchanges[0].Sort = job.Route })
	ofUnlistedToken := func(in *Input) { in.Meaning.Exchanges[0].Gives[0].Asset = verdict.Asset(someoneElse(in)) }
	addTable(unknownBridgeOutputs, []row{
		{name: "the coin, for something unknown", job: deposit, change: unchecked, want: review(bridgeOutputUnknown)},
		{name: "the coin, for the coin", job: deposit, change: toWallet},
		{name: "at a trusted bridge", job: deposit, change: inTurn(unchecked, trust(theTarget))},
		{name: "an unlisted token", job: deposit, change: inTurn(unchecked, ofUnlistedToken)},
	})
}

// The swap gives 0.01 ETH for at least 25.50 USDC, and so loses 20 cents if its minimum counts.
func init() {
	const (
		oneInch = "0x111111125421cA6dc452d289314280a0f8842A65"
		kyber   = "0x6131B5fae19EA4f9D964eAc0408E4408b66337b5"
	)
	swapAt := func(aggregator string, sort job.Sort) change {
		move := func(in *Input) {
			in.Meaning.Exchanges[0].Via = common.HexToAddress(aggregator)
			in.Meaning.Exchanges[0].Sort = sort
		}
		aDollarADay := limitDollars(policy.DollarLimit{PerDay: "1"})
		return inTurn(move, priceAt(verdict.Native, "2570"), priceAt(usdc, "1"), aDollarADay, bookDollars("", ""))
	}
	addTable(passedDollarLimits, []row{
		{name: "a minimum that the aggregator pays out", job: "swap", change: swapAt(oneInch, job.Swap)},
		{name: "one that it only sees arrive", job: "swap", change: swapAt(kyber, job.Swap), want: review(spendLimit)},
		{name: "a route with no minimum", job: "swap", change: swapAt(oneInch, job.Route), want: review(spendLimit)},
	})
}
