package job

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Simulation is what running the request showed.
type Simulation struct {
	Engine    verdict.Engine
	Overrides []string `json:",omitzero"` // where the run departed from the chain's state

	// Why it would not go through. With any of these but Failed, there are no effects.
	Revert    string     `json:",omitzero"`
	Curable   bool       `json:",omitzero"` // the revert may be for want of an earlier transaction
	Failed    string     `json:",omitzero"` // the transaction succeeds, but what it was for does not
	Shortfall *Shortfall `json:",omitzero"`
	// IsNonceUsed is set beside Revert if the account has used a user operation's nonce already.
	IsNonceUsed bool `json:",omitzero"`
	// GuardRefusal says how a Safe's guard refused the first run. The effects are those of a run without that guard.
	GuardRefusal string `json:",omitempty"`

	// Accounts has the changes of each actor, the wallet's first, and of the
	// operator's other wallets that the run touched.
	Accounts []verdict.AccountChanges
	Holdings []Holding
	Moves    []verdict.Transfer // all that were paid or logged, confirmed or not
	Control  []verdict.Control  `json:",omitzero"`
	// Backings has the asset behind each share that the accounts give up.
	Backings map[verdict.Asset]chain.Backing `json:",omitempty"`

	// These are set if the request has a call that does not state what it does.
	Unstated []UnstatedCall  `json:",omitempty"`
	Reached  []verdict.Asset `json:",omitempty"` // the tokens that contracts called under the other calls
	Traced   bool            `json:",omitzero"`  // the engine saw inner calls, so Unstated is whole
	// DrawnBooks are the contracts in whose own books a trusted or described call lowers an entry of our accounts'.
	DrawnBooks []common.Address `json:",omitempty"`

	// Bounds has one for each call that needs it, and that the run made.
	Bounds []Bound `json:",omitempty"`

	// CoinKnown is set where a receipt's effects take in all that moved of the coin.
	CoinKnown bool `json:",omitzero"`
	// Seen is what the actors were seen to order, whatever the request says.
	Seen Meaning `json:",omitzero"`

	Fee         *verdict.Fee
	GasUsed     uint64
	Tip, Market verdict.Amount // per gas: what is offered on top of the base fee, and what others pay in all
	Nonce       uint64         // the wallet's next
	// SafeNonces has the nonces that the run uses of each of the Meaning's SignedSafes.
	SafeNonces map[common.Address]NonceRange
	// UsedNonces are those of Safes that a mined transaction is known to have used.
	UsedNonces []chain.Nonce `json:",omitempty"`
	// Checks are the questions about a signature's use, if its contract answers them.
	Checks []chain.UseCheck `json:",omitempty"`
	// SharedWith are the operator's other accounts for which the signature would be good too.
	SharedWith []common.Address `json:",omitempty"`

	Divergence string       `json:",omitzero"` // how a run under another environment differs
	Unsellable []Unsellable `json:",omitzero"`
	Tokens     []TokenText
	// Loans are those of the guarded accounts that the run may have weakened.
	Loans []LoanHealth `json:",omitempty"`
}

// NonceRange is the nonces from First up to, but without, Next.
type NonceRange struct {
	First, Next verdict.Amount
	// FirstHash is the hash of the Safe transaction that uses First.
	FirstHash common.Hash
}

// MaxShareDepth bounds how far shares of shares are followed.
const MaxShareDepth = 3

// UnstatedCall is what moved under one call that does not state what it does.
type UnstatedCall struct {
	CallID
	Moves []verdict.Transfer
	// ActivePayees are the contracts that pay or log something while they get a plain payment of the coin.
	ActivePayees []common.Address `json:",omitempty"`
}

// Holding is one holder's balance of one token.
type Holding struct {
	Holder common.Address
	verdict.AssetChange
	Before verdict.Amount
	// Pending is how far the transactions that ran ahead of the request have changed Before. They may never be mined.
	Pending verdict.Amount `json:",omitzero"`
	// Logged is the change if the token's logs were true; nil where they cannot tell.
	Logged *verdict.Amount
}

// Shortfall says that an account holds less than it needs.
type Shortfall struct {
	verdict.Token
	Has, Needs verdict.Amount
}

// Unsellable is a token that was bought and could not be sold back.
type Unsellable struct {
	verdict.Token
	Why string
}

// TokenText is what a token calls itself, as it came.
type TokenText struct {
	Asset        verdict.Asset
	Symbol, Name string
}

// Succeeded reports whether the run reached its end, so that its effects are whole.
func (s *Simulation) Succeeded() bool { return s != nil && len(s.Accounts) > 0 }

// Holding returns a holder's balance of a token, if it was read.
func (s *Simulation) Holding(holder common.Address, token verdict.Token) (Holding, bool) {
	for _, h := range s.Holdings {
		if h.Holder == holder && h.Key() == token.Key() {
			return h, true
		}
	}
	return Holding{}, false
}

// Effects returns the part that a verdict shows.
func (s *Simulation) Effects() verdict.Effects {
	effects := verdict.Effects{Control: s.Control, Fee: s.Fee, Revert: s.Revert}
	for i, account := range s.Accounts {
		if i == 0 {
			effects.Changes = account.Changes
		} else if len(account.Assets)+len(account.Approvals) > 0 {
			effects.Others = append(effects.Others, account)
		}
	}
	return effects
}
