package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// verdictsPerPrune bounds how many verdicts one commit drops, since requests wait for that commit.
const verdictsPerPrune = 128

// Retention says for how long verdicts are kept. Zero is for ever.
type Retention struct {
	DryRuns time.Duration
	// Verdicts is for all that are not dry runs.
	Verdicts time.Duration
}

// Prune drops the verdicts that are older than their retention and that nothing needs, and returns how many.
// It does nothing while an audit runs. A verdict whose proof does not hold is kept, and is reported once the rest are done.
func (s *Store) Prune(ctx context.Context, identity *proof.Identity, retention Retention, now time.Time) (dropped int, err error) {
	for _, kind := range []struct {
		isDryRun bool
		keptFor  time.Duration
	}{{true, retention.DryRuns}, {false, retention.Verdicts}} {
		if kind.keptFor == 0 {
			continue
		}
		p := pruner{store: s, identity: identity, now: now, isDryRun: kind.isDryRun, cutoff: now.Add(-kind.keptFor)}
		runErr := p.run(ctx)
		dropped += p.dropped
		err = errors.Join(err, runErr, p.damage)
	}
	return dropped, err
}

// pruner goes once through the old dry runs, or through the other old verdicts.
//
// Its choice rests only on what a verdict's proof covers. If it went by an index, or by unchecked
// bytes, then whoever can write to the file could have any verdict dropped under a good checkpoint.
type pruner struct {
	store    *Store
	identity *proof.Identity
	now      time.Time
	isDryRun bool
	cutoff   time.Time
	// named has the ids of the verdicts that the ledger or an open alert has a use for. Neither ever names a dry run.
	named map[string]bool

	lastSeen  uint64
	bytesRead int // for the next commit
	dropped   int
	damage    error // about the first verdict whose proof did not hold
}

// family is a verdict and all that supersede it, at any depth. They go together, because
// one whose successor had gone would seem unsettled, and a successor is read with its forerunners.
type family []*verdict.Verdict

func (p *pruner) run(ctx context.Context) error {
	for isDone := false; !isDone && ctx.Err() == nil; {
		var families []family
		err := p.store.View(func(view View) (err error) {
			families, isDone, err = p.nextFamilies(view)
			return err
		})
		if err != nil {
			return err
		}
		if len(families) == 0 {
			continue
		}
		if !p.store.pruning.TryLock() {
			return nil
		}
		err = p.drop(families)
		p.store.pruning.Unlock()
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// nextFamilies checks the proofs of the next few old verdicts, which is too slow for a write transaction.
func (p *pruner) nextFamilies(view View) (families []family, isDone bool, err error) {
	end := Verdicts.firstAt(view.bolt, p.cutoff)
	p.bytesRead = 0
	for range verdictsPerPrune {
		seq := p.nextSeq(view)
		if seq == 0 || seq >= end {
			return families, true, nil
		}
		if !p.isDryRun && p.named == nil {
			p.named, err = view.namedVerdicts(p.now)
			if err != nil {
				return nil, false, err
			}
		}
		p.lastSeen = seq
		if found := p.familyOf(view, seq); found != nil {
			families = append(families, found)
		}
		if p.bytesRead >= maxPageBytes {
			break
		}
	}
	return families, false, nil
}

// nextSeq returns zero at the end of the log.
func (p *pruner) nextSeq(view View) uint64 {
	if p.isDryRun {
		return Verdicts.terms(view.bolt).above(dryRunTerm, p.lastSeen)
	}
	key, _ := Verdicts.records(view.bolt).Cursor().Seek(numberKey(p.lastSeen + 1))
	if key == nil {
		return 0
	}
	return numberOf(key)
}

// familyOf returns nil unless the verdict is the first of a family that can be dropped whole.
func (p *pruner) familyOf(view View, first uint64) (members family) {
	if view.hasTerm(first, dryRunTerm) != p.isDryRun {
		return nil
	}
	for seqs := []uint64{first}; len(seqs) > 0; seqs = seqs[1:] {
		v := p.verified(view, seqs[0])
		if v == nil || v.DryRun != p.isDryRun || !v.CreatedAt.Before(p.cutoff) || p.named[v.ID] {
			return nil
		}
		isNeeded, err := view.needs(v, p.now)
		if err != nil {
			p.damage = cmp.Or(p.damage, err)
			return nil
		}
		hasForerunner := v.Seq == first && Verdicts.exists(view.bolt, Verdicts.seqOf(view.bolt, v.Supersedes))
		if isNeeded || hasForerunner {
			return nil
		}
		members = append(members, v)
		successors := Verdicts.search(view.bolt, query{terms: []string{supersedesTerm(v.ID)}})
		seqs = append(seqs, slices.DeleteFunc(slices.Collect(successors), func(seq uint64) bool { return seq <= v.Seq })...)
	}
	return members
}

// verified returns nil, and notes the damage, unless the signer has signed a record as the verdict with that seq.
func (p *pruner) verified(view View, seq uint64) *verdict.Verdict {
	sealed := Verdicts.lookUp(view, seq)
	p.bytesRead += len(sealed)
	doc, err := proof.Open(sealed, proof.Expect{DID: p.identity.DID()})
	if err == nil && (doc.Kind != proof.Verdict || doc.Verdict.Seq != seq) {
		err = errors.New("it is out of place")
	}
	if err != nil {
		p.damage = cmp.Or(p.damage, fmt.Errorf("verdict %d is broken (%w), and is kept: run clearwatch audit", seq, err))
		return nil
	}
	return doc.Verdict
}

// drop commits the removal of those families that nothing has come to need since they were read.
func (p *pruner) drop(families []family) error {
	var gaps []gap
	err := p.store.Update(func(tx Tx) error {
		// All is read before anything is deleted, because a bbolt cursor cannot step back over a page that has just been emptied.
		var going []*verdict.Verdict
		for _, members := range families {
			if tx.canStillDrop(members, p.now) {
				going = append(going, members...)
			}
		}
		for _, v := range going {
			if err := tx.dropVerdict(v); err != nil {
				return err
			}
			gaps = append(gaps, gapOf(v))
		}
		return tx.addGaps(gaps, p.identity, p.now)
	})
	if err == nil {
		p.dropped += len(gaps)
	}
	return err
}

func (tx Tx) canStillDrop(members family, now time.Time) bool {
	for _, v := range members {
		isNeeded, err := tx.needs(v, now)
		successor := Verdicts.terms(tx.bolt).newest(supersedesTerm(v.ID))
		isInFamily := slices.ContainsFunc(members, func(member *verdict.Verdict) bool { return member.Seq == successor })
		if err != nil || isNeeded || successor != 0 && !isInFamily || !Verdicts.exists(tx.bolt, v.Seq) {
			return false
		}
	}
	return true
}

// dropVerdict deletes a verdict and its entries in the indexes. The id of one that was no dry run
// stays, so that its request cannot be authorised a second time under the same idempotency key.
func (tx Tx) dropVerdict(v *verdict.Verdict) error {
	status, sendings, err := tx.statusAndSendings(v.ID, v.Seq, endOfTime)
	if err != nil {
		return err
	}
	if v.DryRun {
		if err := Verdicts.ids(tx.bolt).Delete([]byte(v.ID)); err != nil {
			return err
		}
	}
	records := Verdicts.records(tx.bolt)
	// A page is joined to its neighbour once it has less than half of this.
	records.FillPercent = 1
	return errors.Join(
		Verdicts.terms(tx.bolt).remove(v.Seq, append(verdictTerms(v), sentTerms(status, sendings)...)...),
		tx.unfile(v.Seq),
		Verdicts.removeTime(tx.bolt, v.Seq, v.CreatedAt),
		tx.DeleteHandOver(v.ID),
		records.Delete(numberKey(v.Seq)),
	)
}
