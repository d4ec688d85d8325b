// Package submit prepares the submission of a descriptor to a KaiSign registry.
//
// It reads from the chain how far a submission has come, and gives the next
// transactions unsigned. It holds no key and sends nothing.
package submit

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/verdict"
)

// DefaultSponsor pays the bonds of submissions to [kaisign.DefaultAddress].
var DefaultSponsor = common.HexToAddress("0x8a9d99D4EF98A342FeE36Bb80F62381906E02cA8")

// Submission is one descriptor for one contract, sent by one wallet.
type Submission struct {
	Text         []byte // the descriptor
	MetadataHash common.Hash
	Target       kaisign.Target
	Registry     *kaisign.Registry
	From         common.Address
	Sponsor      common.Address // zero if From pays the bond
	Dir          string         // where its record is kept
}

// Stage is what a submission needs next.
type Stage string

// The stages, in order.
const (
	PostBlob Stage = "blob"
	Commit   Stage = "commit"
	Reveal   Stage = "reveal"
	Vote     Stage = "vote"
	Wait     Stage = "wait"
	Finalize Stage = "finalize"
	Done     Stage = "done"
)

// Plan says where a submission stands, and what to send now.
type Plan struct {
	Stage        Stage              `json:"stage"`
	Note         string             `json:"note"`
	Registry     common.Address     `json:"registry"`
	Generation   kaisign.Generation `json:"generation"`
	MetadataHash common.Hash        `json:"metadataHash"`
	BlobHash     common.Hash        `json:"blobHash,omitzero"`
	CommitmentID common.Hash        `json:"commitmentId,omitzero"`
	UID          common.Hash        `json:"uid,omitzero"`
	QuestionID   common.Hash        `json:"questionId,omitzero"`
	Record       string             `json:"record,omitzero"` // the file that holds the nonce
	Steps        []Step             `json:"steps"`
}

// run is one look at a submission, at one block.
type run struct {
	Submission
	state  *chain.State
	plan   Plan
	record *record
	terms  terms
}

// Next finds how far the submission has come. The state is the registry's chain.
func (s Submission) Next(ctx context.Context, state *chain.State) (Plan, error) {
	r := &run{Submission: s, state: state, plan: Plan{Registry: s.Registry.Address(), MetadataHash: s.MetadataHash}}
	err := r.advance(ctx)
	return r.plan, err
}

func (r *run) say(stage Stage, format string, args ...any) {
	r.plan.Stage, r.plan.Note = stage, fmt.Sprintf(format, args...)
}

func (r *run) advance(ctx context.Context) (err error) {
	if _, err := encodeBlob(r.Text); err != nil {
		return err
	}
	if r.plan.Generation, err = r.Registry.Generation(ctx, r.state); err != nil {
		return err
	}
	entries, err := r.Registry.Lookup(ctx, r.state, r.Target, nil)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e kaisign.Entry) bool { return e.State == kaisign.Approved && e.Covers(r.MetadataHash) }); i >= 0 {
		r.plan.UID = entries[i].UID
		r.say(Done, "The registry attests this descriptor. There is nothing more to send.")
		return nil
	}
	if r.terms, err = r.confirm(ctx); err != nil {
		return err
	}
	if r.record, err = r.openRecord(uint64(r.state.Head.Number)); err != nil {
		return err
	}
	r.plan.BlobHash, r.plan.Record = r.record.BlobHash, r.record.path
	committedAt, err := r.findProgress(ctx)
	if err != nil {
		return err
	}
	if r.plan.UID != (common.Hash{}) {
		return r.vote(ctx)
	}
	if r.plan.CommitmentID == (common.Hash{}) { // a sponsor may well turn down a second commit
		if err := r.confirmCommit(ctx); err != nil {
			return err
		}
	}
	if err := r.canPay(ctx); err != nil {
		return err
	}
	if posted, err := r.postBlob(ctx); !posted {
		return err
	}
	return r.commitOrReveal(ctx, committedAt)
}

// attester is whom the registry sees as the sender.
func (r *run) attester() common.Address {
	if r.sponsored() {
		return r.Sponsor
	}
	return r.From
}

func (r *run) sponsored() bool { return r.Sponsor != common.Address{} }

func (r *run) commitment() common.Hash {
	return crypto.Keccak256Hash(r.record.BlobHash[:], r.record.Nonce[:])
}

func (r *run) commitOrReveal(ctx context.Context, committedAt uint64) (err error) {
	if !r.sponsored() {
		if err := r.approve(ctx, r.plan.Registry, r.terms.bond); err != nil {
			return err
		}
	}
	commit := r.commitCall(r.commitment())
	if r.plan.CommitmentID == (common.Hash{}) {
		r.say(Commit, "The blob is posted. Commit to it.")
		r.add(commit)
		return nil
	}
	reveal := r.revealCall()
	// A reveal can be tried only in a later second than its commit, and with its bond approved.
	if uint64(r.state.Head.Time) > committedAt && len(r.plan.Steps) == 0 {
		uid, err := r.try(ctx, reveal)
		if err != nil {
			return err
		}
		if len(uid) == 0 {
			r.say(Commit, "The registry no longer takes the reveal of your commit, as happens when it changes its bond. Commit again.")
			r.add(commit)
			return nil
		}
	}
	r.say(Reveal, "The commit is mined. Reveal it, which opens the vote.")
	r.add(reveal)
	return nil
}

// approve adds a step that lets a spender take a bond, unless it already may.
func (r *run) approve(ctx context.Context, spender common.Address, bond verdict.Amount) error {
	allowance, err := r.amount(ctx, chain.NewQuery(r.terms.token.Asset.Address(), "allowance(address,address)", chain.AddressWord(r.From), chain.AddressWord(spender)))
	if err == nil && allowance.Cmp(bond) < 0 {
		r.add(call{"Approve a bond of " + r.terms.token.Quantity(bond), r.terms.token.Asset.Address(), "approve", []argument{address(spender), amount(bond)}})
	}
	return err
}
