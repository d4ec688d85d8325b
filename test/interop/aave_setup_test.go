//go:build interop

package interop

import (
	"math/big"
	"os"
	"path/filepath"
	"slices"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

var (
	aavePool = named("Aave", "0x87870Bca3F3fD6335C3F4ce8392D69350B4fA4E2")

	aaveProvider   = standIn("Aave provider")
	aaveOracle     = standIn("Aave oracle")
	aaveRates      = standIn("Aave rates")
	aaveStableDebt = standIn("Aave stable debt")
)

// aaveReserve is an asset of the pool, with the tokens that record deposits and debts in it.
type aaveReserve struct {
	symbol               string
	asset, receipt, debt common.Address
	decimals, dollars    int64
}

func newAaveReserve(symbol string, asset common.Address, decimals, dollars int64) aaveReserve {
	return aaveReserve{
		symbol: symbol, asset: asset, receipt: standIn("aEth" + symbol), debt: standIn("variableDebtEth" + symbol),
		decimals: decimals, dollars: dollars,
	}
}

var (
	aaveUSDC = newAaveReserve("USDC", usdc, 6, 1)
	aaveDAI  = newAaveReserve("DAI", dai, 18, 1)
	aaveWETH = newAaveReserve("WETH", weth, 18, 2570)
)

// deployAave deploys Aave's published pool behind its proxy, with reserves of USDC, DAI and WETH, where 1 WETH is 2,570 dollars.
// Each lends up to 75% of its worth and is liquidated at 80%, so a health factor is 0.8 times the collateral over the debt.
func (m *mainnet) deployAave() {
	if len(must(shared.eth.CodeAt(m.t.Context(), aavePool, nil))) > 0 {
		return
	}
	provider := m.aaveCode("protocol/configuration/PoolAddressesProvider.sol")
	m.construct(aaveProvider, slices.Concat(provider, encode("string,address", "Ethereum", relayer.Address)))
	m.construct(aaveOracle, m.aaveCode("mocks/oracle/PriceOracle.sol"))
	percent := func(n int64) *big.Int { return devnet.Units(n, 25) }
	none := new(big.Int)
	m.construct(aaveRates, m.aaveCode("protocol/pool/DefaultReserveInterestRateStrategy.sol"),
		aaveProvider, percent(90), percent(1), percent(6), percent(60), none, none, none, none, none)

	logic := standIn("Aave logic")
	m.construct(logic, m.aaveCode("protocol/pool/Pool.sol"), aaveProvider)
	proxy := m.aaveCode("protocol/libraries/aave-upgradeability/InitializableImmutableAdminUpgradeabilityProxy.sol")
	m.construct(aavePool, proxy, aaveProvider)
	// The relayer takes the place of the configurator, through which governance lists a reserve.
	configurator := common.BytesToHash(common.RightPadBytes([]byte("POOL_CONFIGURATOR"), 32))
	m.send(relayer,
		call(aavePool, "initialize(address,bytes)", logic, calldata("initialize(address)", aaveProvider)),
		call(aaveProvider, "setAddress(bytes32,address)", configurator, relayer.Address),
		call(aaveProvider, "setPriceOracle(address)", aaveOracle))
	m.construct(aaveStableDebt, m.aaveCode("protocol/tokenization/StableDebtToken.sol"), aavePool)

	m.send(relayer, mintTo(usdc, relayer.Address, dollars(1e8)), mintTo(dai, relayer.Address, ether(1e8)))
	for _, reserve := range []aaveReserve{aaveUSDC, aaveDAI, aaveWETH} {
		m.listAtAave(reserve)
	}
}

// listAtAave opens a reserve with 100 million dollars of the relayer's. Half is borrowed, so that interest accrues on both sides.
func (m *mainnet) listAtAave(r aaveReserve) {
	m.construct(r.receipt, m.aaveCode("protocol/tokenization/AToken.sol"), aavePool)
	m.construct(r.debt, m.aaveCode("protocol/tokenization/VariableDebtToken.sol"), aavePool)
	// These are the fields of Aave's ReserveConfiguration, by their first bit.
	const loanToValue, threshold, bonus, decimals, isActive, lends, reserveFactor = 0, 16, 32, 48, 56, 58, 64
	fields := map[uint]int64{
		loanToValue: 7500, threshold: 8000, bonus: 10500, decimals: r.decimals, isActive: 1, lends: 1, reserveFactor: 1000,
	}
	configuration := new(big.Int)
	for bit, value := range fields {
		configuration.Or(configuration, new(big.Int).Lsh(big.NewInt(value), bit))
	}
	depth := devnet.Units(1e8/r.dollars, r.decimals)
	m.send(relayer,
		call(r.receipt, "initialize(address,address,address,address,uint8,string,string,bytes)",
			aavePool, feeTaker, r.asset, nil, r.decimals, "Aave Ethereum "+r.symbol, "aEth"+r.symbol, nil),
		call(r.debt, "initialize(address,address,address,uint8,string,string,bytes)",
			aavePool, r.asset, nil, r.decimals, "Aave Ethereum Variable Debt "+r.symbol, "variableDebtEth"+r.symbol, nil),
		call(aavePool, "initReserve(address,address,address,address,address)", r.asset, r.receipt, aaveStableDebt, r.debt, aaveRates),
		call(aavePool, "setConfiguration(address,(uint256))", r.asset, list{configuration}),
		call(aaveOracle, "setAssetPrice(address,uint256)", r.asset, devnet.Units(r.dollars, 8)),
		approve(r.asset, aavePool, abi.MaxUint256),
		supplyToAave(r.asset, depth, relayer.Address),
		borrowFromAave(r.asset, new(big.Int).Rsh(depth, 1), relayer.Address))
}

// aaveCode returns the creation code of one of Aave's source files, and deploys the libraries that it links to.
func (m *mainnet) aaveCode(source string) hexutil.Bytes {
	m.t.Helper()
	name := filepath.Base(source[:len(source)-len(".sol")])
	content, err := os.ReadFile(filepath.Join("node_modules/@aave/core-v3/artifacts/contracts", source, name+".json"))
	gt.Must(m.t, err)
	var artifact struct {
		Bytecode       string
		LinkReferences map[string]map[string][]struct{ Start int }
	}
	gt.Must(m.t, json.Unmarshal(content, &artifact))

	digits := []byte(artifact.Bytecode)
	for file, libraries := range artifact.LinkReferences {
		for library, places := range libraries {
			address := standIn("Aave " + library)
			if len(must(shared.eth.CodeAt(m.t.Context(), address, nil))) == 0 {
				m.construct(address, m.aaveCode(must(filepath.Rel("contracts", file))))
			}
			for _, place := range places {
				copy(digits[len("0x")+2*place.Start:], common.Bytes2Hex(address[:]))
			}
		}
	}
	return hexutil.MustDecode(string(digits))
}

const variableRate = 2

func supplyToAave(asset common.Address, amount *big.Int, owner common.Address) gt.Tx {
	return call(aavePool, "supply(address,uint256,address,uint16)", asset, amount, owner, 0)
}

func withdrawFromAave(asset common.Address, amount *big.Int, to common.Address) gt.Tx {
	return call(aavePool, "withdraw(address,uint256,address)", asset, amount, to)
}

func borrowFromAave(asset common.Address, amount *big.Int, debtor common.Address) gt.Tx {
	return call(aavePool, "borrow(address,uint256,uint256,uint16,address)", asset, amount, variableRate, 0, debtor)
}

func repayToAave(asset common.Address, amount *big.Int, debtor common.Address) gt.Tx {
	return call(aavePool, "repay(address,uint256,uint256,address)", asset, amount, variableRate, debtor)
}
