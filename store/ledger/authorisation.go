package ledger

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Authorisation is what one verdict allows, and what has become of it.
type Authorisation struct {
	ID        string         `json:"id"` // the verdict's
	ChainID   uint64         `json:"chainId"`
	Wallet    common.Address `json:"wallet"`
	CreatedAt time.Time      `json:"createdAt"`
	ExpiresAt time.Time      `json:"expiresAt"`

	// Digests name the whole request: the verdict's digest, and any other hash under which the chain knows it.
	Digests []common.Hash `json:"digests"`
	// Parts are the digests of a batch's calls, which may be sent one by one in place of the whole.
	Parts []common.Hash `json:"parts,omitempty"`
	// Delegations are the digests of the EIP-7702 authorisations in it, which the chain takes once each.
	Delegations []common.Hash `json:"delegations,omitempty"`
	// Repeatable is set if the request names no nonce, so that the chain would take it any number of times.
	Repeatable bool `json:"repeatable,omitzero"`
	// FirstNonce is set for a key's transaction or batch, and is the lowest nonce with which it could be sent.
	FirstNonce *uint64 `json:"firstNonce,omitempty"`
	// RunsOut is set for a transaction, which its wallet must send in time. Others choose when to submit a signature.
	RunsOut bool `json:"runsOut,omitzero"`

	State State `json:"state"`
	// Twinned is set once the same request has been sent under another verdict. Nobody can tell which of them
	// the agent meant, so this one is no longer offered for use, but it still covers a second transaction.
	// A restore sets it too, as the store cannot tell what was sent after its backup.
	Twinned bool     `json:"twinned,omitzero"`
	Uses    []Use    `json:"uses,omitempty"`
	Ending  *Carrier `json:"ending,omitempty"` // the transaction that carried it out, or took its nonce
	Stakes  []Stake  `json:"stakes,omitempty"`
}

// State is how far an authorisation has got.
type State string

// The states of an authorisation.
const (
	Authorised State = "authorised" // nothing has happened to it
	Sent       State = "sent"       // it was seen pending, or passed the gate, or its block was reorganised away
	Mined      State = "mined"      // it was carried out
	Reverted   State = "reverted"   // it was mined, and failed
	Replaced   State = "replaced"   // something else was mined with its nonce, or cancelled it
	Consumed   State = "consumed"   // it can no longer be used, and no watcher has shown whether it was
	Lapsed     State = "lapsed"     // the chain shows that it ran out unused
	Superseded State = "superseded" // a later verdict took its place before it was used
	Revoked    State = "revoked"    // the operator took it back before it was used
)

// Use is one sending of an authorisation, or of a part of it. A fee bump is the same use.
type Use struct {
	Digest common.Hash `json:"digest"`
	Nonce  chain.Nonce `json:"nonce"`
	Late   bool        `json:"late,omitzero"` // the verdict had expired, so it does not cover this use
}

// Carrier is a mined transaction.
type Carrier struct {
	TxHash common.Hash      `json:"txHash"`
	Block  verdict.BlockRef `json:"block"`
}

// Stake is what an authorisation has put into one reservation, which its rivals may share.
type Stake struct {
	Reservation []byte `json:"reservation"` // its key
	Holds       []Hold `json:"holds,omitempty"`
}

// Usable reports whether a wallet may still sign and send the request. A nil Authorisation is never usable.
func (a *Authorisation) Usable(now time.Time) bool {
	return a != nil && a.State == Authorised && !a.Twinned && now.Before(a.ExpiresAt)
}

// Coverage says whether an authorisation accounts for something that has been sent.
type Coverage int

// The answers of Covers.
const (
	Covered      Coverage = iota // for the first time
	CoveredAgain                 // as a fee bump is, or the same transaction as it is mined
	Expired                      // it was sent too late
	UsedUp                       // the verdict has been used for another transaction
	Withdrawn                    // the verdict was superseded or revoked first
)

// Holds reports whether the use is covered.
func (c Coverage) Holds() bool { return c == Covered || c == CoveredAgain }

// Covers says whether the authorisation accounts for a use that was sent at a time.
func (a *Authorisation) Covers(use Use, at time.Time) Coverage {
	for _, earlier := range a.Uses {
		if earlier.Nonce != use.Nonce || earlier.Digest != use.Digest {
			continue
		}
		if earlier.Late {
			return Expired
		}
		return CoveredAgain
	}
	switch {
	case a.State == Superseded || a.State == Revoked:
		return Withdrawn
	case !a.hasRoomFor(use.Digest):
		return UsedUp
	case a.RunsOut && at.After(a.ExpiresAt):
		return Expired
	default:
		return Covered
	}
}

// hasRoomFor lets a batch be used as a whole or by its parts, but never both.
func (a *Authorisation) hasRoomFor(digest common.Hash) bool {
	switch {
	case !a.Repeatable || slices.Contains(a.Delegations, digest):
		return true
	case a.IsWhole(digest):
		return len(a.Uses) == 0
	}
	left := 0
	for _, part := range a.Parts {
		if part == digest {
			left++
		}
	}
	for _, use := range a.Uses {
		if a.IsWhole(use.Digest) {
			return false
		}
		if use.Digest == digest {
			left--
		}
	}
	return left > 0
}

// IsWhole reports whether a digest names all of the request.
func (a *Authorisation) IsWhole(digest common.Hash) bool { return slices.Contains(a.Digests, digest) }

// Authorisation returns the record of a verdict, or nil if the verdict authorised nothing.
func (l *Ledger) Authorisation(verdictID string) *Authorisation {
	a := new(Authorisation)
	if !l.get(authorisationsTable+verdictID, a) {
		return nil
	}
	return a
}

func (l *Ledger) putAuthorisation(a *Authorisation) { l.put(authorisationsTable+a.ID, a) }

// index lets an authorisation be found by each digest that it names.
func (l *Ledger) index(a *Authorisation) {
	newestFirst := numberKey(math.MaxUint64 - uint64(a.CreatedAt.UnixMilli()))
	for _, digest := range slices.Concat(a.Digests, a.Parts, a.Delegations) {
		l.mark(digestsTable + string(digest[:]) + newestFirst + a.ID)
	}
}

// Naming yields the authorisations that name a digest, newest first.
func (l *Ledger) Naming(digest common.Hash) iter.Seq[*Authorisation] {
	prefix := digestsTable + string(digest[:])
	return l.listed(prefix, len(prefix)+numberKeySize)
}

// Under yields the authorisations that name a nonce or were sent with it, until something uses it.
func (l *Ledger) Under(chainID uint64, nonce chain.Nonce) iter.Seq[*Authorisation] {
	return l.members(nonceKey(chainID, nonce))
}

func (l *Ledger) members(reservationKey string) iter.Seq[*Authorisation] {
	prefix := memberKey(reservationKey, "")
	return l.listed(prefix, len(prefix))
}

func memberKey(reservationKey, verdictID string) string {
	return membersTable + reservationKey + "\x00" + verdictID
}

// listed yields the authorisations of an index whose keys end in a verdict's id.
func (l *Ledger) listed(prefix string, idOffset int) iter.Seq[*Authorisation] {
	return func(yield func(*Authorisation) bool) {
		for key := range l.keys(prefix) {
			a := l.Authorisation(key[idOffset:])
			if a != nil && !yield(a) {
				return
			}
		}
	}
}
