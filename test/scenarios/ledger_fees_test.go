package scenarios

import (
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// These tests are about requests that differ only in their fees, which no digest covers.

// burner uses all the gas that it is given once the alarm is paid.
var burner = common.Address{0x53}

const (
	// At this price, the larger gas limit costs 0.009 ETH, of a budget of 0.01.
	gasPrice           = 10 * params.GWei
	muchGas, littleGas = 900_000, 30_000
)

// watchFees also returns a function that fails the test if the wallet has paid more than its budget for fees.
func watchFees(t *testing.T) (w *watched, expectWithinBudget func()) {
	t.Helper()
	const wakesAt = 26
	code := program.New().Op(vm.PUSH20).Append(alarm[:]).Op(vm.BALANCE).Push(wakesAt).Op(vm.JUMPI, vm.STOP, vm.JUMPDEST, vm.INVALID)
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{burner: code.Bytes()}})
	before, err := node.BalanceAt(t.Context(), wallet, nil)
	gt.Must(t, err)
	return watch(t, node, "", `policy: {fees: [{max: "0.01"}]}`), func() {
		after, err := node.BalanceAt(t.Context(), wallet, nil)
		gt.Must(t, err)
		if paid := new(big.Int).Sub(before, after); paid.Cmp(big.NewInt(params.Ether/100)) > 0 {
			t.Errorf("%d wei were paid under a budget of 0.01 ETH", paid)
		}
	}
}

func burning(gas uint64) gt.Tx {
	tx := gt.Call(burner, "claim()")
	tx.Gas = gas
	tx.GasPrice = gasPrice
	return tx
}

// mineAsAsked signs a transaction with the very gas and price of its request, and the wallet's next nonce.
func (w *watched) mineAsAsked(tx gt.Tx) {
	w.t.Helper()
	fields := &types.LegacyTx{Nonce: *w.withNonce(tx, 0).Nonce, To: &tx.To, Data: tx.Data, Gas: tx.Gas, GasPrice: big.NewInt(gasPrice)}
	signed := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), fields)
	gt.Must(w.t, w.node.SendTransaction(w.t.Context(), signed))
	w.until("it to be mined", func() bool {
		w.node.Mine()
		_, err := w.node.TransactionReceipt(w.t.Context(), signed.Hash())
		return err == nil
	})
	w.catchUp()
}

func TestACheapTransactionFreesNoFeeOfACostlyOne(t *testing.T) {
	t.Parallel()
	asItIs := func(tx gt.Tx) any { return tx }
	asBatch := func(tx gt.Tx) any {
		return map[string]any{"from": wallet, "calls": []gt.Tx{{To: tx.To, Data: tx.Data}}}
	}
	for name, askAbout := range map[string]func(gt.Tx) any{"a transaction": asItIs, "a batch": asBatch} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, expectWithinBudget := watchFees(t)
			held := 0
			for range 3 {
				if w.guard.Check(t, fromWallet(burning(muchGas))).Authorises {
					held++
					w.allowed(askAbout(burning(littleGas)))
					w.mineAsAsked(burning(littleGas))
				}
			}
			w.byOther(gt.Tx{To: alarm, Value: common.Big1})
			for range held {
				w.mineAsAsked(burning(muchGas))
			}
			expectWithinBudget()
		})
	}
}

// Whoever has the transactions of both files can pick the costlier one for each nonce.
func TestFoundryFilesWithOtherGasLimitsAreNoRivals(t *testing.T) {
	t.Parallel()
	w, expectWithinBudget := watchFees(t)
	var picked []gt.Tx
	for costly := range 3 {
		var transactions []gt.Tx
		for later := range uint64(3) {
			transactions = append(transactions, w.withNonce(burning(littleGas), later))
		}
		transactions[costly].Gas = muchGas
		file := strings.ReplaceAll(foundryFile(transactions...), `"value"`, `"gasPrice": "0x2540be400", "value"`)
		if w.guard.Check(t, file).Authorises {
			picked = append(picked, transactions[costly])
		}
	}
	if len(picked) == 0 {
		t.Fatal("no file was allowed")
	}
	w.byOther(gt.Tx{To: alarm, Value: common.Big1})
	for _, tx := range picked {
		w.mineAsAsked(tx)
	}
	expectWithinBudget()
}
