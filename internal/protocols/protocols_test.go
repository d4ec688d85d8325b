package protocols

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/metadata"
)

func TestDescriptorsPassTheLinter(t *testing.T) {
	files, err := filepath.Glob("*/*.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("%d descriptors: %v", len(files), err)
	}
	for _, problem := range metadata.Lint(os.DirFS("."), ".") {
		t.Error(problem)
	}
}

func TestEveryFolderIsInTheList(t *testing.T) {
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	folders := slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !entry.IsDir() || entry.Name() == "protocol" })
	if len(folders) != len(all) {
		t.Errorf("there are %d folders, and %d protocols in the list in protocols.go", len(folders), len(all))
	}
}

func TestAddressesAreWellFormedAndUsedOnce(t *testing.T) {
	for role, contract := range contracts {
		for chainID, addresses := range contract.Addresses {
			network := chain.Known().ByID(chainID)
			if chainID == protocol.EveryChain {
				network = &chain.Network{ID: 1337}
			}
			if network == nil {
				t.Fatalf("%s is on the chain %d, which is not built in", role, chainID)
			}
			for _, text := range addresses {
				checkAddress(t, AddTo(network), text, role)
			}
		}
	}
}

func checkAddress(t *testing.T, network *chain.Network, text string, role chain.Role) {
	t.Helper()
	if !common.IsHexAddress(text) {
		t.Errorf("%s has the address %q", role, text)
	}
	if got := network.Canonical(common.HexToAddress(text)).Role; got != role {
		t.Errorf("%s on chain %d is both %s and %s", text, network.ID, role, got)
	}
}
