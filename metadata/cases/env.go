package cases

import (
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/metadata"
)

// maxEmbedded bounds the calls within one case, and so their depth.
const maxEmbedded = 1000

// provider is a file's dataProvider. It does not tell chains apart.
type provider struct {
	Tokens map[common.Address]struct {
		Symbol   string `json:"symbol"`
		Decimals uint8  `json:"decimals"`
	} `json:"tokens"`
	LocalNames      map[common.Address]string `json:"addressNames"`
	ENSNames        map[common.Address]string `json:"ensNames"`
	CollectionNames map[common.Address]string `json:"nftCollectionNames"`
	BlockTimes      map[uint64]int64          `json:"blockTimestamps"`
}

// env is the world as one case sees it.
type env struct {
	metadata.EmptyEnv
	*suite
	embedded int
}

func (e *env) render(library *metadata.Library, call Call) (metadata.Rendering, error) {
	var format *metadata.Format
	if len(call.Data) >= 4 {
		format = library.Call(call.ChainID, call.To, [4]byte(call.Data))
	}
	if format == nil {
		return metadata.Rendering{}, fmt.Errorf("the descriptor does not bind function %#x of %s on chain %d",
			call.Data[:min(len(call.Data), 4)], call.To, call.ChainID)
	}
	// A case asks how a call reads, not whether it is safe, so odd encodings pass.
	args, err := format.Function.Decode(call.Data)
	if err != nil && !errors.Is(err, abi.ErrNonCanonical) {
		return metadata.Rendering{}, err
	}
	call.EnvTokensOnly = true
	return format.Render(args, call.Container, e)
}

func (e *env) Embedded(call metadata.EmbeddedCall) (*metadata.Rendering, bool) {
	e.embedded++
	if e.embedded > maxEmbedded {
		return nil, false
	}
	in := metadata.Container{ChainID: call.ChainID, From: call.From, To: call.To, Value: call.Value}
	rendering, err := e.render(e.checkout, Call{Container: in, Data: call.Data})
	return &rendering, err == nil
}

func (e *env) Token(_ uint64, token common.Address) (metadata.TokenInfo, bool) {
	info, ok := e.provider.Tokens[token]
	return metadata.TokenInfo(info), ok
}

func (e *env) AddressName(_ uint64, address common.Address, filter metadata.NameFilter) (string, bool) {
	if name, ok := e.provider.LocalNames[address]; ok && filter.Allows("local") {
		return name, true
	}
	name, ok := e.provider.ENSNames[address]
	return name, ok && filter.Allows("ens")
}

func (e *env) CollectionName(_ uint64, collection common.Address) (string, bool) {
	name, ok := e.provider.CollectionNames[collection]
	return name, ok
}

func (e *env) BlockTime(_, height uint64) (time.Time, bool) {
	seconds, ok := e.provider.BlockTimes[height]
	return time.Unix(seconds, 0), ok
}

func (e *env) Native(chainID uint64) (metadata.TokenInfo, bool) {
	chain, ok := Chains[chainID]
	return metadata.TokenInfo{Symbol: chain.Coin, Decimals: 18}, ok
}

func (e *env) ChainName(chainID uint64) (string, bool) {
	chain, ok := Chains[chainID]
	return chain.Name, ok
}
