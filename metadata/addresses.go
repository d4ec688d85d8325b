package metadata

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// sender is the standard's word for whoever signs.
const sender = "Sender"

// naming is how a field's addresses may be named.
type naming struct {
	filter  NameFilter
	senders []source // stand-ins, such as zero, by which a contract means its caller
}

func compileNaming(p params) *naming {
	filter := NameFilter{Types: p.c.texts(p.get("types")), Sources: p.c.texts(p.get("sources"))}
	return &naming{filter, p.sources("senderAddress", anAddress)}
}

func (n *naming) show(r *renderer, chainID uint64, address common.Address) Field {
	if r.oneOf(n.senders, address) {
		return Field{Value: sender, Address: r.in.From}
	}
	name, ok := r.env.AddressName(chainID, address, n.filter)
	if !ok {
		name = address.Hex()
	}
	return Field{Value: name, Address: &address}
}

func addressName(p params) formatter {
	names := compileNaming(p)
	return func(r *renderer, v abi.Value) Field {
		if address, ok := addressOf(v); ok {
			return names.show(r, r.in.ChainID, address)
		}
		return showRaw(r, v)
	}
}

func tokenTicker(p params) formatter {
	chain := p.source("chainId", anInteger)
	return func(r *renderer, v abi.Value) Field {
		address, ok := addressOf(v)
		if !ok {
			return showRaw(r, v)
		}
		if chainID, ok := r.chainID(chain); ok {
			if info, ok := r.token(chainID, address); ok {
				return Field{Value: info.Symbol, Address: &address}
			}
		}
		return Field{Value: address.Hex(), Address: &address}
	}
}

// interoperableAddressName shows an ERC-7930 address as <address>@<chain>#<checksum>.
func interoperableAddressName(p params) formatter {
	names := compileNaming(p)
	return func(r *renderer, v abi.Value) Field {
		chainID, address, ok := parseInteroperable(v.Bytes())
		if !ok {
			return showRaw(r, v)
		}
		shown := names.show(r, chainID, address)
		checksum := crypto.Keccak256(v.Bytes()[2:])[:4] // of all but the version
		shown.Value = fmt.Sprintf("%s@eip155:%d#%X", shown.Value, chainID, checksum)
		return shown
	}
}

// parseInteroperable reads version 1 of ERC-7930, for an account on an EVM
// chain: the version, the type of chain, then the chain and the address, each
// after its length.
func parseInteroperable(data []byte) (chainID uint64, address common.Address, ok bool) {
	const header = "\x00\x01\x00\x00"
	if len(data) <= len(header) || string(data[:len(header)]) != header {
		return 0, address, false
	}
	length, rest := int(data[len(header)]), data[len(header)+1:]
	if length == 0 || length > 8 || len(rest) != length+1+common.AddressLength || rest[length] != common.AddressLength {
		return 0, address, false
	}
	return new(big.Int).SetBytes(rest[:length]).Uint64(), common.Address(rest[length+1:]), true
}
