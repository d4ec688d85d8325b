package decode

import (
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/protocols/accounts"
	"github.com/clearwatch/clearwatch/internal/protocols/multicall"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/safes"
	"github.com/clearwatch/clearwatch/internal/protocols/tokens"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// description is what is known of one function of one contract, or of one message. It is the zero value if nothing is.
type description struct {
	format *metadata.Format
	trust  verdict.Trust
	// read adds what the call does to the meaning. Only our own descriptors have one.
	read func(c *protocol.Call, function string)
	// file is set where the format is not ours.
	file verdict.Descriptor
	// shownAs is a file whose words take the place of ours.
	shownAs *description
}

// outranksStandard reports whether a file is shown for a standard call. A revoked one
// is, and so stops it: the standard is only the contract's own word.
func (d description) outranksStandard() bool {
	return d.trust == verdict.TrustAttested || d.trust == verdict.TrustLocal || d.file.Attestation.Status == verdict.Revoked
}

// describe finds the best description of a call. Ours comes before any file's, since only ours says what the call means to the rules.
func (d *decoder) describe(c *protocol.Call) description {
	target := targetWhenRun(c)
	if len(c.Data) < 4 || hasNoCode(target) {
		return description{}
	}
	if ours := builtinDescription(c, target); ours.format != nil {
		if contractAt(c.Network, target).IsDiamond {
			findFacet(c)
		}
		if file := d.files.best(c, d.files.namingTarget(c, target), true); file.trust == verdict.TrustAttested {
			ours.shownAs = &file
		}
		return ours
	}
	standard := standardDescription(c, target)
	file := d.files.best(c, d.files.fittingCall(c, target), false)
	if file.trust == verdict.TrustAttested && c.Target.Proxy == nil {
		// A diamond can change this one function, so its facet must be among the dependencies.
		findFacet(c)
	}
	// With no chain to confirm an interface, a file for this very contract knows better.
	if standard.format == nil || isOffline(target) && file.format != nil {
		return file
	}
	if file.outranksStandard() {
		standard.shownAs = &file
	}
	return standard
}

// targetWhenRun returns the target as it will be when the call runs, since the request may give it code first.
func targetWhenRun(c *protocol.Call) verdict.Account {
	target := c.Target
	for _, authorization := range request.Authorizations(c.Job.Subject) {
		if signerOf(c.Reader, authorization) == c.To {
			target.Proxy = &verdict.Proxy{Pattern: verdict.DelegatedKey, Implementation: authorization.Address}
		}
	}
	op := c.Job.Subject.UserOperation
	if op != nil && c.To == c.Wallet && target.CodeHash == nil && len(op.InitCode) > 0 {
		target.Kind = verdict.Contract
	}
	return target
}

func hasNoCode(account verdict.Account) bool {
	return account.Kind == verdict.EOA && account.Proxy == nil
}

// isOffline reports whether there was no chain to ask what an account is.
func isOffline(account verdict.Account) bool { return account.Kind == "" }

func firstDescribing(c *protocol.Call, trust verdict.Trust, interfaces ...protocol.Interface) description {
	for _, candidate := range interfaces {
		if format := candidate.Descriptor.Function([4]byte(c.Data)); format != nil {
			return description{format: format, trust: trust, read: candidate.Read}
		}
	}
	return description{}
}

// contractAt returns the built-in contract that an account is, or the zero value.
func contractAt(network *chain.Network, account verdict.Account) protocol.Contract {
	contract := protocols.Contract(network.Canonical(account.Address).Role)
	if contract.Role != "" || account.Proxy == nil {
		return contract
	}
	if code := protocols.Contract(network.Canonical(account.Proxy.Implementation).Role); code.DescribesProxies {
		return code
	}
	return protocol.Contract{}
}

func builtinDescription(c *protocol.Call, target verdict.Account) description {
	if ours := firstDescribing(c, verdict.TrustBuiltin, contractAt(c.Network, target).Interfaces...); ours.format != nil {
		return ours
	}
	if !isOffline(target) && !target.IsSafeProxy() {
		return description{}
	}
	return firstDescribing(c, safes.TrustOf(c.Lookup, target), safes.Interface)
}

func standardDescription(c *protocol.Call, target verdict.Account) description {
	interfaces := append([]protocol.Interface{multicall.Own}, tokens.InterfacesOf(target)...)
	if accounts.Interface.Descriptor.Function([4]byte(c.Data)) != nil && (isOffline(target) || accounts.IsAccount(c)) {
		interfaces = append(interfaces, accounts.Interface)
	}
	return firstDescribing(c, verdict.TrustStandard, interfaces...)
}
