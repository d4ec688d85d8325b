package config

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/metadata/registry"
	"github.com/clearwatch/clearwatch/verdict"
)

// KaiSign says which of KaiSign's registries is read.
type KaiSign struct {
	ChainID     uint64 // zero if it is off, or its chain is not configured
	Address     common.Address
	Seed        string // a file of the entries that have no record
	Descriptors string // their source: a folder, an archive or its URL; empty for none
}

type kaiSignFile struct {
	Chain, Address, Seed, Descriptors text
	off                               bool
}

// UnmarshalYAML accepts the word off in place of the keys. It has the older of the two
// signatures, since only that one still refuses unknown keys.
func (f *kaiSignFile) UnmarshalYAML(decode func(any) error) error {
	var word text
	if decode(&word) == nil {
		f.off = isOff(word)
		if !f.off {
			return word.errorf("metadata.kaisign: it must be off, or have keys such as chain and address")
		}
		return nil
	}
	return decode((*kaiSignKeys)(f))
}

// kaiSignKeys lacks the UnmarshalYAML method, so that decoding into it does not recurse.
type kaiSignKeys kaiSignFile

func (f kaiSignFile) kaiSign(chains chain.Networks) (KaiSign, error) {
	if f.off {
		return KaiSign{}, nil
	}
	chainID, err := f.chainID(chains)
	if err != nil {
		return KaiSign{}, err
	}
	address, err := f.registryAddress()
	if err != nil {
		return KaiSign{}, err
	}
	descriptors, err := f.descriptorSource()
	if err != nil {
		return KaiSign{}, err
	}
	return KaiSign{ChainID: chainID, Address: address, Seed: f.Seed.value, Descriptors: descriptors}, nil
}

// chainID returns 0 if the default chain, Sepolia, is not configured and the file does not ask for the registry.
func (f kaiSignFile) chainID(chains chain.Networks) (uint64, error) {
	if network := chains.Find(cmp.Or(f.Chain.value, "11155111")); network != nil {
		return network.ID, nil
	}
	given := cmp.Or(f.Chain, f.Address, f.Seed)
	if given.value == "" {
		return 0, nil
	}
	name := cmp.Or(f.Chain.value, "sepolia")
	return 0, given.errorf("metadata.kaisign.chain: %s is not among the chains, which are %s", verdict.Quote(name), chains)
}

// registryAddress prefers the file, then the environment, then the default.
func (f kaiSignFile) registryAddress() (common.Address, error) {
	if f.Address.value != "" {
		return f.Address.address("metadata.kaisign.address")
	}
	if fromEnv := strings.TrimSpace(os.Getenv("KAISIGN_REGISTRY_ADDRESS")); fromEnv != "" {
		return text{value: fromEnv}.address("KAISIGN_REGISTRY_ADDRESS")
	}
	return kaisign.DefaultAddress, nil
}

func (f kaiSignFile) descriptorSource() (string, error) {
	if f.Descriptors.value == "" {
		return "", nil
	}
	if strings.EqualFold(f.Descriptors.value, "published") {
		return registry.KaiSignSource, nil
	}
	return source(f.Descriptors, "metadata.kaisign.descriptors", "")
}

// auditors gives the default only where the key is left out.
func auditors(given texts) ([]common.Address, error) {
	if given == nil {
		return []common.Address{auditor.Default}, nil
	}
	if len(given) == 1 && isOff(given[0]) {
		return nil, nil
	}
	var list []common.Address
	for i, item := range given {
		address, err := item.address(fmt.Sprintf("metadata.auditors[%d]", i))
		if err != nil {
			return nil, err
		}
		list = append(list, address)
	}
	return list, nil
}
