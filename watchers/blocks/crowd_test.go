package blocks

import (
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/watchers"
)

// crowdWith returns some idle addresses, followed by the given ones.
func crowdWith(idle int, last ...common.Address) []common.Address {
	var addresses []common.Address
	for i := range idle {
		addresses = append(addresses, common.BytesToAddress(crypto.Keccak256(big.NewInt(int64(i)).Bytes())))
	}
	return append(addresses, last...)
}

// changeOverrides has the relay pass each eth_call through change, which may also answer it.
func (r *rig) changeOverrides(change func(call *relay.Call) string) {
	r.relay.OnCall(func(call *relay.Call) string {
		if call.Method != "eth_call" {
			return ""
		}
		return change(call)
	})
}

func TestACrowdCostsFewCalls(t *testing.T) {
	// This is more than geth takes in one filter.
	r := newRig(t, crowdWith(chain.MaxFilterAddresses+200, wallet.Address)...)
	r.pay()
	r.start()
	r.expect(r.pull())
	r.expect(r.pay())
	r.reaches(watchers.Watching, "")
	_, _, methods := r.asked()
	for _, method := range []string{"eth_getBalance", "eth_getTransactionCount", "eth_getCode", "eth_getBlockReceipts"} {
		if methods[method] > 0 {
			t.Errorf("%s was called %d times", method, methods[method])
		}
	}
}

func TestACrowdHidesNoEvent(t *testing.T) {
	for name, change := range map[string]func(*relay.Call) string{
		"takes overrides":   func(*relay.Call) string { return "" },
		"refuses overrides": func(*relay.Call) string { return relay.Error(-32602, "too many arguments, want at most 2") },
		"fails calls":       func(*relay.Call) string { return relay.Error(-32603, "internal error") },
		"ignores overrides": func(call *relay.Call) string {
			call.Params = call.Params[:2]
			return ""
		},
		"gives calls little gas": func(call *relay.Call) string {
			call.Params[0] = json.RawMessage(strings.Replace(string(call.Params[0]), `"gas":"0x1000000"`, `"gas":"0xc0000"`, 1))
			return ""
		},
	} {
		t.Run("the node "+name, func(t *testing.T) {
			r := newRig(t, crowdWith(20, wallet.Address, till)...)
			r.changeOverrides(change)
			r.send(faucet, till, 5, nil)
			r.start()
			r.expect(r.pay())
			r.expect(r.drain(till))
			// Another pays for this authorisation of no delegate, so only the wallet's nonce shows it.
			r.expect(r.delegate(common.Address{}))

			r.stop()
			r.mine(20)
			authorised := r.delegate(common.Address{})
			r.mine(20)
			r.start()
			r.expect(authorised)
		})
	}
}

// clearNoncesInOverrides makes the node one that takes an override of an account's code to set its nonce to zero.
func (r *rig) clearNoncesInOverrides() {
	r.changeOverrides(func(call *relay.Call) string {
		call.Params[2] = json.RawMessage(strings.ReplaceAll(string(call.Params[2]), `{"code"`, `{"nonce":"0x0","code"`))
		return ""
	})
}

func TestAFirstTransactionShowsWhereOverridesClearNonces(t *testing.T) {
	r := newRig(t, crowdWith(20, wallet.Address)...)
	r.clearNoncesInOverrides()
	r.start()
	r.expect(r.pay())
	r.expect(r.pay())
}

func TestATopUpHidesNoPaymentWhereOverridesClearNonces(t *testing.T) {
	r := newRig(t, crowdWith(20, wallet.Address)...)
	r.clearNoncesInOverrides()
	r.down()
	paid := r.pay()
	r.send(faucet, wallet.Address, params.Ether, nil)
	r.mine(maxWholeRange)
	r.start()
	r.expect(paid)
}

func TestACensusAgreesWithSingleReads(t *testing.T) {
	for name, amsterdam := range map[string]bool{"Osaka": false, "Amsterdam": true} {
		t.Run(name, func(t *testing.T) {
			node, err := devnet.Start(devnet.Options{ChainID: 1337, Amsterdam: amsterdam})
			must(t, err)
			defer node.Close()
			receipt, err := node.Send(t.Context(), wallet, faucet.Address, common.Big1, nil)
			must(t, err)
			network := &chain.Network{ID: 1337, Stack: chain.Ethereum, Endpoints: []chain.Endpoint{{URL: node.URL}}}
			census := chain.Census{Client: chain.NewClient(network), Block: receipt.BlockHash}
			addresses := crowdWith(500, wallet.Address, token)
			atLeast := map[common.Address]uint64{}
			for _, address := range addresses {
				atLeast[address] = 0
			}
			balances, err := census.Balances(t.Context(), addresses)
			must(t, err)
			nonces, err := census.Nonces(t.Context(), atLeast)
			must(t, err)
			if len(balances) != len(addresses) || len(nonces) != len(addresses) {
				t.Fatalf("%d balances and %d nonces were read of %d", len(balances), len(nonces), len(addresses))
			}
			for _, address := range addresses[498:] {
				balance, err := node.BalanceAt(t.Context(), address, nil)
				must(t, err)
				nonce, err := node.NonceAt(t.Context(), address, nil)
				must(t, err)
				got := balances[address]
				if got.Amount.Cmp(balance) != 0 || got.HasCode != (address == token) || nonces[address] != nonce {
					t.Errorf("%s: got %+v and nonce %d, want %s and %d", address, got, nonces[address], balance, nonce)
				}
			}
		})
	}
}
