//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// TestSigner gives each client a wallet of its own, and nothing of it but the signer's URL.
func TestSigner(t *testing.T) {
	t.Parallel()
	node := startAnvil(t)
	viem := devnet.NewAccount("viem")
	cast := devnet.NewAccount("cast")
	// anvil has this key, so it can stand upstream of the signer.
	upstream := common.HexToAddress("0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266")
	for _, account := range []devnet.Account{viem, cast} {
		node.cast("rpc", "anvil_setBalance", account.Address, hexutil.EncodeBig(ether(100)))
	}
	const config = `chains: {local: {id: 1337, rpc: [%q], wrapped: %q, poll: 24h, safe_api: "off"}}
wallets: [{name: viem, address: %q}, {name: cast, address: %q}, {name: upstream, address: %q}]
trusted_messages: [{domain: ballot, type: Vote}]
gate: {enabled: true}`
	guard := install(t, gt.Config(config, node.url, wrapped, viem.Address, cast.Address, upstream)).runGuarded(t)

	t.Run("viem with a keystore", func(t *testing.T) {
		t.Parallel()
		runSignerScript(t, node.url, "signer-viem.mjs", guard.signerFor(t, viem), viem.Address)
	})
	t.Run("ethers with anvil upstream", func(t *testing.T) {
		t.Parallel()
		url := guard.signerWith(t, "--upstream", node.url, "--address", upstream.Hex())
		runSignerScript(t, node.url, "signer-ethers.mjs", url, upstream)
	})
	t.Run("cast, and an approval while it waits", func(t *testing.T) {
		t.Parallel()
		testCastThroughSigner(t, anvil{t, node.url}, guard, cast)
	})
}

// runSignerScript asks the node itself what the script has done.
func runSignerScript(t *testing.T, nodeURL, script, signerURL string, agent common.Address) {
	t.Helper()
	node := anvil{t, nodeURL}
	payee := devnet.NewAccount("payee of " + script).Address
	cmd := exec.CommandContext(t.Context(), "node", script, signerURL, payee.Hex(), stranger.Hex(), wrapped.Hex())
	cmd.Env = []string{}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %.3000s", err, output)
	}
	paid := node.number("balance", payee)
	held := node.number("call", wrapped, "balanceOf(address)", agent)
	allowed := node.number("call", wrapped, "allowance(address,address)", agent, stranger)
	if paid.Cmp(ether(3)) != 0 || held.Int64() != 3 || allowed.Sign() != 0 {
		t.Errorf("the payee has %s, the agent has wrapped %s, and the stranger may take %s", paid, held, allowed)
	}
}

func testCastThroughSigner(t *testing.T, node anvil, guard guarded, agent devnet.Account) {
	url := guard.signerFor(t, agent, "--hold", "2m")
	payee := devnet.NewAccount("payee of cast").Address
	send := func(args ...string) (string, error) {
		words := append([]string{"send", "--rpc-url", url, "--unlocked", "--from", agent.Address.Hex()}, args...)
		cmd := exec.CommandContext(t.Context(), foundry("cast"), words...)
		cmd.Env = []string{"NO_COLOR=1", "HOME=" + os.TempDir(), "ETH_POLL_INTERVAL=1", "ETH_RPC_TIMEOUT=120"}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	if output, err := send(payee.Hex(), "--value", "1ether"); err != nil || !strings.Contains(output, "success") {
		t.Fatalf("%v: %s", err, output)
	}
	output, err := send(wrapped.Hex(), "approve(address,uint256)", stranger.Hex(), "100")
	if err == nil || !regexp.MustCompile(`error code -32003: .*is reject .*approval-to-eoa`).MatchString(output) {
		t.Fatalf("the approval was not stopped: %v: %s", err, output)
	}

	// Half of the balance is over the default budget.
	done := make(chan error, 1)
	go func() {
		output, err := send(payee.Hex(), "--value", "50ether")
		if err != nil {
			err = fmt.Errorf("%w: %s", err, output)
		}
		done <- err
	}()
	var review []string
	gt.Eventually(time.Minute, func() bool {
		listed, err := guard.command(t, binary, "verdicts", "--decision", "review", "--wallet", agent.Address.Hex(), "--json").Output()
		gt.Must(t, err)
		review = regexp.MustCompile(`"id": ?"([^"]+)"`).FindStringSubmatch(string(listed))
		return review != nil
	})
	if review == nil {
		t.Fatal("no review was raised")
	}
	gt.Must(t, guard.command(t, binary, "approve", review[1]).Run())
	gt.Must(t, <-done)
	paid := node.number("balance", payee)
	nonce := node.number("nonce", agent.Address)
	if paid.Cmp(ether(51)) != 0 || nonce.Int64() != 2 {
		t.Errorf("the payee has %s, after %s transactions", paid, nonce)
	}
}
