package decode

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/safes"
	"github.com/clearwatch/clearwatch/internal/protocols/tokens"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// Formats returns our own descriptions of a contract's functions, given the code that it runs.
func Formats(network *chain.Network, account verdict.Account, runs chain.Account) (ours, standard []*metadata.Format) {
	interfaces := protocols.Contract(network.Canonical(account.Address).Role).Interfaces
	if account.IsSafeProxy() && safe.IsProxy(*account.CodeHash) && safe.SingletonVersion(runs.CodeHash) != "" {
		interfaces = append(slices.Clone(interfaces), safes.Interface)
	}
	return formatsIn(runs.Code, interfaces), formatsIn(runs.Code, tokens.InterfacesOf(account))
}

// formatsIn lists only the functions that the code dispatches on, since one descriptor serves many contracts.
func formatsIn(code []byte, interfaces []protocol.Interface) []*metadata.Format {
	var formats []*metadata.Format
	for _, candidate := range interfaces {
		for _, format := range candidate.Descriptor.Formats {
			selector := bytes.TrimLeft(format.Function.Selector[:], "\x00")
			push := append([]byte{byte(vm.PUSH0) + byte(len(selector))}, selector...)
			if bytes.Contains(code, push) {
				formats = append(formats, format)
			}
		}
	}
	return formats
}
