package chain

import (
	"context"
	"encoding/json"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
)

// maxPrefetch bounds the accounts and slots that are fetched for an access list.
const maxPrefetch = 1000

// Tracer is the options object of debug_traceCall.
type Tracer struct {
	Name      string       `json:"tracer"`
	Config    TracerConfig `json:"tracerConfig"`
	Overrides Overrides    `json:"stateOverrides,omitempty"`

	Block *BlockOverrides `json:"blockOverrides,omitempty"`
}

// TracerConfig holds the settings of geth's built-in tracers.
type TracerConfig struct {
	WithLog  bool `json:"withLog,omitempty"`
	DiffMode bool `json:"diffMode,omitempty"`
}

// TracedAccount is an account as prestateTracer reports it.
type TracedAccount struct {
	Balance *hexutil.Big                `json:"balance"`
	Nonce   uint64                      `json:"nonce"`
	Code    hexutil.Bytes               `json:"code"`
	Storage map[common.Hash]common.Hash `json:"storage"`
}

// Prefetch caches the state that a call is likely to touch, in one round trip
// with prestateTracer and in two with an access list. It only saves time: what
// it misses, the simulation reads when it gets there. It returns the contracts
// whose storage the call uses, or nothing if that call was prefetched before.
func (s *State) Prefetch(ctx context.Context, args CallArgs, overrides Overrides) (used []common.Address) {
	call, _ := json.Marshal([]any{args.From, args.To, args.Gas, args.Value, args.Data, args.Authorizations, overrides}) // of types that cannot fail
	s.Once(ctx, call, func() (ok bool) {
		if used, ok = s.prefetchTrace(ctx, args, overrides); !ok {
			used, ok = s.prefetchAccessList(ctx, args, overrides)
		}
		return ok
	})
	return used
}

// Once does work that fills the cache, unless another request has begun it on
// this block. Then it waits for that one. Work that fails is left for the next request to try.
func (s *State) Once(ctx context.Context, name []byte, work func() (ok bool)) {
	key, done := crypto.Keccak256Hash(name), make(chan struct{})
	defer close(done)
	earlier, begun, _ := s.begun.PeekOrAdd(key, done)
	if !begun {
		if !work() {
			s.begun.Remove(key)
		}
		return
	}
	select {
	case <-earlier:
	case <-ctx.Done():
	}
}

func (s *State) prefetchTrace(ctx context.Context, args CallArgs, overrides Overrides) (used []common.Address, ok bool) {
	var touched map[common.Address]TracedAccount
	call := &Call{Method: "debug_traceCall", Params: []any{args, s.Param(), Tracer{Name: "prestateTracer", Overrides: overrides}}, Result: &touched, Executes: true, Optional: true, onlySavesTime: true}
	if s.Try(ctx, call) != nil || call.Failed != nil {
		return nil, false
	}
	for address, account := range touched {
		// What was overridden is not the chain's, and some tracers report the sender, the
		// block's builder and those who authorise as they are after the transaction has begun.
		override, overridden := overrides[address]
		if account.Balance != nil && address != args.From && address != s.Head.Coinbase && !overridden && len(args.Authorizations) == 0 {
			s.accounts.ContainsOrAdd(address, newAccount(account.Balance, account.Nonce, account.Code))
		}
		if len(account.Storage) > 0 {
			used = append(used, address)
		}
		for key, value := range account.Storage {
			if _, overridden := override.StateDiff[key]; !overridden {
				s.slots.ContainsOrAdd(Slot{address, key}, value)
			}
		}
	}
	return used, true
}

func (s *State) prefetchAccessList(ctx context.Context, args CallArgs, overrides Overrides) (used []common.Address, ok bool) {
	var result struct {
		AccessList types.AccessList `json:"accessList"`
	}
	// This method charges for gas, so a poor wallet could not afford a high limit.
	args.Gas = 0
	// Besu takes no hash here. A number is enough, as the list only says what to read by hash.
	params := []any{args, s.Head.Number}
	call := &Call{Method: "eth_createAccessList", Params: params, Result: &result, Executes: true, Optional: true, onlySavesTime: true}
	if len(overrides) > 0 {
		call.Params = append(call.Params, overrides)
	}
	if s.Try(ctx, call) != nil {
		return nil, false
	}
	var reads Reads
	for _, entry := range result.AccessList {
		reads.Accounts = append(reads.Accounts, entry.Address)
		if len(entry.StorageKeys) > 0 {
			used = append(used, entry.Address)
		}
		for _, key := range entry.StorageKeys {
			reads.Slots = append(reads.Slots, Slot{entry.Address, key})
		}
	}
	if len(reads.Accounts)+len(reads.Slots) > maxPrefetch {
		return used, true
	}
	_, err := s.Read(ctx, reads)
	return used, err == nil // the simulation meets the same fault, and reports it
}
