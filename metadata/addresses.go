package metadata

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// senderLabel is the standard's word for whoever signs.
const senderLabel = "Sender"

// addressNaming is how a field's addresses may be named.
type addressNaming struct {
	filter NameFilter
	// senders are addresses, such as zero, by which a contract means its caller.
	senders []source
}

func compileAddressNaming(p params) *addressNaming {
	filter := NameFilter{Types: p.compiler.texts(p.get("types")), Sources: p.compiler.texts(p.get("sources"))}
	return &addressNaming{filter: filter, senders: p.sources("senderAddress", addressValue)}
}

func (n *addressNaming) show(r *renderer, chainID uint64, address common.Address) Field {
	if r.isOneOf(n.senders, address) {
		return Field{Value: senderLabel, Address: r.in.From}
	}
	name, ok := r.env.AddressName(chainID, address, n.filter)
	if !ok {
		name = address.Hex()
	}
	return Field{Value: name, Address: &address}
}

func addressName(p params) formatter {
	names := compileAddressNaming(p)
	return func(r *renderer, v abi.Value) Field {
		if address, ok := addressOf(v); ok {
			return names.show(r, r.in.ChainID, address)
		}
		return showRaw(r, v)
	}
}

func tokenTicker(p params) formatter {
	chain := p.source("chainId", integerValue)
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
	names := compileAddressNaming(p)
	return func(r *renderer, v abi.Value) Field {
		chainID, address, ok := parseInteroperable(v.Bytes())
		if !ok {
			return showRaw(r, v)
		}
		shown := names.show(r, chainID, address)
		// The checksum covers everything but the version, which is the first two bytes.
		checksum := crypto.Keccak256(v.Bytes()[2:])[:4]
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
	chainLength := int(data[len(header)])
	rest := data[len(header)+1:]
	if chainLength == 0 || chainLength > 8 || len(rest) != chainLength+1+common.AddressLength {
		return 0, address, false
	}
	if addressLength := rest[chainLength]; addressLength != common.AddressLength {
		return 0, address, false
	}
	return new(big.Int).SetBytes(rest[:chainLength]).Uint64(), common.Address(rest[chainLength+1:]), true
}
