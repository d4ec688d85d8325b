//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The lines that submit prints go to a shell as they are, and cast signs with a keystore.
func TestASubmissionSentWithCastIsAttested(t *testing.T) {
	node := startAnvil(t)
	dir := t.TempDir()
	for _, name := range []string{"RegistryC", "BondToken", "Oracle", "Token"} {
		node.place(devnet.At(name), devnet.Code(name))
	}
	token := devnet.At("Token")
	node.send(devnet.At("BondToken"), "mint(address,uint256)", wallet, ether(1))

	descriptors := t.TempDir()
	file := filepath.Join(descriptors, "calldata-it's $HOME.json")
	gt.Must(t, os.WriteFile(file, fmt.Appendf(nil, `{
  "context": {"contract": {"deployments": [{"chainId": 1337, "address": %q}]}},
  "metadata": {"owner": "Mint"},
  "display": {"formats": {"mint(address to,uint256 amount)": {"intent": "Mint", "fields": [
    {"path": "to", "label": "To", "format": "raw"}, {"path": "amount", "label": "Amount", "format": "raw"}]}}}
}`, token), 0o600))
	in := install(t, strings.Replace(gt.LocalConfig(node.url), "metadata: {",
		fmt.Sprintf("metadata: {dirs: [%q], kaisign: {chain: local, address: %q}, ", descriptors, devnet.At("RegistryC")), 1))
	trust := func() string {
		request := gt.Call(token, "mint(address,uint256)", wallet, 1)
		request.DryRun = true
		return string(in.check(t, request).Calls[0].Trust)
	}
	if got := trust(); got != "local" {
		t.Errorf("at first the trust is %s", got)
	}

	key := hexutil.Encode(crypto.FromECDSA(devnet.Wallet.Key))
	node.cast("wallet", "import", "key", "--keystore-dir", dir, "--unsafe-password", "open", "--private-key", key)
	password := filepath.Join(dir, "password")
	gt.Must(t, os.WriteFile(password, []byte("open"), 0o600))
	castDir, err := filepath.Abs(filepath.Dir(foundry("cast")))
	gt.Must(t, err)

	steps := []string{
		"cast wallet sign", "commitSpec", "revealSpec", "submitAnswerERC20", "stands at yes", "finalize", "nothing more to send",
	}
	for _, want := range steps {
		node.cast("rpc", "evm_mine")
		script, err := in.command(t, binary, "metadata", "submit", file, "--from", wallet.Hex()).Output()
		if err != nil || !strings.Contains(string(script), want) || strings.Contains(string(script), node.url) {
			t.Fatalf("got %v, want %q in:\n%.2000s", err, want, script)
		}
		shell := exec.CommandContext(t.Context(), "/bin/sh", "-ec", string(script))
		shell.Env = []string{
			"PATH=" + castDir, "HOME=" + dir, "CLEARWATCH_HOME=" + string(in.home),
			"ETH_RPC_URL=" + node.url, "ETH_KEYSTORE=" + filepath.Join(dir, "key"), "ETH_PASSWORD=" + password, "ETH_POLL_INTERVAL=1",
		}
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%.2000s", err, output)
		}
		if want == "stands at yes" {
			node.cast("rpc", "evm_setNextBlockTimestamp", node.number("block", "--field", "timestamp").Int64()+48*60*60)
		}
	}
	if got := trust(); got != "attested" {
		t.Errorf("in the end the trust is %s", got)
	}
}
