package signer_test

import (
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/clearwatch/clearwatch/client"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// BenchmarkSigner times a request through the signer, beside the same without it.
func BenchmarkSigner(b *testing.B) {
	a := startWorld(b).newAgent(b)
	a.options.URL = a.URL
	a.restart()
	compare := func(name string, direct, throughSigner func(*testing.B)) {
		b.Run(name+"/http", direct)
		b.Run(name+"/signer", throughSigner)
	}
	checks := func(request object) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				if answer := a.checkDirectly(with(request, "from", a.Address)); !strings.Contains(answer, `"authorises":true`) {
					b.Fatalf("%.300s", answer)
				}
			}
		}
	}
	asks := func(method string, params ...any) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				resultOf[string](b, a.ask(method, params...))
			}
		}
	}
	gate := &agent{world: a.world, t: b, url: a.URL + "/rpc"}

	compare("typed data", checks(object{"typedData": vote(1337)}), asks("eth_signTypedData_v4", a.Address, vote(1337)))
	long := vote(1337)
	long["types"] = object{"Vote": []object{{"name": "reason", "type": "string"}}}
	long["message"] = object{"reason": strings.Repeat("Some words. ", 5000)}
	compare("typed data of 60 kB", checks(object{"typedData": long}), asks("eth_signTypedData_v4", a.Address, long))
	compare("read", func(b *testing.B) {
		for b.Loop() {
			resultOf[string](b, gate.ask("eth_blockNumber"))
		}
	}, asks("eth_blockNumber"))
}

// BenchmarkPayment times a payment through the signer, beside one by an agent that holds its key and uses the gate as its node.
func BenchmarkPayment(b *testing.B) {
	a := startWatchedWorld(b, 40*time.Millisecond).newAgent(b)
	a.options.URL = a.URL
	a.restart()
	gate, err := rpc.DialOptions(b.Context(), a.URL+"/rpc/local", rpc.WithHeader("Authorization", "Bearer "+a.token))
	gt.Must(b, err)
	defer gate.Close()

	timePayments := func(send func() common.Hash) func(*testing.B) {
		return func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				hash := send()
				times = append(times, time.Since(began))
				b.StopTimer()
				a.mineUntilSeen(hash)
				b.StartTimer()
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2]), "p50-ns")
		}
	}
	b.Run("gate", timePayments(func() common.Hash { return a.payAtGate(gate) }))
	b.Run("signer", timePayments(func() common.Hash { return resultOf[common.Hash](b, a.ask("eth_sendTransaction", pay(common.Big1))) }))
}

// payAtGate does what a wallet library does for a payment, with all of its lookups in one batch.
func (a *agent) payAtGate(gate *rpc.Client) (hash common.Hash) {
	var nonce, gas hexutil.Uint64
	var tip hexutil.Big
	var head struct{ BaseFeePerGas hexutil.Big }
	gt.Must(a.t, gate.BatchCall([]rpc.BatchElem{
		{Method: "eth_getTransactionCount", Args: []any{a.Address, "pending"}, Result: &nonce},
		{Method: "eth_estimateGas", Args: []any{with(pay(common.Big1), "from", a.Address)}, Result: &gas},
		{Method: "eth_maxPriorityFeePerGas", Result: &tip},
		{Method: "eth_getBlockByNumber", Args: []any{"latest", false}, Result: &head},
	}))
	feeCap := new(big.Int).Lsh(head.BaseFeePerGas.ToInt(), 1)
	feeCap.Add(feeCap, tip.ToInt())
	raw, err := types.MustSignNewTx(a.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.DynamicFeeTx{
		Nonce: uint64(nonce), To: &friend, Value: common.Big1, Gas: uint64(gas), GasTipCap: tip.ToInt(), GasFeeCap: feeCap,
	}).MarshalBinary()
	gt.Must(a.t, err)
	gt.Must(a.t, gate.Call(&hash, sendRaw, hexutil.Bytes(raw)))
	return hash
}

// mineUntilSeen waits for the daemon to see a transaction mined, so that the next is not judged on top of it.
func (a *agent) mineUntilSeen(hash common.Hash) {
	a.node.Mine()
	newest := a.verdicts(verdict.Safe)[0]
	daemon, err := client.New(client.Options{URL: a.URL, DID: a.DID, Token: a.token})
	gt.Must(a.t, err)
	a.await("the daemon has seen the block", func() bool {
		status, err := daemon.Status(a.t.Context(), newest.ID)
		gt.Must(a.t, err)
		return status.State == verdict.Mined && *status.TxHash == hash
	})
}
