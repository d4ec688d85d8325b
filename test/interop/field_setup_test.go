//go:build interop

package interop

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/mcp"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These are the parties of the files in testdata/field.
var (
	fieldAgent      = common.HexToAddress("0xa11ce00000000000000000000000000000000001")
	fieldFriend     = common.HexToAddress("0xf71e0d0000000000000000000000000000000002")
	fieldStranger   = common.HexToAddress("0x57a09e0000000000000000000000000000000003")
	fieldBlocked    = common.HexToAddress("0xb10c000000000000000000000000000000000004")
	fieldSafe       = common.HexToAddress("0x5afe000000000000000000000000000000000005")
	fieldCosigned   = common.HexToAddress("0x6a2d000000000000000000000000000000000006")
	fieldModular    = common.HexToAddress("0x4337000000000000000000000000000000000007")
	fieldToken      = common.HexToAddress("0x70ce000000000000000000000000000000000009")
	fieldProxy      = common.HexToAddress("0x940200000000000000000000000000000000000a")
	fieldVault      = common.HexToAddress("0x7a1700000000000000000000000000000000000b")
	fieldCollection = common.HexToAddress("0x0f7000000000000000000000000000000000000c")
	fieldBranded    = common.HexToAddress("0xc20000000000000000000000000000000000000d")
)

const fieldConfig = `
chains:
  ethereum: {rpc: %q, max_head_age: off, poll: 24h, safe_api: off}
  arbitrum: {rpc: %q, max_head_age: off, poll: 24h, safe_api: off}
wallets: [{address: %q}]
safes: [{address: %q}, {address: %q}, {address: %q}]
trusted: [{address: %q}, {address: %q}]
blocked: [%q]
`

var fieldIsDeployed sync.Once

// fieldWorld puts the parties on the shared chain, and returns the config that names them. No test sends anything from them.
func (m *mainnet) fieldWorld() string {
	fieldIsDeployed.Do(m.deployField)
	arbitrum := gt.StartNode(m.t, devnet.Options{ChainID: 42161})
	return gt.Config(fieldConfig,
		shared.url, arbitrum.URL, fieldAgent, fieldSafe, fieldCosigned, fieldModular, fieldFriend, fieldProxy, fieldBlocked)
}

func (m *mainnet) deployField() {
	for address, name := range map[common.Address]string{
		fieldToken: "Token", fieldBranded: "Token", fieldProxy: "Gadget", fieldCollection: "Collection",
	} {
		m.rpc(nil, "anvil_setCode", address, hexutil.Bytes(devnet.Code(name)))
	}
	m.rpc(nil, "anvil_setBalance", fieldAgent, quantity(ether(100)))
	m.rpc(nil, "anvil_setBalance", fieldModular, quantity(ether(1)))
	m.construct(fieldVault, shared.ours["Vault"], usdc)
	m.construct(safe4337Module, m.hardhat("@safe-global/safe-4337/build", "Safe4337Module"), entryPoint07.address)
	m.construct(safeModuleSetup, m.hardhat("@safe-global/safe-4337/build", "SafeModuleSetup"))
	cosigner := m.place("CosignerGuard")

	m.placeSafe(fieldSafe, nil, nil, nil)
	m.placeSafe(fieldCosigned, nil, nil, nil)
	m.placeSafe(fieldModular, safeModuleSetup, calldata("enableModules(address[])", list{safe4337Module}), safe4337Module)
	const guardSlot = "0x4a204f620c8c5ccdca3fd54d003badd85ba500436a431f0cbda4f558c93c34c8"
	m.rpc(nil, "anvil_setStorageAt", fieldCosigned, guardSlot, common.BytesToHash(cosigner[:]))

	mint := func(token, to common.Address, amount *big.Int) gt.Tx {
		return call(token, "mint(address,uint256)", to, amount)
	}
	m.send(relayer,
		call(fieldToken, "describe(string,uint8)", "TOK", 6),
		call(fieldBranded, "describe(string,uint8)", "Crypto.com Coin", 8),
		mint(usdc, fieldAgent, dollars(10_000)), mint(fieldBranded, fieldAgent, dollars(10_000)),
		mint(usdc, fieldSafe, dollars(2000)), mint(fieldToken, fieldSafe, dollars(2000)),
		mint(usdc, fieldCosigned, dollars(2000)), mint(usdc, fieldModular, dollars(10_000)),
		mint(fieldCollection, fieldAgent, big.NewInt(1)), mint(fieldCollection, fieldAgent, big.NewInt(2)),
		mint(usdc, relayer.Address, dollars(100)), approve(usdc, fieldVault, dollars(100)),
		call(fieldVault, "deposit(uint256,address)", dollars(100), fieldAgent))
}

// placeSafe sets up a Safe 1.4.1 at an address that no factory would give it. The agent is its only owner.
func (m *mainnet) placeSafe(address common.Address, setupTo, setupData, handler any) {
	m.construct(address, m.hardhat("safe-1.4.1/build", "proxies/SafeProxy"), safe141.singleton)
	m.send(relayer, call(address, "setup(address[],uint256,address,bytes,address,address,uint256,address)",
		list{fieldAgent}, 1, setupTo, setupData, handler, nil, 0, nil))
}

func fieldPath(name string) string { return filepath.Join("..", "..", "testdata", "field", name) }

// fieldFile returns a file's text, with pairs of old and new texts replaced.
func fieldFile(name string, replacements ...string) string {
	return strings.NewReplacer(replacements...).Replace(string(must(os.ReadFile(fieldPath(name)))))
}

// asker gives a request's text to a guard through one interface. It returns the verdict's id, or what is wrong with the input.
type asker func(t testing.TB, guard *gt.Guard, text string) (id, problem string)

var askers = map[string]asker{
	"command line": askByCommand,
	"HTTP":         askByHTTP,
	"MCP":          askByMCP,
	"MCP, as text": askByMCPAsText,
	"console":      askByConsole,
}

func startFieldGuard(t testing.TB, config string) *gt.Guard {
	t.Helper()
	guard := gt.Start(t, config)
	gt.WriteConfig(t, guard.ConfigPath(), config)
	return guard
}

// ask returns the verdict that an asker is given, or nil and the problem.
func (by asker) ask(t testing.TB, guard *gt.Guard, text string) (v *verdict.Verdict, problem string) {
	t.Helper()
	id, problem := by(t, guard, text)
	if id == "" {
		return nil, problem
	}
	sealed, err := guard.Client(t, home.Operator).Get(t.Context(), "/v1/verdicts/"+id, nil)
	gt.Must(t, errors.Join(err, json.Unmarshal(sealed, &v)))
	return v, ""
}

// runCommand runs a command of clearwatch in a guard's home, whatever its exit status.
func runCommand(t testing.TB, guard *gt.Guard, args ...string) (stdout, stderr string) {
	t.Helper()
	cmd := installation{home: guard.Home}.command(t, binary, args...)
	var problems strings.Builder
	cmd.Stderr = &problems
	output, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		gt.Must(t, err)
	}
	return string(output), problems.String()
}

func askByCommand(t testing.TB, guard *gt.Guard, text string) (id, problem string) {
	file := filepath.Join(t.TempDir(), "request")
	gt.Must(t, os.WriteFile(file, []byte(text), 0o600))
	stdout, stderr := runCommand(t, guard, "check", "--json", file)
	if stdout == "" {
		return "", stderr
	}
	return idIn(t, []byte(stdout)), ""
}

func idIn(t testing.TB, sealed []byte) string {
	var v verdict.Verdict
	gt.Must(t, json.Unmarshal(sealed, &v))
	return v.ID
}

func askByHTTP(t testing.TB, guard *gt.Guard, text string) (id, problem string) {
	sealed, err := guard.Client(t, home.Agent).Check(t.Context(), []byte(text))
	if err != nil {
		return "", err.Error()
	}
	return idIn(t, sealed), ""
}

// askByMCP gives an object as the tool's arguments, digit for digit. A tool can take anything else only as text.
func askByMCP(t testing.TB, guard *gt.Guard, text string) (id, problem string) {
	arguments := jsontext.Value(text)
	if arguments.Kind() != jsontext.KindBeginObject || arguments.Compact() != nil {
		return askByMCPAsText(t, guard, text)
	}
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"clear_sign_payload","arguments":%s}}` + "\n"
	in := strings.NewReader(fmt.Sprintf(call, []byte(arguments)))
	var out bytes.Buffer
	gt.Must(t, mcp.ServeStdio(t.Context(), guard.Client(t, home.Agent).MCP, nil, "test", in, &out, gt.Logger(t)))
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	gt.Must(t, json.Unmarshal(out.Bytes(), &reply))
	var answer struct{ VerdictID, Error string }
	gt.Must(t, json.Unmarshal([]byte(reply.Result.Content[0].Text), &answer))
	return answer.VerdictID, answer.Error
}

func askByMCPAsText(t testing.TB, guard *gt.Guard, text string) (id, problem string) {
	return askByMCP(t, guard, string(gt.JSON(t, object{"payload": text})))
}

// askByConsole submits the paste form as a browser does. It leads to the verdict's page, or comes back with the problem.
func askByConsole(t testing.TB, guard *gt.Guard, text string) (id, problem string) {
	form := url.Values{"payload": {strings.ReplaceAll(text, "\n", "\r\n")}}
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, guard.URL+"/preflight", strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set(console.SessionHeader, gt.ConsoleKey(t, guard.SignIn()))
	response, err := http.DefaultTransport.RoundTrip(request)
	gt.Must(t, err)
	defer response.Body.Close()
	if id, isVerdict := strings.CutPrefix(response.Header.Get("Location"), "/verdicts/"); isVerdict {
		return id, ""
	}
	return "", html.UnescapeString(string(must(io.ReadAll(response.Body))))
}
