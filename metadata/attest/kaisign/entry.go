package kaisign

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// Target is a contract on some chain. Generation C files entries under its
// address, and the others under its code hash. A zero key finds nothing.
type Target struct {
	ChainID  uint64
	Address  common.Address
	CodeHash common.Hash
}

// State is how far an entry has come.
type State string

// A submission that the vote turned down has no state: it is not an entry.
const (
	Approved State = "approved"
	Pending  State = "pending"
	Revoked  State = "revoked"
)

// Entry is what a registry says about one descriptor for one target.
type Entry struct {
	Target     // only the key that the generation uses is set
	Generation Generation
	State      State
	// Challenged says that a vote on revoking the entry is open. It stays valid meanwhile.
	Challenged bool
	// Seeded says that the registry's owner imported it, with no bonded vote.
	Seeded bool

	// These are zero for an entry that only the tree holds, so match with Covers.
	UID          common.Hash
	MetadataHash common.Hash
	BlobHash     common.Hash
	Attester     common.Address
	Timestamp    uint64 // of the reveal, in Unix seconds
	FinalizedAt  uint64
	Index        uint64 // in generation A's tree

	Leaf        common.Hash // the leaf that approves it, as computed here
	OnChainLeaf common.Hash // zero where the contract gives none
}

// Covers reports whether the entry is about the descriptor with this hash.
func (e Entry) Covers(hash common.Hash) bool {
	if e.MetadataHash != (common.Hash{}) {
		return e.MetadataHash == hash
	}
	return e.Leaf == e.Generation.leaf(e.Target, hash, e.Index)
}

// KeyWord returns what the generation files a target under, beside its chain.
func (g Generation) KeyWord(t Target) common.Hash {
	if g == C {
		return common.BytesToHash(t.Address[:])
	}
	return t.CodeHash
}

// narrow drops the key that the generation does not use.
func (g Generation) narrow(t Target) Target {
	if g == C {
		return Target{ChainID: t.ChainID, Address: t.Address}
	}
	return Target{ChainID: t.ChainID, CodeHash: t.CodeHash}
}

// leaf returns the leaf that approves a descriptor.
func (g Generation) leaf(t Target, metadataHash common.Hash, index uint64) common.Hash {
	words := []chain.Argument{
		chain.HashWord(typeHashes[g]),
		number(t.ChainID),
		chain.HashWord(g.KeyWord(t)),
		chain.HashWord(metadataHash),
	}
	// The leaves of generations C0 and C have nothing more.
	notRevoked := number(0)
	switch g {
	case A:
		words = append(words, number(index), notRevoked)
	case B:
		words = append(words, notRevoked)
	}
	return crypto.Keccak256Hash(chain.Encode(words...))
}

// slot returns a target's key in the sparse Merkle tree.
func (g Generation) slot(t Target) common.Hash {
	return crypto.Keccak256Hash(number(t.ChainID), g.KeyWord(t).Bytes())
}

func number(n uint64) chain.Word { return chain.NumberWord(new(big.Int).SetUint64(n)) }

// word returns word i of an answer, or zero if it has none.
func word(a chain.Answer, i int) common.Hash {
	n, _ := a.Word(i).Number()
	return common.BigToHash(n)
}
