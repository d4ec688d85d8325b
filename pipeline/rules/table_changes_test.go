package rules

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/test/recorded"
	"github.com/clearwatch/clearwatch/verdict"
)

// change is what a row does to a recorded job before its rule sees it. The changes here serve the tables of several files.
// The stages do not run again, so a change must be one that would not have altered what they found.
type change func(*Input)

func inTurn(changes ...change) change {
	return func(in *Input) {
		for _, next := range changes {
			next(in)
		}
	}
}

// Every job was recorded under Ethereum's chain id, with these tokens at their addresses there.
const (
	ethereumID = 1
	baseID     = 8453
)

var (
	usdc = verdict.Asset(common.HexToAddress("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"))
	dai  = verdict.Asset(common.HexToAddress("0x6B175474E89094C44Da98b954EedeAC495271d0F"))
)

// amountOf converts whole tokens to base units. No amount at all is zero.
func amountOf(whole verdict.DecimalAmount, token verdict.Token) verdict.Amount {
	if whole == "" {
		return verdict.Amount{}
	}
	units, _ := whole.Units(token)
	return floorOf(units)
}

// party finds an address by its part in a job, so that rows hold no address that a new recording could change.
// Where a job has several of a kind, it finds the first.
type party func(*Input) common.Address

func theWallet(in *Input) common.Address    { return *in.Wallet() }
func theSender(in *Input) common.Address    { return in.Sent.From }
func theRecipient(in *Input) common.Address { return in.Meaning.Transfers[0].To }
func theSpender(in *Input) common.Address   { return in.Grants()[0].Spender }
func theNewHolder(in *Input) common.Address { return in.Controls()[0].Party }
func someoneElse(*Input) common.Address     { return common.Address{0x11, 0x22, 0x33} }

func theTarget(in *Input) common.Address {
	if in.Subject.SafeTx != nil {
		return in.Subject.SafeTx.To
	}
	return *in.Meaning.Readings[0].To
}

// These change the policy.

func trust(trusted party) change {
	return func(in *Input) { in.Policy.Trusted = append(in.Policy.Trusted, policy.Party{Address: trusted(in)}) }
}

// guard lists an address as another of the operator's wallets.
func guard(wallet party) change {
	return func(in *Input) { in.Policy.Wallets = append(in.Policy.Wallets, policy.Party{Address: wallet(in)}) }
}

// forget takes an address off the lists of wallets and of trusted parties.
func forget(listed party) change {
	return func(in *Input) {
		address := listed(in)
		isIt := func(entry policy.Party) bool { return entry.Address == address }
		in.Policy.Wallets = slices.DeleteFunc(in.Policy.Wallets, isIt)
		in.Policy.Trusted = slices.DeleteFunc(in.Policy.Trusted, isIt)
	}
}

func guardOnlyOn(chainID uint64) change {
	return func(in *Input) {
		for i := range in.Policy.Wallets {
			in.Policy.Wallets[i].Chains = []uint64{chainID}
		}
	}
}

// limit gives the job's wallet a limit on the job's chain.
func limit(bounds policy.Limit) change {
	return func(in *Input) {
		bounds.Wallet = theWallet(in)
		bounds.ChainID = in.Network.ID
		in.Policy.Limits = append(in.Policy.Limits, bounds)
	}
}

func capFees(caps policy.FeeCap) change {
	return func(in *Input) { in.Policy.Fees = []policy.FeeCap{caps} }
}

func setSeverity(c code, severity verdict.Severity) change {
	return func(in *Input) { in.Policy.Severity = map[string]verdict.Severity{string(c): severity} }
}

// These change how a job that was asked about came, and what became of it on the way.

func inSafeQueue(in *Input) { in.Source = verdict.FromSafe }
func judgedAgain(in *Input) { in.Source = verdict.Recheck }

func atTheGate(in *Input) {
	in.Source = verdict.ByGate
	in.Sent = &job.Sent{From: theWallet(in)}
}

func seenPending(in *Input) {
	in.Source = verdict.FromMempool
	in.Sent = &job.Sent{From: theWallet(in)}
}

func failInSimulate(in *Input) {
	in.Done = []string{job.Verify, job.Decode}
	in.Failures = []job.Failure{{Stage: job.Simulate, Cause: "the node did not answer"}}
	in.Simulation = nil
}

func replaceCodeOf(contract party) change {
	return func(in *Input) {
		account := in.Accounts[contract(in)]
		account.CodeHash = &common.Hash{1}
		in.Accounts[account.Address] = account
	}
}

// These change what the store says of the past.

func paidBefore(payees ...party) change {
	return func(in *Input) {
		in.Paid = map[common.Address]bool{}
		for _, payee := range payees {
			in.Paid[payee(in)] = true
		}
	}
}

func coveredBy(jobName string) change {
	return func(in *Input) { in.Cover = verdictOn(jobName, nil) }
}

func previously(jobName string, found grades) change {
	return func(in *Input) { in.Previous = verdictOn(jobName, found) }
}

// verdictOn returns an earlier verdict on a recorded job. The row gives its findings, so that they depend on no rule.
func verdictOn(jobName string, found grades) *verdict.Verdict {
	recording, err := recorded.Load(jobName)
	if err != nil {
		panic(err)
	}
	j := recording.Job
	decision := verdict.Decide(found.findings())
	return &verdict.Verdict{
		ID: "earlier", Source: j.Source, ChainID: j.Subject.ChainID, Wallet: j.Wallet(), Request: j.Request,
		Decision:   decision,
		Authorises: decision == verdict.Safe,
		Findings:   found.findings(),
		Effects:    j.Run().Effects(),
		Evidence:   verdict.Evidence{Accounts: slices.Collect(maps.Values(j.Accounts))},
	}
}
