package allowances

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	firstSpan  = 1 << 16
	widestSpan = 1 << 28
	// overlap is how many of the newest blocks are searched again each time, since they may have been replaced.
	overlap = 128
)

// searched is a range of blocks. End is the block after the last.
type searched struct{ First, End uint64 }

// search is one turn at the logs of holders that have been searched equally far, and so can share each call.
type search struct {
	searched
	// Span is how many blocks the node is asked for at once.
	Span    uint64
	state   *chain.State
	filter  chain.LogFilter
	byOwner map[common.Address]*history
	// hasAnswered is set once the node has answered in this turn, and isNarrowed once it has refused a span.
	hasAnswered, isNarrowed bool
}

// search takes the histories of a chain's holders further, stores them, and says in each one's report how far it now reaches.
func (l *Lister) search(ctx context.Context, state *chain.State, holders []holder, reports []verdict.AllowanceSearch) ([]*history, error) {
	// All lists take their turns in one order, so that no two can wait for each other.
	for _, of := range slices.SortedFunc(slices.Values(holders), func(a, b holder) int { return a.address.Cmp(b.address) }) {
		stored, _ := l.turns.LoadOrStore(of, new(sync.Mutex))
		turn := stored.(*sync.Mutex)
		turn.Lock()
		defer turn.Unlock()
	}

	var histories []*history
	groups := map[searched][]*history{}
	for i, of := range holders {
		h, err := l.loadHistory(of, &reports[i])
		if err != nil {
			return nil, err
		}
		histories = append(histories, h)
		reach := searched{First: h.First, End: h.End}
		groups[reach] = append(groups[reach], h)
	}
	var searching sync.WaitGroup
	for _, group := range groups {
		for some := range slices.Chunk(group, chain.MaxFilterAddresses) {
			searching.Go(func() { searchTogether(ctx, state, some) })
		}
	}
	searching.Wait()
	return histories, l.saveHistories(histories)
}

// searchTogether takes histories further that cover the same blocks.
func searchTogether(ctx context.Context, state *chain.State, histories []*history) {
	first := histories[0]
	s := &search{
		searched: searched{First: first.First, End: first.End},
		Span:     first.Span,
		state:    state,
		byOwner:  map[common.Address]*history{},
	}
	var owners []common.Address
	for _, h := range histories {
		owners = append(owners, h.of.address)
		s.byOwner[h.of.address] = h
	}
	s.filter = chain.LogFilter{Topics: [][]common.Hash{chain.ApprovalTopics, chain.AddressTopics(owners)}}
	failure := s.run(ctx)
	since := s.startTime(ctx)
	for _, h := range histories {
		h.First = s.First
		h.End = s.End
		h.Span = s.Span
		h.report.Since = since
		s.describe(h, failure)
	}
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

// keep gives a log to the history of the owner that it names.
func (s *search) keep(log chain.Log) {
	if len(log.Topics) < 2 {
		return
	}
	if h := s.byOwner[common.BytesToAddress(log.Topics[1][:])]; h != nil {
		h.keep(log)
	}
}

func (s *search) describe(h *history, failure error) {
	report := h.report
	report.FromBlock = s.First
	report.Blocks = s.End - s.First
	report.ChainBlocks = uint64(s.state.Head.Number) + 1
	isWhole := report.Blocks == report.ChainBlocks
	switch {
	case failure != nil:
		report.Problem = "the node searches no further: " + failure.Error()
	case isWhole && h.HasOverflowed:
		report.Problem = "unknown tokens have logged too many approvals to list them all"
	}
	report.Complete = isWhole && report.Problem == ""
}

// startTime returns the time of the oldest block that has been searched. It is zero if all have been, or none.
func (s *search) startTime(ctx context.Context) time.Time {
	blocks := s.End - s.First
	if blocks == 0 || blocks == uint64(s.state.Head.Number)+1 {
		return time.Time{}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// The block's number says the same, so its time is worth only one short try.
	first, err := s.state.HeaderByNumber(ctx, s.First)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(int64(first.Time), 0).UTC()
}
