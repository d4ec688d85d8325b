//go:build interop

package interop

import (
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// contractNames is what the expected readings call each contract.
var contractNames = map[common.Address]string{}

func named(name, address string) common.Address {
	contractNames[common.HexToAddress(address)] = name
	return common.HexToAddress(address)
}

// The addresses are written out here, and not taken from the product's tables, so that a mistake in those shows.
var (
	native common.Address // as Uniswap names the chain's coin

	weth       = named("WETH", "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2")
	usdc       = named("USDC", "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48")
	dai        = named("DAI", "0x6B175474E89094C44Da98b954EedeAC495271d0F")
	permit2    = named("Permit2", "0x000000000022D473030F116dDEE9F6B43aC78BA3")
	multicall3 = named("Multicall3", "0xcA11bde05977b3631167028862bE2a173976CA11")

	v2Factory    = named("V2Factory", "0x5C69bEe701ef814a2B6a3EDD4B1652CB9cc5aA6f")
	v2Router     = named("Router02", "0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D")
	v3Factory    = named("V3Factory", "0x1F98431c8aD98523631AE4a59f267346ea31F984")
	v3Positions  = named("V3Positions", "0xC36442b4a4522E871399CD717aBDD847Ab11FE88")
	swapRouter   = named("SwapRouter", "0xE592427A0AEce92De3Edee1F18E0157C05861564")
	swapRouter02 = named("SwapRouter02", "0x68b3465833fb72A70ecDF485E0e4C7bD8665Fc45")
	poolManager  = named("PoolManager", "0x000000000004444c5dc75cB358380D2e3dE08A90")
	universal1   = named("UniversalRouter", "0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD")
	universal2   = named("UniversalRouter", "0x66a9893cC07D91D95644AEDD05D03f95e1dBA8Af")
	universal21  = named("UniversalRouter", "0x4C82D1fBFe28C977cBB58D8C7FF8FCF9F70a2cCA")

	simple7702 = named("Simple7702Account", "0xe6Cae83BdE06E4c305530e199D7217f42808555B")

	// These have no address on Ethereum.
	vault       = named("Vault", devnet.NewAccount("vault").Address.Hex()) // ERC-4626, over USDC
	v4Liquidity = devnet.NewAccount("liquidity").Address
	stranger    = devnet.NewAccount("stranger").Address
)

// safeRelease is one version of Safe. 1.1.1 has no MultiSendCallOnly.
type safeRelease struct {
	version                                 string
	singleton, factory, multiSend, callOnly common.Address
}

func newSafeRelease(version, singleton, factory, multiSend, callOnly string) safeRelease {
	release := safeRelease{
		version:   version,
		singleton: named("Singleton", singleton),
		factory:   named("ProxyFactory", factory),
		multiSend: named("MultiSend", multiSend),
	}
	if callOnly != "" {
		release.callOnly = named("MultiSendCallOnly", callOnly)
	}
	return release
}

var (
	safe111 = newSafeRelease("1.1.1", "0x34CfAC646f301356fAa8B21e94227e3583Fe3F5F", "0x76E2cFc1F5Fa8F6a5b3fC4c8F4788F0116861F9B",
		"0x8D29bE29923b68abfDD21e541b9374737B49cdAD", "")
	safe130 = newSafeRelease("1.3.0", "0xd9Db270c1B5E3Bd161E8c8503c55cEABeE709552", "0xa6B71E26C5e0845f74c812102Ca7114b6a896AB2",
		"0xA238CBeb142c10Ef7Ad8442C6D1f9E89e07e7761", "0x40A2aCCbd92BCA938b02010E17A5b8929b49130D")
	safe141 = newSafeRelease("1.4.1", "0x41675C099F32341bf84BFc5382aF534df5C7461a", "0x4e1DCf7AD4e460CfD30791CCC4F9c8a4f820ec67",
		"0x38869bf66a61cF6bDB996A6aE40D5853Fd43B526", "0x9641d764fc13c8B624c04430C7356C1C7C8102e2")
	safe150 = newSafeRelease("1.5.0", "0xFf51A5898e281Db6DfC7855790607438dF2ca44b", "0x14F2982D601c9458F93bd70B218933A6f8165e7b",
		"0x218543288004CD07832472D464648173c77D7eB7", "0xA83c336B20401Af773B6219BA5027174338D1836")

	safeReleases = []safeRelease{safe111, safe130, safe141, safe150}
)

// entryPoint is one version of ERC-4337, with the factory of its SimpleAccount.
type entryPoint struct {
	version          string
	address, factory common.Address
}

func newEntryPoint(version, address, factory string) entryPoint {
	return entryPoint{version: version, address: named("EntryPoint", address), factory: named("AccountFactory", factory)}
}

var (
	entryPoint06 = newEntryPoint("0.6", "0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789", "0x9406Cc6185a346906296840746125a0E44976454")
	entryPoint07 = newEntryPoint("0.7", "0x0000000071727De22E5E9d8BAf0edAc6f37da032", "0x91E60e0613810449d098b0b5Ec8b51A0FE8c8985")
	entryPoint08 = newEntryPoint("0.8", "0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108", "0x13E9ed32155810FDbd067D4522C492D6f68E5944")

	entryPoints = []entryPoint{entryPoint06, entryPoint07, entryPoint08}
)

func (m *mainnet) deploy() {
	compiled := filepath.Join(m.t.TempDir(), "tokens.json")
	solc := exec.CommandContext(m.t.Context(), "node", "compile.mjs", "contracts", compiled, "--creation")
	solc.Stderr = m.t.Output()
	gt.Must(m.t, solc.Start())

	m.rpc(nil, "anvil_setCode", permit2, m.hexIn("@uniswap/v4-periphery/lib/permit2/test/utils/DeployPermit2.sol", `hex"(\w+)"`))
	m.construct(multicall3, m.hexIn("viem/constants/contracts.ts", `multicall3Bytecode =\s+'0x(\w+)'`))
	m.construct(weth, m.artifact("@uniswap/v2-periphery/build/WETH9.json"))
	m.deployAccounts()
	m.deployUniswap()

	gt.Must(m.t, solc.Wait())
	gt.Must(m.t, json.Unmarshal(must(os.ReadFile(compiled)), &shared.ours))
	m.construct(usdc, shared.ours["USDC"])
	m.construct(dai, shared.ours["DAI"])
	m.construct(vault, shared.ours["Vault"], usdc)
	m.fillPools()

	// A share is worth 1.25 USDC, so that shares cannot pass for assets.
	m.send(relayer, approve(usdc, vault, dollars(1e6)), call(vault, "deposit(uint256,address)", dollars(1e6), relayer.Address),
		transfer(usdc, vault, dollars(250_000)))
}

// construct runs a constructor at the address, so that the immutables, storage
// and contracts that it makes are right for it. Each argument is one word.
func (m *mainnet) construct(address common.Address, code hexutil.Bytes, arguments ...interface{ Bytes() []byte }) {
	m.t.Helper()
	for _, argument := range arguments {
		code = append(code, common.LeftPadBytes(argument.Bytes(), 32)...)
	}
	m.rpc(nil, "anvil_setCode", address, code)
	m.rpc(nil, "anvil_setNonce", address, "0x1")
	var runtime hexutil.Bytes
	m.rpc(&runtime, "eth_call", object{"from": relayer.Address, "to": address}, "pending")
	m.send(relayer, gt.Tx{To: address})
	m.rpc(nil, "anvil_setCode", address, runtime)
}

// artifact returns the creation code in an artifact of Hardhat, Truffle, Waffle or Foundry.
func (m *mainnet) artifact(path string) hexutil.Bytes {
	m.t.Helper()
	return m.hexIn(path, `"bytecode":\s*(?:\{\s*"object":\s*)?"(?:0x)?(\w+)"`)
}

func (m *mainnet) hexIn(path, pattern string) hexutil.Bytes {
	m.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join("node_modules", path)
	}
	content, err := os.ReadFile(path)
	gt.Must(m.t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(content)
	if match == nil {
		m.t.Fatalf("%s holds no code", path)
	}
	return hexutil.MustDecode("0x" + string(match[1]))
}

func (m *mainnet) hardhat(folder, contract string) hexutil.Bytes {
	m.t.Helper()
	return m.artifact(filepath.Join(folder, "artifacts/contracts", contract+".sol", filepath.Base(contract)+".json"))
}

func (m *mainnet) deployAccounts() {
	m.construct(safe111.singleton, m.artifact("safe-1.1.1/build/contracts/GnosisSafe.json"))
	m.construct(safe111.factory, m.artifact("safe-1.1.1/build/contracts/ProxyFactory.json"))
	m.construct(safe111.multiSend, m.artifact("safe-1.1.1/build/contracts/MultiSend.json"))
	for _, release := range safeReleases[1:] {
		folder := "safe-" + release.version + "/build"
		name := "Safe"
		if release == safe130 {
			name = "GnosisSafe"
		}
		m.construct(release.singleton, m.hardhat(folder, name))
		m.construct(release.factory, m.hardhat(folder, "proxies/"+name+"ProxyFactory"))
		m.construct(release.multiSend, m.hardhat(folder, "libraries/MultiSend"))
		m.construct(release.callOnly, m.hardhat(folder, "libraries/MultiSendCallOnly"))
	}
	for _, e := range entryPoints {
		folder := "entry-point-" + e.version + "/artifacts/"
		m.construct(e.address, m.artifact(folder+"EntryPoint.json"))
		m.construct(e.factory, m.artifact(folder+"SimpleAccountFactory.json"), e.address)
	}
	m.construct(simple7702, m.artifact("entry-point-0.8/artifacts/Simple7702Account.json"))
}

func (m *mainnet) deployUniswap() {
	var none common.Address
	pairHash := crypto.Keccak256Hash(m.artifact("@uniswap/v2-core/build/UniswapV2Pair.json"))
	poolHash := crypto.Keccak256Hash(m.hardhat("@uniswap/v3-core", "UniswapV3Pool"))

	m.construct(v2Factory, m.artifact("@uniswap/v2-core/build/UniswapV2Factory.json"), none)
	m.construct(v2Router, m.artifact("@uniswap/v2-periphery/build/UniswapV2Router02.json"), v2Factory, weth)
	m.construct(v3Factory, m.hardhat("@uniswap/v3-core", "UniswapV3Factory"))
	m.construct(v3Positions, m.hardhat("@uniswap/v3-periphery", "NonfungiblePositionManager"), v3Factory, weth, none)
	m.construct(swapRouter, m.hardhat("@uniswap/v3-periphery", "SwapRouter"), v3Factory, weth)
	m.construct(swapRouter02, m.hardhat("@uniswap/swap-router-contracts", "SwapRouter02"), v2Factory, v3Factory, v3Positions, weth)
	m.construct(poolManager, m.artifact("@uniswap/v4-core/out/PoolManager.sol/PoolManager.json"), none)
	m.construct(v4Liquidity, m.artifact("@uniswap/v4-core/out/PoolModifyLiquidityTest.sol/PoolModifyLiquidityTest.json"), poolManager)

	nftMarkets := make(hexutil.Bytes, 14*32)
	arguments := slices.Concat(encode("address,address", permit2, weth), nftMarkets)
	m.construct(universal1, slices.Concat(m.hardhat("universal-router-1.2", "UniversalRouter"), arguments),
		v2Factory, v3Factory, pairHash, poolHash)

	// The package of Universal Router 2.0 takes 100 MB, so release 2.1.0 stands in for it. That release encodes
	// a V4 swap over several hops as 2.1.1 does, and all else as 2.0 does, so it runs at the address of each.
	for _, router := range []common.Address{universal2, universal21} {
		m.construct(router, m.hardhat("universal-router-2.0", "UniversalRouter"),
			permit2, weth, v2Factory, v3Factory, pairHash, poolHash, poolManager, v3Positions, none, none)
	}
}

// fillPools opens pools of V2, V3 and V4 at a fee of 0.3%, where 1 ETH is 2,570
// USDC or DAI. V2 and V3 pair WETH with each; V4 pairs ETH with each.
func (m *mainnet) fillPools() {
	const (
		depth    = 1e6
		price    = 2570
		lastTick = 887220
	)
	m.send(relayer,
		call(weth, "deposit()").Paying(ether(100*depth)),
		approve(weth, v2Router, abi.MaxUint256),
		approve(weth, v3Positions, abi.MaxUint256),
	)
	for token, amount := range map[common.Address]*big.Int{usdc: dollars(depth * price), dai: ether(depth * price)} {
		liquidity := new(big.Int).Mul(amount, ether(depth))
		m.send(relayer,
			call(token, "mint(address,uint256)", relayer.Address, new(big.Int).Lsh(amount, 2)),
			approve(token, v2Router, abi.MaxUint256),
			approve(token, v3Positions, abi.MaxUint256),
			approve(token, v4Liquidity, abi.MaxUint256),
			call(v2Router, v2AddLiquidity, token, weth, amount, ether(depth), 0, 0, relayer.Address, never),
			call(v3Positions, createPool, token, weth, poolFee, sqrtPrice(amount, ether(depth))),
			call(v3Positions, mintPosition,
				list{token, weth, poolFee, -lastTick, lastTick, amount, ether(depth), 0, 0, relayer.Address, never}),
			call(poolManager, "initialize("+poolKeyType+",uint160)", poolKey(token), sqrtPrice(ether(depth), amount)),
			call(v4Liquidity, "modifyLiquidity("+poolKeyType+",(int24,int24,int256,bytes32),bytes)",
				poolKey(token), list{-lastTick, lastTick, liquidity.Sqrt(liquidity), nil}, nil).Paying(ether(2*depth)))
	}
}

const (
	poolKeyType = "(address,address,uint24,int24,address)"
	tickSpacing = 60
)

// poolKey names the V4 pool of ETH and a token.
func poolKey(token common.Address) list { return list{native, token, poolFee, tickSpacing, nil} }
