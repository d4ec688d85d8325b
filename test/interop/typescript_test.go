//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

const typescriptFolder = "../../client/typescript"

// packedClient is what npm pack makes of the TypeScript client. It is made once.
var packedClient []byte

func runIn(t *testing.T, dir, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %s: %v\n%s", name, args, err, output)
	}
}

func packClient(t *testing.T) []byte {
	t.Helper()
	if packedClient != nil {
		return packedClient
	}
	if _, err := os.Stat(filepath.Join(typescriptFolder, "node_modules")); err != nil {
		t.Fatal("run npm ci in client/typescript first")
	}
	dir := t.TempDir()
	runIn(t, typescriptFolder, "npm", "pack", "--offline", "--no-update-notifier", "--pack-destination", dir)
	packedClient = must(os.ReadFile(must(filepath.Glob(filepath.Join(dir, "*.tgz")))[0]))
	return packedClient
}

// newNodeProject returns an empty project with the packed client, its one dependency, and the given packages.
// Those are links into this folder's node_modules, so that no network is needed.
func newNodeProject(t *testing.T, packages ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	gt.Must(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"type": "module"}`), 0o600))
	gt.Must(t, os.WriteFile(filepath.Join(dir, "client.tgz"), packClient(t), 0o600))
	const installed = "node_modules/@clearwatch/client"
	gt.Must(t, os.MkdirAll(filepath.Join(dir, installed), 0o700))
	runIn(t, dir, "tar", "-xzf", "client.tgz", "-C", installed, "--strip-components", "1")
	for _, name := range slices.Concat(packages, []string{"ox"}) {
		gt.Must(t, os.Symlink(must(filepath.Abs(filepath.Join("node_modules", name))), filepath.Join(dir, "node_modules", name)))
	}
	return dir
}

// TestTypeScriptClient compiles the tests in the folder typescript as a user's project would, and runs them.
func TestTypeScriptClient(t *testing.T) {
	dir := newNodeProject(t, "@types", "@x402", "ethers", "permissionless", "viem")
	gt.Must(t, os.CopyFS(dir, os.DirFS("typescript")))
	m := onMainnet(t)
	environment := setUpTypeScript(m)
	gt.Must(t, os.WriteFile(filepath.Join(dir, "verdicts.ts"), typedVerdicts(m), 0o600))
	tsc := must(filepath.Abs(filepath.Join(typescriptFolder, "node_modules", ".bin", "tsc")))
	runIn(t, dir, tsc, "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node", "main.ts", "verdicts.ts")

	cmd := exec.CommandContext(t.Context(), "node", "--test-reporter", "tap", "main.js")
	cmd.Dir = dir
	cmd.Env = environment
	output, err := cmd.CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?m)^# pass [1-9]`).Match(output) {
		t.Fatalf("%v\n%s", err, output)
	}
}

// setUpTypeScript starts the daemons, and returns the environment that typescript/setup.ts reads.
func setUpTypeScript(m *mainnet) []string {
	keyOf := func(account devnet.Account) string { return hexutil.Encode(crypto.FromECDSA(account.Key)) }
	keys := object{}
	for _, name := range []string{"client", "viem", "ethers", "x402", "delegated"} {
		keys[name] = keyOf(m.newWallet().Account)
	}
	var smartAccounts []object
	for _, e := range entryPoints {
		account := m.newSmartAccount(e)
		smartAccounts = append(smartAccounts, object{
			"version": e.version, "entryPoint": e.address, "factory": e.factory, "address": account.address, "owner": keyOf(account.owner),
		})
	}
	// permissionless deploys this owner's Safe at this address.
	safeOwner := devnet.NewAccount("owner of a Safe in TypeScript")
	safeAddress := common.HexToAddress("0x5c75acFb80257CCceE67A8E7cBf7C815d6d7F860")
	m.fund(safeAddress)
	m.configure(&m.wallets, "safe", safeAddress)
	for _, entry := range m.wallets {
		entry["limits"] = []object{{"asset": "USDC", "per_request": "100", "per_day": "10000"}}
	}
	m.construct(safe4337Module, m.hardhat("@safe-global/safe-4337/build", "Safe4337Module"), entryPoint07.address)
	m.construct(usualModuleSetup, m.hardhat("@safe-global/safe-4337/build", "SafeModuleSetup"))
	m.trust("Module", safe4337Module)
	m.trustDelegate("Delegate", simple7702)
	m.startGuard(shared.url, neverPolls)
	foreign := gt.Start(m.t, m.configText(shared.url, neverPolls))

	setup := gt.JSON(m.t, object{
		"node":          shared.url,
		"operatorToken": m.guard.Token(m.t, home.Operator),
		"foreign":       object{"url": foreign.URL, "did": foreign.DID, "token": foreign.Token(m.t, home.Agent)},
		"usdc":          usdc,
		"delegate":      simple7702,
		"keys":          keys,
		"safe":          object{"address": safeAddress.Hex(), "owner": keyOf(safeOwner)},
		"smartAccounts": smartAccounts,
	})
	return []string{
		"CLEARWATCH_URL=" + m.guard.URL,
		"CLEARWATCH_TOKEN=" + m.guard.Token(m.t, home.Agent),
		"CLEARWATCH_DID=" + m.guard.DID,
		"SETUP=" + string(setup),
	}
}

// typedVerdicts returns a program that compiles only if the package's types have each member of some real verdicts.
func typedVerdicts(m *mainnet) []byte {
	var verdicts []*verdict.Verdict
	for _, tx := range []gt.Tx{transfer(usdc, friend, dollars(150)), approve(usdc, vault, dollars(1))} {
		request := object{"from": m.wallets[0]["address"], "to": tx.To, "data": tx.Data, "dryRun": true}
		verdicts = append(verdicts, m.guard.Check(m.t, request))
	}
	const program = `import type { Verdict } from "@clearwatch/client"; export const verdicts: Verdict[] = %s;`
	return fmt.Appendf(nil, program, must(json.Marshal(verdicts)))
}

func TestTypeScriptAdaptersNeedOnlyTheirOwnPeer(t *testing.T) {
	for peer, subpaths := range map[string][]string{"viem": {"viem", "smart-account"}, "ethers": {"ethers"}, "@x402": {"x402"}} {
		var script strings.Builder
		for _, subpath := range subpaths {
			script.WriteString(`import "@clearwatch/client/` + subpath + `";`)
		}
		runIn(t, newNodeProject(t, peer), "node", "--input-type", "module", "--eval", script.String())
	}
}
