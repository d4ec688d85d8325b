package devnet

import (
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
)

// SeedEntry is an entry of generation C that has no record.
type SeedEntry struct {
	ChainID      uint64         `json:"chainId"`
	Target       common.Address `json:"target"`
	MetadataHash common.Hash    `json:"metadataHash"`
}

// Seed imports entries into an empty generation C registry as its owner would, and returns their seed file.
func (r *Registry) Seed(ctx context.Context, entries ...SeedEntry) ([]byte, error) {
	for _, entry := range entries {
		if err := r.changeLeaf(ctx, "importLeaf", entry); err != nil {
			return nil, err
		}
	}
	root, rootErr := r.node.CallContract(ctx, ethereum.CallMsg{To: &r.Address, Data: Calldata("smtRoot()")}, nil)
	block, blockErr := r.node.BlockNumber(ctx)
	file, err := json.Marshal(map[string]any{
		"registry": r.Address, "registryChainId": r.node.ChainID, "root": common.BytesToHash(root), "fromBlock": block, "leaves": entries,
	})
	return file, errors.Join(rootErr, blockErr, err)
}

// RevokeSeeded takes an imported entry out of the tree.
func (r *Registry) RevokeSeeded(ctx context.Context, entry SeedEntry) error {
	return r.changeLeaf(ctx, "removeLeaf", entry)
}

func (r *Registry) changeLeaf(ctx context.Context, function string, entry SeedEntry) error {
	chainID := new(big.Int).SetUint64(entry.ChainID)
	key := r.key(Subject{Address: entry.Target})
	slot := crypto.Keccak256Hash(common.BigToHash(chainID).Bytes(), key[:])
	return r.withProof(ctx, slot, function+"(uint256,bytes32,bytes32,bytes32[])", chainID, key, entry.MetadataHash)
}

// withProof sends a call whose last argument is the siblings of a slot. It
// builds the tree in its own plain way, and not with the code under test.
func (r *Registry) withProof(ctx context.Context, slot common.Hash, signature string, arguments ...any) error {
	const parameters = "(bytes32,bytes32,bytes32,bytes32)"
	rootUpdated := crypto.Keccak256Hash([]byte("SmtRootUpdated" + parameters))
	imported := crypto.Keccak256Hash([]byte("Imported" + parameters))
	changes, err := r.logs(ctx, []common.Hash{rootUpdated, imported})
	if err != nil {
		return err
	}
	leaves := map[common.Hash]common.Hash{}
	for _, change := range changes {
		leaves[change.Topics[2]] = common.Hash(change.Data[32:])
	}
	_, err = r.send(ctx, r.Address, signature, append(arguments, siblingsOf(slot, leaves))...)
	return err
}

// siblingsOf returns the proof of a slot in the sparse Merkle tree that has the given leaves.
func siblingsOf(slot common.Hash, leaves map[common.Hash]common.Hash) [][32]byte {
	withLastBit := func(path common.Hash, bit uint) common.Hash {
		return common.BigToHash(new(big.Int).SetBit(path.Big(), 0, bit))
	}
	parent := func(path common.Hash) common.Hash { return common.BigToHash(new(big.Int).Rsh(path.Big(), 1)) }
	// Each level holds its nodes by their path from the root.
	level := leaves
	siblings := make([][32]byte, 256)
	for depth := 255; depth >= 0; depth-- {
		siblings[depth] = level[withLastBit(slot, 1-slot.Big().Bit(0))]
		above := map[common.Hash]common.Hash{}
		for path, node := range level {
			if node != (common.Hash{}) {
				above[parent(path)] = crypto.Keccak256Hash(level[withLastBit(path, 0)].Bytes(), level[withLastBit(path, 1)].Bytes())
			}
		}
		level = above
		slot = parent(slot)
	}
	return siblings
}
