package signer_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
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
	// Each transaction is mined, off the clock, so that none is judged on top of the one before.
	sends := func(send func(*testing.B)) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				send(b)
				b.StopTimer()
				a.node.Mine()
				b.StartTimer()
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
	compare("send", sends(func(b *testing.B) {
		b.StopTimer()
		nonce, err := a.node.PendingNonceAt(b.Context(), a.Address)
		gt.Must(b, err)
		raw, err := types.MustSignNewTx(a.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.DynamicFeeTx{
			Nonce: nonce, To: &friend, Value: common.Big1, Gas: 21_000, GasTipCap: big.NewInt(1e6), GasFeeCap: big.NewInt(2e9),
		}).MarshalBinary()
		gt.Must(b, err)
		b.StartTimer()
		resultOf[string](b, gate.ask(sendRaw, hexutil.Bytes(raw)))
	}), sends(func(b *testing.B) { resultOf[string](b, a.ask("eth_sendTransaction", pay(common.Big1))) }))
}
