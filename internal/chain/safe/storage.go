package safe

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// These are the slots of a Safe. ModulesSlot and OwnersSlot are mappings that hold linked lists.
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
	approvalsOfOwner := crypto.Keccak256(chain.AddressWord(owner), approvedHashesSlot[:])
	return crypto.Keccak256Hash(hash[:], approvalsOfOwner)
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
	// The answer is an array, so its offset and its length come before the owners.
	const headerWords = 2
	ownersQuery := chain.NewQuery(safe, "getOwners()").Keeping(32 * (headerWords + maxOwners))
	thresholdSlot := chain.Slot{Address: safe, Key: ThresholdSlot}
	nonceSlot := NonceSlotOf(safe)
	values, err := state.Read(ctx, chain.Reads{Queries: []chain.Query{ownersQuery}, Slots: []chain.Slot{thresholdSlot, nonceSlot}})
	if err != nil {
		return Setup{}, err
	}
	ownerWords := values.Answers[ownersQuery].Word(headerWords)
	ownerCount := len(ownerWords) / 32
	threshold := values.Slots[thresholdSlot].Big()
	if threshold.Sign() == 0 || !threshold.IsUint64() || threshold.Uint64() > uint64(ownerCount) {
		return Setup{}, ErrNoSafe
	}
	setup := Setup{Nonce: values.Slots[nonceSlot]}
	for i := range ownerCount {
		setup.Owners = append(setup.Owners, ownerWords.Word(i).Address())
	}
	setup.Signers = slices.Clone(setup.Owners[:threshold.Uint64()])
	slices.SortFunc(setup.Signers, common.Address.Cmp)
	return setup, nil
}
