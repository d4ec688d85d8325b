package guard

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/sign"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// The history is a year of payments, each with its fee and in a block of its own.
const (
	historyPayments = 1_000_000
	historyLength   = 365 * 24 * time.Hour
	historyWallets  = 10
	historyPayees   = 1000
)

// BenchmarkAnswers asks no node. Filling its store takes a few minutes, and a few GiB of the temporary folder.
func BenchmarkAnswers(b *testing.B) {
	service := serviceWithHistory(b)
	b.Run("budgets", func(b *testing.B) {
		var budgets verdict.Budgets
		for b.Loop() {
			var err error
			budgets, err = service.BudgetRows(b.Context(), nil, 0)
			if err != nil || budgets.Items[0].Spent == "0" {
				b.Fatal(budgets, err)
			}
		}
		b.ReportMetric(float64(len(budgets.Items)), "rows")
	})
	for _, query := range []string{
		"since=168h&by=wallet,agent", "by=day", "since=8760h&by=wallet,agent,day",
		"since=168h", "by=counterparty", "since=8760h&by=counterparty",
	} {
		b.Run("spending/"+query, func(b *testing.B) {
			fields, _ := request.FromQuery(query)
			filter, err := request.ParseSpendingFilter(fields, service.Context(b.Context()))
			var spending verdict.Spending
			for b.Loop() && err == nil {
				spending, err = service.Spending(b.Context(), filter)
			}
			if err != nil || len(spending.Items) == 0 {
				b.Fatal("no rows: ", err)
			}
			b.ReportMetric(float64(len(spending.Items)), "rows")
		})
	}
}

func serviceWithHistory(b *testing.B) *Service {
	db, err := store.Open(filepath.Join(b.TempDir(), "db"), "signer")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { db.Close() })
	network := chain.Known().Find("base")
	token, _ := network.Listed("USDC")
	limits := new(policy.Policy)
	for i := range byte(historyWallets) {
		wallet := common.Address{1, i}
		limits.Wallets = append(limits.Wallets, policy.Party{Address: wallet})
		limits.Limits = append(limits.Limits, policy.Limit{Wallet: wallet, ChainID: network.ID, Asset: token, PerDay: "1000"})
		limits.DollarLimits = append(limits.DollarLimits, policy.DollarLimit{Wallet: wallet, PerDay: "1000", PerWeek: "5000"})
	}
	const paymentsInCommit = 2000
	random := rand.New(rand.NewPCG(1, 2))
	start := time.Now().Add(-historyLength)
	for first := 0; first < historyPayments; first += paymentsInCommit {
		err := db.Update(func(tx store.Tx) error {
			for i := first; i < first+paymentsInCommit; i++ {
				at := start.Add(historyLength / historyPayments * time.Duration(i))
				if err := addPayment(tx, network.ID, token, uint64(i+1), at, random); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
	}
	var current policy.Current
	current.Store(limits)
	return New(Options{Chains: chain.Networks{network}, Policy: &current, Store: db, Clock: new(clock.Clock), Budgets: sign.Budgets{}})
}

func addPayment(tx store.Tx, chainID uint64, token verdict.Asset, block uint64, at time.Time, random *rand.Rand) error {
	wallet := common.Address{1, byte(random.IntN(historyWallets))}
	payee := random.IntN(historyPayees)
	amount := verdict.AmountOf(1 + random.Uint64N(1e6))
	fee := store.Movement{
		Wallet: wallet, Direction: store.Fee, Amount: verdict.AmountOf(random.Uint64N(1e12)), Dollars: new(verdict.AmountOf(1000)),
		Agent: fmt.Sprint("agent-", wallet[1]), TxHash: common.BigToHash(verdict.AmountOf(random.Uint64()).Big()),
	}
	payment := fee
	payment.Asset = token
	payment.Direction = store.Out
	payment.Amount = amount
	payment.Dollars = &amount
	payment.Counterparty = common.Address{2, byte(payee), byte(payee >> 8)}
	moved := store.MovedBlock{ChainID: chainID, Number: block, Time: uint64(at.Unix()), Movements: []store.Movement{payment, fee}}
	// The ledger forgets what is over a week old.
	if err := tx.AddMovements(moved, nil); err != nil || time.Since(at) > ledger.Week+ledger.Day {
		return err
	}
	budget := ledger.Budget{Account: wallet, ChainID: chainID, Asset: token}
	fees := ledger.Budget{Account: wallet, ChainID: chainID, Fees: true}
	book := tx.Ledger(at)
	book.Describe(ledger.Description{Budget: budget, Price: verdict.Price{Asset: token, Decimals: 6, USD: "1"}})
	book.Mine(ledger.Outcome{
		ChainID: chainID, Name: "payment", MinedTx: ledger.MinedTx{Block: verdict.BlockRef{Number: block}},
		Spent: []ledger.Hold{{Budget: budget, Amount: amount}, {Budget: fees, Amount: fee.Amount}},
	})
	return book.Apply()
}
