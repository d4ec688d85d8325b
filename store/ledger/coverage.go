package ledger

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Coverage says whether an authorisation accounts for something that has been sent.
type Coverage int

const (
	// Covered means that the verdict allows this use, which is new.
	Covered Coverage = iota
	// CoveredAgain means that this use was covered before. It is a fee bump, or a pending transaction that is now mined.
	CoveredAgain
	// Expired means that it was sent too late.
	Expired
	// UsedUp means that the verdict has been used for another transaction.
	UsedUp
	// Withdrawn means that the verdict was superseded or revoked first.
	Withdrawn
)

// IsCovered reports whether the use is covered.
func (c Coverage) IsCovered() bool {
	return c == Covered || c == CoveredAgain
}

// Covers says whether the authorisation accounts for a use that was sent at a time.
// It looks back at what has been sent, whereas Usable says whether anything may be sent from now on.
func (a *Authorisation) Covers(use Use, at time.Time) Coverage {
	earlier, isRepeat := a.findUse(use)
	switch {
	case isRepeat && earlier.Late:
		return Expired
	case isRepeat:
		return CoveredAgain
	case a.State == Superseded || a.State == Revoked:
		return Withdrawn
	case !a.hasRoomFor(use.Digest, a.Uses):
		return UsedUp
	case a.MustBeSentByExpiry && at.After(a.ExpiresAt):
		return Expired
	default:
		return Covered
	}
}

// HasRoomFor reports whether the verdict names a digest, as the whole request or as a part, and has not been used up for that.
func (a *Authorisation) HasRoomFor(digest common.Hash) bool {
	return a.names(digest) && a.hasRoomFor(digest, a.Uses)
}

// MayHaveRoomFor is HasRoomFor if each use that may be another verdict's was so.
func (a *Authorisation) MayHaveRoomFor(digest common.Hash) bool {
	return a.names(digest) && a.hasRoomFor(digest, a.sureUses())
}

func (a *Authorisation) names(digest common.Hash) bool {
	return a.IsWhole(digest) || slices.Contains(a.Parts, digest)
}

// isUsedUpBy reports whether a digest names all of the request, or the only call of its batch.
func (a *Authorisation) isUsedUpBy(digest common.Hash) bool {
	return a.IsWhole(digest) || slices.Equal(a.Parts, []common.Hash{digest})
}

func (a *Authorisation) sureUses() []Use {
	return slices.DeleteFunc(slices.Clone(a.Uses), func(use Use) bool { return use.Unsure })
}

// findUse returns the recorded use that has the same digest and nonce.
func (a *Authorisation) findUse(use Use) (Use, bool) {
	for _, earlier := range a.Uses {
		if earlier.Digest == use.Digest && earlier.Nonce == use.Nonce {
			return earlier, true
		}
	}
	return Use{}, false
}

// hasSentAllParts reports whether each call of a batch has been sent by itself.
func (a *Authorisation) hasSentAllParts() bool {
	sent := 0
	for _, use := range a.sureUses() {
		if slices.Contains(a.Parts, use.Digest) {
			sent++
		}
	}
	return sent == len(a.Parts)
}

// hasRoomFor reports whether the verdict allows a digest after some uses. A batch may be used as a whole or by its parts, but never both.
func (a *Authorisation) hasRoomFor(digest common.Hash, uses []Use) bool {
	chainTakesItOnce := !a.Repeatable || slices.Contains(a.Delegations, digest)
	if chainTakesItOnce {
		return true
	}
	if a.IsWhole(digest) {
		return len(uses) == 0
	}
	// A batch may have the same call several times, and then allows it as often.
	usesLeft := 0
	for _, part := range a.Parts {
		if part == digest {
			usesLeft++
		}
	}
	for _, use := range uses {
		if a.IsWhole(use.Digest) {
			return false
		}
		if use.Digest == digest {
			usesLeft--
		}
	}
	return usesLeft > 0
}
