package simulate

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	// maxScouted bounds the accounts, and the slots, that one scout asks the node for.
	maxScouted = 500
	// scoutGasPerStep also bounds the memory that a scout can take, and scoutGasPerJob its time.
	scoutGasPerStep = 4_000_000
	scoutGasPerJob  = 20_000_000
	// firstSlots is how many of a contract's plain variables are fetched together.
	firstSlots = 48
)

// scout stands in for the chain while code is run only to see what it reads. It never waits for the node: it
// guesses at what is not cached, and notes that. So one round trip can fetch what would have taken one each.
type scout struct {
	state *chain.State
	// hinted has better guesses than zero for some slots.
	hinted map[chain.Slot]common.Hash
	missed chain.Reads
}

func (s *scout) account(address common.Address) chain.Account {
	if account, isCached := s.state.CachedAccount(address); isCached {
		return account
	}
	if len(s.missed.Accounts) < maxScouted {
		s.missed.Accounts = append(s.missed.Accounts, address)
	}
	code, wasSeen := s.state.LastCode(address)
	if !wasSeen {
		code.Hash = types.EmptyCodeHash
	}
	return chain.Account{Balance: common.Big0, Code: code.Bytes, CodeHash: code.Hash}
}

func (s *scout) storage(slot chain.Slot) common.Hash {
	if value, isCached := s.state.CachedSlot(slot); isCached {
		return value
	}
	value, isHinted := s.hinted[slot]
	if isHinted || len(s.missed.Slots) >= maxScouted {
		return value
	}
	s.missed.Slots = append(s.missed.Slots, slot)
	// A wrong guess at one setting often ends the run before the next is read.
	if slot.Key.Big().Cmp(big.NewInt(firstSlots)) < 0 {
		s.missed.Slots = append(s.missed.Slots, firstSlotsOf(slot.Address)...)
	}
	return value
}

// firstSlotsOf returns where a contract keeps its plain variables, if Solidity laid them out.
func firstSlotsOf(contract common.Address) []chain.Slot {
	slots := make([]chain.Slot, firstSlots)
	for i := range slots {
		slots[i] = chain.Slot{Address: contract, Key: common.BytesToHash([]byte{byte(i)})}
	}
	return slots
}

// scout does some work on the plan's starting state, and returns what that reads which is neither cached nor hinted.
// Its gas does not count against the job's, since no result may depend on what happens to be cached.
func (l *local) scout(ctx context.Context, hinted map[chain.Slot]common.Hash, work func(*local, *state.StateDB)) chain.Reads {
	// Guesses would cost a call each on a node that cannot read in bulk.
	if l.meter.scoutGas >= scoutGasPerJob || !l.facts.state.ReadsInBulk() {
		return chain.Reads{}
	}
	// The scout has a copy of the engine, since it may be sent out in the middle of a run.
	scouting := *l
	scouting.reader = newReader(ctx, l.facts.state, l.meter)
	scouting.reader.scout = &scout{state: l.facts.state, hinted: hinted}
	if db, err := scouting.startingState(); err == nil {
		work(&scouting, db)
	}
	return scouting.reader.scout.missed
}

// scoutQueries returns what some queries read. Whatever fails here fails again when it counts.
func (l *local) scoutQueries(ctx context.Context, queries []chain.Query, hinted map[chain.Slot]common.Hash) chain.Reads {
	return l.scout(ctx, hinted, func(scouting *local, db *state.StateDB) { _, _ = scouting.ask(ctx, db, queries) })
}

// scoutSteps returns what the plan's steps read.
func (l *local) scoutSteps(ctx context.Context) chain.Reads {
	return l.scout(ctx, nil, func(scouting *local, db *state.StateDB) {
		t := scouting.newTracer(db)
		_ = scouting.withEVM(ctx, t, func() {
			for _, next := range l.plan.steps {
				if t.evm.Cancelled() {
					return
				}
				next.Gas = min(next.Gas, scoutGasPerStep)
				_, _ = core.ApplyMessage(t.evm, next.message(), nil)
				db.Finalise(t.evm.GetRules())
			}
		})
	})
}

// chargeScout ends a scout that has used up the job's allowance.
func (t *tracer) chargeScout(gas uint64) {
	// A scout is charged for starting too, which bounds their number.
	const gasPerStart = 50_000
	t.reader.meter.scoutGas += gasPerStart + gas
	if t.reader.meter.scoutGas >= scoutGasPerJob {
		t.evm.Cancel()
	}
}
