package protocol

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// ActFor adds an account that the request acts for. A request can name any account in this way.
func (r *Reader) ActFor(account common.Address) {
	if !slices.Contains(r.Meaning.Actors, account) {
		r.Meaning.Actors = append(r.Meaning.Actors, account)
	}
}

// Transfer adds a transfer that the request orders.
func (r *Reader) Transfer(token verdict.Token, from, to common.Address, amount verdict.Amount) {
	r.Meaning.Transfers = append(r.Meaning.Transfers, verdict.Transfer{Token: token, From: from, To: to, Amount: amount})
}

// PassValue accounts for the value of a call to a wrapper: it is a payment to that wrapper.
func (c *Call) PassValue() {
	if c.Value.Sign() > 0 {
		c.Transfer(c.Network.NativeToken(), c.From, c.To, c.Value)
		c.isValuePassed = true
	}
}

// offerUnstatedValue accounts for coin that is sent with a standard call which has no use for it. The contract can keep it,
// and it would otherwise pass for the coin of another call. That of an open call is counted by the call's reading.
func (c *Call) offerUnstatedValue(reading job.Reading) {
	isStandard := cmp.Or(reading.Ours, reading.Trust) == verdict.TrustStandard
	if c.Value.Sign() > 0 && isStandard && !reading.IsOpen() && !c.isValuePassed {
		c.Offer(verdict.Native.Address(), c.Value)
	}
}

// Grant adds an approval, and returns it for the caller to mark.
func (r *Reader) Grant(kind verdict.ApprovalKind, owner, spender common.Address, token verdict.Token, amount verdict.Amount) *job.Grant {
	approval := verdict.Approval{Token: token, Kind: kind, Spender: spender, Amount: amount}
	approval.Unlimited = r.tokenInfo(token.Asset.Address()).Unlimited(approval)
	r.Meaning.Grants = append(r.Meaning.Grants, job.Grant{Owner: owner, Approval: approval})
	return &r.Meaning.Grants[len(r.Meaning.Grants)-1]
}

// Exchange adds a trade of assets for others.
func (r *Reader) Exchange(exchange job.Exchange) {
	r.Meaning.Exchanges = append(r.Meaning.Exchanges, exchange)
}

// Credit says who gets the proceeds of what the payer pays for, and returns that for the caller to mark.
func (r *Reader) Credit(payer, to common.Address) *job.Credit {
	r.Meaning.Credits = append(r.Meaning.Credits, job.Credit{Payer: payer, To: to})
	return &r.Meaning.Credits[len(r.Meaning.Credits)-1]
}

// Offer says the most that the call lets its contract take of a token, and returns that for the caller to mark.
func (c *Call) Offer(token common.Address, most verdict.Amount) *job.Ceiling {
	c.Meaning.Ceilings = append(c.Meaning.Ceilings, job.Ceiling{Call: c.ID(), Token: c.Token(token), Most: most})
	return &c.Meaning.Ceilings[len(c.Meaning.Ceilings)-1]
}

// OfferIfNamed is Offer for arguments that the call may lack. It leaves out the coin, which is the call's value.
func (c *Call) OfferIfNamed(token common.Address, most abi.Value) {
	if token != (common.Address{}) && most.Valid() {
		c.Offer(token, AmountOf(most))
	}
}

// Unbounded names a part of the request that lets a contract take something, where it cannot be read how much.
func (r *Reader) Unbounded(what string) {
	r.Meaning.UnreadOffers = append(r.Meaning.UnreadOffers, what)
}

// SignHash adds a hash that is signed or approved without its content.
func (r *Reader) SignHash(hash job.SignedHash) { r.Meaning.Hashes = append(r.Meaning.Hashes, hash) }

// Examine hands outside text to the rules. It is cut to MaxText.
func (r *Reader) Examine(text job.Text) {
	if text.Raw != "" {
		text.Raw = text.Raw[:min(len(text.Raw), MaxText)]
		r.Meaning.Texts = append(r.Meaning.Texts, text)
	}
}
