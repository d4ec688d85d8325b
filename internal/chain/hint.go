package chain

import (
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/shield"
)

// Hint is what some calls touched when the node ran them at its newest block, whichever that was.
// It only says what to read: nothing in it is taken for the state of a block.
type Hint struct {
	Accounts []common.Address
	// Slots has the values that a tracer saw, and zeros where there is none.
	Slots map[Slot]common.Hash
}

// Reads returns the accounts and slots that were touched.
func (h Hint) Reads() Reads {
	return Reads{Accounts: h.Accounts, Slots: slices.Collect(maps.Keys(h.Slots))}
}

// Hint asks what some calls touch. It needs no block, so it can be asked while the head is fetched.
// Requests of one kind that ask together share an answer. A node that gives no hint only costs time.
//
// With wantsCode, a tracer sends the contracts' code too, which LastCode then has.
func (c *Client) Hint(ctx context.Context, kind common.Hash, calls []CallArgs, wantsCode bool) Hint {
	shared := c.hints.DoChan(string(kind[:]), func() (any, error) {
		hint := Hint{Slots: map[Slot]common.Hash{}}
		// A panic here would end the process, since no request waits in this goroutine.
		return &hint, shield.Do(func() error { return c.askForHint(context.WithoutCancel(ctx), &hint, calls, wantsCode) })
	})
	select {
	case result := <-shared:
		return *result.Val.(*Hint)
	case <-ctx.Done():
		return Hint{}
	}
}

// askForHint asks for an access list beside the trace until tracing has been seen to work, so that trying costs no round trip.
func (c *Client) askForHint(ctx context.Context, hint *Hint, calls []CallArgs, wantsCode bool) error {
	var (
		traces []*prestate
		lists  []*accessList
		batch  []*Call
	)
	needsLists := !c.hasTracer.Load()
	for _, args := range calls {
		args.Gas = hexutil.Uint64(c.Network.Stack.CallGas())
		trace := newPrestate(args, "latest", Tracer{Config: TracerConfig{DisableCode: !wantsCode}})
		traces = append(traces, trace)
		batch = append(batch, trace.call)
		if needsLists {
			list := newAccessList(args, "latest", nil)
			lists = append(lists, list)
			batch = append(batch, list.call)
		}
	}
	err := c.Try(ctx, batch...)
	c.hasTracer.Store(traces[0].call.isAnswered())
	for _, trace := range traces {
		c.addPrestate(hint, trace.accounts)
	}
	for _, list := range lists {
		hint.addReads(list.reads())
	}
	if len(hint.Accounts)+len(hint.Slots) > maxPrefetch {
		*hint = Hint{}
	}
	return err
}

func (c *Client) addPrestate(hint *Hint, accounts map[common.Address]TracedAccount) {
	for address, account := range accounts {
		hint.Accounts = append(hint.Accounts, address)
		if len(account.Code) > 0 {
			c.rememberCode(address, account.Code)
		}
		for key, value := range account.Storage {
			hint.Slots[Slot{Address: address, Key: key}] = value
		}
	}
}

func (h *Hint) addReads(reads Reads) {
	h.Accounts = append(h.Accounts, reads.Accounts...)
	for _, slot := range reads.Slots {
		if _, isTraced := h.Slots[slot]; !isTraced {
			h.Slots[slot] = common.Hash{}
		}
	}
}
