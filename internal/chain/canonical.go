package chain

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Canonical is a contract that clearwatch knows by its address.
type Canonical struct {
	Role Role
	Name string
	// For a token. Decimals are used only where no chain can be asked.
	Symbol   string
	Decimals *uint8
}

// Role is what a canonical contract is.
type Role string

// The roles. Router versions are named for the first that has their encoding.
const (
	Wrapped           Role = "wrapped"
	ListedToken       Role = "token"
	Permit2Role       Role = "permit2"
	Multicall3        Role = "multicall3"
	EntryPoint06      Role = "entrypoint-0.6"
	EntryPoint07      Role = "entrypoint-0.7"
	EntryPoint08      Role = "entrypoint-0.8"
	LightAccount      Role = "light-account"
	V2Router          Role = "uniswap-v2-router"
	V3Router          Role = "uniswap-v3-router"
	V3Router02        Role = "uniswap-v3-router-02"
	UniversalRouter12 Role = "universal-router-1.2"
	UniversalRouter20 Role = "universal-router-2.0"
	UniversalRouter21 Role = "universal-router-2.1.1"
)

// RoleNames holds the roles that a contract can be given in the config, and what each is called.
var RoleNames = map[Role]string{
	Multicall3: "Multicall3", LightAccount: "LightAccount",
	EntryPoint06: "EntryPoint 0.6", EntryPoint07: "EntryPoint 0.7", EntryPoint08: "EntryPoint 0.8",
	V2Router: "Uniswap V2 Router", V3Router: "Uniswap V3 Router", V3Router02: "Uniswap V3 Router 2",
	UniversalRouter12: "Uniswap Universal Router", UniversalRouter20: "Uniswap Universal Router", UniversalRouter21: "Uniswap Universal Router",
}

// Permit2 has the same address on every chain.
var Permit2 = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")

// everywhere holds the contracts whose address follows from their code, and so
// is the same on any chain, the operator's own included.
var everywhere = contracts(
	listing{Permit2.Hex(), Canonical{Role: Permit2Role, Name: "Permit2"}},
	in(Multicall3, "0xcA11bde05977b3631167028862bE2a173976CA11"),
	in(EntryPoint06, "0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789"),
	in(EntryPoint07, "0x0000000071727De22E5E9d8BAf0edAc6f37da032"),
	in(EntryPoint08, "0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108"),
	in(LightAccount, "0x8E8e658E22B12ada97B402fF0b044D6A325013C7"),
	in(LightAccount, "0xd2c27F9eE8E4355f71915ffD5568cB3433b6823D"), // with several owners
)

// Canonical returns what is known to be at an address. The Role is empty if nothing is.
func (n *Network) Canonical(address common.Address) Canonical {
	if known, ok := n.Contracts[address]; ok {
		return known
	}
	return everywhere[address]
}

// IsSpender reports whether the contract moves tokens only when their owner asks.
func (c Canonical) IsSpender() bool {
	return slices.Contains([]Role{Permit2Role, V2Router, V3Router, V3Router02, UniversalRouter12, UniversalRouter20, UniversalRouter21}, c.Role)
}

// IsWrapped reports whether an asset is the chain's wrapped coin.
func (n *Network) IsWrapped(asset verdict.Asset) bool {
	return n.Canonical(asset.Address()).Role == Wrapped
}

// WrappedCoin returns the chain's wrapped coin, or Native if it has none.
func (n *Network) WrappedCoin() verdict.Asset {
	wrapped, _ := n.Listed("W" + n.Coin)
	return wrapped
}

// Listed finds an asset by "native", the coin's symbol or a listed token's, in any letter case.
func (n *Network) Listed(symbol string) (asset verdict.Asset, ok bool) {
	if strings.EqualFold(symbol, "native") || strings.EqualFold(symbol, n.Coin) {
		return verdict.Native, true
	}
	for address, known := range n.Contracts {
		// Of two with one symbol the higher address wins, so that the choice is the same each time.
		if known.Symbol != "" && strings.EqualFold(known.Symbol, symbol) && address.Cmp(asset.Address()) > 0 {
			asset, ok = verdict.Asset(address), true
		}
	}
	return asset, ok
}

type listing struct {
	address string
	Canonical
}

func in(role Role, address string) listing {
	return listing{address, Canonical{Role: role, Name: RoleNames[role]}}
}

func wrapped(coin, name, address string) listing {
	return listing{address, Canonical{Wrapped, "Wrapped " + name, "W" + coin, new(uint8(18))}}
}

func usdc(address string) listing { return token("USDC", "USD Coin", 6, address) }
func usdt(address string) listing { return token("USDT", "Tether USD", 6, address) }
func dai(address string) listing  { return token("DAI", "Dai Stablecoin", 18, address) }

func token(symbol, name string, decimals uint8, address string) listing {
	return listing{address, Canonical{ListedToken, name, symbol, &decimals}}
}

func contracts(listings ...listing) map[common.Address]Canonical {
	known := map[common.Address]Canonical{}
	for _, l := range listings {
		known[common.HexToAddress(l.address)] = l.Canonical
	}
	return known
}
