package devnet

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
)

// Registry drives one of the contracts that have a KaiSign registry's interface, at the faucet's cost.
type Registry struct {
	Address    common.Address // may be changed to that of a proxy
	Generation string         // "A1", "A", "B", "C0" or "C"

	node *Node
}

// Subject is the contract that an entry is about. Generation C takes its address, and the others its code hash.
type Subject struct {
	ChainID  uint64
	Address  common.Address
	CodeHash common.Hash
}

var bond = Units(1, 17)

// Registry returns the registry of a generation.
func (n *Node) Registry(generation string) *Registry {
	return &Registry{At("Registry" + generation), generation, n}
}

func (r *Registry) send(ctx context.Context, to common.Address, signature string, arguments ...any) (*types.Receipt, error) {
	return r.node.Send(ctx, Faucet, to, nil, Calldata(signature, arguments...))
}

func (r *Registry) key(s Subject) common.Hash {
	if r.Generation == "C" {
		return common.BytesToHash(s.Address[:])
	}
	return s.CodeHash
}

// fund lets the registry take one bond.
func (r *Registry) fund(ctx context.Context) error {
	_, mintErr := r.send(ctx, At("BondToken"), "mint(address,uint256)", Faucet.Address, bond)
	_, approveErr := r.send(ctx, At("BondToken"), "approve(address,uint256)", r.Address, bond)
	return errors.Join(mintErr, approveErr)
}

// Propose commits and reveals a descriptor's hash, which leaves it pending.
func (r *Registry) Propose(ctx context.Context, s Subject, hash common.Hash) (uid common.Hash, err error) {
	blobHash, nonce := common.Hash{1}, 1
	commitment := crypto.Keccak256Hash(blobHash[:], common.BigToHash(big.NewInt(int64(nonce))).Bytes())
	signature, key := "commitSpec(bytes32,uint256,bytes32)", any(s.CodeHash)
	if r.Generation == "C" {
		signature, key = "commitSpec(bytes32,uint256,address)", s.Address
	}
	receipt, err := r.send(ctx, r.Address, signature, commitment, new(big.Int).SetUint64(s.ChainID), key)
	if err != nil {
		return uid, err
	}
	id := receipt.Logs[0].Topics[2]
	if r.Generation == "A1" {
		r.node.Mine() // gas is estimated at the newest block, in which a reveal would be too early
		receipt, err = r.send(ctx, r.Address, "revealSpec(bytes32,bytes32,uint256,bytes32)", id, blobHash, nonce, hash)
	} else if err = r.fund(ctx); err == nil {
		receipt, err = r.send(ctx, r.Address, "revealSpec(bytes32,bytes32,uint256,bytes32,uint256)", id, blobHash, nonce, hash, bond)
	}
	if err != nil {
		return uid, err
	}
	return receipt.Logs[len(receipt.Logs)-1].Topics[1], nil
}

// Decide ends the vote on a pending entry.
func (r *Registry) Decide(ctx context.Context, uid common.Hash, approve bool) error {
	return r.finalize(ctx, "finalize", uid, approve)
}

// Attest proposes a descriptor's hash and approves it.
func (r *Registry) Attest(ctx context.Context, s Subject, hash common.Hash) (uid common.Hash, err error) {
	if uid, err = r.Propose(ctx, s, hash); err != nil {
		return uid, err
	}
	return uid, r.Decide(ctx, uid, true)
}

// Challenge opens a vote on revoking an approved entry.
func (r *Registry) Challenge(ctx context.Context, uid common.Hash) error {
	fundErr := r.fund(ctx)
	_, err := r.send(ctx, r.Address, "proposeRevoke(bytes32,uint256)", uid, bond)
	return errors.Join(fundErr, err)
}

// Revoke challenges an approved entry and wins.
func (r *Registry) Revoke(ctx context.Context, uid common.Hash) error {
	if err := r.Challenge(ctx, uid); err != nil {
		return err
	}
	return r.finalize(ctx, "finalizeRevoke", uid, true)
}

func (r *Registry) logs(ctx context.Context, topics ...[]common.Hash) ([]types.Log, error) {
	return r.node.FilterLogs(ctx, ethereum.FilterQuery{Addresses: []common.Address{r.Address}, Topics: topics})
}

func (r *Registry) finalize(ctx context.Context, function string, uid common.Hash, yes bool) error {
	questions, err := r.logs(ctx, nil, []common.Hash{uid})
	if err != nil || len(questions) == 0 {
		return errors.Join(errors.New("found no question about "+uid.Hex()), err)
	}
	var answer common.Hash
	if yes {
		answer[31] = 1
	}
	if _, err := r.send(ctx, At("Oracle"), "settle(bytes32,bytes32)", questions[len(questions)-1].Topics[2], answer); err != nil {
		return err
	}
	if !strings.HasPrefix(r.Generation, "C") {
		_, err := r.send(ctx, r.Address, function+"(bytes32)", uid)
		return err
	}
	record, err := r.node.CallContract(ctx, ethereum.CallMsg{To: &r.Address, Data: Calldata("getAttestation(bytes32)", uid)}, nil)
	if err != nil {
		return err
	}
	return r.withProof(ctx, crypto.Keccak256Hash(record[32:96]), function+"(bytes32,bytes32[])", uid)
}

// SeedEntry is an entry of generation C that has no record.
type SeedEntry struct {
	ChainID      uint64         `json:"chainId"`
	Target       common.Address `json:"target"`
	MetadataHash common.Hash    `json:"metadataHash"`
}

// Seed imports entries into an empty generation C registry as its owner would, and returns their seed file.
func (r *Registry) Seed(ctx context.Context, entries ...SeedEntry) ([]byte, error) {
	for _, e := range entries {
		if err := r.changeLeaf(ctx, "importLeaf", e); err != nil {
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
func (r *Registry) RevokeSeeded(ctx context.Context, e SeedEntry) error {
	return r.changeLeaf(ctx, "removeLeaf", e)
}

func (r *Registry) changeLeaf(ctx context.Context, function string, e SeedEntry) error {
	chainID, key := new(big.Int).SetUint64(e.ChainID), r.key(Subject{Address: e.Target})
	slot := crypto.Keccak256Hash(common.BigToHash(chainID).Bytes(), key[:])
	return r.withProof(ctx, slot, function+"(uint256,bytes32,bytes32,bytes32[])", chainID, key, e.MetadataHash)
}

// withProof sends a call whose last argument is the siblings of a slot. It
// builds the tree in its own plain way, and not with the code under test.
func (r *Registry) withProof(ctx context.Context, slot common.Hash, signature string, arguments ...any) error {
	const shape = "(bytes32,bytes32,bytes32,bytes32)"
	changes, err := r.logs(ctx, []common.Hash{crypto.Keccak256Hash([]byte("SmtRootUpdated" + shape)), crypto.Keccak256Hash([]byte("Imported" + shape))})
	if err != nil {
		return err
	}
	level := map[common.Hash]common.Hash{} // by the path from the root
	for _, change := range changes {
		level[change.Topics[2]] = common.Hash(change.Data[32:])
	}
	withBit := func(path common.Hash, bit uint) common.Hash {
		return common.BigToHash(new(big.Int).SetBit(path.Big(), 0, bit))
	}
	up := func(path common.Hash) common.Hash { return common.BigToHash(new(big.Int).Rsh(path.Big(), 1)) }
	siblings := make([][32]byte, 256)
	for depth := 255; depth >= 0; depth-- {
		siblings[depth] = level[withBit(slot, 1-slot.Big().Bit(0))]
		above := map[common.Hash]common.Hash{}
		for path, node := range level {
			if node != (common.Hash{}) {
				above[up(path)] = crypto.Keccak256Hash(level[withBit(path, 0)].Bytes(), level[withBit(path, 1)].Bytes())
			}
		}
		level, slot = above, up(slot)
	}
	_, err = r.send(ctx, r.Address, signature, append(arguments, siblings)...)
	return err
}
