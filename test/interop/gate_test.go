//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// gateClient returns the command with which a program sends a transaction. With
// async it does not wait for the receipt.
type gateClient func(url, key string, tx gt.Tx, async bool) (words, env []string)

func viemSend(url, key string, tx gt.Tx, async bool) (words, env []string) {
	if async {
		env = []string{"ASYNC=1"}
	}
	return []string{"node", "gate.mjs", url, key, tx.To.Hex(), tx.Value.String(), tx.Data.String()}, env
}

func castSend(url, key string, tx gt.Tx, async bool) (words, env []string) {
	words = []string{foundry("cast"), "send", "--rpc-url", url, "--private-key", key, "--value", tx.Value.String()}
	words = append(words, tx.To.Hex(), tx.Data.String())
	if async {
		words = append(words, "--async")
	}
	if tx.Nonce != nil {
		words = append(words, "--nonce", fmt.Sprint(*tx.Nonce))
	}
	return words, []string{"HOME=" + os.TempDir(), "ETH_POLL_INTERVAL=1"}
}

func TestGate(t *testing.T) {
	for name, client := range map[string]gateClient{"viem": viemSend, "cast": castSend} {
		t.Run(name, func(t *testing.T) { testGate(t, client) })
	}
}

func testGate(t *testing.T, client gateClient) {
	node := startAnvil(t)
	uniswap := node.deployUniswapV3()
	in := install(t, gt.LocalConfig(node.url)+fmt.Sprintf("gate: {enabled: true}\ntrusted: [{name: router, address: %q}]", uniswap.router))
	_, url, token := in.run(t)
	url = strings.Replace(url, "://", "://agent:"+token+"@", 1) + "/rpc/local"

	send := func(tx gt.Tx, async bool) (string, error) {
		tx.Value = cmp.Or(tx.Value, common.Big0)
		words, env := client(url, hexutil.Encode(crypto.FromECDSA(devnet.Wallet.Key)), tx, async)
		cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
		cmd.Env = append([]string{"NO_COLOR=1"}, env...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	passes := func(tx gt.Tx, async bool) {
		t.Helper()
		if output, err := send(tx, async); err != nil || !async && !strings.Contains(output, "success") {
			t.Fatalf("%v: %s", err, output)
		}
	}
	stopped := func(tx gt.Tx, code string) (id string) {
		t.Helper()
		before := node.cast("nonce", wallet, "--block", "pending")
		output, err := send(tx, false)
		found := regexp.MustCompile(`error code -32003: .*verdict (\S+) is .*` + code).FindStringSubmatch(output)
		if err == nil || found == nil || node.cast("nonce", wallet, "--block", "pending") != before {
			t.Fatalf("it was not stopped for %s: %v: %s", code, err, output)
		}
		return found[1]
	}
	expectBalance := func(want *big.Int) {
		t.Helper()
		if got := node.number("balance", friend); got.Cmp(want) != 0 {
			t.Errorf("the friend has %s, want %s", got, want)
		}
	}

	passes(gt.Tx{To: friend, Value: ether(1)}, false)
	expectBalance(ether(1))
	stopped(gt.Call(usdc, "approve(address,uint256)", stranger, dollars(100)), "approval-to-eoa")

	large := gt.Tx{To: friend, Value: ether(5000)}
	gt.Must(t, in.command(t, binary, "approve", stopped(large, "spend-limit")).Run())
	passes(large, false)
	expectBalance(ether(5001))
	stopped(gt.Tx{To: friend, Value: ether(2000)}, "spend-limit")

	// The swap works only on top of the allowance, which is not mined yet.
	held := func() *big.Int { return node.number("call", dai, "balanceOf(address)", wallet) }
	before := held()
	nonce := node.number("nonce", wallet).Uint64()
	node.cast("rpc", "evm_setAutomine", false)
	passes(gt.Call(usdc, "approve(address,uint256)", uniswap.router, dollars(100)), true)
	swap := node.exactInput(v3Path(usdc, wrapped, dai), dollars(100), ether(98))
	passes(gt.Tx{To: uniswap.router, Nonce: new(nonce + 1), Data: swap}, true)
	node.cast("rpc", "evm_mine")
	if bought := new(big.Int).Sub(held(), before); bought.Cmp(ether(98)) < 0 {
		t.Errorf("the swap bought %s", bought)
	}
}
