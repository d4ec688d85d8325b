package scenarios

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func signedPayment(t *testing.T, signer types.Signer) string {
	t.Helper()
	payment := &types.LegacyTx{To: &friend, Value: ether(1), Gas: params.TxGas, GasPrice: big.NewInt(2 * params.GWei)}
	tx, err := types.SignNewTx(devnet.Wallet.Key, signer, payment)
	gt.Must(t, err)
	raw, err := tx.MarshalBinary()
	gt.Must(t, err)
	return fmt.Sprintf(`{"chainId": 1337, "rawTx": "%#x"}`, raw)
}

func TestChainMismatch(t *testing.T) {
	t.Parallel()
	guard := gt.Start(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL))
	walletRequest := func(inner string) string {
		return fmt.Sprintf(`{"chainId": 1337, "method": "eth_sendTransaction", "params": [{"chainId": %s, "to": %q}]}`, inner, friend)
	}
	runScenarios(t, guard, map[string]scenario{
		"signed for this chain": {signedPayment(t, types.NewEIP155Signer(big.NewInt(1337))), safe, "", "-1 ETH", ""},
		"signed for another": {
			signedPayment(t, types.NewEIP155Signer(big.NewInt(1))),
			reject, "chain-mismatch", "-1 ETH", "for ethereum (1);",
		},
		"signed for all":     {signedPayment(t, types.HomesteadSigner{}), reject, "chain-mismatch", "-1 ETH", "names no chain"},
		"the same id in hex": {walletRequest(`"0x539"`), safe, "", "", ""},
		"another id inside":  {walletRequest("8453"), reject, "chain-mismatch", "", ""},
	})
}

func TestSender(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	chains := gt.Config("chains: {local: {id: 1337, rpc: [%q]}}", node.URL)
	pay := gt.Tx{To: friend, Value: ether(1)}
	fromFaucet := gt.Tx{From: devnet.Faucet.Address, To: friend, Value: ether(1)}

	t.Run("one wallet", func(t *testing.T) {
		guard := gt.Start(t, gt.LocalConfig(node.URL))
		if v := guard.Check(t, pay); v.Wallet == nil || *v.Wallet != wallet || !v.Authorises {
			t.Errorf("wallet = %v, authorises = %t", v.Wallet, v.Authorises)
		}
		gt.Expect(t, guard.Check(t, fromFaucet), review, "sender-unknown")
	})
	t.Run("two wallets", func(t *testing.T) {
		guard := gt.Start(t, chains+fmt.Sprintf("wallets: [{address: %s}, {address: %s}]", wallet, devnet.Faucet.Address))
		gt.Expect(t, guard.Check(t, pay), review, "sender-unknown")
		gt.Expect(t, guard.Check(t, fromFaucet), safe)
	})
	t.Run("no wallets", func(t *testing.T) {
		guard := gt.Start(t, chains)
		gt.Expect(t, guard.Check(t, fromFaucet), safe)
		// What the call asks for is judged even though it cannot be run.
		v := guard.Check(t, gt.Call(usdc, approve, stranger, abi.MaxUint256))
		gt.Expect(t, v, reject, "sender-unknown", "approval-to-eoa", "approval-unlimited")
	})
}

func TestFundsGasAndNonce(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	guard := gt.Start(t, gt.LocalConfig(node.URL, ample("native")))
	const price = 2 * params.GWei
	allButFee := new(big.Int).Sub(ether(100), big.NewInt(21_000*price))
	oneMore := new(big.Int).Add(allButFee, big.NewInt(1))

	runScenarios(t, guard, map[string]scenario{
		"all but the fee": {gt.Tx{To: friend, Value: allButFee, GasPrice: price}, safe, "", "-99.999958 ETH", ""},
		"one wei more": {
			gt.Tx{To: friend, Value: oneMore, GasPrice: price},
			reject, "insufficient-funds", "-99.999958000000000001 ETH", "needs 100.000000000000000001 ETH",
		},
		"all, with no price": {gt.Tx{To: friend, Value: ether(100)}, reject, "insufficient-funds", "-100 ETH", "with the fee"},
		"cannot hold the cap": {
			gt.Tx{To: friend, Value: allButFee, Gas: 30_000, MaxFeePerGas: price},
			reject, "insufficient-funds", "-99.999958 ETH", "",
		},
		"more than it has":    {gt.Tx{To: friend, Value: ether(101)}, reject, "insufficient-funds", "", "holds 100 ETH but needs 101 ETH"},
		"below intrinsic gas": {gt.Tx{To: friend, Gas: 20_999}, reject, "would-revert", "", "intrinsic gas"},
		"out of gas":          {gt.Tx{To: weth, Value: ether(1), Gas: 25_000}, reject, "would-revert", "", "out of gas"},
		"over the gas cap":    {gt.Tx{To: friend, Gas: 1<<24 + 1}, reject, "would-revert", "", "cap of 16777216"},
	})

	node.Mined(t, gt.Tx{To: friend})
	gt.Expect(t, guard.Check(t, gt.Tx{To: friend, Nonce: new(uint64(0))}), reject, "would-revert")
	if v := guard.Check(t, gt.Tx{To: friend, Nonce: new(uint64(5))}); v.Decision != safe || len(v.Evidence.Overrides) != 1 {
		t.Errorf("a later nonce: %s with overrides %q", v.Decision, v.Evidence.Overrides)
	}
}

func TestEachVerdictReadsTheNewestBlock(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	guard := gt.Start(t, gt.LocalConfig(node.URL, ample(usdc)))
	pay := gt.Call(usdc, transfer, friend, 1)
	gt.Expect(t, guard.Check(t, pay), reject, "insufficient-funds", "would-revert")

	receipt := node.Do(t, usdc, mint, wallet, 1)
	v := guard.Check(t, pay)
	gt.Expect(t, v, safe)
	if block := v.Evidence.Block; block.Hash != receipt.BlockHash || block.Number != receipt.BlockNumber.Uint64() {
		t.Errorf("block = %+v, want %s", block, receipt.BlockHash)
	}
}

func TestContractsSeeTheRealChain(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	guard := gt.Start(t, gt.LocalConfig(node.URL)+fmt.Sprintf("trusted: [{address: %s}]", gadget))
	var receipts []*types.Receipt
	for range 3 {
		receipts = append(receipts, node.Mined(t, gt.Tx{To: friend}))
	}
	for _, r := range receipts {
		gt.Expect(t, guard.Check(t, gt.Call(gadget, "requireBlock(uint256,bytes32,uint256)", r.BlockNumber, r.BlockHash, 1337)), safe)
	}
}

func TestADataSuffixCannotCompleteACall(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	whole := pay(1).Data
	batch := func(data, suffix hexutil.Bytes) string {
		const format = `{"dryRun": true, "calls": [{"to": %q, "data": %q}], "capabilities": {"dataSuffix": {"value": %q}}}`
		return fmt.Sprintf(format, usdc, data, suffix)
	}
	runScenarios(t, w.guard, map[string]scenario{
		"after the arguments": {batch(whole, hexutil.Bytes{0xab}), safe, "request-remark", "-1 USDC", "with the extra bytes 0xab"},
		"as the last of them": {batch(whole[:36], whole[36:]), review, "calldata-noncanonical request-remark", "-1 USDC", "dataSuffix"},
	})
}
