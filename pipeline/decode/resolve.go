package decode

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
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
	file    verdict.Descriptor // set where the format is not ours
	shownAs *knowledge         // a file whose words take the place of ours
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
		if described := c.best(c.bound(target), true); described.trust == verdict.TrustAttested {
			k.shownAs = &described
		}
		return k
	}
	k, described := c.standard(target), c.best(c.fitting(target), false)
	if described.trust == verdict.TrustAttested && c.target.Proxy == nil {
		c.facet() // since a diamond can change this one function
	}
	// With no chain to confirm an interface, a file for this very contract knows better.
	if k.format == nil || target.Kind == "" && described.format != nil {
		return described
	}
	if described.outranksStandard() {
		k.shownAs = &described
	}
	return k
}

// outranksStandard reports whether a file is shown for a standard call. A revoked one
// is, and so stops it: the standard is only the contract's own word.
func (k knowledge) outranksStandard() bool {
	return k.trust == verdict.TrustAttested || k.trust == verdict.TrustLocal || k.file.Attestation.Status == verdict.Revoked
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

// tokenKits are those of the interfaces that a contract answers to. Offline, that may be any.
func tokenKits(target verdict.Account) (kits []kit) {
	offline := target.Kind == ""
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
	return kits
}

func (c *call) standard(target verdict.Account) knowledge {
	offline := target.Kind == ""
	kits := append([]kit{{builtin.Multicall, (*call).multicall}}, tokenKits(target)...)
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
