package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each verdict links to the one before, so to drop one would break the chain. A checkpoint mends it: it is
// the signer's word that it has dropped some runs of verdicts, and it has the hashes at both ends of each run.

// checkpointsBucket has each checkpoint, compressed as a verdict is, by the last seq of its last gap.
// The gaps of one checkpoint all come before those of the next.
var checkpointsBucket = []byte("checkpoints")

// maxGaps bounds a checkpoint, which is signed anew whenever a gap is added to it.
const maxGaps = 64

// gap is a run of verdicts that have been dropped.
type gap struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Prev is the hash to which the first linked, and Head is the responseHash of the last.
	Prev string `json:"prev"`
	Head string `json:"head"`
	// DryRuns is how many of them were dry runs.
	DryRuns uint64 `json:"dryRuns"`
	// From and Until are the earliest and the latest of their times.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

func gapOf(v *verdict.Verdict) gap {
	dropped := gap{First: v.Seq, Last: v.Seq, Prev: v.Prev, Head: v.Proof.Meta.ResponseHash, From: v.CreatedAt, Until: v.CreatedAt}
	if v.DryRun {
		dropped.DryRuns = 1
	}
	return dropped
}

// joinGaps sorts gaps, and makes one of any that follow each other. Two that do not link stay apart, for an audit to find.
func joinGaps(gaps []gap) (joined []gap) {
	slices.SortFunc(gaps, func(a, b gap) int { return cmp.Compare(a.First, b.First) })
	for _, next := range gaps {
		end := len(joined) - 1
		if end < 0 || joined[end].Last+1 != next.First || joined[end].Head != next.Prev {
			joined = append(joined, next)
			continue
		}
		last := &joined[end]
		last.Last = next.Last
		last.Head = next.Head
		last.DryRuns += next.DryRuns
		last.From = earlier(last.From, next.From)
		last.Until = later(last.Until, next.Until)
	}
	return joined
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// checkpoint is some gaps, as the bytes that were signed, with their proof.
type checkpoint struct {
	Gaps  json.RawMessage `json:"gaps"`
	Proof verdict.Proof   `json:"proof"`
}

// checkpointSubject stands where a verdict's proof has its subject, so that nothing else which the key signs can pass for a checkpoint.
var checkpointSubject = json.RawMessage(`{"checkpoint":"verdicts"}`)

// openCheckpoint returns the gaps of a stored checkpoint that the signer has signed. There is at least one.
func (v View) openCheckpoint(stored []byte, signer string) (gaps []gap, _ error) {
	record, err := v.compressor.expand(v.bolt, stored)
	if err != nil {
		return nil, err
	}
	var signed checkpoint
	if err := jsonv2.Unmarshal(record, &signed); err != nil {
		return nil, err
	}
	if err := proof.Verify(signed.Proof, proof.Expect{DID: signer}); err != nil {
		return nil, err
	}
	subjectHash, subjectErr := proof.Hash(checkpointSubject)
	gapsHash, gapsErr := proof.Hash(signed.Gaps)
	if err := errors.Join(subjectErr, gapsErr); err != nil {
		return nil, err
	}
	if signed.Proof.Meta.RequestHash != subjectHash {
		return nil, proof.ErrRequestHash
	}
	if signed.Proof.Meta.ResponseHash != gapsHash {
		return nil, proof.ErrResponseHash
	}
	return gaps, jsonv2.Unmarshal(signed.Gaps, &gaps)
}

// gapsFrom returns the gaps that end at seq or after it, of the first checkpoint that has any.
func (v View) gapsFrom(seq uint64, signer string) ([]gap, error) {
	key, stored := v.bolt.Bucket(checkpointsBucket).Cursor().Seek(numberKey(seq))
	if key == nil {
		return nil, nil
	}
	gaps, err := v.openCheckpoint(stored, signer)
	return slices.DeleteFunc(gaps, func(g gap) bool { return g.Last < seq }), err
}

// addGaps files each gap in the checkpoint among whose gaps it lies, or else in the last.
func (tx Tx) addGaps(gaps []gap, identity *proof.Identity, now time.Time) error {
	checkpoints := tx.bolt.Bucket(checkpointsBucket)
	gaps = joinGaps(gaps)
	for len(gaps) > 0 {
		cursor := checkpoints.Cursor()
		key, stored := cursor.Seek(numberKey(gaps[0].First - 1))
		count := len(gaps)
		if key == nil {
			key, stored = cursor.Last()
		} else if beyond := slices.IndexFunc(gaps, func(g gap) bool { return g.First-1 > numberOf(key) }); beyond >= 0 {
			count = beyond
		}
		earlierGaps, err := tx.takeCheckpoint(key, stored, identity.DID())
		if err != nil {
			return err
		}
		for some := range slices.Chunk(joinGaps(append(earlierGaps, gaps[:count]...)), maxGaps) {
			if err := tx.putCheckpoint(some, identity, now); err != nil {
				return err
			}
		}
		gaps = gaps[count:]
	}
	return nil
}

// takeCheckpoint removes a checkpoint, if key is not nil, and returns its gaps.
// It checks the proof first, or a gap that a stranger has written into the file would be signed along with the rest.
func (tx Tx) takeCheckpoint(key, stored []byte, signer string) ([]gap, error) {
	if key == nil {
		return nil, nil
	}
	gaps, err := tx.openCheckpoint(stored, signer)
	if err != nil {
		return nil, fmt.Errorf("the checkpoint at verdict %d is broken (%w): run clearwatch audit", numberOf(key), err)
	}
	return gaps, tx.bolt.Bucket(checkpointsBucket).Delete(key)
}

func (tx Tx) putCheckpoint(gaps []gap, identity *proof.Identity, now time.Time) (err error) {
	var signed checkpoint
	signed.Gaps, err = jsonv2.Marshal(gaps)
	if err != nil {
		return err
	}
	signed.Proof, err = identity.Sign(checkpointSubject, signed.Gaps, now)
	if err != nil {
		return err
	}
	record, err := jsonv2.Marshal(signed)
	if err != nil {
		return err
	}
	stored, err := tx.compressor.compress(tx.bolt, Verdicts, record)
	if err != nil {
		return err
	}
	return tx.bolt.Bucket(checkpointsBucket).Put(numberKey(gaps[len(gaps)-1].Last), stored)
}
