package store_test

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// A daemon wrote testdata/format4.db.gz by the same steps as that of format 3. They came after 20 dry runs, which were then
// dropped, so every verdict in it is compressed. One more payment was authorised, and handed over.
// Neither that file nor the values here may ever change.
func TestFixtureOfFormat4(t *testing.T) {
	const (
		signer     = "did:key:z6Mks3Z8NmJtuxLpxrYardeWw9N2Fwayv8EqE4B43jSTciuN"
		head       = "sha256:e62993cf761de9d3092c9e567d572edd99fcc4a60d1814cb26b31512e5ace144"
		handedOver = "fbe36cd3-35a2-8ca5-b020-ddffbdda8e58"
	)
	f := restore(t, "testdata/format4.db.gz", signer)
	written := time.Date(2027, 1, 2, 8, 20, 0, 0, time.UTC)
	audit := ok(f.Audit(t.Context(), signer))
	f.same("the audit", list(audit.Valid, audit.Verdicts, audit.Head, audit.Dropped.DryRuns, audit.Dropped.Others),
		list(true, 31, head, 20, 0))
	f.same("the first that is kept", ok(f.After(store.Verdicts, 0))[0].Seq, 21)
	f.same("what the agent asked about the friend", f.states(verdict.Filter{Agent: "agent", Counterparty: &friend}, written),
		list("authorised", "waiting", "waiting", "pending", "mined"))
	f.same("by a shortened id", ok(f.FullID(store.Verdicts, verdict.ShortID(handedOver))), handedOver)
	f.same("the hand-over", ok(f.Status(handedOver, written)).HandedOver, true)
	f.ledger(written, func(book *ledger.Ledger) {
		usage := book.Usage(usdc)
		f.same("the budget", list(usage.Spent, usage.Reserved, usage.Allowances[gadget], usage.Token.Symbol),
			list(15_000_000, 27_000_000, 20_000_000, "USDC"))
		authorisation := book.Authorisation(handedOver)
		createdAt := authorisation.CreatedAt.Format(time.RFC3339Nano)
		f.same("an authorisation", list(authorisation.Wallet, createdAt, book.HasStake(authorisation)),
			list(wallet, "2027-01-02T08:19:44.377Z", true))
	})
	f.same("reading", f.View(func(view store.View) error {
		byParty := verdict.SpendingFilter{Wallet: &wallet, By: []verdict.Grouping{verdict.ByCounterparty}}
		sums, err := view.Spending(byParty, func(common.Address) bool { return true })
		f.same("spending by counterparty", sums[store.Line{ChainID: 1337, Asset: usdc.Asset, Counterparty: friend}].Out, 10_000_000)
		return err
	}), nil)
}
