package decode

import (
	"bytes"

	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/builtin"
	"github.com/clearwatch/clearwatch/verdict"
)

// Formats returns our own descriptions of a contract's functions. One descriptor serves
// many contracts, so only the functions that the code it runs dispatches on are listed.
func Formats(network *chain.Network, account verdict.Account, runs chain.Account) (ours, standard []*metadata.Format) {
	present := func(kits []kit) (formats []*metadata.Format) {
		for _, k := range kits {
			for _, f := range k.descriptor.Formats {
				selector := bytes.TrimLeft(f.Function.Selector[:], "\x00")
				if bytes.Contains(runs.Code, append([]byte{byte(vm.PUSH0) + byte(len(selector))}, selector...)) {
					formats = append(formats, f)
				}
			}
		}
		return formats
	}
	kits := kitsOf(network.Canonical(account.Address).Role)
	if account.Proxy != nil && account.Proxy.Pattern == "safe" && safe.IsProxy(*account.CodeHash) && safe.SingletonVersion(runs.CodeHash) != "" {
		kits = append(kits, kit{descriptor: builtin.Safe})
	}
	return present(kits), present(tokenKits(account))
}
