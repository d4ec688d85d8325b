package scenarios

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// These nodes are go-ethereum under another chain's id. They show that each
// chain's rules are applied, not that the real chain follows them.

func guardOn(t *testing.T, name, url string, token common.Address) *gt.Guard {
	t.Helper()
	const config = "chains: {%s: {rpc: [%q], poll: 24h, safe_api: \"off\"}}\n" +
		"wallets: [{address: %s, limits: [%s, %s]}]\n" +
		"trusted: [{address: %s}]"
	return gt.Start(t, gt.Config(config, name, url, wallet, ample("native"), ample(token), gadget))
}

func TestFeeEqualsTheReceipt(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]devnet.Options{
		"ethereum": {ChainID: 1},
		"sepolia":  {ChainID: 11155111, Amsterdam: true},
	} {
		t.Run(name, func(t *testing.T) {
			node := gt.StartNode(t, options)
			fund(t, node, usdc, "TEST", 6)
			guard := guardOn(t, name, node.URL, usdc)
			for changes, tx := range map[string]gt.Tx{
				// Amsterdam also logs a payment of the coin as a Transfer.
				"-1 ETH":     {To: friend, Value: ether(1)},
				"-1000 TEST": gt.Call(usdc, transfer, stranger, dollars(1000)),
			} {
				tx.MaxPriorityFeePerGas = params.GWei
				v := guard.Check(t, tx)
				gt.Expect(t, v, safe)
				if got := gt.Changes(v); !slices.Equal(got, []string{changes}) || len(v.Effects.Transfers) != 1 {
					t.Errorf("changes = %q with %d transfers, want %q with one", got, len(v.Effects.Transfers), changes)
				}
				receipt := node.Mined(t, tx)
				paid := new(big.Int).Mul(receipt.EffectiveGasPrice, new(big.Int).SetUint64(receipt.GasUsed))
				if fee := v.Effects.Fee; fee.Gas != receipt.GasUsed || fee.Total.Big().Cmp(paid) != 0 {
					t.Errorf("fee = %d gas for %s, but the receipt has %d for %s", fee.Gas, fee.Total, receipt.GasUsed, paid)
				}
			}
		})
	}
}

func TestRollupFee(t *testing.T) {
	t.Parallel()
	guard := guardWithOracle(t, devnet.Code("FeeOracle"))

	const price = 2 * params.GWei
	signed, err := types.NewTx(&types.DynamicFeeTx{
		ChainID: big.NewInt(10), To: &friend, Value: ether(1), Gas: 21_000, GasTipCap: big.NewInt(price), GasFeeCap: big.NewInt(price),
	}).MarshalBinary()
	gt.Must(t, err)
	// The empty v, r and s take a byte each.
	unsignedSize := int64(len(signed) - 3)
	l1 := unsignedSize*params.GWei + 21_000*2

	fee := guard.Check(t, gt.Tx{To: friend, Value: ether(1), GasPrice: price, Gas: 21_000, Nonce: new(uint64(0))}).Effects.Fee
	if fee.L1.Big().Int64() != l1 || fee.Total.Big().Int64() != l1+21_000*price {
		t.Errorf("fee = %+v, want %d for L1", fee, l1)
	}
	// What the wallet has yet to fill in is priced at a few bytes more than it takes here.
	open := guard.Check(t, gt.Tx{To: friend, Value: ether(1)}).Effects.Fee.L1.Big().Int64()
	if open < l1 || open > l1+8*params.GWei {
		t.Errorf("with no nonce, gas or price, the L1 fee is %d, and with them %d", open, l1)
	}
	allButGas := new(big.Int).Sub(ether(100), big.NewInt(21_000*price))
	gt.Expect(t, guard.Check(t, gt.Tx{To: friend, Value: allButGas, GasPrice: price}), reject, "insufficient-funds")
}

func TestOperatorFeeIsReservedForTheGasLimit(t *testing.T) {
	t.Parallel()
	const gasLimit, price = 1_000_000, 2 * params.GWei
	guard := guardWithOracle(t, devnet.Code("FeeOracle"))
	fee := guard.Check(t, gt.Tx{To: friend, Value: ether(1), GasPrice: price, Gas: gasLimit}).Effects.Fee
	// The oracle asks 2 wei for each unit of gas.
	if unused := fee.Max.Minus(fee.Total).Big().Int64(); unused != (gasLimit-21_000)*(price+2) {
		t.Errorf("the unused gas can cost %d more", unused)
	}
}

func TestOnlyAnOracleWithoutTheFunctionHasNoOperatorFee(t *testing.T) {
	t.Parallel()
	push := func(signature string) string { return "63" + common.Bytes2Hex(crypto.Keccak256([]byte(signature))[:4]) }
	// This code answers getL1Fee with 1, and reverts on any other call.
	older := "5f3560e01c" + push("getL1Fee(bytes)") + "14601157" + "5f5ffd" + "5b60015f5260205ff3"
	failing := older + push("getOperatorFee(uint256)")
	payment := gt.Tx{To: friend, Value: ether(1)}

	v := guardWithOracle(t, common.FromHex(older)).Check(t, payment)
	if v.Decision != safe || v.Effects.Fee.L1.Big().Int64() != 1 {
		t.Errorf("an older oracle gives %s with %+v", v.Decision, v.Findings)
	}
	v = guardWithOracle(t, common.FromHex(failing)).Check(t, payment)
	if v.Decision == safe {
		t.Errorf("an oracle whose function fails gives safe, with the fee %+v", v.Effects.Fee)
	}
}

func guardWithOracle(t *testing.T, code []byte) *gt.Guard {
	t.Helper()
	oracle := common.HexToAddress("0x420000000000000000000000000000000000000F")
	node := gt.StartNode(t, devnet.Options{ChainID: 10, Code: map[common.Address][]byte{oracle: code}})
	return guardOn(t, "optimism", node.URL, usdc)
}

// The oracle here asks a gwei for each byte.
func TestRollupFeeCoversAllThatIsSent(t *testing.T) {
	t.Parallel()
	oracle := common.HexToAddress("0x420000000000000000000000000000000000000F")
	node := gt.StartNode(t, devnet.Options{ChainID: 10, Code: map[common.Address][]byte{oracle: devnet.Code("FeeOracle")}})
	guard := guardOn(t, "optimism", node.URL, usdc)
	feeOf := func(request any) int64 { return guard.Check(t, request).Effects.Fee.L1.Big().Int64() }
	payment := gt.Tx{To: friend, Value: common.Big1}
	alone := feeOf(payment)

	const calls = 20
	batch := map[string]any{"from": wallet, "calls": slices.Repeat([]gt.Tx{payment}, calls)}
	if got := feeOf(batch); got != calls*alone {
		t.Errorf("the batch is priced at %d, and its calls at %d if they are sent one by one", got, calls*alone)
	}

	const leastAuthorizationSize = common.AddressLength + crypto.SignatureLength
	delegating := map[string]any{
		"from": wallet, "to": friend, "value": "0x1",
		"authorizationList": []any{map[string]any{"chainId": 10, "address": common.Address{}, "nonce": 1}},
	}
	if more := feeOf(delegating) - alone; more < leastAuthorizationSize*params.GWei {
		t.Errorf("an authorisation adds only %d", more)
	}
}

func TestArbitrumBillsL1AsGas(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, gt.StartNode(t, devnet.Options{ChainID: 42161}).URL)
	node.OnCall(func(call *relay.Call) string {
		switch call.Method {
		case "eth_estimateGas":
			return relay.Result(`"0x186a0"`)
		case "eth_call":
			return relay.Error(-32000, "intrinsic gas too low")
		}
		return ""
	})
	guard := guardOn(t, "arbitrum", node.URL, usdc)
	if fee := guard.Check(t, gt.Tx{To: friend, Gas: 40_000_000}).Effects.Fee; fee == nil || fee.Gas != 100_000 {
		t.Errorf("fee = %+v, want the node's 100000 gas", fee)
	}
	gt.Expect(t, guard.Check(t, gt.Tx{To: friend, Gas: 21_000}), reject, "would-revert")
}

// This node asks 500,000 gas for the L1 data of any transaction, on top of the 21,000 of a payment.
func TestArbitrumBillsL1ForEachCallOfABatch(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, gt.StartNode(t, devnet.Options{ChainID: 42161}).URL)
	node.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_estimateGas" {
			return relay.Result(`"0x7f328"`)
		}
		return ""
	})
	guard := guardOn(t, "arbitrum", node.URL, usdc)
	payment := gt.Tx{To: friend, Value: common.Big1}
	alone := guard.Check(t, payment).Effects.Fee

	const calls = 3
	fee := guard.Check(t, map[string]any{"from": wallet, "calls": slices.Repeat([]gt.Tx{payment}, calls)}).Effects.Fee
	if fee.Gas != calls*521_000 || fee.Max.Cmp(alone.Max.Share(calls, 1)) != 0 {
		t.Errorf("the batch's fee is %+v, and that of each of its %d calls is %+v", fee, calls, alone)
	}
}

func TestMonad(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{ChainID: 143})
	guard := guardOn(t, "monad", node.URL, usdc)
	within := gt.Tx{To: friend, Value: ether(89)}
	below := gt.Tx{To: friend, Value: ether(95)}
	rest := func() {
		node.Mine()
		node.Mine()
	}

	fee := guard.Check(t, gt.Tx{To: friend, Gas: 20_000_000, GasPrice: 2 * params.GWei}).Effects.Fee
	if fee.Quantity(fee.Total) != "0.04 MON" {
		t.Errorf("fee = %+v, want the whole gas limit", fee)
	}
	gt.Expect(t, guard.Check(t, below), safe)

	node.Mined(t, gt.Tx{To: friend})
	gt.Expect(t, guard.Check(t, within), safe)
	gt.Expect(t, guard.Check(t, below), reject, "would-revert")
	node.Mine()
	gt.Expect(t, guard.Check(t, below), reject, "would-revert")
	node.Mine()
	gt.Expect(t, guard.Check(t, below), safe)

	delegate(t, node, gadget)
	rest()
	gt.Expect(t, guard.Check(t, within), safe)
	gt.Expect(t, guard.Check(t, below), reject, "would-revert")
}

// delegate gives the wallet a contract's code, under EIP-7702.
func delegate(t *testing.T, node gt.Node, to common.Address) {
	t.Helper()
	nonce, err := node.NonceAt(t.Context(), wallet, nil)
	gt.Must(t, err)
	chainID := uint256.NewInt(node.ChainID)
	auth, err := types.SignSetCode(devnet.Wallet.Key, types.SetCodeAuthorization{ChainID: *chainID, Address: to, Nonce: nonce + 1})
	gt.Must(t, err)
	tx, err := types.SignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(chainID.ToBig()), &types.SetCodeTx{
		ChainID: chainID, Nonce: nonce, To: friend, Gas: 100_000, AuthList: []types.SetCodeAuthorization{auth},
		GasTipCap: uint256.NewInt(params.GWei), GasFeeCap: uint256.NewInt(10 * params.GWei),
	})
	gt.Must(t, err)
	gt.Must(t, node.SendTransaction(t.Context(), tx))
	node.Mine()
}

func TestEffectsAreJudgedBehindAnyCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	delegate(t, w.node, gadget)
	asWallet := func(inner gt.Tx) gt.Tx {
		return gt.Call(wallet, "attempt(address,bytes)", inner.To, []byte(inner.Data))
	}
	runScenarios(t, w.guard, map[string]scenario{
		"allowance": {asWallet(gt.Call(usdc, approve, stranger, 1)), reject, "approval-to-eoa approval-hidden metadata-untrusted", "", ""},
		"NFT":       {asWallet(gt.Call(art, approve, stranger, 7)), reject, "approval-to-eoa approval-hidden metadata-untrusted", "", ""},
		"blocked":   {asWallet(gt.Call(usdc, transfer, outlaw, 1)), reject, "address-blocked metadata-untrusted", "-0.000001 USDC", ""},
	})
}

func TestNativeCodeIsHandedToTheNode(t *testing.T) {
	t.Parallel()
	// Each address is native on its chain. Here it holds an ordinary token, which
	// the node can run.
	for name, native := range map[string]struct {
		chainID uint64
		address string
	}{
		"base":     {8453, "0xb200000000000000000001000000000000000abc"},
		"arbitrum": {42161, "0x64"},
		"monad":    {143, "0x1000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			token := common.HexToAddress(native.address)
			node := gt.StartNode(t, devnet.Options{ChainID: native.chainID, Code: map[common.Address][]byte{token: devnet.Code("Token")}})
			fund(t, node, token, "NAT", 6)
			node.Do(t, token, approve, gadget, dollars(5))
			pull := devnet.Calldata("transferFrom(address,address,uint256)", wallet, friend, dollars(5))

			for engine, lacks := range map[string][]string{"eth_simulateV1": nil, "debug_traceCall": {"eth_simulateV1"}} {
				endpoint := relay.Start(t, node.URL)
				endpoint.Without(lacks...)
				guard := guardOn(t, name, endpoint.URL, token)
				runScenarios(t, guard, map[string]scenario{
					engine + " whole balance": {gt.Call(token, transfer, friend, dollars(1000)), safe, "", "-1000 NAT", ""},
					engine + " inner call":    {gt.Call(gadget, "attempt(address,bytes)", token, []byte(pull)), safe, "", "-5 NAT", ""},
					engine + " revert": {
						gt.Call(token, transfer, friend, dollars(1001)),
						reject, "insufficient-funds would-revert", "", "balance too low",
					},
				})
				v := guard.Check(t, gt.Call(gadget, "attempt(address,bytes)", token, []byte{}).Paying(ether(1)))
				changes := gt.Changes(v)
				if string(v.Evidence.Engine) != engine || len(changes) != 1 || !strings.HasPrefix(changes[0], "-1 ") {
					t.Errorf("engine %q gives changes %q, want %q and one coin less", v.Evidence.Engine, changes, engine)
				}
			}

			endpoint := relay.Start(t, node.URL)
			endpoint.Without("eth_simulateV1", "debug_traceCall")
			runScenarios(t, guardOn(t, name, endpoint.URL, token), map[string]scenario{
				"neither method": {
					gt.Call(token, transfer, friend, 1),
					review, "simulation-failed", "", "only the chain's node can run it",
				},
			})
		})
	}
}

func TestTheNodeShowsContractsAGasPrice(t *testing.T) {
	t.Parallel()
	native := common.HexToAddress("0x1000")
	node := gt.StartNode(t, devnet.Options{ChainID: 143, Code: map[common.Address][]byte{native: devnet.Code("Gadget")}})
	for _, lacks := range [][]string{nil, {"eth_simulateV1"}} {
		endpoint := relay.Start(t, node.URL)
		endpoint.Without(lacks...)
		v := guardOn(t, "monad", endpoint.URL, usdc).Check(t, gt.Call(native, "refundIfFree()").Paying(ether(1)))
		if changes := gt.Changes(v); !slices.Equal(changes, []string{"-1 MON"}) {
			t.Errorf("with %s the changes are %q", v.Evidence.Engine, changes)
		}
	}
}

func TestCodeThatGethCannotRunIsNeverRunLocally(t *testing.T) {
	t.Parallel()
	stylus := common.Address{0x57}
	node := relay.Start(t, gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{stylus: hexutil.MustDecode("0xeff00000")}}).URL)
	node.Without("eth_simulateV1", "debug_traceCall")
	guard := gt.Start(t, gt.LocalConfig(node.URL)+"trusted: [{address: "+gadget.Hex()+"}]")
	// In geth the inner call would fail, and the outer one would pass with no effects.
	gt.Expect(t, guard.Check(t, gt.Call(gadget, "attempt(address,bytes)", stylus, []byte{1})), review, "simulation-failed")
}

func TestRecipientOnAnotherChain(t *testing.T) {
	t.Parallel()
	treasury := common.Address{0x7e}
	here := gt.StartNode(t, devnet.Options{})
	there := gt.StartNode(t, devnet.Options{ChainID: 1338, Code: map[common.Address][]byte{treasury: devnet.Code("Gadget")}})
	const config = "chains: {here: {id: 1337, rpc: %q, safe_api: off}, there: {id: 1338, rpc: %q, safe_api: off}}\n" +
		"wallets: [{address: %s}]"
	chains := gt.Config(config, here.URL, there.URL, wallet)
	request := fmt.Sprintf(`{"chain": "here", "to": %q, "value": "1"}`, treasury)
	for entry, codes := range map[string][]string{
		"":                                       {"recipient-wrong-chain"},
		"trusted: [{address: IT}]":               {"recipient-wrong-chain"},
		"safes: [{address: IT}]":                 {"recipient-wrong-chain"},
		"safes: [{address: IT, chains: [here]}]": nil,
		"trusted: [{address: IT, chains: [here]}]": nil,
	} {
		decision := safe
		if codes != nil {
			decision = review
		}
		gt.Expect(t, gt.Start(t, chains+strings.Replace(entry, "IT", treasury.Hex(), 1)).Check(t, request), decision, codes...)
	}
}

func TestAStuckEndpointHidesNoChange(t *testing.T) {
	t.Parallel()
	node := funded(t)
	var oldHead json.RawMessage
	gt.Must(t, node.Client.Client().CallContext(t.Context(), &oldHead, "eth_getBlockByNumber", "latest", false))
	stuck := relay.Start(t, node.URL)
	stuck.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getBlockByNumber" && string(call.Params[0]) == `"latest"` {
			return relay.Result(string(oldHead))
		}
		return ""
	})
	node.Mined(t, pay(1000))
	guard := gt.Start(t, strings.Replace(gt.LocalConfig(node.URL), "rpc: [", fmt.Sprintf("rpc: [%q, ", stuck.URL), 1))
	gt.Expect(t, guard.Check(t, pay(1)), reject, "insufficient-funds", "would-revert")
}
