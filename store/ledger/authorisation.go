package ledger

import (
	"iter"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Authorisation is what one verdict allows, and what has become of it.
type Authorisation struct {
	ID        string         `json:"id"` // the verdict's id
	ChainID   uint64         `json:"chainId"`
	Wallet    common.Address `json:"wallet"`
	CreatedAt time.Time      `json:"createdAt"`
	ExpiresAt time.Time      `json:"expiresAt"`

	// Digests name the whole request: the verdict's digest, and any other hash under which the chain knows it.
	// A bare hash has none.
	Digests []common.Hash `json:"digests"`
	// Parts are the digests of a batch's calls, which may be sent one by one in place of the whole.
	// Those of a sequence name their nonces.
	Parts []common.Hash `json:"parts,omitempty"`
	// Delegations are the digests of the request's EIP-7702 authorisations, which the chain takes once each.
	Delegations []common.Hash `json:"delegations,omitempty"`
	// RestsOn has the ids of the verdicts on whose word the request may sign or approve a hash.
	RestsOn []string `json:"restsOn,omitempty"`
	// Repeatable is set if the request names no nonce, so that the chain would take it any number of times.
	// The verdict allows it only once, so the ledger has to count its uses.
	Repeatable bool `json:"repeatable,omitzero"`
	// FirstNonce is set for a key's transaction or batch, and is the lowest nonce with which it could be sent.
	FirstNonce *uint64 `json:"firstNonce,omitempty"`
	// MustBeSentByExpiry is set for a transaction, which its wallet must send by ExpiresAt.
	// It is not set for a signature, because others choose when to submit that.
	MustBeSentByExpiry bool `json:"runsOut,omitzero"`

	State State `json:"state"`
	// MayBeUsed is set once the same request has been sent under another verdict. Nobody can tell which of them
	// the agent meant, so this one is no longer offered for use, but it still covers a second transaction.
	// It is also set with MayHaveHiddenUse, and by a restore, as the store cannot tell what was sent after its backup.
	MayBeUsed bool `json:"twinned,omitzero"`
	// MayHaveHiddenUse is set if the wallet's code may have carried the request out in a call that nothing reads.
	// No other verdict has paid for that call, so the gate must not relay on this one either.
	MayHaveHiddenUse bool `json:"hiddenUse,omitzero"`
	Pausable
	// EndedByPause is set if a pause has come while it was unused. It keeps its reservation, and still covers its transaction.
	EndedByPause bool `json:"-"`
	// Uses has one item for each time that the request, or a part of it, was seen sent.
	Uses []Use `json:"uses,omitempty"`
	// Ending is the transaction that carried the request out, or that took its nonce.
	Ending *MinedTx `json:"ending,omitempty"`
	// Stakes has what the verdict reserved, so that a revocation can free that and no more.
	Stakes []Stake `json:"stakes,omitempty"`
}

// State is how far an authorisation has got.
type State string

const (
	// Authorised means that nothing has happened to it yet. This is the only state in which it is usable.
	Authorised State = "authorised"
	// Sent means that it was seen pending, or passed the gate, or that its block was reorganised away.
	Sent State = "sent"
	// Mined means that it was carried out.
	Mined State = "mined"
	// Reverted means that it was mined, and failed.
	Reverted State = "reverted"
	// Replaced means that something else was mined with its nonce, or cancelled it.
	Replaced State = "replaced"
	// Consumed means that it can no longer be used, and that no watcher has shown whether it was.
	Consumed State = "consumed"
	// Lapsed means that the chain shows that it ran out unused.
	Lapsed State = "lapsed"
	// Superseded means that a later verdict took its place before it was used.
	Superseded State = "superseded"
	// Revoked means that the operator took it back before it was used. It may still be reserved.
	Revoked State = "revoked"
)

// Use is one sending of an authorisation, or of a part of it. A fee bump is the same use.
type Use struct {
	Digest common.Hash `json:"digest"`
	Nonce  chain.Nonce `json:"nonce"`
	// Late is set if the verdict had expired, so that it does not cover this use.
	Late bool `json:"late,omitzero"`
	// Unsure is set if it may as well be the use of another verdict, which cannot stand in for this one.
	// It then takes nothing from the reservation.
	Unsure bool `json:"unsure,omitzero"`
}

// MinedTx is a mined transaction.
type MinedTx struct {
	TxHash common.Hash      `json:"txHash"`
	Block  verdict.BlockRef `json:"block"`
}

// Stake is what an authorisation has put into one reservation, which its rivals may share.
type Stake struct {
	Reservation Key    `json:"reservation"`
	Holds       []Hold `json:"holds,omitempty"`
}

// Usable reports whether a wallet may still sign and send the request, going by its own record. Interfaces go by [Ledger.IsLive].
// A nil Authorisation is never usable.
func (a *Authorisation) Usable(now time.Time) bool {
	return a != nil && a.State == Authorised && !a.MayBeUsed && !a.EndedByPause && now.Before(a.ExpiresAt)
}

// IsOwnDigest reports whether a hash is the verdict's own digest, and not only another name of its request or of a part.
func (a *Authorisation) IsOwnDigest(hash common.Hash) bool {
	return len(a.Digests) > 0 && a.Digests[0] == hash
}

// IsWhole reports whether a digest names all of the request, and not only one of its Parts or Delegations.
func (a *Authorisation) IsWhole(digest common.Hash) bool {
	return slices.Contains(a.Digests, digest)
}

// isInBlock reports whether the request itself was mined, with or without success.
func (a *Authorisation) isInBlock() bool {
	return a.State == Mined || a.State == Reverted
}

// IsLive reports whether a verdict is usable, and so is all that it rests on. One on a hash ends with the request behind that hash.
func (l *Ledger) IsLive(a *Authorisation) bool {
	if !a.Usable(l.now) || len(a.RestsOn) == 0 {
		return a.Usable(l.now)
	}
	return !slices.ContainsFunc(l.WithGrounds(a.ID), func(ground *Authorisation) bool { return !ground.Usable(l.now) })
}

// WithGrounds returns a verdict's authorisation and all that it rests on, at any depth. One that has no record is nil.
func (l *Ledger) WithGrounds(verdictID string) []*Authorisation {
	var found []*Authorisation
	ids := []string{verdictID}
	for len(found) < len(ids) {
		authorisation := l.Authorisation(ids[len(found)])
		found = append(found, authorisation)
		if authorisation == nil {
			continue
		}
		for _, id := range authorisation.RestsOn {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return found
}

// Authorisation returns the record of a verdict, or nil if the verdict authorised nothing.
func (l *Ledger) Authorisation(verdictID string) *Authorisation {
	a := new(Authorisation)
	if !l.get(authorisationKey(verdictID), a) {
		return nil
	}
	a.EndedByPause = a.State == Authorised && l.wasPaused(a.Pausable, a.Wallet)
	return a
}

func (l *Ledger) putAuthorisation(a *Authorisation) {
	l.put(authorisationKey(a.ID), a)
}

// indexDigests lets ByDigest find an authorisation by each digest that it names.
func (l *Ledger) indexDigests(a *Authorisation) {
	for _, digest := range slices.Concat(a.Digests, a.Parts, a.Delegations) {
		l.putIndexKey(digestKey(digest, a))
	}
}

// ByDigest yields the authorisations that name a digest, newest first.
func (l *Ledger) ByDigest(digest common.Hash) iter.Seq[*Authorisation] {
	prefix := digestPrefix(digest)
	return l.authorisationsByKey(prefix, len(prefix)+numberSize)
}

// ByNonce yields the authorisations that name a nonce or were sent with it, until something uses it.
func (l *Ledger) ByNonce(chainID uint64, nonce chain.Nonce) iter.Seq[*Authorisation] {
	return l.members(nonceReservationKey(chainID, nonce))
}

// members yields the authorisations whose fate depends on a reservation: those that made it, or were sent with its nonce.
func (l *Ledger) members(reservation Key) iter.Seq[*Authorisation] {
	prefix := membersPrefix(reservation)
	return l.authorisationsByKey(prefix, len(prefix))
}

func (l *Ledger) addMember(reservation Key, verdictID string) {
	l.putIndexKey(memberKey(reservation, verdictID))
}

func (l *Ledger) removeMember(reservation Key, verdictID string) {
	l.delete(memberKey(reservation, verdictID))
}

// authorisationsByKey yields an authorisation for each key with a prefix. From idOffset on, each key must be a verdict's id.
func (l *Ledger) authorisationsByKey(prefix Key, idOffset int) iter.Seq[*Authorisation] {
	return func(yield func(*Authorisation) bool) {
		for key := range l.keys(prefix) {
			a := l.Authorisation(string(key[idOffset:]))
			if a != nil && !yield(a) {
				return
			}
		}
	}
}
