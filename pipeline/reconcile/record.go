package reconcile

import (
	"slices"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Record notes how far the transaction has got, and which verdict speaks for it.
func (c *Case) Record(tx store.Tx, v *verdict.Verdict) error {
	sent := c.in.Sent
	mined := c.in.Mined()
	isStoppedAtGate := c.in.Source == verdict.ByGate && !v.Authorises
	if sent == nil || isStoppedAtGate || mined == nil && c.isLateNews() {
		return nil
	}
	record := store.Sent{
		Progress: verdict.Progress{VerdictID: v.ID, State: verdict.Pending, TxHash: &sent.Hash},
		ChainID:  c.in.Subject.ChainID, From: sent.From, Nonce: sent.Nonce, Item: c.name, Digest: c.used.digest,
	}
	if mined != nil {
		record.State = verdict.Mined
		record.Failed = c.hasFailed()
		record.Block = new(blockOf(mined))
	} else if c.in.Subject.Kind == verdict.Transaction {
		// A request for a later nonce is run on top of it.
		record.Subject = &c.in.Subject
	}
	for _, id := range c.verdictsSharingFate(v) {
		if err := tx.Link(id, record); err != nil {
			return err
		}
	}
	// A pending transaction is still held to its cover when it is mined.
	if c.Cover != nil && c.in.Source == verdict.FromMempool {
		record.VerdictID = c.Cover.ID
	}
	return tx.PutSent(record)
}

// verdictsSharingFate returns the ids of a verdict and of those that led up to it.
func (c *Case) verdictsSharingFate(v *verdict.Verdict) []string {
	ids := slices.Concat([]string{v.ID}, c.drawn, c.twins)
	earlierOnes := []*verdict.Verdict{c.Cover, c.Previous, c.Refusal}
	if c.Cover != nil && c.used.exists() && c.used.Repeatable {
		// A request that names no nonce can be made twice, so a refusal may be of a second one, which still waits.
		earlierOnes = []*verdict.Verdict{c.Cover, c.Previous}
	}
	for _, earlier := range earlierOnes {
		if earlier != nil {
			ids = append(ids, earlier.ID)
		}
	}
	if c.used.exists() {
		ids = append(ids, c.used.ID)
	}
	return ids
}

// isLateNews reports whether more is known already of a transaction that is seen pending.
func (c *Case) isLateNews() bool {
	if c.seen == nil || c.seen.State == verdict.Reorged {
		return false
	}
	return c.in.Source != verdict.ByGate || c.seen.State != verdict.Pending
}
