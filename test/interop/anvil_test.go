//go:build interop

package interop

import (
	"bufio"
	"fmt"
	"io"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

var (
	wallet = devnet.Wallet.Address
	friend = devnet.NewAccount("friend").Address

	wrapped = devnet.At("Wrapped")
)

func ether(n int64) *big.Int   { return devnet.Units(n, 18) }
func dollars(n int64) *big.Int { return devnet.Units(n, 6) }

func foundry(tool string) string {
	return filepath.Join("node_modules", "@foundry-rs", fmt.Sprintf("%s-%s-%s", tool, runtime.GOOS, runtime.GOARCH), "bin", tool)
}

// awaitLine starts a server, and returns its first line of output that holds marker.
func awaitLine(t testing.TB, cmd *exec.Cmd, marker string) string {
	t.Helper()
	line := startServer(t, cmd, marker)
	// The test's context has killed the server by the time this waits.
	t.Cleanup(func() { _ = cmd.Wait() })
	return line
}

// startServer is awaitLine for a server that the caller ends.
func startServer(t testing.TB, cmd *exec.Cmd, marker string) string {
	t.Helper()
	reader, writer, err := os.Pipe()
	gt.Must(t, err)
	cmd.Stdout = writer
	cmd.Stderr = writer
	gt.Must(t, cmd.Start())
	gt.Must(t, writer.Close())

	var seen []string
	lines := bufio.NewScanner(reader)
	for lines.Scan() {
		if strings.Contains(lines.Text(), marker) {
			go func() {
				_, _ = io.Copy(io.Discard, reader)
				_ = reader.Close()
			}()
			return lines.Text()
		}
		seen = append(seen, lines.Text())
	}
	t.Fatalf("%s ended with:\n%s", cmd.Path, strings.Join(seen, "\n"))
	return ""
}

// anvil is a Foundry node, driven with cast. The wallet holds ETH and three tokens.
type anvil struct {
	t   testing.TB
	url string
}

func startAnvil(t *testing.T) anvil {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), foundry("anvil"), "--host", "127.0.0.1", "--port", "0", "--chain-id", "1337")
	line := awaitLine(t, cmd, "Listening on")
	a := anvil{t, "http://" + line[strings.LastIndex(line, " ")+1:]}
	// As on Ethereum, no two blocks share a time.
	a.cast("rpc", "anvil_setBlockTimestampInterval", 1)
	a.cast("rpc", "anvil_setBalance", wallet, hexutil.EncodeBig(ether(10_000)))
	a.place(wrapped, devnet.Code("Wrapped"))
	for token, name := range map[common.Address][]any{usdc: {"USDC", 6}, dai: {"DAI", 18}} {
		a.place(token, devnet.Code("Token"))
		a.send(token, "describe(string,uint8)", name[0], name[1])
		a.send(token, "mint(address,uint256)", wallet, devnet.Units(10_000_000, int64(name[1].(int))))
	}
	a.send(wrapped, "deposit()", "--value", ether(2000))
	return a
}

func (a anvil) cast(args ...any) string {
	a.t.Helper()
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	cmd := exec.CommandContext(a.t.Context(), foundry("cast"), words...)
	cmd.Env = []string{"ETH_RPC_URL=" + a.url, "HOME=" + os.TempDir()}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		a.t.Fatalf("cast %.200s: %v\n%s", strings.Join(words, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func (a anvil) place(address common.Address, code []byte) {
	a.cast("rpc", "anvil_setCode", address, hexutil.Encode(code))
}

type receipt struct {
	Status, GasUsed   hexutil.Uint64
	EffectiveGasPrice hexutil.Big
	ContractAddress   *common.Address
}

// send sends a transaction from the wallet, with the arguments of cast send.
func (a anvil) send(args ...any) (r receipt) {
	a.t.Helper()
	key := hexutil.Encode(crypto.FromECDSA(devnet.Wallet.Key))
	hash := a.cast(append([]any{"send", "--async", "--private-key", key}, args...)...)
	for output := "null"; output == "null"; {
		output = a.cast("rpc", "eth_getTransactionReceipt", hash)
		gt.Must(a.t, json.Unmarshal([]byte(output), &r))
	}
	if r.Status != 1 {
		a.t.Fatalf("%.200s failed", fmt.Sprint(args...))
	}
	return r
}

// deploy creates the contract of an npm package's artifact.
func (a anvil) deploy(artifact string, constructor ...any) common.Address {
	a.t.Helper()
	content, err := os.ReadFile(filepath.Join("node_modules", artifact))
	gt.Must(a.t, err)
	var compiled struct{ Bytecode string }
	gt.Must(a.t, json.Unmarshal(content, &compiled))
	return *a.send(append([]any{"--create", compiled.Bytecode}, constructor...)...).ContractAddress
}

func (a anvil) calldata(args ...any) hexutil.Bytes {
	return hexutil.MustDecode(a.cast(append([]any{"calldata"}, args...)...))
}

func (a anvil) number(args ...any) *big.Int {
	a.t.Helper()
	n, ok := new(big.Int).SetString(a.cast(args...), 0)
	if !ok {
		a.t.Fatalf("cast %v gave no number", args)
	}
	return n
}
