package scenarios

import (
	"fmt"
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
	return watch(t, node, "", `policy: {fees: [{max: "0.01"}]}`+"\ngate: {enabled: true}"), func() {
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

// atPrice gives each transaction of a Foundry file a gas price.
func atPrice(file string, price int64) string {
	return strings.ReplaceAll(file, `"value"`, fmt.Sprintf(`"gasPrice": "%#x", "value"`, price))
}

// signedAsAsked signs a transaction with the very gas, price and nonce of its request.
func signedAsAsked(tx gt.Tx) *types.Transaction {
	fields := &types.LegacyTx{Nonce: *tx.Nonce, To: &tx.To, Data: tx.Data, Gas: tx.Gas, GasPrice: new(big.Int).SetUint64(tx.GasPrice)}
	return types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), fields)
}

// postAsAsked leaves such a transaction pending.
func (w *watched) postAsAsked(tx gt.Tx) common.Hash {
	w.t.Helper()
	signed := signedAsAsked(tx)
	gt.Must(w.t, w.node.SendTransaction(w.t.Context(), signed))
	return signed.Hash()
}

// mineAsAsked gives the transaction the wallet's next nonce.
func (w *watched) mineAsAsked(tx gt.Tx) {
	w.t.Helper()
	hash := w.postAsAsked(w.withNonce(tx, 0))
	w.until("it to be mined", func() bool {
		w.node.Mine()
		_, err := w.node.TransactionReceipt(w.t.Context(), hash)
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
		file := atPrice(foundryFile(transactions...), gasPrice)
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

// While the cheap transactions wait, those of the costly file can still take their place.
func TestACheapFileFreesNoFeeOfItsRival(t *testing.T) {
	t.Parallel()
	w, expectWithinBudget := watchFees(t)
	transactions := []gt.Tx{w.withNonce(burning(muchGas/2), 0), w.withNonce(burning(muchGas/2), 1)}
	const cheapPrice = gasPrice / 5
	file := w.allowed(atPrice(foundryFile(transactions...), gasPrice))
	w.allowed(atPrice(foundryFile(transactions...), cheapPrice))
	for _, tx := range transactions {
		tx.GasPrice = cheapPrice
		hash := w.postAsAsked(tx)
		w.until("it to be seen", func() bool {
			seen := w.status(file).TxHash
			return seen != nil && *seen == hash
		})
	}
	next := w.withNonce(burning(muchGas*8/9), 2)
	isNextSafe := w.guard.Check(t, fromWallet(next)).Authorises
	for _, tx := range transactions {
		w.postAsAsked(tx)
	}
	w.postAs(devnet.Faucet, gt.Tx{To: alarm, Value: common.Big1}, 50)
	w.catchUp()
	if isNextSafe {
		w.mineAsAsked(next)
	}
	expectWithinBudget()
}
