package simulate

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	// proxySlots say who controls a proxy.
	proxySlots = map[common.Hash]verdict.ControlKind{
		chain.ImplementationSlot: verdict.Implementation,
		chain.ZeppelinSlot:       verdict.Implementation,
		chain.BeaconSlot:         verdict.Beacon,
		chain.AdminSlot:          verdict.ProxyAdmin,
		chain.ZeppelinAdminSlot:  verdict.ProxyAdmin,
	}
	// safeSlots each hold one address that has power over a Safe.
	safeSlots = map[common.Hash]verdict.ControlKind{
		safe.SingletonSlot:       verdict.Singleton,
		safe.GuardSlot:           verdict.Guard,
		safe.ModuleGuardSlot:     verdict.ModuleGuard,
		safe.FallbackHandlerSlot: verdict.FallbackHandler,
	}
	// safeLists are the slots of the mappings in which a Safe keeps linked lists of addresses.
	safeLists = map[common.Hash]verdict.ControlKind{
		safe.OwnersSlot:  verdict.SafeOwner,
		safe.ModulesSlot: verdict.Module,
	}
)

// safeSingleton returns the singleton of a Safe, or the zero address for any other account.
func safeSingleton(ctx context.Context, f *facts, address common.Address) (common.Address, error) {
	if identified := f.job.Accounts[address]; identified.IsSafeProxy() {
		return identified.Proxy.Implementation, nil
	}
	account, err := f.state.Account(ctx, address)
	if err != nil {
		return common.Address{}, err
	}
	// One that the operator lists as a Safe counts whatever its proxy, even if the request does not name it.
	listed, _ := f.policy.Wallet(f.subject.ChainID, address)
	if !listed.Safe && !safe.IsProxy(account.CodeHash) {
		return common.Address{}, nil
	}
	word, err := f.state.Storage(ctx, chain.Slot{Address: address, Key: safe.SingletonSlot})
	return common.BytesToAddress(word[:]), err
}

// storageControls returns the changes of control that a run's writes to one contract amount to.
func storageControls(ctx context.Context, f *facts, r *run, contract common.Address) ([]verdict.Control, error) {
	singleton, err := safeSingleton(ctx, f, contract)
	if err != nil {
		return nil, err
	}
	isSafe := singleton != common.Address{}
	var threshold uint64
	if isSafe {
		threshold, err = thresholdAfter(ctx, f.state, r, contract)
		if err != nil {
			return nil, err
		}
	}

	var controls []verdict.Control
	for _, slot := range r.writtenSlots(contract) {
		change := r.writes[contract][slot]
		control := verdict.Control{Kind: proxySlots[slot], Party: common.BytesToAddress(change.after[:])}
		if isSafe && control.Kind == "" {
			control = safeControl(slot, change, r.preimages[slot])
		}
		if control.Kind == "" {
			continue
		}
		control.Account = contract
		if control.Kind == verdict.SafeOwner || control.Kind == verdict.Threshold {
			control.Threshold = threshold
		}
		controls = append(controls, control)
	}
	return controls, nil
}

// thresholdAfter returns how many of a Safe's owners must sign after a run.
func thresholdAfter(ctx context.Context, state *chain.State, r *run, account common.Address) (uint64, error) {
	const maxThreshold = 1 << 32
	change, isWritten := r.writes[account][safe.ThresholdSlot]
	word := change.after
	if !isWritten {
		stored, err := state.Storage(ctx, chain.Slot{Address: account, Key: safe.ThresholdSlot})
		if err != nil {
			return 0, err
		}
		word = stored
	}
	return verdict.NewAmount(word.Big()).Min(verdict.AmountOf(maxThreshold)).Big().Uint64(), nil
}

// safeControl reads one write to a Safe's storage. The result has no Kind if the slot gives no power.
func safeControl(slot common.Hash, change write, preimage []byte) verdict.Control {
	if slot == safe.ThresholdSlot {
		return verdict.Control{Kind: verdict.Threshold}
	}
	wasEmpty := change.before == common.Hash{}
	isEmpty := change.after == common.Hash{}
	isMappingEntry := len(preimage) == 2*wordSize
	if !isMappingEntry || wasEmpty == isEmpty {
		return verdict.Control{Kind: safeSlots[slot], Party: common.BytesToAddress(change.after[:])}
	}
	// An entry of a list counts whether or not it is linked, so getOwners could miss it.
	member := common.BytesToAddress(preimage[:wordSize])
	if member == safe.Sentinel {
		return verdict.Control{}
	}
	list := common.Hash(preimage[wordSize:])
	return verdict.Control{Kind: safeLists[list], Party: member, Removed: isEmpty}
}
