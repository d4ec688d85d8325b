package store_test

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

var firstPage = verdict.Paging{Limit: 100}

// states returns the present state of each verdict that a filter finds, newest first.
func (f fixture) states(filter verdict.Filter, now time.Time) (states []verdict.PresentState) {
	filter.Paging = firstPage
	for _, status := range ok(f.List(filter, now)).States {
		states = append(states, status.Present)
	}
	return states
}

// A daemon wrote testdata/format3.db.gz by the same steps as the earlier ones, and then asked twice about 500 USDC and paused a wallet.
// Neither that file nor the values here may ever change.
func TestFixtureOfFormat3(t *testing.T) {
	const (
		signer = "did:key:z6MkjrWV4BUSsyDyDYN9sti1hJgpPojPwqyqkTZ5hBkcESeU"
		head   = "sha256:024d7952fdbb179e3610fdc3acdaac676df40ff49b43f0d5343ef5f4c595a0d3"
	)
	f := restore(t, "testdata/format3.db.gz", signer)
	written := time.Date(2027, 1, 2, 5, 9, 0, 0, time.UTC)
	f.same("the audit", ok(f.Audit(t.Context(), signer)), store.Audit{Valid: true, Verdicts: 10, Signer: signer, Head: head})
	f.same("what the agent asked about the friend", f.states(verdict.Filter{Agent: "agent", Counterparty: &friend}, written),
		list("waiting", "waiting", "pending", "mined"))
	queue := ok(f.Reviews(verdict.Filter{Paging: firstPage}, written))
	f.same("the queue", list(*queue.Total, queue.States[0].Queue.Asked), list(1, 2))
	f.same("the pause", ok(f.Pauses())[0].Wallet, "0x4720C05D30ed56975D2A00211Ddd5b0CCBBCD810")
	f.same("blocks searched for allowances", ok(f.ApprovalHistory(1337, wallet)).End, 9)
	allAlerts := ok(f.Alerts(verdict.AlertFilter{Paging: firstPage})).Items
	f.same("the first alert is open", decoded[verdict.Alert](allAlerts[len(allAlerts)-1]).IsOpen(), false)
	f.same("reading", f.View(func(view store.View) error {
		sums, err := view.Spending(verdict.SpendingFilter{Wallet: &wallet}, func(common.Address) bool { return true })
		f.same("spending", list(sums[store.Line{ChainID: 1337, Asset: usdc.Asset}].Out, sums[store.Line{ChainID: 1337}].Fees),
			list(15_000_000, 152_265_033_884_035))
		byParty := verdict.SpendingFilter{Wallet: &wallet, By: []verdict.Grouping{verdict.ByCounterparty}}
		sums = ok(view.Spending(byParty, func(common.Address) bool { return true }))
		f.same("spending by counterparty", sums[store.Line{ChainID: 1337, Asset: usdc.Asset, Counterparty: friend}].Out, 10_000_000)
		return err
	}), nil)
}

func TestAMigratedStoreHasTheIndexesOfFormat3(t *testing.T) {
	f := openFixture(t)
	f.same("the payments to the friend", f.states(verdict.Filter{Counterparty: &friend}, written), list("pending", "mined"))
	f.same("by state", f.states(verdict.Filter{State: verdict.IsDecided}, written), list("decided"))
	f.same("by a shortened id", ok(f.FullID(store.Verdicts, verdict.ShortID(paid))), paid)
	hash := ok(f.Status(paid, written)).TxHash
	f.same("by the hash that was mined", f.states(verdict.Filter{TxHash: hash, Source: verdict.Intent}, written), list("mined"))
}

func TestAMigratedStoreTellsWhatHappenedFromWhatWasStopped(t *testing.T) {
	f := openFixture(t)
	codesOf := func(isStopped bool) (codes []verdict.AlertCode) {
		for _, record := range ok(f.Alerts(verdict.AlertFilter{Stopped: &isStopped, Paging: firstPage})).Items {
			codes = append(codes, decoded[verdict.Alert](record).Code)
		}
		return codes
	}
	f.same("what has happened", codesOf(false), list("watcher-blind", "unchecked-transaction"))
	f.same("what was stopped", codesOf(true), list("approval-unknown-spender"))
}

// The release of format 3 wrote testdata/format3-begun.db.gz from the fixture of format 2. It was stopped after three of the verdicts.
func TestAMigrationToFormat3ThatWasLeftHalfDone(t *testing.T) {
	const (
		signer = "did:key:z6MkujU4yduUZZ3rsfQGKa1wW5hxzVYuDTMAqhoTtVqbXG9Q"
		head   = "sha256:5ca7df1231949853ee840eb08a3026644aede96bf1705e601a636870c714ab2f"
	)
	f := restore(t, "testdata/format3-begun.db.gz", signer)
	written := time.Date(2027, 1, 1, 5, 45, 0, 0, time.UTC)
	f.same("the audit", ok(f.Audit(t.Context(), signer)), store.Audit{Valid: true, Verdicts: 7, Signer: signer, Head: head})
	f.same("the payments to the friend", f.states(verdict.Filter{Counterparty: &friend}, written), list("pending", "mined"))
	f.same("filed early", f.states(verdict.Filter{State: verdict.IsDecided}, written), list("decided"))
	f.same("filed late", f.states(verdict.Filter{State: verdict.IsPending}, written), list("pending"))
}
