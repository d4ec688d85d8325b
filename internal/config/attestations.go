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
	Descriptors string // a folder, an archive or its URL to sync them from; empty for none
}

type kaiSignFile struct {
	Chain, Address, Seed, Descriptors text
	off                               bool
}

// UnmarshalYAML takes off in the place of the keys. It has the older of the two
// signatures, since only that one still refuses unknown keys.
func (f *kaiSignFile) UnmarshalYAML(decode func(any) error) error {
	var word text
	if decode(&word) == nil {
		if f.off = isOff(word); !f.off {
			return word.errorf("metadata.kaisign: it must be off, or have keys such as chain and address")
		}
		return nil
	}
	return decode((*kaiSignKeys)(f))
}

type kaiSignKeys kaiSignFile

func (f kaiSignFile) kaiSign(chains chain.Networks) (k KaiSign, err error) {
	if f.off {
		return k, nil
	}
	k = KaiSign{Address: kaisign.DefaultAddress, Seed: f.Seed.value}
	if network := chains.Find(cmp.Or(f.Chain.value, "11155111")); network != nil {
		k.ChainID = network.ID
	} else if given := cmp.Or(f.Chain, f.Address, f.Seed); given.value != "" {
		return k, given.errorf("metadata.kaisign.chain: %s is not among the chains, which are %s", verdict.Quote(cmp.Or(f.Chain.value, "sepolia")), chains)
	}
	if fromEnv := strings.TrimSpace(os.Getenv("KAISIGN_REGISTRY_ADDRESS")); f.Address.value != "" {
		k.Address, err = f.Address.address("metadata.kaisign.address")
	} else if fromEnv != "" {
		k.Address, err = text{value: fromEnv}.address("KAISIGN_REGISTRY_ADDRESS")
	}
	switch {
	case err != nil || f.Descriptors.value == "":
	case strings.EqualFold(f.Descriptors.value, "published"):
		k.Descriptors = registry.KaiSignSource
	default:
		k.Descriptors, err = source(f.Descriptors, "metadata.kaisign.descriptors", "")
	}
	return k, err
}

// auditors gives the default only where the key is left out.
func auditors(given texts) (list []common.Address, _ error) {
	if given == nil {
		return []common.Address{auditor.Default}, nil
	}
	if len(given) == 1 && isOff(given[0]) {
		return nil, nil
	}
	for i, item := range given {
		address, err := item.address(fmt.Sprintf("metadata.auditors[%d]", i))
		if err != nil {
			return nil, err
		}
		list = append(list, address)
	}
	return list, nil
}
