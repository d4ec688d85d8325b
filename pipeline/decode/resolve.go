package decode

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/builtin"
	"github.com/clearwatch/clearwatch/pipeline/verify"
	"github.com/clearwatch/clearwatch/verdict"
)

// knowledge is what is known of one function of one contract.
type knowledge struct {
	format *metadata.Format
	trust  verdict.Trust
	// mean adds what the call does to the meaning. Only our own descriptors have one.
	mean    func(c *call, function string)
	shownAs *metadata.Format
}

// kit is one of our descriptors, with the meaning of its functions.
type kit struct {
	descriptor *metadata.Descriptor
	mean       func(*call, string)
}

func kitsOf(role chain.Role) []kit {
	erc20 := kit{builtin.ERC20, (*call).tokenCall}
	switch role {
	case chain.Wrapped:
		return []kit{{builtin.Wrapped, (*call).wrapperCall}, erc20}
	case chain.ListedToken:
		return []kit{erc20}
	case chain.Permit2Role:
		return []kit{{builtin.Permit2, (*call).permit2Call}}
	case chain.Multicall3:
		return []kit{{builtin.Multicall3, (*call).aggregate}}
	case chain.EntryPoint06, chain.EntryPoint07, chain.EntryPoint08:
		return []kit{{builtin.EntryPoint, (*call).entryPointCall}}
	case chain.LightAccount:
		return []kit{{builtin.Account, (*call).accountCall}}
	case chain.V2Router:
		return []kit{{builtin.V2Router, (*call).v2RouterCall}}
	case chain.V3Router:
		return []kit{{builtin.V3Router, (*call).v3RouterCall}}
	case chain.V3Router02:
		return []kit{{builtin.V3Router02, (*call).v3RouterCall}}
	case chain.UniversalRouter12, chain.UniversalRouter20, chain.UniversalRouter21:
		return []kit{{builtin.UniversalRouter, (*call).universalRouterCall}}
	default:
		return nil
	}
}

func (c *call) first(trust verdict.Trust, kits ...kit) knowledge {
	for _, k := range kits {
		if format := k.descriptor.Function([4]byte(c.data)); format != nil {
			return knowledge{format: format, trust: trust, mean: k.mean}
		}
	}
	return knowledge{}
}

// resolve finds the best knowledge of a call. Ours comes before any file's,
// since only ours says what the call means to the rules.
func (c *call) resolve() knowledge {
	target := c.runningAs()
	if len(c.data) < 4 || target.Kind == verdict.EOA && target.Proxy == nil {
		return knowledge{}
	}
	if k := c.builtin(target); k.format != nil {
		return k
	}
	described := c.described(target)
	k := c.standard(target)
	// With no chain to confirm an interface, a file for this very contract knows better.
	if k.format == nil || target.Kind == "" && described.format != nil {
		return described
	}
	if described.trust == verdict.TrustLocal {
		k.shownAs = described.format
	}
	return k
}

// runningAs is the target as it will be when the call runs: the request may give it code first.
func (c *call) runningAs() verdict.Account {
	target, subject := c.target, c.job.Subject
	for _, authorization := range subject.Authorizations() {
		if c.signerOf(authorization) == c.to {
			target.Proxy = &verdict.Proxy{Pattern: "eip-7702", Implementation: authorization.Address}
		}
	}
	if subject.Kind == verdict.UserOp && c.to == c.wallet && target.CodeHash == nil && len(subject.UserOperation.InitCode) > 0 {
		target.Kind = verdict.Contract
	}
	return target
}

func (c *call) builtin(target verdict.Account) knowledge {
	role := c.network.Canonical(c.to).Role
	// Of all these, only an account's implementation says what its proxy is: a
	// proxy of USDC's code is not USDC.
	if proxy := target.Proxy; role == "" && proxy != nil && c.network.Canonical(proxy.Implementation).Role == chain.LightAccount {
		role = chain.LightAccount
	}
	if k := c.first(verdict.TrustBuiltin, kitsOf(role)...); k.format != nil {
		return k
	}
	k := c.first(c.safeTrust(target), kit{builtin.Safe, (*call).safeCall})
	if target.Kind != "" && (target.Proxy == nil || target.Proxy.Pattern != "safe") {
		return knowledge{}
	}
	return k
}

func (r *reader) safeTrust(account verdict.Account) verdict.Trust {
	if r.state == nil {
		return verdict.TrustStandard
	}
	version, err := verify.OfficialSafe(r.ctx, r.state, account)
	if r.fail(err); version == "" {
		return verdict.TrustNone
	}
	return verdict.TrustBuiltin
}

func (c *call) standard(target verdict.Account) knowledge {
	offline := target.Kind == ""
	kits := []kit{{builtin.Multicall, (*call).multicall}}
	for _, token := range []struct {
		verdict.Standard
		*metadata.Descriptor
	}{{verdict.ERC20, builtin.ERC20}, {verdict.ERC721, builtin.ERC721}, {verdict.ERC1155, builtin.ERC1155}} {
		if offline || target.Standard == token.Standard {
			kits = append(kits, kit{token.Descriptor, (*call).tokenCall})
		}
	}
	if offline || target.Underlying != nil {
		kits = append(kits, kit{builtin.ERC4626, (*call).vaultCall})
	}
	if builtin.Account.Function([4]byte(c.data)) != nil && (offline || c.isAccount()) {
		kits = append(kits, kit{builtin.Account, (*call).accountCall})
	}
	return c.first(verdict.TrustStandard, kits...)
}

// isAccount tells a smart account from any other contract with a function called execute.
func (c *call) isAccount() bool {
	role := c.network.Canonical(c.from).Role
	return c.to == c.wallet || c.to == c.from || c.policy.Wallets.Has(c.network.ID, c.to) ||
		role == chain.EntryPoint06 || role == chain.EntryPoint07 || role == chain.EntryPoint08 ||
		c.ask(c.to, "entryPoint()").Address() != common.Address{}
}

// described finds a file that is bound to the contract, to its code or to its factory.
func (c *call) described(target verdict.Account) knowledge {
	local, registry := c.catalog.Libraries()
	if local.Len()+registry.Len() == 0 {
		return knowledge{}
	}
	selector := [4]byte(c.data)
	find := func(look func(*metadata.Library) *metadata.Format) knowledge {
		if format := look(local); format != nil {
			return knowledge{format: format, trust: verdict.TrustLocal}
		}
		return knowledge{format: look(registry), trust: verdict.TrustRegistry}
	}
	at := func(address common.Address) knowledge {
		return find(func(l *metadata.Library) *metadata.Format { return l.Call(c.network.ID, address, selector) })
	}
	k := at(c.to)
	if k.format == nil && target.Proxy != nil {
		k = at(target.Proxy.Implementation)
	}
	if k.format == nil && target.Proxy == nil {
		if facet := c.facet(); facet != (common.Address{}) {
			k = at(facet)
		}
	}
	if k.format == nil {
		k = find(c.fromFactory)
	}
	return k
}

// facet asks a diamond which contract runs this function.
func (c *call) facet() common.Address {
	facet := c.ask(c.to, "facetAddress(bytes4)", chain.Word(common.RightPadBytes(c.data[:4], 32))).Address()
	if facet != (common.Address{}) {
		c.target.Proxy = &verdict.Proxy{Pattern: "eip-2535", Implementation: facet}
		c.job.Accounts[c.to] = c.target
	}
	return facet
}

// fromFactory looks for the log of the contract's deployment. A search that the
// node refuses leaves the call undescribed, which errs on the safe side.
func (c *call) fromFactory(library *metadata.Library) *metadata.Format {
	const mostSearches = 4
	candidates := library.Factories(c.network.ID, [4]byte(c.data))
	for _, factory := range candidates[:min(len(candidates), mostSearches)] {
		if c.state == nil {
			break
		}
		logs, _ := c.state.Logs(c.ctx, factory.Addresses, factory.Topic())
		for _, log := range logs {
			if factory.Deployed(&log, c.to) {
				return factory.Format
			}
		}
	}
	return nil
}
