package ledger

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// These are the layouts of the records that nearly every verdict reads or writes. The order of their fields is part of the
// file format. A field that is added to one of these types must be added here too, or TestLayoutsKeepEveryField fails.

// record codes a record that has a layout, and reports whether it has one.
func (c *coder) record(key Key, record any) bool {
	c.expect("")
	switch r := record.(type) {
	case *Authorisation:
		c.expect(string(key[len(authorisationsTable):]))
		c.authorisation(r)
	case *Reservation:
		c.expect(string(key))
		c.reservation(r)
	case *Hold:
		c.hold(r)
	case *Description:
		c.description(r)
	case *total:
		c.total(r)
	default:
		return false
	}
	return true
}

func (c *coder) authorisation(a *Authorisation) {
	c.text(&a.ID)
	c.number(&a.ChainID)
	c.expect(string(unboundReservationKey(a.ChainID, a.ID)))
	c.address(&a.Wallet)
	c.time(&a.CreatedAt)
	c.time(&a.ExpiresAt)
	codeList(c, &a.Digests, c.hash)
	codeList(c, &a.Parts, c.hash)
	codeList(c, &a.Delegations, c.hash)
	codeList(c, &a.RestsOn, c.text)
	c.flags(&a.Repeatable, &a.MustBeSentByExpiry, &a.MayBeUsed, &a.MayHaveHiddenUse)
	codeOptional(c, &a.FirstNonce, c.number)
	c.expect(string(Authorised))
	c.text((*string)(&a.State))
	codeList(c, &a.Accounts, c.address)
	c.number(&a.PausesBefore)
	codeList(c, &a.Uses, c.use)
	codeOptional(c, &a.Ending, c.minedTx)
	codeList(c, &a.Stakes, c.stake)
}

func (c *coder) use(use *Use) {
	c.hash(&use.Digest)
	c.nonce(&use.Nonce)
	c.flags(&use.Late, &use.Unsure)
}

func (c *coder) nonce(nonce *chain.Nonce) {
	c.text((*string)(&nonce.Kind))
	c.address(&nonce.Account)
	c.address(&nonce.Contract)
	c.hash(&nonce.Value)
}

func (c *coder) minedTx(mined *MinedTx) {
	c.hash(&mined.TxHash)
	c.number(&mined.Block.Number)
	c.hash(&mined.Block.Hash)
}

func (c *coder) stake(stake *Stake) {
	c.text((*string)(&stake.Reservation))
	codeList(c, &stake.Holds, c.hold)
}

func (c *coder) budget(budget *Budget) {
	c.address(&budget.Account)
	c.number(&budget.ChainID)
	c.fixed(budget.Asset[:])
	c.flags(&budget.Fees)
	c.text((*string)(&budget.Dollars))
}

func (c *coder) description(description *Description) {
	c.budget(&description.Budget)
	c.token(&description.Token)
	c.amount(&description.Base)
	c.price(&description.Price)
}

func (c *coder) token(token *verdict.Token) {
	c.fixed(token.Asset[:])
	c.text(&token.Symbol)
	codeOptional(c, &token.Decimals, c.decimals)
	codeOptional(c, &token.TokenID, c.amount)
}

func (c *coder) decimals(decimals *uint8) {
	wide := uint64(*decimals)
	c.number(&wide)
	*decimals = uint8(wide)
}

func (c *coder) price(price *verdict.Price) {
	c.fixed(price.Asset[:])
	c.number(&price.ChainID)
	c.decimals(&price.Decimals)
	c.address(&price.Feed)
	c.text((*string)(&price.USD))
	c.time(&price.UpdatedAt)
	c.flags(&price.Pegged, &price.UpperBound)
	c.text(&price.Problem)
}

func (c *coder) hold(hold *Hold) {
	c.budget(&hold.Budget)
	c.text((*string)(&hold.Kind))
	c.address(&hold.Party)
	c.amount(&hold.Amount)
	c.amount(&hold.Unlogged)
	c.amount(&hold.PaidOut)
	c.amount(&hold.Recovered)
	codeOptional(c, &hold.Right, c.right)
}

func (c *coder) right(right *Right) {
	c.fixed(right.Token[:])
	c.text((*string)(&right.Kind))
}

func (c *coder) reservation(r *Reservation) {
	c.text((*string)(&r.Key))
	c.number(&r.ChainID)
	c.address(&r.Account)
	codeOptional(c, &r.Nonce, c.nonce)
	c.time(&r.Deadline)
	codeList(c, &r.Checks, c.check)
	codeList(c, &r.Holds, c.hold)
	c.flags(&r.Recognisable, &r.OwnFundsOnly, &r.Standing, &r.AllSent, &r.GivesUnlimited)
	c.holdsByDigest(&r.Unlogged)
	codeOptional(c, &r.Fall, c.fall)
	codeList(c, &r.SentHolds, c.hold)
	c.time(&r.CreatedAt)
	c.number(&r.FirstBlock)
	c.number(&r.LastBlock)
	c.time(&r.CountsUntil)
	c.time(&r.LookAt)
}

func (c *coder) check(check *chain.UseCheck) {
	c.address(&check.To)
	data := string(check.Data)
	c.text(&data)
	if c.isReading && data != "" {
		check.Data = []byte(data)
	}
	c.integer(&check.Word)
	codeOptional(c, &check.Bit, c.integer)
	c.amount(&check.Start)
	codeOptional(c, &check.End, c.amount)
	c.flags(&check.Cancels, &check.Resets)
}

func (c *coder) holdsByDigest(byDigest *map[common.Hash][]Hold) {
	digests := slices.SortedFunc(maps.Keys(*byDigest), common.Hash.Cmp)
	codeList(c, &digests, c.hash)
	if c.isReading && len(digests) > 0 {
		*byDigest = map[common.Hash][]Hold{}
	}
	for _, digest := range digests {
		holds := (*byDigest)[digest]
		codeList(c, &holds, c.hold)
		(*byDigest)[digest] = holds
	}
}

func (c *coder) fall(fall *Fall) {
	c.amount(&fall.To)
	c.time(&fall.At)
}

func (c *coder) total(t *total) {
	c.text((*string)(&t.Kind))
	c.address(&t.Party)
	for _, amount := range []*verdict.Amount{&t.Spent, &t.Reserved, &t.SpentRecovered, &t.ReservedRecovered} {
		c.amount(amount)
	}
}
