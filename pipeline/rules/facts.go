package rules

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Facts is all that rules may look at.
type Facts struct {
	*job.Job
	Network *chain.Network
	Policy  *policy.Policy
	Now     time.Time
	Digest  common.Hash
	History
	Match
}

// History is what the store says about the request's parties, hashes and budgets.
type History struct {
	// Paid has the addresses that the actors have paid or may yet pay, on any chain, and that end like one of the Parties.
	// That makes them familiar, and never trusted.
	Paid    map[common.Address]bool
	Checked map[common.Hash]*verdict.Verdict // the verdict that speaks for each hash that is signed
	Spends  []Spend
	Fees    Count            // of the wallet's budget for fees
	Earlier *verdict.Verdict // the one that the operator settles
	// BackupEnd is set from a restore until the operator says to proceed. It is the seq of the backup's last verdict.
	BackupEnd *uint64
}

var nobody common.Address

// name shows an address in full, after its name if it has one that can be trusted.
func (f Facts) name(address common.Address) string {
	return verdict.Named(f.Policy.Name(f.Network, address), address)
}

func (f Facts) done(stage string) bool { return slices.Contains(f.Done, stage) }

// sim is never nil, so that a rule need not ask whether anything ran.
func (f Facts) sim() *job.Simulation {
	if f.Simulation == nil {
		return new(job.Simulation)
	}
	return f.Simulation
}

// ours reports whether an address is the wallet, or another of the operator's.
func (f Facts) ours(address common.Address) bool {
	wallet := f.Wallet()
	return wallet != nil && *wallet == address || f.Policy.Wallets.Has(f.Network.ID, address)
}

// IsThirdParty reports whether a watcher brought in the doings of an address that is
// not the operator's. They get a verdict, which must leave no mark on any other.
func (f Facts) IsThirdParty() bool {
	return (f.Source == verdict.FromMempool || f.Source == verdict.FromBlock) && !f.Policy.Wallets.Has(f.Network.ID, *f.Wallet())
}

// guarded also takes in the accounts that the request acts for. Anyone can pose
// as one of those, so it says whose losses count, never whom to trust.
func (f Facts) guarded(address common.Address) bool {
	return f.ours(address) || slices.Contains(f.Meaning.Actors, address)
}

func (f Facts) trusted(address common.Address) bool { return f.Policy.Lists(f.Network.ID, address) }

// known reports whether the operator has named an address. Only such a one may get what is ours.
func (f Facts) known(address common.Address) bool { return f.ours(address) || f.trusted(address) }

func (f Facts) isEOA(address common.Address) bool { return f.Accounts[address].Kind == verdict.EOA }

// trustsSpender needs code at a canonical address: where the contract is not
// deployed, the address proves nothing.
func (f Facts) trustsSpender(spender common.Address) bool {
	return f.trusted(spender) || f.Network.Can(spender, chain.HoldAllowances) && !f.isEOA(spender)
}

// directTransfers are those that the request orders, or that our accounts were
// seen to order. A burn that a contract makes on the way is not among them.
func (f Facts) directTransfers() []verdict.Transfer {
	transfers := slices.Concat(f.Meaning.Transfers, f.sim().Seen.Transfers)
	for _, r := range f.Meaning.Readings {
		// Calldata does not save value that is sent where there is no code to read it.
		if r.To != nil && len(r.Selector) > 0 && f.isEOA(*r.To) {
			transfers = append(transfers, verdict.Transfer{Token: f.Network.NativeToken(), From: r.From, To: *r.To, Amount: r.Value})
		}
	}
	return slices.DeleteFunc(transfers, func(t verdict.Transfer) bool { return t.Amount.Sign() == 0 })
}

// grants returns the rights that the request gives: those that it asks for, even
// if it could not be simulated, and those that rose, whatever it asks for.
func (f Facts) grants() (grants []job.Grant) {
	for _, asked := range f.Meaning.Grants {
		if asked.Amount.Sign() > 0 && f.guarded(asked.Owner) {
			grants = append(grants, asked)
		}
	}
	for _, account := range f.sim().Accounts {
		for _, approval := range account.Approvals {
			switch i := slices.IndexFunc(grants, sameRight(account.Account, approval)); {
			case !approval.Raised():
			case i < 0:
				grants = append(grants, job.Grant{Owner: account.Account, Approval: approval})
			case approval.Amount.Cmp(grants[i].Amount) > 0:
				grants[i].Approval = approval
			}
		}
	}
	return grants
}

func sameRight(owner common.Address, approval verdict.Approval) func(job.Grant) bool {
	return func(g job.Grant) bool { return g.Owner == owner && g.SameRight(approval) }
}

// controls returns the changes of control that were seen, or else those that the request asks for.
func (f Facts) controls() []verdict.Control {
	if f.Simulation.Succeeded() {
		return f.Simulation.Control
	}
	return f.Meaning.Controls
}

func (f Facts) credits() []job.Credit {
	credits := slices.Concat(f.Meaning.Credits, f.sim().Seen.Credits)
	for _, exchange := range f.Meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			if exchange.Sort == job.Vault {
				credits = append(credits, job.Credit{Payer: exchange.Payer, To: receipt.To})
			}
		}
	}
	return credits
}

// Parties returns every address that the request calls, pays or gives a right
// to. One that only loses a right is not among them.
func (f Facts) Parties() []common.Address {
	var parties []common.Address
	for _, r := range slices.Concat(f.Meaning.Readings, f.sim().Seen.Readings) {
		if r.To != nil {
			parties = append(parties, *r.To)
		}
	}
	for _, t := range f.directTransfers() {
		parties = append(parties, t.To)
	}
	for _, account := range f.sim().Accounts {
		for _, t := range account.Transfers {
			parties = append(parties, t.To)
		}
	}
	for _, grant := range f.grants() {
		parties = append(parties, grant.Spender)
		if grant.Payee != nil {
			parties = append(parties, *grant.Payee)
		}
	}
	for _, credit := range f.credits() {
		parties = append(parties, credit.To)
	}
	for _, exchange := range f.Meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			parties = append(parties, receipt.To)
		}
	}
	for _, control := range f.controls() {
		if !control.Removed {
			parties = append(parties, control.Party)
		}
	}
	for _, refund := range f.Meaning.Refunds {
		parties = append(parties, refund.Receiver)
	}
	for _, payout := range f.payouts() {
		parties = append(parties, payout.To)
	}
	for _, gain := range f.strangersGains() {
		parties = append(parties, gain.Holder)
	}
	slices.SortFunc(parties, common.Address.Cmp)
	return slices.DeleteFunc(slices.Compact(parties), func(party common.Address) bool { return party == nobody })
}

// Payees returns whom each of our accounts pays directly. They become familiar to it.
func (f Facts) Payees() []verdict.Transfer {
	return slices.DeleteFunc(f.directTransfers(), func(t verdict.Transfer) bool { return !f.ours(t.From) })
}

func losses(changes verdict.AccountChanges) []verdict.AssetChange {
	return slices.DeleteFunc(slices.Clone(changes.Assets), func(c verdict.AssetChange) bool { return c.Delta.Sign() > 0 })
}

func gains(changes verdict.AccountChanges) []verdict.AssetChange {
	return slices.DeleteFunc(slices.Clone(changes.Assets), func(c verdict.AssetChange) bool { return c.Delta.Sign() < 0 })
}
