// Package kaisign reads KaiSign's on-chain registries of attested descriptors.
//
// It says which descriptor hashes a registry approves or has revoked for a
// target. Comparing those with the descriptor in use is left to the caller.
// What could not be checked is an error, never an empty answer.
package kaisign

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// DefaultAddress is the newest registry on Sepolia.
var DefaultAddress = common.HexToAddress("0xf70D41afe5Ff76Ac3Bee86BCBda07450f3b590F0")

// maxRecords bounds the records of one target.
const maxRecords = 256

// Registry is one registry contract. It is safe for concurrent use.
type Registry struct {
	address common.Address
	replay  *replay  // nil without a seed
	history *history // used only without a seed
}

// New makes a reader. The seed may be nil; entries that have no record are then not found.
func New(address common.Address, seed *Seed) *Registry {
	r := &Registry{address: address, history: newHistory()}
	if seed != nil {
		r.replay = newReplay(seed)
	}
	return r
}

// Address returns where the contract is.
func (r *Registry) Address() common.Address { return r.address }

// Lookup returns the entries about a target, revoked ones included, at one
// block of the registry's chain. Known are uids to read as well: a registry
// does not list pending records, nor generation C revoked ones.
//
// A descriptor that was revoked and then approved anew can have an entry of each kind.
// With [ErrHistoryUnread] come the entries that could be read.
func (r *Registry) Lookup(ctx context.Context, state *chain.State, target Target, known []common.Hash) ([]Entry, error) {
	// One round trip serves whichever generation this turns out to be.
	answers, err := state.Ask(ctx, append(r.probes(), r.latestQuery(target), r.listQuery(target))...)
	if err != nil {
		return nil, err
	}
	generation, err := r.Generation(ctx, state)
	if err != nil || generation.KeyWord(target) == (common.Hash{}) {
		return nil, err
	}
	entries, err := r.lookup(ctx, state, generation, target, known, answers)
	if err != nil {
		return entries, fmt.Errorf("read the KaiSign registry %s: %w", r.address, err)
	}
	return entries, nil
}

func (r *Registry) lookup(
	ctx context.Context,
	state *chain.State,
	generation Generation,
	target Target,
	known []common.Hash,
	answers map[chain.Query]chain.Answer,
) ([]Entry, error) {
	listed, err := parseList(answers[r.listQuery(target)])
	if generation == C {
		listed, err = parseLatest(answers[r.latestQuery(target)])
	}
	if err != nil {
		return nil, err
	}
	entries, err := r.records(ctx, state, generation, target, listed, known)
	if err != nil || generation != C {
		return entries, err
	}
	if r.replay == nil {
		changes, err := r.changesTo(ctx, state, generation.slot(target))
		return withRevocations(entries, target, changes), err
	}
	return r.withTree(ctx, state, target, entries)
}

func (r *Registry) listQuery(target Target) chain.Query {
	query := chain.NewQuery(r.address, "getSpecsForBytecode(uint256,bytes32)", number(target.ChainID), chain.HashWord(target.CodeHash))
	// The answer is an offset and a length, and then a word for each record.
	return query.Keeping(32 * (2 + maxRecords))
}

// parseList reads every uid that was ever approved.
func parseList(answer chain.Answer) (uids []common.Hash, err error) {
	count := word(answer, 1).Big()
	if !count.IsUint64() || count.Uint64() > maxRecords {
		return nil, fmt.Errorf("it has more than %d records for this code, which is more than clearwatch reads", maxRecords)
	}
	if word(answer, 0) != common.Hash(number(32)) || len(answer) != 32*(2+int(count.Int64())) {
		return nil, errors.New("it does not list the records for this code")
	}
	for uid := range slices.Chunk(answer.Word(2), 32) {
		uids = append(uids, common.Hash(uid))
	}
	return uids, nil
}

// parseLatest reads the uid that is approved now, if there is one.
func parseLatest(answer chain.Answer) ([]common.Hash, error) {
	if len(answer) != 64 {
		return nil, errors.New("it does not give the record for this address")
	}
	if !answer.Word(1).True() {
		return nil, nil
	}
	return []common.Hash{word(answer, 0)}, nil
}
