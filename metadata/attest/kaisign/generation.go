package kaisign

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// Generation is a version of the registry's interface.
type Generation string

// The generations, oldest first.
const (
	A  Generation = "A"
	B  Generation = "B"
	C0 Generation = "C0"
	C  Generation = "C"
)

var typeHashes = map[Generation]common.Hash{
	A:  crypto.Keccak256Hash([]byte("RegistryLeaf(uint256 chainId,bytes32 extcodehash,bytes32 metadataHash,uint256 idx,bool revoked)")),
	B:  crypto.Keccak256Hash([]byte("RegistryLeaf(uint256 chainId,bytes32 extcodehash,bytes32 metadataHash,bool revoked)")),
	C0: crypto.Keccak256Hash([]byte("RegistryLeaf(uint256 chainId,bytes32 extcodehash,bytes32 metadataHash)")),
	C:  crypto.Keccak256Hash([]byte("RegistryLeaf(uint256 chainId,address target,bytes32 metadataHash)")),
}

func (r *Registry) typeHashQuery() chain.Query { return chain.NewQuery(r.address, "LEAF_TYPEHASH()") }
func (r *Registry) rootQuery() chain.Query     { return chain.NewQuery(r.address, "smtRoot()") }

func (r *Registry) latestQuery(t Target) chain.Query {
	return chain.NewQuery(r.address, "getLatestSpecForTarget(uint256,address)", number(t.ChainID), chain.AddressWord(t.Address))
}

// anyTarget is asked about only to see whether the call exists.
var anyTarget = Target{ChainID: 1, Address: chain.QuerySender}

func (r *Registry) probes() []chain.Query {
	return []chain.Query{r.typeHashQuery(), r.rootQuery(), r.latestQuery(anyTarget)}
}

// Generation asks the contract which interface it has. The answer holds for
// that block only, since a proxy can change in place.
func (r *Registry) Generation(ctx context.Context, state *chain.State) (Generation, error) {
	answers, err := state.Ask(ctx, r.probes()...)
	if err != nil {
		return "", err
	}
	typeHash := answers[r.typeHashQuery()]
	byAddress := len(answers[r.latestQuery(anyTarget)]) == 64 && len(answers[r.rootQuery()]) == 32
	// C may hide its type hash, or still show that of C0, from which it was upgraded.
	if byAddress && (len(typeHash) == 0 || word(typeHash, 0) == typeHashes[C0]) {
		return C, nil
	}
	for generation, hash := range typeHashes {
		if word(typeHash, 0) == hash {
			return generation, nil
		}
	}
	account, err := state.Account(ctx, r.address)
	if err != nil {
		return "", err
	}
	if len(account.Code) == 0 {
		return "", fmt.Errorf("%s has no contract at %s, so metadata.kaisign may be wrong", state.Network.Name, r.address)
	}
	return "", fmt.Errorf("%s on %s is no KaiSign registry of a known generation, so metadata.kaisign may be wrong",
		r.address, state.Network.Name)
}
