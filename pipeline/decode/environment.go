package decode

import (
	"cmp"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// environment answers a descriptor's questions from the pinned block and the operator's lists.
type environment struct {
	call *protocol.Call
	// isUnwrapped is set where the calls inside have been read already.
	isUnwrapped bool
	embedded    []protocol.Node
}

// isHere reports whether a question is about the chain that can be asked.
func (e *environment) isHere(chainID uint64) bool { return chainID == e.call.Network.ID }

func infoOf(token verdict.Token) (metadata.TokenInfo, bool) {
	if token.Decimals == nil {
		return metadata.TokenInfo{}, false
	}
	return metadata.TokenInfo{Symbol: token.Name(), Decimals: *token.Decimals}, true
}

func (e *environment) Token(chainID uint64, address common.Address) (metadata.TokenInfo, bool) {
	if !e.isHere(chainID) || address == (common.Address{}) {
		return metadata.TokenInfo{}, false
	}
	return infoOf(e.call.Token(address))
}

func (e *environment) network(chainID uint64) *chain.Network {
	if e.isHere(chainID) {
		return e.call.Network
	}
	return chain.BuiltIn(chainID)
}

func (e *environment) Native(chainID uint64) (metadata.TokenInfo, bool) {
	if network := e.network(chainID); network != nil {
		return infoOf(network.NativeToken())
	}
	return metadata.TokenInfo{}, false
}

func (e *environment) ChainName(chainID uint64) (string, bool) {
	if network := e.network(chainID); network != nil {
		return network.Name, true
	}
	return "", false
}

// UnknownAmount names the token by its address, since it may be on another chain.
func (e *environment) UnknownAmount(amount *big.Int, token *common.Address) string {
	if token == nil || *token == (common.Address{}) {
		return amount.String() + " base units"
	}
	return verdict.Token{Asset: verdict.Asset(*token)}.Quantity(verdict.NewAmount(amount))
}

func (e *environment) AddressName(chainID uint64, address common.Address, _ metadata.NameFilter) (string, bool) {
	return e.call.Name(address), e.isHere(chainID)
}

func (e *environment) CollectionName(chainID uint64, collection common.Address) (string, bool) {
	if !e.isHere(chainID) {
		return "", false
	}
	return e.call.Token(collection).Name(), true
}

// BlockTime leaves a height as a number, since most that are signed lie in the future.
func (e *environment) BlockTime(uint64, uint64) (time.Time, bool) { return time.Time{}, false }

func (e *environment) Embedded(inner metadata.EmbeddedCall) (*metadata.Rendering, bool) {
	if !e.isHere(inner.ChainID) {
		return nil, false
	}
	if e.isUnwrapped {
		return &metadata.Rendering{Intent: "the calls below"}, true
	}
	from := *cmp.Or(inner.From, &e.call.To)
	nodes := e.call.ReadAll(protocol.Frame{From: from, To: inner.To, Value: verdict.NewAmount(inner.Value), Data: inner.Data})
	if len(nodes) == 0 {
		return nil, false
	}
	e.embedded = append(e.embedded, nodes[0])
	return &metadata.Rendering{Intent: verdict.Clean(nodes[0].Sentence, protocol.MaxValue)}, true
}
