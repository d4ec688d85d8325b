package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
)

// maxPrefetch bounds the accounts and slots that are fetched for an access list.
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
// it misses, the simulation reads when it gets there. It returns the contracts
// whose storage the call uses, or nothing if that call was prefetched before.
func (s *State) Prefetch(ctx context.Context, args CallArgs, overrides Overrides) (used []common.Address) {
	// Encoding cannot fail for these types.
	name, _ := json.Marshal([]any{args.From, args.To, args.Gas, args.Value, args.Data, args.Authorizations, overrides})
	s.Once(ctx, name, func() (ok bool) {
		used, ok = s.prefetchByTracer(ctx, args, overrides)
		if !ok {
			used, ok = s.prefetchByAccessList(ctx, args, overrides)
		}
		return ok
	})
	return used
}

// PrefetchMeans tries each method of Prefetch on an empty call, and returns the best that works, or "".
func (s *State) PrefetchMeans(ctx context.Context) PrefetchMethod {
	args := QueryOf(QuerySender, nil).Args()
	if _, ok := s.prefetchByTracer(ctx, args, nil); ok {
		return ByTracer
	}
	if _, ok := s.prefetchByAccessList(ctx, args, nil); ok {
		return ByAccessList
	}
	return ""
}

func prefetchCall(method string, params []any, result any) *Call {
	return &Call{Method: method, Params: params, Result: result, Executes: true, Optional: true, isPrefetch: true}
}

func (s *State) prefetchByTracer(ctx context.Context, args CallArgs, overrides Overrides) (used []common.Address, ok bool) {
	var touched map[common.Address]TracedAccount
	tracer := Tracer{Name: "prestateTracer", Overrides: overrides}
	call := prefetchCall("debug_traceCall", []any{args, s.Param(), tracer}, &touched)
	err := s.Try(ctx, call)
	if err != nil || call.Failed != nil {
		return nil, false
	}
	for address, account := range touched {
		// What was overridden is not the chain's state, so it must not be cached.
		override, isOverridden := overrides[address]
		// Some tracers report the sender, the block's builder and the signers of
		// authorizations as they are after the transaction has begun.
		mayBeChanged := address == args.From || address == s.Head.Coinbase || len(args.Authorizations) > 0
		if account.Balance != nil && !isOverridden && !mayBeChanged {
			s.accounts.ContainsOrAdd(address, newAccount(account.Balance, account.Nonce, account.Code))
		}
		if len(account.Storage) > 0 {
			used = append(used, address)
		}
		for key, value := range account.Storage {
			if _, isSlotOverridden := override.StateDiff[key]; !isSlotOverridden {
				s.slots.ContainsOrAdd(Slot{Address: address, Key: key}, value)
			}
		}
	}
	return used, true
}

func (s *State) prefetchByAccessList(ctx context.Context, args CallArgs, overrides Overrides) (used []common.Address, ok bool) {
	var result struct {
		AccessList types.AccessList `json:"accessList"`
	}
	// This method charges for gas, so a poor wallet could not afford a high limit.
	args.Gas = 0
	// Besu takes no hash here. A number is enough, as the list only says what to read by hash.
	params := []any{args, s.Head.Number}
	if len(overrides) > 0 {
		params = append(params, overrides)
	}
	if err := s.Try(ctx, prefetchCall("eth_createAccessList", params, &result)); err != nil {
		return nil, false
	}
	var reads Reads
	for _, entry := range result.AccessList {
		reads.Accounts = append(reads.Accounts, entry.Address)
		if len(entry.StorageKeys) > 0 {
			used = append(used, entry.Address)
		}
		for _, key := range entry.StorageKeys {
			reads.Slots = append(reads.Slots, Slot{Address: entry.Address, Key: key})
		}
	}
	if len(reads.Accounts)+len(reads.Slots) > maxPrefetch {
		return used, true
	}
	// The error can be dropped, because the simulation meets the same one and reports it.
	_, err := s.Read(ctx, reads)
	return used, err == nil
}
