package blocks

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers"
)

const blocksAtOnce = 9

// scan gathers what matters in one range of blocks.
type scan struct {
	*watcher
	filter *watchers.Filter
	end    *chain.Header
	logged map[common.Hash]bool // the transactions that logs or traces name
	found  map[uint64]*candidate
	// arrivals are the logs of transfers to the operator's wallets.
	arrivals []chain.MinedLog
	// headNumber is that of the chain's head, which the range may not reach.
	headNumber uint64
}

// candidate is a block that may matter.
type candidate struct {
	logs []chain.MinedLog
	// fell is set if the balance of an address with code fell in the block.
	fell   bool
	traced []chain.CoinPayment
	// block is nil until it is read, and then has only the transactions that matter.
	block *chain.Block

	arrivalLogs []chain.MinedLog
	coinSent    []watchers.Arrival
	// needsOnlyHeader is set if it is a candidate only for its arrivalLogs.
	needsOnlyHeader bool
}

func (w *watcher) newScan(end *chain.Header, logs []chain.MinedLog) (*scan, error) {
	s := &scan{watcher: w, filter: w.Filter(), end: end, logged: map[common.Hash]bool{}, found: map[uint64]*candidate{}}
	for _, log := range logs {
		if err := s.checkAsked(log); err != nil {
			return nil, err
		}
		found := s.add(uint64(log.BlockNumber))
		found.logs = append(found.logs, log)
		s.logged[log.TxHash] = true
	}
	return s, nil
}

func (s *scan) checkAsked(log chain.MinedLog) error {
	if uint64(log.BlockNumber) <= s.cursor.tip().Number || log.BlockNumber > s.end.Number {
		return fmt.Errorf("the node sent a log of block %d, which was not asked for", log.BlockNumber)
	}
	return nil
}

func (s *scan) add(number uint64) *candidate {
	if s.found[number] == nil {
		s.found[number] = new(candidate)
	}
	return s.found[number]
}

// addAll adds the blocks after low, up to and with high.
func (s *scan) addAll(low, high uint64) (numbers []uint64) {
	for number := low + 1; number <= high; number++ {
		s.add(number)
		numbers = append(numbers, number)
	}
	return numbers
}

// read fetches those of the candidates that have not been read.
func (s *scan) read(ctx context.Context, numbers []uint64) error {
	numbers = slices.DeleteFunc(slices.Clone(numbers), func(number uint64) bool { return s.found[number].block != nil })
	// Large blocks may be why the steps before failed.
	for some := range slices.Chunk(numbers, int(min(s.maxStep, blocksAtOnce))) {
		blocks := make([]chain.Block, len(some))
		var calls []*chain.Call
		for i, number := range some {
			calls = append(calls, s.found[number].call(number, &blocks[i]))
		}
		if err := s.node.along(ctx, s.end, calls...); err != nil {
			return err
		}
		for i, number := range some {
			if err := s.keep(s.found[number], blocks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *candidate) call(number uint64, into *chain.Block) *chain.Call {
	if c.needsOnlyHeader {
		return chain.HeaderCall(number, &into.Header)
	}
	return chain.BlockCall(number, into)
}

// keep gives a candidate its block, with only the transactions that matter.
func (s *scan) keep(found *candidate, block chain.Block) error {
	kept := &chain.Block{Header: block.Header}
	missing := map[common.Hash]bool{}
	for _, log := range found.logs {
		if log.BlockHash != block.Hash {
			return chain.ErrReorged
		}
		missing[log.TxHash] = true
	}
	for _, tx := range block.Transactions {
		if s.logged[tx.Hash] || s.filter.Concerns(tx) {
			kept.Transactions = append(kept.Transactions, tx)
			delete(missing, tx.Hash)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the node sent block %d without a transaction that its logs name", block.Number)
	}
	found.block = kept
	found.coinSent = s.coinSentIn(block)
	return nil
}

// report gives the sink the blocks that matter, and takes the cursor to the end of the range.
func (s *scan) report(ctx context.Context) error {
	if err := s.addArrivals(); err != nil {
		return err
	}
	for numbers := range slices.Chunk(slices.Sorted(maps.Keys(s.found)), blocksAtOnce) {
		if err := s.read(ctx, numbers); err != nil {
			return err
		}
		mined, err := s.receipts(ctx, numbers)
		if err != nil {
			return err
		}
		for i, number := range numbers {
			if err := s.reportBlock(ctx, s.found[number], mined[i]); err != nil {
				return err
			}
		}
	}
	s.cursor.pass(refOf(s.end))
	return nil
}

func (s *scan) reportBlock(ctx context.Context, found *candidate, txs []chain.MinedTx) error {
	arrivals, err := s.arrivalsOf(found)
	if err != nil {
		return err
	}
	block := watchers.Block{Header: found.block.Header, Txs: txs, Traced: found.traced, Arrivals: arrivals}
	block.IsOld = uint64(block.Number)+lagDepth < s.headNumber
	switch {
	case found.fell || len(txs)+len(found.traced) > 0:
		return s.offer(ctx, block, s.Sink.Mined)
	case len(arrivals) > 0:
		return s.offer(ctx, block, s.Books.Arrived)
	default:
		return nil
	}
}

func (s *scan) receipts(ctx context.Context, numbers []uint64) ([][]chain.MinedTx, error) {
	mined := make([][]chain.MinedTx, len(numbers))
	var calls []*chain.Call
	for i, number := range numbers {
		txs := s.found[number].block.Transactions
		mined[i] = make([]chain.MinedTx, len(txs))
		for j, tx := range txs {
			mined[i][j].Transaction = tx
			calls = append(calls, &chain.Call{Method: "eth_getTransactionReceipt", Params: []any{tx.Hash}, Result: &mined[i][j].Receipt})
		}
	}
	if err := s.node.batch(ctx, calls...); err != nil {
		return nil, err
	}
	for i, number := range numbers {
		if slices.ContainsFunc(mined[i], func(tx chain.MinedTx) bool { return tx.Receipt.BlockHash != s.found[number].block.Hash }) {
			return nil, chain.ErrReorged
		}
	}
	return mined, nil
}

// offer stores the block's hash first. If we die just after the sink has taken
// it, and it is then replaced, the sink must still be told.
func (s *scan) offer(ctx context.Context, block watchers.Block, take func(context.Context, uint64, watchers.Block) error) error {
	ref := refOf(&block.Header)
	if s.cursor.Offered == nil || s.cursor.Offered.Number < ref.Number {
		s.cursor.Offered = &ref
	}
	if err := s.cursor.save(); err != nil {
		return err
	}
	if err := take(ctx, s.Network.ID, block); err != nil {
		return fmt.Errorf("take in block %d: %w", ref.Number, err)
	}
	s.noteActive(block.Txs)
	s.cursor.pass(ref)
	s.cursor.markDirty()
	return nil
}
