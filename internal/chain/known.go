package chain

import (
	"time"
)

// DefaultMaxFee is far above an ordinary fee on a chain whose coin is ETH.
const DefaultMaxFee = "0.1"

// Known returns the networks that need no configuration. The caller may change them.
func Known() Networks {
	const (
		slotChainAge = 90 * time.Second // several missed slots in a row
		fastChainAge = 60 * time.Second // mostly room for this machine's clock to be off
	)
	return Networks{{
		Name: "ethereum", ID: 1, Coin: "ETH", Stack: Ethereum, MaxHeadAge: slotChainAge, RPCEnv: "ETH_RPC_URL",
		Endpoints: public(10, "https://ethereum.reth.rs/rpc", "https://ethereum-rpc.publicnode.com"),
		MaxFee:    DefaultMaxFee,
		Contracts: contracts(
			wrapped("ETH", "Ether", "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2"),
			usdc("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"),
			usdt("0xdAC17F958D2ee523a2206206994597C13D831ec7"),
			dai("0x6B175474E89094C44Da98b954EedeAC495271d0F"),
			in(V2Router, "0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D"),
			in(V3Router, "0xE592427A0AEce92De3Edee1F18E0157C05861564"),
			in(V3Router02, "0x68b3465833fb72A70ecDF485E0e4C7bD8665Fc45"),
			in(UniversalRouter12, "0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD"),
			in(UniversalRouter20, "0x66a9893cc07d91d95644aedd05d03f95e1dba8af"),
			in(UniversalRouter21, "0x4C82D1fBFe28C977cBB58D8C7FF8FCF9F70a2cCA"),
			in(UniversalRouter21, "0x23617e59A5925b2A4Bf75d73ff6711cD0b29De85"),
			in(UniversalRouter21, "0xab863E752Bf67D8DCDD929EaAe9Be9dc83Fb3BbB"),
		),
	}, {
		Name: "base", ID: 8453, Coin: "ETH", Stack: Base, MaxHeadAge: fastChainAge, RPCEnv: "BASE_RPC_URL",
		Endpoints: public(10, "https://mainnet.base.org", "https://base-rpc.publicnode.com"),
		MaxFee:    DefaultMaxFee,
		Contracts: contracts(
			wrapped("ETH", "Ether", "0x4200000000000000000000000000000000000006"),
			usdc("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
			token("USDbC", "USD Base Coin", 6, "0xd9aAEc86B65D86f6A7B5B1b0c42FFA531710b6CA"),
			usdt("0xfde4C96c8593536E31F229EA8f37b2ADa2699bb2"),
			dai("0x50c5725949A6F0c72E6C4a641F24049A917DB0Cb"),
			in(V2Router, "0x4752ba5dbc23f44d87826276bf6fd6b1c372ad24"),
			in(V3Router02, "0x2626664c2603336E57B271c5C0b26F421741e481"),
			in(UniversalRouter12, "0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD"),
			in(UniversalRouter20, "0x6ff5693b99212da76ad316178a184ab56d299b43"),
			in(UniversalRouter21, "0xfdf682f51fe81aa4898f0ae2163d8a55c127fbc7"),
			in(UniversalRouter21, "0xd6145b2D3F379919E8CdEda7B97e37c4b2Ca9c40"),
			in(UniversalRouter21, "0xbe2257d1aafbe6b73f67a9ac971c2f0b344bb3c5"),
		),
	}, {
		Name: "optimism", ID: 10, Coin: "ETH", Stack: Optimism, MaxHeadAge: fastChainAge, RPCEnv: "OPTIMISM_RPC_URL",
		Endpoints: public(10, "https://mainnet.optimism.io", "https://optimism-rpc.publicnode.com"),
		MaxFee:    DefaultMaxFee,
		Contracts: contracts(
			wrapped("ETH", "Ether", "0x4200000000000000000000000000000000000006"),
			usdc("0x0b2C639c533813f4Aa9D7837CAf62653d097Ff85"),
			token("USDC.e", "Bridged USD Coin", 6, "0x7F5c764cBc14f9669B88837ca1490cCa17c31607"),
			usdt("0x94b008aA00579c1307B0EF2c499aD98a8ce58e58"),
			dai("0xDA10009cBd5D07dd0CeCc66161FC93D7c9000da1"),
			in(V2Router, "0x4a7b5da61326a6379179b40d00f57e5bbdc962c2"),
			in(V3Router, "0xE592427A0AEce92De3Edee1F18E0157C05861564"),
			in(V3Router02, "0x68b3465833fb72A70ecDF485E0e4C7bD8665Fc45"),
			in(UniversalRouter12, "0xCb1355ff08Ab38bBCE60111F1bb2B784bE25D7e8"),
			in(UniversalRouter20, "0x851116d9223fabed8e56c0e6b8ad0c31d98b3507"),
			in(UniversalRouter21, "0x8B844f885672f333Bc0042cB669255f93a4C1E6b"),
			in(UniversalRouter21, "0xC09255D86DB563cBc11C2fCf4a0C512e160111B4"),
		),
	}, {
		Name: "arbitrum", ID: 42161, Coin: "ETH", Stack: Arbitrum, MaxHeadAge: fastChainAge, RPCEnv: "ARBITRUM_RPC_URL",
		Endpoints: public(10, "https://arb1.arbitrum.io/rpc", "https://arbitrum-one-rpc.publicnode.com"),
		MaxFee:    DefaultMaxFee,
		Contracts: contracts(
			wrapped("ETH", "Ether", "0x82aF49447D8a07e3bd95BD0d56f35241523fBab1"),
			usdc("0xaf88d065e77c8cC2239327C5EDb3A432268e5831"),
			token("USDC.e", "Bridged USD Coin", 6, "0xFF970A61A04b1cA14834A43f5dE4533eBDDB5CC8"),
			usdt("0xFd086bC7CD5C481DCC9C85ebE478A1C0b69FCbb9"),
			dai("0xDA10009cBd5D07dd0CeCc66161FC93D7c9000da1"),
			in(V2Router, "0x4752ba5dbc23f44d87826276bf6fd6b1c372ad24"),
			in(V3Router, "0xE592427A0AEce92De3Edee1F18E0157C05861564"),
			in(V3Router02, "0x68b3465833fb72A70ecDF485E0e4C7bD8665Fc45"),
			in(UniversalRouter12, "0x5E325eDA8064b456f4781070C0738d849c824258"),
			in(UniversalRouter20, "0xa51afafe0263b40edaef0df8781ea9aa03e381a3"),
			in(UniversalRouter21, "0x8B844f885672f333Bc0042cB669255f93a4C1E6b"),
			in(UniversalRouter21, "0x2d01411773c8C24805306E89A41F7855C3c4Fe65"),
		),
	}, {
		Name: "sepolia", ID: 11155111, Testnet: true, Coin: "ETH", Stack: Ethereum, MaxHeadAge: slotChainAge, RPCEnv: "SEPOLIA_RPC_URL",
		Endpoints: public(10, "https://ethereum-sepolia-rpc.publicnode.com", "https://sepolia.gateway.tenderly.co"),
		MaxFee:    DefaultMaxFee,
		Contracts: contracts(
			wrapped("ETH", "Ether", "0xfFf9976782d46CC05630D1f6eBAb18b2324d6B14"),
			usdc("0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238"),
			in(V2Router, "0xeE567Fe1712Faf6149d80dA1E6934E354124CfE3"),
			in(V3Router02, "0x3bFA4769FB09eefC5a80d6E87c3B9C650f7Ae48E"),
			in(UniversalRouter12, "0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD"),
			in(UniversalRouter20, "0x3a9d48ab9751398bbfa63ad67599bb04e4bdf98b"),
			in(UniversalRouter21, "0x7DfD4F31be6814D2906BDE155c3e1B146EAc1468"),
			in(UniversalRouter21, "0x7E4f6c5e954Da5c61B3423D81E2277431Ac043f3"),
			in(UniversalRouter21, "0x5093f1CDED83d99FfEd6602dA6260672ae16787c"),
		),
	}, {
		Name: "monad", ID: 143, Coin: "MON", Stack: Monad, MaxHeadAge: fastChainAge, RPCEnv: "MONAD_RPC_URL",
		Endpoints: append(
			public(100, "https://rpc.monad.xyz", "https://rpc1.monad.xyz"),
			public(10, "https://rpc2.monad.xyz", "https://rpc3.monad.xyz")...),
		MaxFee: "20",
		Contracts: contracts(
			wrapped("MON", "MON", "0x3bd359C1119dA7Da1D913D1C4D2B7c461115433A"),
			usdc("0x754704Bc059F8C67012fEd69BC8A327a5aafb603"),
			in(V2Router, "0x4b2ab38dbf28d31d467aa8993f6c2585981d6804"),
			in(V3Router02, "0xfe31f71c1b106eac32f1a19239c9a9a72ddfb900"),
			in(UniversalRouter20, "0x0d97dc33264bfc1c226207428a79b26757fb9dc3"),
			in(UniversalRouter21, "0xFdf682F51FE81Aa4898F0AE2163d8A55c127fbC7"),
			in(UniversalRouter21, "0xa6CE4F10d83dBdDAc17E68e1837ca9cE6a1b596e"),
		),
	}, {
		Name: "monad-testnet", ID: 10143, Testnet: true, Coin: "MON", Stack: Monad, MaxHeadAge: fastChainAge, RPCEnv: "MONAD_TESTNET_RPC_URL",
		Endpoints: append(public(100, "https://testnet-rpc.monad.xyz"), public(10, "https://rpc.ankr.com/monad_testnet")...),
		MaxFee:    "20",
		Contracts: contracts(
			// Sources disagree since the testnet's reset. An address counts only where it has code.
			wrapped("MON", "MON", "0xFb8bf4c1CC7a94c73D209a149eA2AbEa852BC541"),
			wrapped("MON", "MON", "0x760AfE86e5de5fa0Ee542fc7B7B713e1c5425701"),
			usdc("0x534b2f3A21130d7a60830c2Df862319e593943A3"),
			in(UniversalRouter20, "0x3ae6d8a282d67893e17aa70ebffb33ee5aa65893"),
		),
	}}
}

func public(batch int, urls ...string) []Endpoint {
	endpoints := make([]Endpoint, len(urls))
	for i, url := range urls {
		endpoints[i] = Endpoint{Label: "public endpoint", URL: url, Batch: batch}
	}
	return endpoints
}
