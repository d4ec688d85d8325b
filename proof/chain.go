package proof

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// MaxChain is the most credentials in a chain of delegations.
const MaxChain = 8

// The ways in which a delegation can fail, beside ErrCredential, ErrSignature and those of a status list.
var (
	ErrRoot         = errors.New("its chain does not begin at the trusted issuer")
	ErrAudience     = errors.New("it is meant for another server")
	ErrTime         = errors.New("it has expired, or is not valid yet")
	ErrLinkage      = errors.New("its parent is unknown, or was given to another than its issuer")
	ErrParentDigest = errors.New("it commits to another version of its parent")
	ErrWider        = errors.New("it grants more than its parent")
)

// Trust is what a verifier of delegations knows.
type Trust struct {
	Root      string // the only DID at which a chain may begin
	Audience  string // the verifier's own DID
	Now       time.Time
	Ancestors []Delegation                     // among which parents are looked for, in order
	List      func(url string) ([]byte, error) // returns a status list
}

// Verify checks a credential and all that it descends from, and returns the root.
// Who presents it is for VerifyHolder to check.
func (t Trust) Verify(d Delegation) (root Delegation, err error) {
	for range MaxChain {
		if err := t.verifyOne(d); err != nil {
			return root, err
		}
		child := d.Subject.Terms
		if child.ParentID == "" && child.ParentDigest == "" {
			if string(d.Issuer) != t.Root {
				return root, ErrRoot
			}
			return d, nil
		}
		i := slices.IndexFunc(t.Ancestors, func(parent Delegation) bool {
			return parent.Subject.Terms.ID == child.ParentID && parent.Holder() == child.Issuer
		})
		if i < 0 {
			return root, ErrLinkage
		}
		if err := narrows(d, t.Ancestors[i]); err != nil {
			return root, err
		}
		d = t.Ancestors[i]
	}
	return root, fmt.Errorf("%w within %d links", ErrRoot, MaxChain)
}

func (t Trust) verifyOne(d Delegation) error {
	if err := d.signedBy(d.Issuer); err != nil {
		return err
	}
	if err := d.wellFormed(); err != nil {
		return err
	}
	limits := d.Subject.Terms.Constraints
	within := func(start, end *int64) bool {
		return (start == nil || t.Now.Unix() >= *start) && (end == nil || t.Now.Unix() <= *end)
	}
	switch {
	case !d.includes(t.Now) || !within(limits.NotBefore, limits.NotAfter) || !within(d.jwt.NotBefore, d.jwt.Expires):
		return ErrTime
	case limits.Audience != nil && !slices.Contains(limits.Audience, t.Audience):
		return ErrAudience
	case d.Subject.Terms.Status != "active":
		return ErrRevoked
	case d.Status != nil:
		return t.verifyStatus(*d.Status)
	default:
		return nil
	}
}

func (d Delegation) wellFormed() error {
	terms := d.Subject.Terms
	switch {
	case !slices.Contains(d.Type, "VerifiableCredential") || !slices.Contains(d.Type, "DelegationCredential") || terms.ID == "":
		return fmt.Errorf("%w: it is not a DelegationCredential", ErrCredential)
	case len(d.Subject.Other) > 0:
		return fmt.Errorf("%w: credentialSubject may hold only id and delegation", ErrCredential)
	case terms.Issuer != string(d.Issuer) || terms.Subject != d.Holder() || d.jwt.Subject != "" && d.jwt.Subject != d.Holder():
		return fmt.Errorf("%w: it names two issuers, or two holders", ErrCredential)
	case len(terms.Constraints.Other) > 0: // to ignore a limit would grant more than the issuer meant
		return fmt.Errorf("%w: the constraint %s cannot be enforced here", ErrCredential, verdict.Quote(slices.Min(slices.Collect(maps.Keys(terms.Constraints.Other)))))
	}
	if _, err := PublicKey(d.Holder()); err != nil {
		return fmt.Errorf("its holder: %w", err)
	}
	return nil
}

func narrows(child, parent Delegation) error {
	switch terms := child.Subject.Terms; {
	case terms.ParentDigest != "" && terms.ParentDigest != parent.digest:
		return ErrParentDigest
	case terms.Constraints.Audience == nil:
		return fmt.Errorf("%w: a delegation that is passed on must name its audience", ErrAudience)
	case slices.ContainsFunc(child.Scopes(), func(scope string) bool { return !slices.Contains(parent.Scopes(), scope) }):
		return ErrWider
	default:
		return nil
	}
}
