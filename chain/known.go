package chain

import (
	"time"

	"github.com/ethereum/go-ethereum/common"
)

const baseID = 8453

// Permit2 has the same address on every chain.
var Permit2 = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")

// Known returns the networks that need no configuration. The caller may change them.
func Known() Networks {
	const (
		slotChainAge = 90 * time.Second // several missed slots in a row
		fastChainAge = 60 * time.Second // mostly room for this machine's clock to be off
	)
	return Networks{{
		Name: "ethereum", ID: 1, Coin: "ETH", Stack: Ethereum, MaxHeadAge: slotChainAge, RPCEnv: "ETH_RPC_URL",
		Endpoints: public(10, "https://ethereum.reth.rs/rpc", "https://ethereum-rpc.publicnode.com"),
		Wrapped:   addresses("0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2"),
		Routers: addresses(
			"0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD", "0x66a9893cc07d91d95644aedd05d03f95e1dba8af",
			"0x4C82D1fBFe28C977cBB58D8C7FF8FCF9F70a2cCA", "0x23617e59A5925b2A4Bf75d73ff6711cD0b29De85",
			"0xab863E752Bf67D8DCDD929EaAe9Be9dc83Fb3BbB"),
	}, {
		Name: "base", ID: baseID, Coin: "ETH", Stack: Optimism, MaxHeadAge: fastChainAge, RPCEnv: "BASE_RPC_URL",
		Endpoints: public(10, "https://mainnet.base.org"),
		Wrapped:   addresses("0x4200000000000000000000000000000000000006"),
		Routers: addresses(
			"0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD", "0x6ff5693b99212da76ad316178a184ab56d299b43",
			"0xfdf682f51fe81aa4898f0ae2163d8a55c127fbc7", "0xd6145b2D3F379919E8CdEda7B97e37c4b2Ca9c40",
			"0xbe2257d1aafbe6b73f67a9ac971c2f0b344bb3c5"),
	}, {
		Name: "optimism", ID: 10, Coin: "ETH", Stack: Optimism, MaxHeadAge: fastChainAge, RPCEnv: "OPTIMISM_RPC_URL",
		Endpoints: public(10, "https://mainnet.optimism.io"),
		Wrapped:   addresses("0x4200000000000000000000000000000000000006"),
		Routers: addresses(
			"0xCb1355ff08Ab38bBCE60111F1bb2B784bE25D7e8", "0x851116d9223fabed8e56c0e6b8ad0c31d98b3507",
			"0x8B844f885672f333Bc0042cB669255f93a4C1E6b", "0xC09255D86DB563cBc11C2fCf4a0C512e160111B4"),
	}, {
		Name: "arbitrum", ID: 42161, Coin: "ETH", Stack: Arbitrum, MaxHeadAge: fastChainAge, RPCEnv: "ARBITRUM_RPC_URL",
		Endpoints: public(10, "https://arb1.arbitrum.io/rpc"),
		Wrapped:   addresses("0x82aF49447D8a07e3bd95BD0d56f35241523fBab1"),
		Routers: addresses(
			"0x5E325eDA8064b456f4781070C0738d849c824258", "0xa51afafe0263b40edaef0df8781ea9aa03e381a3",
			"0x8B844f885672f333Bc0042cB669255f93a4C1E6b", "0x2d01411773c8C24805306E89A41F7855C3c4Fe65"),
	}, {
		Name: "sepolia", ID: 11155111, Coin: "ETH", Stack: Ethereum, MaxHeadAge: slotChainAge, RPCEnv: "SEPOLIA_RPC_URL",
		Endpoints: public(10, "https://ethereum-sepolia-rpc.publicnode.com"),
		Wrapped:   addresses("0xfFf9976782d46CC05630D1f6eBAb18b2324d6B14"),
		Routers: addresses(
			"0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD", "0x3a9d48ab9751398bbfa63ad67599bb04e4bdf98b",
			"0x7DfD4F31be6814D2906BDE155c3e1B146EAc1468", "0x7E4f6c5e954Da5c61B3423D81E2277431Ac043f3",
			"0x5093f1CDED83d99FfEd6602dA6260672ae16787c"),
	}, {
		Name: "monad", ID: 143, Coin: "MON", Stack: Monad, MaxHeadAge: fastChainAge, RPCEnv: "MONAD_RPC_URL",
		Endpoints: append(
			public(100, "https://rpc.monad.xyz", "https://rpc1.monad.xyz"),
			public(10, "https://rpc2.monad.xyz", "https://rpc3.monad.xyz")...),
		Wrapped: addresses("0x3bd359C1119dA7Da1D913D1C4D2B7c461115433A"),
		Routers: addresses(
			"0x0d97dc33264bfc1c226207428a79b26757fb9dc3", "0xFdf682F51FE81Aa4898F0AE2163d8A55c127fbC7",
			"0xa6CE4F10d83dBdDAc17E68e1837ca9cE6a1b596e"),
	}, {
		Name: "monad-testnet", ID: 10143, Coin: "MON", Stack: Monad, MaxHeadAge: fastChainAge, RPCEnv: "MONAD_TESTNET_RPC_URL",
		Endpoints: public(100, "https://testnet-rpc.monad.xyz"),
		// Sources disagree since the testnet's reset. An address counts only where it has code.
		Wrapped: addresses("0xFb8bf4c1CC7a94c73D209a149eA2AbEa852BC541", "0x760AfE86e5de5fa0Ee542fc7B7B713e1c5425701"),
		Routers: addresses("0x3ae6d8a282d67893e17aa70ebffb33ee5aa65893"),
	}}
}

func public(batch int, urls ...string) []Endpoint {
	endpoints := make([]Endpoint, len(urls))
	for i, url := range urls {
		endpoints[i] = Endpoint{Label: "public endpoint", URL: url, Batch: batch}
	}
	return endpoints
}

func addresses(hex ...string) []common.Address {
	list := make([]common.Address, len(hex))
	for i, h := range hex {
		list[i] = common.HexToAddress(h)
	}
	return list
}
