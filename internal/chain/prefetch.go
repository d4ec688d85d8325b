package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
)

// maxPrefetch bounds the accounts and slots that are fetched for an access list or a hint.
const maxPrefetch = 1000

// PrefetchMethod is a way to learn what state a call touches.
type PrefetchMethod string

// The methods by which Prefetch can work, best first.
const (
	ByTracer     PrefetchMethod = "prestateTracer"
	ByAccessList PrefetchMethod = "eth_createAccessList"
)

// Prefetch caches the state that a call is likely to touch, in one round trip
// with prestateTracer and in two with an access list. It only saves time: what
// it misses, the simulation reads when it gets there.
func (s *State) Prefetch(ctx context.Context, args CallArgs, overrides Overrides) {
	// Encoding cannot fail for these types.
	name, _ := json.Marshal([]any{args.From, args.To, args.Gas, args.Value, args.Data, args.Authorizations, overrides})
	s.Once(ctx, name, func() bool {
		return s.prefetchByTracer(ctx, args, overrides) || s.prefetchByAccessList(ctx, args, overrides)
	})
}

// PrefetchMeans tries each method of Prefetch on an empty call, and returns the best that works, or "".
func (s *State) PrefetchMeans(ctx context.Context) PrefetchMethod {
	args := QueryOf(QuerySender, nil).Args()
	switch {
	case s.prefetchByTracer(ctx, args, nil):
		return ByTracer
	case s.prefetchByAccessList(ctx, args, nil):
		return ByAccessList
	default:
		return ""
	}
}

func prefetchCall(method string, params []any, result any) *Call {
	return &Call{Method: method, Params: params, Result: result, Executes: true, Optional: true, isPrefetch: true}
}

// prestate is a question to prestateTracer, and its answer.
type prestate struct {
	call     *Call
	accounts map[common.Address]TracedAccount
}

func newPrestate(args CallArgs, block any, options Tracer) *prestate {
	p := new(prestate)
	options.Name = string(ByTracer)
	p.call = prefetchCall("debug_traceCall", []any{args, block, options}, &p.accounts)
	return p
}

func (s *State) prefetchByTracer(ctx context.Context, args CallArgs, overrides Overrides) (ok bool) {
	trace := newPrestate(args, s.Param(), Tracer{Overrides: overrides})
	err := s.Try(ctx, trace.call)
	if err != nil || trace.call.Failed != nil {
		return false
	}
	for address, account := range trace.accounts {
		// What was overridden is not the chain's state, so it must not be cached.
		override, isOverridden := overrides[address]
		// Some tracers report the sender, the block's builder and the signers of
		// authorizations as they are after the transaction has begun.
		mayBeChanged := address == args.From || address == s.Head.Coinbase || len(args.Authorizations) > 0
		if account.Balance != nil && !isOverridden && !mayBeChanged && !s.cache.accounts.Contains(address) {
			s.cache.accounts.Add(address, s.newAccount(address, account.Balance.ToInt(), account.Nonce, account.Code))
			s.cache.nonces.Add(address, account.Nonce)
		}
		for key, value := range account.Storage {
			slot := Slot{Address: address, Key: key}
			if _, isSlotOverridden := override.StateDiff[key]; !isSlotOverridden && !s.HasSlot(slot) {
				s.cache.slots.Add(slot, value)
			}
		}
	}
	return true
}

// accessList is a call of eth_createAccessList, and its answer.
type accessList struct {
	call   *Call
	result struct {
		Entries types.AccessList `json:"accessList"`
	}
}

// newAccessList takes the block as a number or a tag, since Besu takes no hash here.
// That is enough, as the list only says what to read by hash.
func newAccessList(args CallArgs, block any, overrides Overrides) *accessList {
	// This method charges for gas, so a poor wallet could not afford a high limit.
	args.Gas = 0
	params := []any{args, block}
	if len(overrides) > 0 {
		params = append(params, overrides)
	}
	list := new(accessList)
	list.call = prefetchCall(string(ByAccessList), params, &list.result)
	return list
}

func (l *accessList) reads() Reads {
	var reads Reads
	for _, entry := range l.result.Entries {
		reads.Accounts = append(reads.Accounts, entry.Address)
		for _, key := range entry.StorageKeys {
			reads.Slots = append(reads.Slots, Slot{Address: entry.Address, Key: key})
		}
	}
	return reads
}

func (s *State) prefetchByAccessList(ctx context.Context, args CallArgs, overrides Overrides) (ok bool) {
	list := newAccessList(args, s.Head.Number, overrides)
	if err := s.Try(ctx, list.call); err != nil {
		return false
	}
	reads := list.reads()
	if reads.Len() > maxPrefetch {
		return true
	}
	// The error can be dropped, because the simulation meets the same one and reports it.
	_, err := s.Fetch(ctx, reads)
	return err == nil
}
