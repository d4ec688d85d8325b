package chain

import (
	"fmt"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// DefaultMaxFee is far above an ordinary fee on a chain whose coin is ETH.
const DefaultMaxFee = "0.1"

// Describe names a chain by its id, such as "base (8453)". One that is not built in has only its number.
func Describe(id uint64) string {
	if network := BuiltIn(id); network != nil {
		return fmt.Sprintf("%s (%d)", network.Name, id)
	}
	return fmt.Sprintf("chain %d", id)
}

var builtIn = sync.OnceValue(Known)

// BuiltIn returns the known network with an id, or nil. The caller must not change it.
func BuiltIn(id uint64) *Network { return builtIn().ByID(id) }

// Known returns the networks that need no configuration. The caller may change them.
// Their tables of contracts have only the tokens: package protocols adds the rest.
func Known() Networks {
	const (
		// On a chain with Ethereum's slots, this allows for several missed slots in a row.
		slotChainAge = 90 * time.Second
		// On a faster chain, this is mostly room for this machine's clock to be off.
		fastChainAge = 60 * time.Second
	)
	return withPriceFeeds(Networks{{
		Name:       "ethereum",
		ID:         1,
		Coin:       "ETH",
		Stack:      Ethereum,
		MaxHeadAge: slotChainAge,
		RPCEnv:     "ETH_RPC_URL",
		Endpoints:  publicEndpoints(10, "https://ethereum.reth.rs/rpc", "https://ethereum-rpc.publicnode.com"),
		MaxFee:     DefaultMaxFee,
		Contracts: tokenTable(
			wrappedCoin("ETH", "Ether", "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2"),
			usdc("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"),
			usdt("0xdAC17F958D2ee523a2206206994597C13D831ec7"),
			dai("0x6B175474E89094C44Da98b954EedeAC495271d0F"),
			wbtc("0x2260FAC5E5542a773Aa44fBCfeDf7C193bc2C599"),
			cbBTC("0xcbB7C0000aB88B473b1f5aFd9ef808440eed33Bf"),
			listedToken("stETH", "Liquid staked Ether 2.0", 18, "0xae7ab96520DE3A18E5e111B5EaAb095312D7fE84"),
			wstETH("0x7f39C581F595B53c5cb19bD0b3f8dA6c935E2Ca0"),
		),
	}, {
		Name:       "base",
		ID:         8453,
		Coin:       "ETH",
		Stack:      Base,
		MaxHeadAge: fastChainAge,
		RPCEnv:     "BASE_RPC_URL",
		Endpoints:  publicEndpoints(10, "https://mainnet.base.org", "https://base-rpc.publicnode.com"),
		MaxFee:     DefaultMaxFee,
		Contracts: tokenTable(
			wrappedCoin("ETH", "Ether", "0x4200000000000000000000000000000000000006"),
			usdc("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
			listedToken("USDbC", "USD Base Coin", 6, "0xd9aAEc86B65D86f6A7B5B1b0c42FFA531710b6CA"),
			usdt("0xfde4C96c8593536E31F229EA8f37b2ADa2699bb2"),
			dai("0x50c5725949A6F0c72E6C4a641F24049A917DB0Cb"),
			cbBTC("0xcbB7C0000aB88B473b1f5aFd9ef808440eed33Bf"),
			wstETH("0xc1CBa3fCea344f92D9239c08C0568f6F2F0ee452"),
		),
	}, {
		Name:       "optimism",
		ID:         10,
		Coin:       "ETH",
		Stack:      Optimism,
		MaxHeadAge: fastChainAge,
		RPCEnv:     "OPTIMISM_RPC_URL",
		Endpoints:  publicEndpoints(10, "https://mainnet.optimism.io", "https://optimism-rpc.publicnode.com"),
		MaxFee:     DefaultMaxFee,
		Contracts: tokenTable(
			wrappedCoin("ETH", "Ether", "0x4200000000000000000000000000000000000006"),
			usdc("0x0b2C639c533813f4Aa9D7837CAf62653d097Ff85"),
			listedToken("USDC.e", "Bridged USD Coin", 6, "0x7F5c764cBc14f9669B88837ca1490cCa17c31607"),
			usdt("0x94b008aA00579c1307B0EF2c499aD98a8ce58e58"),
			dai("0xDA10009cBd5D07dd0CeCc66161FC93D7c9000da1"),
			wbtc("0x68f180fcCe6836688e9084f035309E29Bf0A2095"),
			wstETH("0x1F32b1c2345538c0c6f582fCB022739c4A194Ebb"),
		),
	}, {
		Name:       "arbitrum",
		ID:         42161,
		Coin:       "ETH",
		Stack:      Arbitrum,
		MaxHeadAge: fastChainAge,
		RPCEnv:     "ARBITRUM_RPC_URL",
		Endpoints:  publicEndpoints(10, "https://arb1.arbitrum.io/rpc", "https://arbitrum-one-rpc.publicnode.com"),
		MaxFee:     DefaultMaxFee,
		Contracts: tokenTable(
			wrappedCoin("ETH", "Ether", "0x82aF49447D8a07e3bd95BD0d56f35241523fBab1"),
			usdc("0xaf88d065e77c8cC2239327C5EDb3A432268e5831"),
			listedToken("USDC.e", "Bridged USD Coin", 6, "0xFF970A61A04b1cA14834A43f5dE4533eBDDB5CC8"),
			usdt("0xFd086bC7CD5C481DCC9C85ebE478A1C0b69FCbb9"),
			dai("0xDA10009cBd5D07dd0CeCc66161FC93D7c9000da1"),
			wbtc("0x2f2a2543B76A4166549F7aaB2e75Bef0aefC5B0f"),
			cbBTC("0xcbB7C0000aB88B473b1f5aFd9ef808440eed33Bf"),
			wstETH("0x5979D7b546E38E414F7E9822514be443A4800529"),
		),
	}, {
		Name:       "sepolia",
		ID:         11155111,
		Testnet:    true,
		Coin:       "ETH",
		Stack:      Ethereum,
		MaxHeadAge: slotChainAge,
		RPCEnv:     "SEPOLIA_RPC_URL",
		Endpoints:  publicEndpoints(10, "https://ethereum-sepolia-rpc.publicnode.com", "https://sepolia.gateway.tenderly.co"),
		MaxFee:     DefaultMaxFee,
		Contracts: tokenTable(
			wrappedCoin("ETH", "Ether", "0xfFf9976782d46CC05630D1f6eBAb18b2324d6B14"),
			usdc("0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238"),
		),
	}, {
		Name:       "monad",
		ID:         143,
		Coin:       "MON",
		Stack:      Monad,
		MaxHeadAge: fastChainAge,
		RPCEnv:     "MONAD_RPC_URL",
		Endpoints: append(
			publicEndpoints(100, "https://rpc.monad.xyz", "https://rpc1.monad.xyz"),
			publicEndpoints(10, "https://rpc2.monad.xyz", "https://rpc3.monad.xyz")...),
		MaxFee: "20",
		Contracts: tokenTable(
			wrappedCoin("MON", "MON", "0x3bd359C1119dA7Da1D913D1C4D2B7c461115433A"),
			usdc("0x754704Bc059F8C67012fEd69BC8A327a5aafb603"),
			usdt("0xe7cd86e13AC4309349F30B3435a9d337750fC82D"),
			listedToken("WETH", "Wrapped Ether", 18, "0xEE8c0E9f1BFFb4Eb878d8f15f368A02a35481242"),
			wbtc("0x0555E30da8f98308EdB960aa94C0Db47230d2B9c"),
			cbBTC("0xd18B7EC58Cdf4876f6AFebd3Ed1730e4Ce10414b"),
			wstETH("0x10Aeaf63194db8d453d4D85a06E5eFE1dd0b5417"),
		),
	}, {
		Name:       "monad-testnet",
		ID:         10143,
		Testnet:    true,
		Coin:       "MON",
		Stack:      Monad,
		MaxHeadAge: fastChainAge,
		RPCEnv:     "MONAD_TESTNET_RPC_URL",
		Endpoints: append(
			publicEndpoints(100, "https://testnet-rpc.monad.xyz"),
			publicEndpoints(10, "https://rpc.ankr.com/monad_testnet")...),
		MaxFee: "20",
		Contracts: tokenTable(
			// Sources disagree since the testnet's reset. An address counts only where it has code.
			wrappedCoin("MON", "MON", "0xFb8bf4c1CC7a94c73D209a149eA2AbEa852BC541"),
			wrappedCoin("MON", "MON", "0x760AfE86e5de5fa0Ee542fc7B7B713e1c5425701"),
			usdc("0x534b2f3A21130d7a60830c2Df862319e593943A3"),
		),
	}})
}

func publicEndpoints(batch int, urls ...string) []Endpoint {
	endpoints := make([]Endpoint, len(urls))
	for i, url := range urls {
		endpoints[i] = Endpoint{Label: "public endpoint", URL: url, Batch: batch}
	}
	return endpoints
}

// listing is a token and its address.
type listing struct {
	address string
	token   Canonical
}

func wrappedCoin(coin, name, address string) listing {
	return listing{address: address, token: NewWrappedCoin(coin, "Wrapped "+name)}
}

func listedToken(symbol, name string, decimals uint8, address string) listing {
	return listing{address: address, token: NewToken(symbol, name, &decimals)}
}

func usdc(address string) listing { return listedToken("USDC", "USD Coin", 6, address) }
func usdt(address string) listing { return listedToken("USDT", "Tether USD", 6, address) }
func dai(address string) listing  { return listedToken("DAI", "Dai Stablecoin", 18, address) }
func wbtc(address string) listing { return listedToken("WBTC", "Wrapped BTC", 8, address) }

func cbBTC(address string) listing {
	return listedToken("cbBTC", "Coinbase Wrapped BTC", 8, address)
}

func wstETH(address string) listing {
	return listedToken("wstETH", "Wrapped liquid staked Ether 2.0", 18, address)
}

func tokenTable(listings ...listing) map[common.Address]Canonical {
	known := map[common.Address]Canonical{}
	for _, listed := range listings {
		known[common.HexToAddress(listed.address)] = listed.token
	}
	return known
}
