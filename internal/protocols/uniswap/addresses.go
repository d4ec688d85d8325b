package uniswap

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

var (
	v2Routers = protocol.Addresses{
		protocol.Ethereum: {"0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D"},
		protocol.Base:     {"0x4752ba5dbc23f44d87826276bf6fd6b1c372ad24"},
		protocol.Optimism: {"0x4a7b5da61326a6379179b40d00f57e5bbdc962c2"},
		protocol.Arbitrum: {"0x4752ba5dbc23f44d87826276bf6fd6b1c372ad24"},
		protocol.Sepolia:  {"0xeE567Fe1712Faf6149d80dA1E6934E354124CfE3"},
		protocol.Monad:    {"0x4b2ab38dbf28d31d467aa8993f6c2585981d6804"},
	}
	v3Routers = protocol.Addresses{
		protocol.Ethereum: {"0xE592427A0AEce92De3Edee1F18E0157C05861564"},
		protocol.Optimism: {"0xE592427A0AEce92De3Edee1F18E0157C05861564"},
		protocol.Arbitrum: {"0xE592427A0AEce92De3Edee1F18E0157C05861564"},
		protocol.Monad:    {"0xd6145b2d3f379919e8cdeda7b97e37c4b2ca9c40"},
	}
	v3Routers02 = protocol.Addresses{
		protocol.Ethereum: {"0x68b3465833fb72A70ecDF485E0e4C7bD8665Fc45"},
		protocol.Base:     {"0x2626664c2603336E57B271c5C0b26F421741e481"},
		protocol.Optimism: {"0x68b3465833fb72A70ecDF485E0e4C7bD8665Fc45"},
		protocol.Arbitrum: {"0x68b3465833fb72A70ecDF485E0e4C7bD8665Fc45"},
		protocol.Sepolia:  {"0x3bFA4769FB09eefC5a80d6E87c3B9C650f7Ae48E"},
		protocol.Monad:    {"0xfe31f71c1b106eac32f1a19239c9a9a72ddfb900"},
	}
	universal10 = protocol.Addresses{
		protocol.Ethereum: {"0xEf1c6E67703c7BD7107eed8303Fbe6EC2554BF6B"},
	}
	universal12 = protocol.Addresses{
		protocol.Ethereum: {"0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD"},
		protocol.Base:     {"0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD"},
		protocol.Optimism: {"0xCb1355ff08Ab38bBCE60111F1bb2B784bE25D7e8"},
		protocol.Arbitrum: {"0x5E325eDA8064b456f4781070C0738d849c824258"},
		protocol.Sepolia:  {"0x3fC91A3afd70395Cd496C647d5a6CC9D4B2b7FAD"},
	}
	universal20 = protocol.Addresses{
		protocol.Ethereum:     {"0x66a9893cc07d91d95644aedd05d03f95e1dba8af"},
		protocol.Base:         {"0x6ff5693b99212da76ad316178a184ab56d299b43"},
		protocol.Optimism:     {"0x851116d9223fabed8e56c0e6b8ad0c31d98b3507"},
		protocol.Arbitrum:     {"0xa51afafe0263b40edaef0df8781ea9aa03e381a3"},
		protocol.Sepolia:      {"0x3a9d48ab9751398bbfa63ad67599bb04e4bdf98b"},
		protocol.Monad:        {"0x0d97dc33264bfc1c226207428a79b26757fb9dc3"},
		protocol.MonadTestnet: {"0x3ae6d8a282d67893e17aa70ebffb33ee5aa65893"},
	}
	universal21 = protocol.Addresses{
		protocol.Ethereum: {
			"0x4C82D1fBFe28C977cBB58D8C7FF8FCF9F70a2cCA",
			"0x23617e59A5925b2A4Bf75d73ff6711cD0b29De85",
			"0xab863E752Bf67D8DCDD929EaAe9Be9dc83Fb3BbB",
		},
		protocol.Base: {
			"0xfdf682f51fe81aa4898f0ae2163d8a55c127fbc7",
			"0xd6145b2D3F379919E8CdEda7B97e37c4b2Ca9c40",
			"0xbe2257d1aafbe6b73f67a9ac971c2f0b344bb3c5",
		},
		protocol.Optimism: {"0x8B844f885672f333Bc0042cB669255f93a4C1E6b", "0xC09255D86DB563cBc11C2fCf4a0C512e160111B4"},
		protocol.Arbitrum: {"0x8B844f885672f333Bc0042cB669255f93a4C1E6b", "0x2d01411773c8C24805306E89A41F7855C3c4Fe65"},
		protocol.Sepolia: {
			"0x7DfD4F31be6814D2906BDE155c3e1B146EAc1468",
			"0x7E4f6c5e954Da5c61B3423D81E2277431Ac043f3",
			"0x5093f1CDED83d99FfEd6602dA6260672ae16787c",
		},
		protocol.Monad: {"0xFdf682F51FE81Aa4898F0AE2163d8A55c127fbC7", "0xa6CE4F10d83dBdDAc17E68e1837ca9cE6a1b596e"},
	}

	swapProxyAddresses = []string{"0x02E5be68D46DAc0B524905bfF209cf47EE6dB2a9", "0x0000000085E102724e78eCd2F45DC9cA239Affad"}
	swapProxies        = protocol.Addresses{
		protocol.Ethereum: swapProxyAddresses,
		protocol.Base:     swapProxyAddresses,
		protocol.Optimism: swapProxyAddresses,
		protocol.Arbitrum: swapProxyAddresses,
		protocol.Monad:    swapProxyAddresses,
	}

	v3Managers = protocol.Addresses{
		protocol.Ethereum: {"0xC36442b4a4522E871399CD717aBDD847Ab11FE88"},
		protocol.Base:     {"0x03a520b32C04BF3bEEf7BEb72E919cf822Ed34f1"},
		protocol.Optimism: {"0xC36442b4a4522E871399CD717aBDD847Ab11FE88"},
		protocol.Arbitrum: {"0xC36442b4a4522E871399CD717aBDD847Ab11FE88"},
		protocol.Monad:    {"0x7197e214c0b767cfb76fb734ab638e2c192f4e53"},
	}
	v4Managers = protocol.Addresses{
		protocol.Ethereum: {"0xbd216513d74c8cf14cf4747e6aaa6420ff64ee9e"},
		protocol.Base:     {"0x7c5f5a4bbd8fd63184577525326123b519429bdc"},
		protocol.Optimism: {"0x3c3ea4b57a46241e54610e5f022e5c45859a1017"},
		protocol.Arbitrum: {"0xd88f38f930b7952f2db2432cb002e7abbf3dd869"},
		protocol.Monad:    {"0x5b7ec4a94ff9bedb700fb82ab09d5846972f4016"},
	}
)
