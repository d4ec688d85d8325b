package client

import (
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// open verifies the bytes that arrived, so a member that this version does not know is still covered by the proof.
func (c *Client) open(sealed []byte, kind proof.Kind) (proof.Document, error) {
	document, err := proof.Open(sealed, proof.Expect{DID: c.did})
	switch {
	case errors.Is(err, proof.ErrSigner):
		return proof.Document{}, fmt.Errorf("%w: %w", ErrForeign, err)
	case err != nil:
		return proof.Document{}, fmt.Errorf("%w: %w", ErrForged, err)
	case document.Kind != kind:
		return proof.Document{}, fmt.Errorf("%w: it is no %s", ErrForged, kind)
	}
	return document, nil
}

func (c *Client) openVerdict(sealed []byte) (*verdict.Verdict, error) {
	document, err := c.open(sealed, proof.Verdict)
	return document.Verdict, err
}

// AuthorisedBy returns nil if a verdict lets the request be signed now. The verdict must have come from a [Client], which checks its proof.
//
// Check and Authorise do this themselves. Call it on what [Client.Wait] returns, or again just before signing.
func (r Request) AuthorisedBy(v *verdict.Verdict) error {
	asked, err := r.prepare()
	if err != nil {
		return err
	}
	if err := asked.checkAnswer(v); err != nil {
		return err
	}
	if !v.Authorises {
		return &StopError{Verdict: v}
	}
	return nil
}

// checkAnswer holds a verdict to the request. One that stops it need not name its hash: it may be the open review of an earlier try.
func (p *prepared) checkAnswer(v *verdict.Verdict) error {
	if v.ChainID != p.ChainID {
		return fmt.Errorf("%w: it is for chain %d, not %d", ErrMismatch, v.ChainID, p.ChainID)
	}
	if !p.hasSignerOf(v) {
		return fmt.Errorf("%w: its signer is not %s", ErrMismatch, p.From)
	}
	if !v.Authorises {
		return nil
	}
	if p.DryRun {
		return fmt.Errorf("%w: it authorises, but the request was a dry run", ErrMismatch)
	}
	if named := p.hashNamedBy(v); named != p.hash {
		return fmt.Errorf("%w: it covers the hash %s, not %s", ErrMismatch, named, p.hash)
	}
	return checkAuthority(v)
}

func (p *prepared) hasSignerOf(v *verdict.Verdict) bool {
	if p.From == (common.Address{}) {
		return true
	}
	isForContract := v.Subject.Kind == verdict.SafeExecution || v.Subject.Kind == verdict.UserOp
	if isForContract && !v.Authorises {
		// Another owner of the same account may have raised the review.
		return true
	}
	return v.Subject.From != nil && *v.Subject.From == p.From
}

// hashNamedBy goes by a transaction's signing hash, because its digest leaves the fees out.
func (p *prepared) hashNamedBy(v *verdict.Verdict) common.Hash {
	if p.RawTx == nil {
		return v.Digest
	}
	if v.SigningHash == nil {
		return common.Hash{}
	}
	return *v.SigningHash
}

// checkAuthority checks what must hold of every verdict that says that it authorises.
func checkAuthority(v *verdict.Verdict) error {
	if v.Decision != verdict.Safe || v.DryRun || !v.Source.CanAuthorise() {
		return fmt.Errorf("%w: it says that it authorises, but is not safe, or is a dry run or a watcher's", ErrMismatch)
	}
	if !time.Now().Before(v.ExpiresAt) {
		until := v.ExpiresAt.Format(time.RFC3339)
		return fmt.Errorf("%w: it held until %s; if it is new, compare the two machines' clocks", ErrExpired, until)
	}
	return nil
}
