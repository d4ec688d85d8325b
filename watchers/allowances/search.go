package allowances

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	firstSpan  = 1 << 16
	widestSpan = 1 << 28
	// overlap is how many of the newest blocks are searched again each time, since they may have been replaced.
	overlap = 128

	// Any contract can log an approval in a wallet's name, so what is kept of unknown tokens has bounds.
	maxPerUnknownToken = 100
	maxOfUnknownTokens = 2000
)

// search is one turn at a holder's logs.
type search struct {
	store.ApprovalHistory
	state   *chain.State
	filter  chain.LogFilter
	isKnown func(verdict.Asset) bool

	// ofUnknown counts the rights that are kept of each unknown token, and unknownCount is their sum.
	ofUnknown    map[verdict.Asset]int
	unknownCount int
	kept         map[rightKey]bool
	// hasAnswered is set once the node has answered in this turn, and isNarrowed once it has refused a span.
	hasAnswered, isNarrowed bool
}

type rightKey struct {
	token   verdict.TokenKey
	kind    verdict.ApprovalKind
	spender common.Address
}

func keyOf(right verdict.Approval) rightKey {
	return rightKey{token: right.Key(), kind: right.Kind, spender: right.Spender}
}

// search takes a holder's history further, stores it, and says in the report how far it now reaches.
func (l *Lister) search(
	ctx context.Context, state *chain.State, of holder, report *verdict.AllowanceSearch,
) (store.ApprovalHistory, error) {
	stored, _ := l.turns.LoadOrStore(of, new(sync.Mutex))
	turn := stored.(*sync.Mutex)
	turn.Lock()
	defer turn.Unlock()

	history, err := l.Store.ApprovalHistory(of.network.ID, of.address)
	if err != nil {
		return history, err
	}
	s := &search{
		ApprovalHistory: history,
		state:           state,
		filter:          chain.LogFilter{Topics: [][]common.Hash{chain.ApprovalTopics, {common.BytesToHash(of.address[:])}}},
		isKnown:         func(token verdict.Asset) bool { return l.isKnown(of, token) },
		ofUnknown:       map[verdict.Asset]int{},
		kept:            map[rightKey]bool{},
	}
	for _, given := range history.Given {
		s.count(given.Approval())
	}
	failure := s.run(ctx)
	s.describe(ctx, failure, report)
	return s.ApprovalHistory, l.Store.PutApprovalHistory(of.network.ID, of.address, s.ApprovalHistory)
}

// run searches the blocks that are new, and then older ones. It is no failure if the time runs out while the node answers.
func (s *search) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	s.Span = cmp.Or(s.Span, firstSpan)
	chainBlocks := uint64(s.state.Head.Number) + 1
	// That the chain is shorter than what was searched means a dev chain that was started again, or a deep reorganisation.
	if s.End == 0 || s.First >= chainBlocks {
		s.First = chainBlocks
		s.End = chainBlocks
	}
	err := s.searchNewBlocks(ctx, chainBlocks)
	for err == nil && s.First > 0 {
		err = s.step(func() (logs []chain.MinedLog, err error) {
			logs, s.First, err = s.state.LogsBefore(ctx, s.filter, s.First, &s.Span)
			return logs, err
		})
	}
	if err != nil && !s.hasAnswered && !chain.IsRefusal(err) {
		// Some nodes take a span that is too wide for them, and then never answer.
		s.Span = max(s.Span/8, chain.NarrowestSpan)
	}
	if ctx.Err() != nil && s.hasAnswered {
		return nil
	}
	return err
}

func (s *search) searchNewBlocks(ctx context.Context, chainBlocks uint64) (err error) {
	s.End = min(s.End, chainBlocks)
	next := s.End - min(overlap, s.End-s.First)
	for err == nil && next < chainBlocks {
		err = s.step(func() (logs []chain.MinedLog, err error) {
			logs, next, err = s.state.LogsFrom(ctx, s.filter, next, &s.Span)
			return logs, err
		})
		s.End = max(s.End, next)
	}
	return err
}

// step keeps what one read finds. It widens the span until the node refuses one.
func (s *search) step(read func() ([]chain.MinedLog, error)) error {
	asked := s.Span
	logs, err := read()
	if err != nil {
		return err
	}
	s.hasAnswered = true
	s.isNarrowed = s.isNarrowed || s.Span < asked
	if !s.isNarrowed {
		s.Span = min(2*s.Span, widestSpan)
	}
	for _, log := range logs {
		s.keep(log.Log)
	}
	return nil
}

// keep passes over an approval of nothing, which anyone can have some real tokens log.
func (s *search) keep(log chain.Log) {
	right, isApproval := log.Approval()
	if !isApproval || right.Spender == (common.Address{}) || s.kept[keyOf(right)] {
		return
	}
	if amount, _ := chain.Answer(log.Data).Number(); amount.Sign() == 0 && right.Kind != verdict.OneNFT {
		return
	}
	isFull := s.ofUnknown[right.Asset] >= maxPerUnknownToken || s.unknownCount >= maxOfUnknownTokens
	if isFull && !s.isGenuine(right) {
		s.HasOverflowed = true
		return
	}
	s.count(right)
	given := store.GivenRight{Right: store.Right{Asset: right.Asset, Kind: right.Kind}, Spender: right.Spender, TokenID: right.TokenID}
	s.Given = append(s.Given, given)
}

func (s *search) count(right verdict.Approval) {
	s.kept[keyOf(right)] = true
	if !s.isGenuine(right) {
		s.ofUnknown[right.Asset]++
		s.unknownCount++
	}
}

// isGenuine reports whether only the wallet can have had a right logged.
func (s *search) isGenuine(right verdict.Approval) bool {
	return right.Kind == verdict.Permit2Allowance || s.isKnown(right.Asset)
}

func (s *search) describe(ctx context.Context, failure error, report *verdict.AllowanceSearch) {
	report.FromBlock = s.First
	report.Blocks = s.End - s.First
	report.ChainBlocks = uint64(s.state.Head.Number) + 1
	isWhole := report.Blocks == report.ChainBlocks
	switch {
	case failure != nil:
		report.Problem = "the node searches no further: " + failure.Error()
	case isWhole && s.HasOverflowed:
		report.Problem = "unknown tokens have logged too many approvals to list them all"
	}
	report.Complete = isWhole && report.Problem == ""
	if isWhole || report.Blocks == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// The block's number says the same, so its time is worth only one short try.
	if first, err := s.state.HeaderByNumber(ctx, s.First); err == nil {
		report.Since = time.Unix(int64(first.Time), 0).UTC()
	}
}
