package protocol

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// MostFetchedAhead bounds the contracts that are read before they are needed.
const MostFetchedAhead = 20

// Reader walks through the calls of one request, outermost first, and gathers their meaning.
type Reader struct {
	*Lookup
	Meaning *job.Meaning
	Wallet  common.Address // zero when it is unknown
	// ReadCall finds out what a call is, and reads it.
	ReadCall func(*Call)
	// AfterCall is given each call once it has been read.
	AfterCall func(*Call)

	outer       *outerCall
	signedDepth int // how many signed Safe transactions the call that is being read is inside
	depth       int
	count       int // of the calls read
}

// outerCall is a call that a run will show as one: a call that stands alone, or a multicall with all of its steps.
type outerCall struct {
	Frame
	shared []any
	atEnd  []func()
	// openSteps counts the open ones among the steps that have been read.
	openSteps int
}

// Frame is a call that is to be read.
type Frame struct {
	From, To common.Address
	Value    verdict.Amount
	Data     []byte
	// NoTarget marks a creation, or a signature that names no contract.
	NoTarget bool
	// Delegate marks a call that runs the code of To in the account From.
	Delegate bool
	// SuffixLength is how many bytes at the end of Data the wallet may leave out.
	SuffixLength int
}

// FrameOf returns a call that an account makes.
func FrameOf(from common.Address, call verdict.BatchCall) Frame {
	if call.To == nil {
		return Frame{From: from, Value: call.Value, Data: call.Data, NoTarget: true}
	}
	return Frame{From: from, To: *call.To, Value: call.Value, Data: call.Data}
}

// BatchCall returns a frame that has a target as a request would state it.
func (f Frame) BatchCall() verdict.BatchCall {
	return verdict.BatchCall{To: &f.To, Value: f.Value, Data: f.Data}
}

// Depth is 1 in a request's own calls, and one more inside each wrapper.
func (r *Reader) Depth() int { return r.depth }

// ReadAll reads calls by whatever is known of their targets. It stops at the limits of a request.
func (r *Reader) ReadAll(frames ...Frame) []Node {
	r.fetchAhead(frames)
	var nodes []Node
	for _, frame := range frames {
		node, isRead := r.ReadWith(frame, r.ReadCall)
		if !isRead {
			break
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// fetchAhead fetches in one round trip what reading the frames one by one would ask for.
func (r *Reader) fetchAhead(frames []Frame) {
	if r.State == nil {
		return
	}
	var reads chain.Reads
	contracts := map[common.Address]bool{}
	for _, frame := range frames {
		if len(frame.Data) >= 4 && !frame.NoTarget && !contracts[frame.To] && len(contracts) < MostFetchedAhead {
			contracts[frame.To] = true
			reads = reads.And(chain.IdentityReads(frame.To))
			reads.Queries = append(reads.Queries, r.State.PriceQueries(verdict.Asset(frame.To))...)
		}
	}
	r.Fetch(reads)
}

// ReadWith gives read a new call, and keeps what it makes of it. It reports false past the limits of a request.
func (r *Reader) ReadWith(frame Frame, read func(*Call)) (Node, bool) {
	if !r.enter() {
		return Node{}, false
	}
	defer r.leave()
	isStep := r.outer != nil && r.outer.From == frame.From && r.outer.To == frame.To
	if !isStep {
		defer r.endOuterCall(r.outer)
		r.outer = &outerCall{Frame: frame}
	}

	// A call that one of the operator's wallets makes is read by that wallet's trusted addresses, whoever sent the request.
	if r.IsWallet(frame.From) {
		enclosing := r.Policy
		defer func() { r.Policy = enclosing }()
		r.Policy = enclosing.For(r.Network.ID, frame.From)
	}

	c := &Call{Reader: r, Frame: frame}
	c.Shown.Trust = verdict.TrustNone
	if !frame.NoTarget {
		c.Shown.To = new(frame.To)
	}
	// The reading's place is kept, so that a call comes before those inside it.
	place := len(r.Meaning.Readings)
	r.Meaning.Readings = append(r.Meaning.Readings, job.Reading{})
	openStepsBefore := r.outer.openSteps
	read(c)
	c.Shown.Intent = verdict.Clean(c.Shown.Intent, MaxLabel)
	// Another of the operator's wallets can pay with any call that it makes, even one that only wraps a signed Safe transaction.
	isByOtherWallet := frame.From != r.Wallet && r.IsWallet(frame.From)
	if r.signedDepth == 0 && (len(c.Shown.Calls) == 0 || isByOtherWallet) {
		r.Meaning.ActsBesideSafes = true
	}
	reading := c.finishReading(r.outer.openSteps > openStepsBefore)
	// An account that is told to call itself does make that call.
	reading.IsStep = isStep && frame.From != frame.To
	if reading.IsStep && reading.IsOpen() {
		r.outer.openSteps++
	}
	r.Meaning.Readings[place] = reading
	c.offerUnstatedValue(reading)
	r.AfterCall(c)
	return c.Node, true
}

func (r *Reader) endOuterCall(enclosing *outerCall) {
	for _, finish := range r.outer.atEnd {
		finish()
	}
	r.outer = enclosing
}

// enter counts a call against the limits. If it is within them, leave must follow.
func (r *Reader) enter() bool {
	r.count++
	// The wrappers are not among the calls that a request may have.
	if r.count > request.MaxCalls+request.MaxDepth {
		r.Fail(fmt.Errorf("it has more than the limit of %d calls", request.MaxCalls))
		return false
	}
	if r.depth >= request.MaxDepth {
		r.Fail(fmt.Errorf("its calls are nested deeper than the limit of %d levels", request.MaxDepth))
		return false
	}
	r.depth++
	return true
}

func (r *Reader) leave() { r.depth-- }

// EnterSignedSafe notes that the calls which follow are those of a Safe transaction that anyone could submit.
// The function that it returns marks their end.
func (r *Reader) EnterSignedSafe(account common.Address) (leave func()) {
	if !slices.Contains(r.Meaning.SignedSafes, account) {
		r.Meaning.SignedSafes = append(r.Meaning.SignedSafes, account)
	}
	r.signedDepth++
	return func() { r.signedDepth-- }
}

// Shared returns the one T that all steps of a multicall share. It is zero at first.
func Shared[T any](c *Call) *T {
	for _, value := range c.outer.shared {
		if found, isT := value.(*T); isT {
			return found
		}
	}
	fresh := new(T)
	c.outer.shared = append(c.outer.shared, fresh)
	return fresh
}

// AtEnd has a function run once the call is read or, for a step of a multicall, once the whole multicall is.
func (c *Call) AtEnd(finish func()) { c.outer.atEnd = append(c.outer.atEnd, finish) }
