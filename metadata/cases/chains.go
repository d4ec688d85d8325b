package cases

// Chain is a chain's name and the symbol of its coin, which has 18 decimals.
type Chain struct{ Name, Coin string }

// Chains are those that a case may use amounts or names of: files of cases
// cannot provide them.
var Chains = map[uint64]Chain{
	1:        {"Ethereum Mainnet", "ETH"},
	10:       {"OP Mainnet", "ETH"},
	14:       {"Flare Mainnet", "FLR"},
	19:       {"Songbird Canary-Network", "SGB"},
	56:       {"BNB Smart Chain Mainnet", "BNB"},
	100:      {"Gnosis", "XDAI"},
	137:      {"Polygon Mainnet", "POL"},
	143:      {"Monad", "MON"},
	146:      {"Sonic Mainnet", "S"},
	324:      {"zkSync Mainnet", "ETH"},
	1116:     {"Core Blockchain Mainnet", "CORE"},
	1329:     {"Sei Network", "SEI"},
	8453:     {"Base", "ETH"},
	10143:    {"Monad Testnet", "MON"},
	42161:    {"Arbitrum One", "ETH"},
	42220:    {"Celo Mainnet", "CELO"},
	43114:    {"Avalanche C-Chain", "AVAX"},
	59144:    {"Linea", "ETH"},
	84532:    {"Base Sepolia Testnet", "ETH"},
	11155111: {"Ethereum Sepolia", "ETH"},
}
