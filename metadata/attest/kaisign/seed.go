package kaisign

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"
	json "github.com/go-json-experiment/json/v1"
)

// maxSeedSize is some thirty times the size of KaiSign's seed.
const maxSeedSize = 4 << 20

// Seed is the entries that the owner of a generation C registry imported as a
// bare root. It needs no trust: it counts only if it leads to the root on chain.
type Seed struct {
	registry  common.Address
	chainID   uint64
	fromBlock uint64
	tree      *tree
	hashes    map[common.Hash]common.Hash // of descriptors, by leaf
}

// LoadSeed reads a seed in the form of KaiSign's smt-seed.json, and checks its leaves against its root.
func LoadSeed(path string) (*Seed, error) {
	file, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, fmt.Errorf("read the KaiSign seed: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSeedSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the KaiSign seed: %w", err)
	}
	if len(text) > maxSeedSize {
		return nil, fmt.Errorf("the KaiSign seed %s is larger than %d MiB", path, maxSeedSize>>20)
	}
	var published struct {
		Registry        common.Address
		RegistryChainID math.HexOrDecimal64
		Root            common.Hash
		FromBlock       math.HexOrDecimal64
		Leaves          []struct {
			ChainID      math.HexOrDecimal64
			Target       common.Address
			MetadataHash common.Hash
		}
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &published); err != nil {
		return nil, fmt.Errorf("%s is not a KaiSign seed: %w", path, err)
	}
	if published.Registry == (common.Address{}) || published.RegistryChainID == 0 {
		return nil, fmt.Errorf("%s is not a KaiSign seed: it lacks registry or registryChainId", path)
	}
	seed := &Seed{
		registry:  published.Registry,
		chainID:   uint64(published.RegistryChainID),
		fromBlock: uint64(published.FromBlock),
		hashes:    map[common.Hash]common.Hash{},
	}
	for _, entry := range published.Leaves {
		target := Target{ChainID: uint64(entry.ChainID), Address: entry.Target}
		leaf := C.leaf(target, entry.MetadataHash, 0)
		seed.tree = seed.tree.with(C.slot(target), leaf)
		seed.hashes[leaf] = entry.MetadataHash
	}
	if seed.tree.root() != published.Root {
		return nil, fmt.Errorf("the leaves of the KaiSign seed %s do not give its root: get a fresh copy", path)
	}
	return seed, nil
}
