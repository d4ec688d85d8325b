package verdict

import (
	"time"
)

// PresentState says in one word what has become of a verdict. Lists show it, and filters take it.
type PresentState string

// The present states.
const (
	// IsWaiting is a review that the operator can still decide.
	IsWaiting PresentState = "waiting"
	// IsDecided is a review that the operator has approved or denied.
	IsDecided PresentState = "decided"
	// IsAuthorised is an authorisation, or the approval of a retry, that can still be used.
	IsAuthorised PresentState = "authorised"
	// IsExpired is one that was not seen used, and that its time, a pause or a restore has ended.
	IsExpired PresentState = "expired"
	// IsLapsed is a review that nobody waits for any more, or an authorisation that the chain shows to have run out unused.
	IsLapsed PresentState = "lapsed"
	// IsPending, IsMined, IsReplaced and IsReorged follow the [State] of its transaction. IsReverted is one that was mined, and failed.
	IsPending  PresentState = "pending"
	IsMined    PresentState = "mined"
	IsReverted PresentState = "reverted"
	IsReplaced PresentState = "replaced"
	IsReorged  PresentState = "reorged"
	// IsUsed is the approval of a retry that has let one through.
	IsUsed PresentState = "used"
	// IsConsumed can no longer be used, and no watcher has shown whether it was.
	IsConsumed PresentState = "consumed"
	// IsSuperseded has had its place taken by a later verdict.
	IsSuperseded PresentState = "superseded"
	// IsRevoked has been taken back by the operator.
	IsRevoked PresentState = "revoked"
	// IsUnseen is any other verdict, such as a reject whose request was never seen sent.
	IsUnseen PresentState = "unseen"
)

// PresentStates lists every present state.
var PresentStates = []PresentState{
	IsWaiting, IsDecided, IsAuthorised, IsExpired, IsLapsed, IsPending, IsMined, IsReverted, IsReplaced, IsReorged,
	IsUsed, IsConsumed, IsSuperseded, IsRevoked, IsUnseen,
}

// QueueEntry describes the entry of the queue of reviews in which a review waits. Repeats of one request share an entry.
type QueueEntry struct {
	// Asked is how often the request has been asked about.
	Asked   int       `json:"asked"`
	FirstAt time.Time `json:"firstAt"`
	// LastAt is when it was last asked about or waited for.
	LastAt   time.Time `json:"lastAt"`
	LapsesAt time.Time `json:"lapsesAt"`
}

// List is a page of verdicts. A verdict is signed and cannot say what has become of it, so that stands beside it.
type List[T any] struct {
	Items []T `json:"items"`
	// States has one entry for each item, in the same order.
	States []Status `json:"states"`
	Next   string   `json:"next"`
	// Total is set in the queue of reviews, and counts the entries on this page and on all that follow it.
	Total *int `json:"total,omitempty"`
}
