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
func (t Trust) Verify(delegation Delegation) (root Delegation, err error) {
	for range MaxChain {
		if err := t.verifyOne(delegation); err != nil {
			return Delegation{}, err
		}
		if delegation.isRoot() {
			if string(delegation.Issuer) != t.Root {
				return Delegation{}, ErrRoot
			}
			return delegation, nil
		}
		parent, found := t.parentOf(delegation)
		if !found {
			return Delegation{}, ErrLinkage
		}
		if err := checkAttenuation(delegation, parent); err != nil {
			return Delegation{}, err
		}
		delegation = parent
	}
	return Delegation{}, fmt.Errorf("%w within %d links", ErrRoot, MaxChain)
}

func (d Delegation) isRoot() bool {
	return d.Subject.Terms.ParentID == "" && d.Subject.Terms.ParentDigest == ""
}

// parentOf finds the first ancestor that the child names, and that was given to the child's issuer.
func (t Trust) parentOf(child Delegation) (parent Delegation, found bool) {
	terms := child.Subject.Terms
	for _, ancestor := range t.Ancestors {
		if ancestor.Subject.Terms.ID == terms.ParentID && ancestor.Holder() == terms.Issuer {
			return ancestor, true
		}
	}
	return Delegation{}, false
}

func (t Trust) verifyOne(delegation Delegation) error {
	if err := delegation.signedBy(delegation.Issuer); err != nil {
		return err
	}
	if err := delegation.checkWellFormed(); err != nil {
		return err
	}
	audience := delegation.Subject.Terms.Constraints.Audience
	switch {
	case !delegation.isValidAt(t.Now):
		return ErrTime
	case audience != nil && !slices.Contains(audience, t.Audience):
		return ErrAudience
	case delegation.Subject.Terms.Status != "active":
		return ErrRevoked
	case delegation.Status != nil:
		return t.verifyStatus(*delegation.Status)
	default:
		return nil
	}
}

// isValidAt checks all three places where a credential may limit its time: its dates, its constraints and its JWT's claims.
func (d Delegation) isValidAt(now time.Time) bool {
	within := func(start, end *int64) bool {
		return (start == nil || now.Unix() >= *start) && (end == nil || now.Unix() <= *end)
	}
	limits := d.Subject.Terms.Constraints
	return d.includes(now) && within(limits.NotBefore, limits.NotAfter) && within(d.jwt.NotBefore, d.jwt.Expires)
}

func (d Delegation) checkWellFormed() error {
	terms := d.Subject.Terms
	hasTypes := slices.Contains(d.Type, "VerifiableCredential") && slices.Contains(d.Type, "DelegationCredential")
	hasOneIssuer := terms.Issuer == string(d.Issuer)
	hasOneHolder := terms.Subject == d.Holder() && (d.jwt.Subject == "" || d.jwt.Subject == d.Holder())
	switch {
	case !hasTypes || terms.ID == "":
		return fmt.Errorf("%w: it is not a DelegationCredential", ErrCredential)
	case len(d.Subject.Other) > 0:
		return fmt.Errorf("%w: credentialSubject may hold only id and delegation", ErrCredential)
	case !hasOneIssuer || !hasOneHolder:
		return fmt.Errorf("%w: it names two issuers, or two holders", ErrCredential)
	case len(terms.Constraints.Other) > 0:
		// Ignoring an unknown constraint would grant more than the issuer meant.
		first := slices.Min(slices.Collect(maps.Keys(terms.Constraints.Other)))
		return fmt.Errorf("%w: the constraint %s cannot be enforced here", ErrCredential, verdict.Quote(first))
	}
	if _, err := PublicKey(d.Holder()); err != nil {
		return fmt.Errorf("its holder: %w", err)
	}
	return nil
}

// checkAttenuation checks that a delegation which was passed on grants no more than its parent.
func checkAttenuation(child, parent Delegation) error {
	terms := child.Subject.Terms
	switch {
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
