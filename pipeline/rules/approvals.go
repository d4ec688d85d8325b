package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// grants returns the rights that the request gives: those that it asks for,
// even if it could not be simulated, and those that rose in the simulation,
// whatever it asks for.
func (f Facts) grants() []verdict.Approval {
	var grants []verdict.Approval
	if f.Simulation != nil {
		grants = slices.DeleteFunc(slices.Clone(f.Simulation.Approvals), func(a verdict.Approval) bool { return !a.Raised() })
	}
	if f.Claim != nil {
		for _, asked := range f.Claim.Approvals {
			if asked.Amount.Sign() > 0 && !slices.ContainsFunc(grants, asked.SameRight) {
				grants = append(grants, asked)
			}
		}
	}
	return grants
}

// trustsSpender needs code at a canonical address: where the contract is not
// deployed, the address proves nothing.
func (f Facts) trustsSpender(spender common.Address) bool {
	_, canonical := f.Network.CanonicalSpender(spender)
	return f.Policy.Lists(f.Network.ID, spender) || canonical && f.Accounts[spender].Kind == verdict.Contract
}

func riskyApprovals(f Facts) (found findings) {
	const remedy = "if you know it, add it to trusted in the config"
	for _, grant := range f.grants() {
		spender, reach := f.name(grant.Spender), grant.Reach()
		trusted, isEOA := f.trustsSpender(grant.Spender), f.Accounts[grant.Spender].Kind == verdict.EOA
		if !trusted && isEOA {
			found = append(found, reject("approval-to-eoa", "%s is not a contract, and whoever holds its key could take %s; drainers ask for this.", spender, reach)...)
		}
		switch {
		case trusted && grant.Unlimited:
			found = append(found, note(unlimitedCode(grant), "The trusted spender %s can take %s.", spender, reach)...)
		case trusted:
		case grant.Kind == verdict.Operator && isEOA:
			found = append(found, reject("approval-for-all", "%s could take %s; approve only the item needed.", spender, reach)...)
		case grant.Unlimited:
			found = append(found, review(unlimitedCode(grant), "%s could take %s; approve only what is needed or, %s.", spender, reach, remedy)...)
		case !isEOA:
			found = append(found, review("approval-unknown-spender", "The unknown contract %s could take %s; %s.", spender, reach, remedy)...)
		}
	}
	return found
}

func unlimitedCode(grant verdict.Approval) string {
	if grant.Kind == verdict.Operator {
		return "approval-for-all"
	}
	return "approval-unlimited"
}
