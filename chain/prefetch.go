package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
)

// maxPrefetch bounds the accounts and slots that are fetched for an access list.
const maxPrefetch = 1000

// Tracer is the options object of debug_traceCall.
type Tracer struct {
	Name      string       `json:"tracer"`
	Config    TracerConfig `json:"tracerConfig"`
	Overrides Overrides    `json:"stateOverrides,omitempty"`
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
// it misses, the simulation reads when it gets there.
func (s *State) Prefetch(ctx context.Context, args CallArgs, overrides Overrides) {
	if !s.prefetchTrace(ctx, args, overrides) {
		s.prefetchAccessList(ctx, args, overrides)
	}
}

func (s *State) prefetchTrace(ctx context.Context, args CallArgs, overrides Overrides) bool {
	var touched map[common.Address]TracedAccount
	call := &Call{Method: "debug_traceCall", Params: []any{args, s.Param(), Tracer{Name: "prestateTracer", Overrides: overrides}}, Result: &touched, Executes: true, Optional: true, onlySavesTime: true}
	if s.Try(ctx, call) != nil || call.Failed != nil {
		return false
	}
	for address, account := range touched {
		// What was overridden is not the chain's, and some tracers report the sender
		// and those who authorise as they are after the transaction has begun.
		override, overridden := overrides[address]
		if account.Balance != nil && address != args.From && !overridden && len(args.Authorizations) == 0 {
			s.accounts.ContainsOrAdd(address, newAccount(account.Balance, account.Nonce, account.Code))
		}
		for key, value := range account.Storage {
			if _, overridden := override.StateDiff[key]; !overridden {
				s.slots.ContainsOrAdd(Slot{address, key}, value)
			}
		}
	}
	return true
}

func (s *State) prefetchAccessList(ctx context.Context, args CallArgs, overrides Overrides) {
	var result struct {
		AccessList types.AccessList `json:"accessList"`
	}
	// This method charges for gas, so a poor wallet could not afford a high limit.
	args.Gas = 0
	call := &Call{Method: "eth_createAccessList", Params: []any{args, s.Param()}, Result: &result, Executes: true, Optional: true, onlySavesTime: true}
	if len(overrides) > 0 {
		call.Params = append(call.Params, overrides)
	}
	if s.Try(ctx, call) != nil {
		return
	}
	var reads Reads
	for _, entry := range result.AccessList {
		reads.Accounts = append(reads.Accounts, entry.Address)
		for _, key := range entry.StorageKeys {
			reads.Slots = append(reads.Slots, Slot{entry.Address, key})
		}
	}
	if len(reads.Accounts)+len(reads.Slots) <= maxPrefetch {
		_, _ = s.Read(ctx, reads) // the simulation meets the same fault, and reports it
	}
}
