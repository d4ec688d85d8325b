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

// planner works out the plan of one submission, at one block.
type planner struct {
	Submission
	state  *chain.State
	plan   Plan
	record *record
	terms  terms
}

// Next finds how far the submission has come. The state is the registry's chain.
func (s Submission) Next(ctx context.Context, state *chain.State) (Plan, error) {
	p := &planner{Submission: s, state: state, plan: Plan{Registry: s.Registry.Address(), MetadataHash: s.MetadataHash}}
	err := p.advance(ctx)
	return p.plan, err
}

func (p *planner) setStage(stage Stage, format string, args ...any) {
	p.plan.Stage = stage
	p.plan.Note = fmt.Sprintf(format, args...)
}

func (p *planner) advance(ctx context.Context) (err error) {
	if _, err := encodeBlob(p.Text); err != nil {
		return err
	}
	p.plan.Generation, err = p.Registry.Generation(ctx, p.state)
	if err != nil {
		return err
	}
	entries, err := p.Registry.Lookup(ctx, p.state, p.Target, nil)
	if err != nil {
		return err
	}
	attestsThis := func(e kaisign.Entry) bool { return e.State == kaisign.Approved && e.Covers(p.MetadataHash) }
	if i := slices.IndexFunc(entries, attestsThis); i >= 0 {
		p.plan.UID = entries[i].UID
		p.setStage(Done, "The registry attests this descriptor. There is nothing more to send.")
		return nil
	}
	p.terms, err = p.confirm(ctx)
	if err != nil {
		return err
	}
	p.record, err = p.openRecord(uint64(p.state.Head.Number))
	if err != nil {
		return err
	}
	p.plan.BlobHash = p.record.BlobHash
	p.plan.Record = p.record.path
	committedAt, err := p.findProgress(ctx)
	if err != nil {
		return err
	}
	if p.plan.UID != (common.Hash{}) {
		return p.vote(ctx)
	}
	// A commit is tried only before the first, since a sponsor may well turn down a second.
	if p.plan.CommitmentID == (common.Hash{}) {
		if err := p.confirmCommit(ctx); err != nil {
			return err
		}
	}
	if err := p.checkBondBalance(ctx); err != nil {
		return err
	}
	if posted, err := p.postBlob(ctx); !posted {
		return err
	}
	return p.commitOrReveal(ctx, committedAt)
}

// attester is whom the registry sees as the sender.
func (p *planner) attester() common.Address {
	if p.isSponsored() {
		return p.Sponsor
	}
	return p.From
}

func (p *planner) isSponsored() bool { return p.Sponsor != common.Address{} }

func (p *planner) commitment() common.Hash {
	return crypto.Keccak256Hash(p.record.BlobHash[:], p.record.Nonce[:])
}

func (p *planner) commitOrReveal(ctx context.Context, committedAt uint64) (err error) {
	if !p.isSponsored() {
		if err := p.approve(ctx, p.plan.Registry, p.terms.bond); err != nil {
			return err
		}
	}
	commit := p.commitCall(p.commitment())
	if p.plan.CommitmentID == (common.Hash{}) {
		p.setStage(Commit, "The blob is posted. Commit to it.")
		p.addStep(commit)
		return nil
	}
	reveal := p.revealCall()
	// A reveal can be tried only in a later second than its commit, and with its bond approved.
	if uint64(p.state.Head.Time) > committedAt && len(p.plan.Steps) == 0 {
		uid, err := p.try(ctx, reveal)
		if err != nil {
			return err
		}
		if len(uid) == 0 {
			p.setStage(Commit, "The registry no longer takes the reveal of your commit, as happens when it changes its bond. Commit again.")
			p.addStep(commit)
			return nil
		}
	}
	p.setStage(Reveal, "The commit is mined. Reveal it, which opens the vote.")
	p.addStep(reveal)
	return nil
}
