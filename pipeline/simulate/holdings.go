package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// loggedChange is what a run's logs say happened to one balance.
type loggedChange struct {
	net  verdict.Amount
	paid verdict.Amount // all that left, whatever came in
	// mintsOrBurns is set if some of the change was a mint or a burn.
	mintsOrBurns bool
}

func loggedChanges(moves []verdict.Transfer, logs []eventLog) map[balanceKey]loggedChange {
	changes := map[balanceKey]loggedChange{}
	add := func(key balanceKey, more loggedChange) {
		sum := changes[key]
		sum.net = sum.net.Plus(more.net)
		sum.paid = sum.paid.Plus(more.paid)
		sum.mintsOrBurns = sum.mintsOrBurns || more.mintsOrBurns
		changes[key] = sum
	}
	for _, move := range moves {
		mintsOrBurns := isMint(move) || isBurn(move)
		add(keyOf(move.Token, move.From), loggedChange{net: move.Amount.Neg(), paid: move.Amount, mintsOrBurns: mintsOrBurns})
		add(keyOf(move.Token, move.To), loggedChange{net: move.Amount, mintsOrBurns: mintsOrBurns})
	}
	for _, log := range logs {
		if log.isDeposit() || log.isWithdrawal() {
			add(keyOf(log.token(), log.addressAt(1)), loggedChange{mintsOrBurns: true})
		}
	}
	return changes
}

// agreesWith reports whether the real change of the balance bears the logs out.
func (c loggedChange) agreesWith(delta verdict.Amount) bool {
	// A token that only passes through an account may leave a millionth behind, or take one, by rounding.
	rounding := c.paid.Share(1, 1_000_000)
	return c.net.Sign() == delta.Sign() || c.net.Minus(delta).Abs().Cmp(rounding) <= 0
}

// addHoldings sets the result's holdings of tokens, and returns the balances whose logs the contract bears out.
func (m *measurement) addHoldings(balances []balance) (map[balanceKey]bool, error) {
	allLogged := loggedChanges(m.result.Moves, m.run.logs)
	confirmed := map[balanceKey]bool{}
	for _, held := range balances {
		logged := allLogged[held.key()]
		before, answeredBefore := held.amountIn(m.answers.before)
		after, answeredAfter := held.amountIn(m.answers.after)
		// An NFT may well stop answering, since a burnt one has no owner.
		hasVanished := !answeredAfter && before.Sign() > 0 && held.standard != verdict.ERC721
		leavesUnknownBalance := !answeredBefore && logged.net.Sign() < 0
		if m.watches(held.holder) && (hasVanished || leavesUnknownBalance) {
			contract := held.token.Asset.Address()
			return nil, fmt.Errorf("the token %s does not tell the wallet's balance, so its movement cannot be confirmed", contract)
		}
		if !answeredBefore && !answeredAfter {
			continue
		}
		delta := after.Minus(before)
		holding := job.Holding{Holder: held.holder, AssetChange: verdict.AssetChange{Token: held.token, Delta: delta}, Before: before}
		// A token that pays interest logs it as a mint only when it next moves.
		if !logged.mintsOrBurns || delta.Sign() == 0 {
			holding.Logged = &logged.net
		}
		confirmed[held.key()] = logged.agreesWith(delta)
		m.result.Holdings = append(m.result.Holdings, holding)
	}
	subtractNamedNFTs(balances, m.result.Holdings)
	return confirmed, nil
}

// subtractNamedNFTs leaves in an ERC-721 count only the NFTs that moved without a log.
func subtractNamedNFTs(balances []balance, holdings []job.Holding) {
	isERC721 := map[verdict.Asset]bool{}
	for _, held := range balances {
		if held.standard == verdict.ERC721 {
			isERC721[held.token.Asset] = true
		}
	}
	named := map[balanceKey]verdict.Amount{}
	for _, holding := range holdings {
		if holding.TokenID != nil && isERC721[holding.Asset] {
			count := keyOf(verdict.Token{Asset: holding.Asset}, holding.Holder)
			named[count] = named[count].Plus(holding.Delta)
		}
	}
	for i, holding := range holdings {
		if holding.TokenID == nil && holding.Delta.Sign() != 0 {
			holdings[i].Delta = holding.Delta.Minus(named[keyOf(holding.Token, holding.Holder)])
		}
	}
}

// addCoinHoldings records what each account held of the coin, which budgets go by.
// The overrides have the balances that any transactions ahead of the request leave.
func addCoinHoldings(ctx context.Context, state *chain.State, overrides chain.Overrides, result *job.Simulation) error {
	wrappedCoin := verdict.Token{Asset: state.Network.WrappedCoin()}
	for _, changes := range result.Accounts {
		account := changes.Account
		reads := chain.Reads{Accounts: []common.Address{account}}
		wrapped := erc20Balance(wrappedCoin, account)
		// Where some of the coin leaves, the wrapped coin is needed too, as they share a budget.
		_, isWrappedKnown := result.Holding(account, wrappedCoin)
		if sends(changes, verdict.Native) && !isWrappedKnown && wrappedCoin.Asset != verdict.Native {
			reads.Queries = []chain.Query{wrapped.query()}
		}
		values, err := state.Read(ctx, reads)
		if err != nil {
			return err
		}

		before := values.Accounts[account].Balance
		if ahead := overrides[account].Balance; ahead != nil {
			before = ahead.ToInt()
		}
		change := verdict.AssetChange{Token: coin, Delta: netOf(result.Moves, account, coin)}
		result.Holdings = append(result.Holdings, job.Holding{Holder: account, AssetChange: change, Before: verdict.NewAmount(before)})
		if amount, answered := wrapped.amountIn(values.Answers); answered {
			result.Holdings = append(result.Holdings, unchangedHolding(wrapped, amount))
		}
	}
	return nil
}

func unchangedHolding(held balance, amount verdict.Amount) job.Holding {
	return job.Holding{Holder: held.holder, AssetChange: verdict.AssetChange{Token: held.token}, Before: amount}
}

// sends reports whether any of an account's transfers takes an asset out of it.
func sends(changes verdict.AccountChanges, asset verdict.Asset) bool {
	return slices.ContainsFunc(changes.Transfers, func(transfer verdict.Transfer) bool {
		return transfer.Asset == asset && transfer.From == changes.Account
	})
}
