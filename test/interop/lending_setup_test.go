//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	morphoBlue     = named("Morpho", "0xBBBBBbbBBb9cC5e90e3b3Af64bdAF62C37EEFFCb")
	compoundMarket = named("Compound", "0xc3d688B66703497DAA19211EEdff47f25384cdc3")

	morphoOracle = standIn("Morpho oracle")
	morphoRates  = standIn("Morpho rates")
	namingProxy  = standIn("naming proxy")

	// morphoMarket lends USDC against WETH at 2,570 dollars, and liquidates at 80%.
	morphoMarket = list{usdc, weth, morphoOracle, morphoRates, milliether(800)}
)

const morphoMarketType = "(address,address,address,address,uint256)"

// atMorpho calls a function on the market. Its further parameters are written out.
func atMorpho(function, parameters string, arguments ...any) gt.Tx {
	return call(morphoBlue, function+"("+morphoMarketType+","+parameters+")", append(list{morphoMarket}, arguments...)...)
}

// The further parameters of Morpho's functions.
const (
	morphoPayIn         = "uint256,uint256,address,bytes"
	morphoPayOut        = "uint256,uint256,address,address"
	morphoCollateralIn  = "uint256,address,bytes"
	morphoCollateralOut = "uint256,address,address"
)

// deployLenders deploys contracts/lenders, which is compiled apart so that other tests need not wait for it.
func (m *mainnet) deployLenders() {
	if len(must(shared.eth.CodeAt(m.t.Context(), morphoBlue, nil))) > 0 {
		return
	}
	compiled := filepath.Join(m.t.TempDir(), "lenders.json")
	solc := exec.CommandContext(m.t.Context(), "node", "compile.mjs", "contracts/lenders", compiled, "--creation")
	solc.Stderr = m.t.Output()
	gt.Must(m.t, solc.Run())
	var code map[string]hexutil.Bytes
	gt.Must(m.t, json.Unmarshal(must(os.ReadFile(compiled)), &code))

	m.construct(morphoBlue, code["Morpho"], relayer.Address)
	m.construct(morphoOracle, code["OracleMock"])
	m.construct(morphoRates, code["IrmMock"])
	m.construct(compoundMarket, code["CompoundMarket"], usdc, weth)
	m.construct(namingProxy, code["NamingProxy"])
	// Morpho's price has 36 decimals, plus the 6 of USDC, less the 18 of WETH.
	m.send(relayer,
		call(morphoOracle, "setPrice(uint256)", devnet.Units(2570, 24)),
		call(morphoBlue, "enableIrm(address)", morphoRates),
		call(morphoBlue, "enableLltv(uint256)", milliether(800)),
		call(morphoBlue, "createMarket("+morphoMarketType+")", morphoMarket),
		mintTo(usdc, compoundMarket, dollars(1e7)),
		mintTo(usdc, relayer.Address, dollars(1e7)),
		approve(usdc, morphoBlue, abi.MaxUint256),
		atMorpho("supply", morphoPayIn, dollars(1e7), 0, relayer.Address, nil))
}

// lendingRun is a fresh wallet under a guard that trusts nothing.
type lendingRun struct {
	*mainnet
	me     common.Address
	sender sender
}

// lend runs a subtest with an EOA.
func (m *mainnet) lend(name string, test func(r lendingRun)) {
	m.run(name, func(m *mainnet) {
		m.trusted = nil
		w := m.newWallet()
		test(lendingRun{mainnet: m, me: w.Address, sender: w})
	})
}

// given makes calls that the guard is not asked about.
func (r lendingRun) given(calls ...gt.Tx) { r.sender.propose(calls...).execute() }

// does wants one request to be safe and its summary to have some words, and executes it.
func (r lendingRun) does(words string, calls ...gt.Tx) {
	r.t.Helper()
	p := r.sender.propose(calls...)
	// No watcher runs here, so only a nonce lets the guard learn that a request has been mined.
	if _, isKey := r.sender.(eoa); isKey && len(calls) == 1 {
		p = r.withNextNonce(p, 0)
	}
	if summary := r.allowed(p).Summary; !strings.Contains(summary, words) {
		r.errorf("the summary %q lacks %q", summary, words)
	}
	p.execute()
}

// stops wants a decision, and a finding whose message has some words.
func (r lendingRun) stops(decision verdict.Decision, code, words string, calls ...gt.Tx) {
	r.t.Helper()
	v := r.check(r.sender.propose(calls...))
	isWanted := func(f verdict.Finding) bool { return f.Code == code && strings.Contains(f.Message, words) }
	if v.Decision != decision || !slices.ContainsFunc(v.Findings, isWanted) {
		r.errorf("%s: got %s %+v, want %s with %s and %q", v.Summary, v.Decision, v.Findings, decision, code, words)
	}
}

// paysNoStranger wants each call to be rejected for its beneficiary.
func (r lendingRun) paysNoStranger(calls ...gt.Tx) {
	r.t.Helper()
	for _, tx := range calls {
		r.stops(verdict.Reject, "foreign-recipient", stranger.Hex(), tx)
	}
}

// upgradeAave gives the pool other code until the test ends.
func (m *mainnet) upgradeAave(logic common.Address) {
	const implementationSlot = "0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc"
	was := common.BytesToHash(standIn("Aave logic").Bytes())
	m.rpc(nil, "anvil_setStorageAt", aavePool, implementationSlot, common.BytesToHash(logic[:]))
	m.rpc(nil, "evm_mine")
	m.t.Cleanup(func() {
		gt.Must(m.t, shared.eth.Client().Call(nil, "anvil_setStorageAt", aavePool, implementationSlot, was))
	})
}
