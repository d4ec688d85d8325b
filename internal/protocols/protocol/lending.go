package protocol

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// A lender's call is never stated in full, since interest moves its receipts and debts by the second.
// The methods here give its bounds and its beneficiaries, and the run shows the rest.

// MeansAll reports whether an amount is the huge number by which a lender is asked for a whole deposit or debt.
func MeansAll(amount verdict.Amount) bool {
	const flagBits = 255
	return amount.Big().BitLen() >= flagBits
}

// IsOwn reports whether an address is the caller, or one of the operator's wallets.
func (c *Call) IsOwn(address common.Address) bool { return address == c.From || c.IsWallet(address) }

// PayIn says that the call takes at most an amount of a token, for an owner's position.
func (c *Call) PayIn(token common.Address, most verdict.Amount, owner common.Address) {
	c.Reading.Stated = false
	c.Offer(token, most)
	c.Credit(c.From, owner)
	c.nameOther(", for ", owner)
}

// Supply is PayIn for a position that is sure to stay its owner's.
func (c *Call) Supply(token common.Address, most verdict.Amount, owner common.Address) {
	c.PayIn(token, most, owner)
	c.KeepFor(token, most, owner)
}

// Repay is Supply for a debt. All of the caller's own debt counts as what the run takes, since only the caller can borrow more.
// Any other debt counts at what is offered, even that of another guarded wallet, since its borrower can raise it.
func (c *Call) Repay(token common.Address, most verdict.Amount, debtor common.Address) {
	if !MeansAll(most) || debtor != c.From {
		c.Supply(token, most, debtor)
		return
	}
	c.Reading.Stated = false
	c.KeepFor(token, most, debtor)
}

// KeepFor says that what the call takes of a token is no loss, if its owner is one of the wallets.
func (c *Call) KeepFor(token common.Address, most verdict.Amount, owner common.Address) {
	if c.IsOwn(owner) {
		deposit := job.Deposit{Call: c.ID(), Owner: owner, Token: c.Token(token), Most: most, IsWholeDebt: MeansAll(most)}
		c.Meaning.Deposits = append(c.Meaning.Deposits, deposit)
	}
}

// PayOut says that the call pays a recipient out of an owner's deposit, or as a loan to that owner.
func (c *Call) PayOut(owner, to common.Address, amount verdict.Amount) {
	c.Reading.Stated = false
	c.Credit(c.From, to).Unbounded = MeansAll(amount)
	c.nameOther(", in the name of ", owner)
	c.nameOther(", paid to ", to)
	c.DrawFrom(owner)
}

// DrawFrom says whose position the call takes something out of. No balance of ours shows what is owed to
// a stranger for that, and what comes out of another wallet's position would escape that wallet's budget.
func (c *Call) DrawFrom(owner common.Address) {
	if owner != c.From && (c.IsWallet(owner) || !c.IsTrusted(owner)) {
		c.Unbounded("a loan or withdrawal in the name of " + c.Name(owner))
	}
}

// Borrow says which token the call lends to a debtor. PayOut says who gets it.
func (c *Call) Borrow(token, debtor common.Address) {
	c.Meaning.Borrowings = append(c.Meaning.Borrowings, job.Borrowing{Borrower: debtor, Token: c.Token(token)})
}

// DrawOnLoan says that the call can weaken the caller's loan, even if it would do nothing today.
func (c *Call) DrawOnLoan() {
	c.Meaning.Draws = append(c.Meaning.Draws, job.Loan{Lender: c.To, Borrower: c.From})
}

// AccountOrCaller returns an argument that names an account, or the caller if the function has no such argument.
func (c *Call) AccountOrCaller(argument abi.Value) common.Address {
	if argument.Valid() {
		return argument.Address()
	}
	return c.From
}

func (c *Call) nameOther(words string, party common.Address) {
	if party != c.From {
		c.Sentence += words + c.Name(party)
	}
}
