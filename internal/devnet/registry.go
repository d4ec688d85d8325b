package devnet

import (
	"context"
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
	return &Registry{Address: At("Registry" + generation), Generation: generation, node: n}
}

func (r *Registry) send(ctx context.Context, to common.Address, signature string, arguments ...any) (*types.Receipt, error) {
	return r.node.Send(ctx, Faucet, to, nil, Calldata(signature, arguments...))
}

func (r *Registry) key(subject Subject) common.Hash {
	if r.Generation == "C" {
		return common.BytesToHash(subject.Address[:])
	}
	return subject.CodeHash
}

// fund lets the registry take one bond.
func (r *Registry) fund(ctx context.Context) error {
	_, mintErr := r.send(ctx, At("BondToken"), "mint(address,uint256)", Faucet.Address, bond)
	_, approveErr := r.send(ctx, At("BondToken"), "approve(address,uint256)", r.Address, bond)
	return errors.Join(mintErr, approveErr)
}

// Propose commits and reveals a descriptor's hash, which leaves it pending.
func (r *Registry) Propose(ctx context.Context, subject Subject, hash common.Hash) (uid common.Hash, err error) {
	commitmentID, err := r.commit(ctx, subject)
	if err != nil {
		return uid, err
	}
	receipt, err := r.reveal(ctx, commitmentID, hash)
	if err != nil {
		return uid, err
	}
	return receipt.Logs[len(receipt.Logs)-1].Topics[1], nil
}

// Every proposal commits to the same made-up blob, with the same nonce.
var blobHash = common.Hash{1}

const commitNonce = 1

// commit returns the id of the commitment.
func (r *Registry) commit(ctx context.Context, subject Subject) (common.Hash, error) {
	commitment := crypto.Keccak256Hash(blobHash[:], common.BigToHash(big.NewInt(commitNonce)).Bytes())
	signature := "commitSpec(bytes32,uint256,bytes32)"
	var key any = subject.CodeHash
	if r.Generation == "C" {
		signature = "commitSpec(bytes32,uint256,address)"
		key = subject.Address
	}
	receipt, err := r.send(ctx, r.Address, signature, commitment, new(big.Int).SetUint64(subject.ChainID), key)
	if err != nil {
		return common.Hash{}, err
	}
	return receipt.Logs[0].Topics[2], nil
}

func (r *Registry) reveal(ctx context.Context, commitmentID, hash common.Hash) (*types.Receipt, error) {
	if r.Generation == "A1" {
		// Gas is estimated at the newest block, in which a reveal would be too early.
		r.node.Mine()
		return r.send(ctx, r.Address, "revealSpec(bytes32,bytes32,uint256,bytes32)", commitmentID, blobHash, commitNonce, hash)
	}
	if err := r.fund(ctx); err != nil {
		return nil, err
	}
	return r.send(ctx, r.Address, "revealSpec(bytes32,bytes32,uint256,bytes32,uint256)", commitmentID, blobHash, commitNonce, hash, bond)
}

// Decide ends the vote on a pending entry.
func (r *Registry) Decide(ctx context.Context, uid common.Hash, approve bool) error {
	return r.finalize(ctx, "finalize", uid, approve)
}

// Attest proposes a descriptor's hash and approves it.
func (r *Registry) Attest(ctx context.Context, subject Subject, hash common.Hash) (uid common.Hash, err error) {
	uid, err = r.Propose(ctx, subject, hash)
	if err != nil {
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
