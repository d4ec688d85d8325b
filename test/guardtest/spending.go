package guardtest

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/ethclient"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/verdict"
)

// Holding is one wallet's balance of one asset.
type Holding struct {
	Wallet common.Address
	Asset  verdict.Asset
}

// Balances are in whole tokens.
type Balances map[Holding]*big.Rat

// ReadBalances asks a node what wallets hold of the coin and of some tokens.
func ReadBalances(t testing.TB, node *ethclient.Client, wallets []common.Address, tokens ...common.Address) Balances {
	t.Helper()
	ask := func(token common.Address, signature string, arguments ...any) *big.Int {
		answer, err := node.CallContract(t.Context(), ethereum.CallMsg{To: &token, Data: devnet.Calldata(signature, arguments...)}, nil)
		Must(t, err)
		return new(big.Int).SetBytes(answer)
	}
	balances := Balances{}
	for _, wallet := range wallets {
		coin, err := node.BalanceAt(t.Context(), wallet, nil)
		Must(t, err)
		balances[Holding{Wallet: wallet}] = new(big.Rat).SetFrac(coin, math.BigPow(10, 18))
		for _, token := range tokens {
			unit := math.BigPow(10, ask(token, "decimals()").Int64())
			held := ask(token, "balanceOf(address)", wallet)
			balances[Holding{Wallet: wallet, Asset: verdict.Asset(token)}] = new(big.Rat).SetFrac(held, unit)
		}
	}
	return balances
}

// ExpectSpendingToEqual wants the rows of the wallets to add up to the change in their balances, and to name no other asset.
func ExpectSpendingToEqual(t testing.TB, spending verdict.Spending, before, after Balances) {
	t.Helper()
	number := func(amount verdict.DecimalAmount) *big.Rat {
		parsed, _ := new(big.Rat).SetString(string(amount))
		return parsed
	}
	expected := Balances{}
	for held, balance := range before {
		expected[held] = new(big.Rat).Set(balance)
	}
	for _, row := range spending.Items {
		balance := expected[Holding{Wallet: *row.Wallet, Asset: row.Asset}]
		if balance != nil {
			balance.Add(balance, number(row.In)).Sub(balance, number(row.Out)).Sub(balance, number(row.Fees))
		} else if before[Holding{Wallet: *row.Wallet}] != nil {
			t.Errorf("spending has a row of %s: %+v", row.Unit, row)
		}
	}
	for held, balance := range after {
		if expected[held].Cmp(balance) != 0 {
			t.Errorf("by its spending, %s holds %s of %s, but the chain says %s",
				held.Wallet, expected[held].FloatString(18), held.Asset.ID(), balance.FloatString(18))
		}
	}
}
