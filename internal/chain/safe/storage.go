package safe

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// The slots of a Safe. Modules and Owners are mappings that hold linked lists.
var (
	SingletonSlot       = common.Hash{31: 0}
	ModulesSlot         = common.Hash{31: 1}
	OwnersSlot          = common.Hash{31: 2}
	ThresholdSlot       = common.Hash{31: 4}
	approvedHashesSlot  = common.Hash{31: 8}
	FallbackHandlerSlot = crypto.Keccak256Hash([]byte("fallback_manager.handler.address"))
	GuardSlot           = crypto.Keccak256Hash([]byte("guard_manager.guard.address"))
	ModuleGuardSlot     = crypto.Keccak256Hash([]byte("module_manager.module_guard.address"))
)

// Sentinel starts and ends the linked lists.
var Sentinel = common.Address{19: 1}

// ApprovalSlot is where a Safe records that an owner has approved a hash.
func ApprovalSlot(owner common.Address, hash common.Hash) common.Hash {
	return crypto.Keccak256Hash(hash[:], crypto.Keccak256(chain.AddressWord(owner), approvedHashesSlot[:]))
}

// Setup is who can sign for a Safe, and what they sign next.
type Setup struct {
	Owners  []common.Address
	Signers []common.Address // as many owners as the threshold asks for, in ascending order
	Nonce   common.Hash
}

// ErrNoSafe reports an address that does not answer as a Safe.
var ErrNoSafe = errors.New("it is not a Safe, or is not set up, on this chain")

// maxOwners bounds the answer that is kept.
const maxOwners = 250

// ReadSetup asks a Safe for its Setup.
func ReadSetup(ctx context.Context, state *chain.State, safe common.Address) (Setup, error) {
	owners := chain.NewQuery(safe, "getOwners()").Keeping(32 * (2 + maxOwners))
	threshold := chain.Slot{Address: safe, Key: ThresholdSlot}
	nonce := NonceSlotOf(safe)
	values, err := state.Read(ctx, chain.Reads{Queries: []chain.Query{owners}, Slots: []chain.Slot{threshold, nonce}})
	if err != nil {
		return Setup{}, err
	}
	list, needed := values.Answers[owners].Word(2), values.Slots[threshold].Big()
	if needed.Sign() == 0 || !needed.IsUint64() || needed.Uint64() > uint64(len(list)/32) {
		return Setup{}, ErrNoSafe
	}
	setup := Setup{Nonce: values.Slots[nonce]}
	for i := range len(list) / 32 {
		setup.Owners = append(setup.Owners, list.Word(i).Address())
	}
	setup.Signers = slices.Clone(setup.Owners[:needed.Uint64()])
	slices.SortFunc(setup.Signers, common.Address.Cmp)
	return setup, nil
}
