package cases

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata"
)

// maxEmbedded bounds the calls within one case, and so their depth.
const maxEmbedded = 1000

// Call is a case's transaction.
type Call struct {
	metadata.Container
	Data []byte
}

func (c *Case) render() (metadata.Rendering, error) {
	if c.err == nil && c.TypedData != nil {
		return c.renderMessage()
	}
	call, err := c.Call()
	if err != nil {
		return metadata.Rendering{}, err
	}
	return c.Render(call)
}

// Call reads the case's raw transaction.
func (c *Case) Call() (Call, error) {
	if c.err != nil {
		return Call{}, c.err
	}
	tx, err := request.DecodeRaw(c.RawTx)
	switch {
	case err != nil:
		return Call{}, fmt.Errorf("rawTx: %w", err)
	case tx.To() == nil || !tx.Chain.IsUint64():
		return Call{}, errors.New("rawTx needs a recipient, and a chain id of at most 64 bits")
	}
	in := metadata.Container{ChainID: tx.Chain.Uint64(), From: cmp.Or(c.From, tx.From), To: *tx.To(), Value: tx.Value()}
	return Call{in, tx.Data()}, nil
}

// Render finds a call's format in the descriptor under test, decodes the call
// and renders it.
func (c *Case) Render(call Call) (metadata.Rendering, error) {
	return (&env{suite: c.suite}).render(c.suite.subject, call)
}

func (c *Case) renderMessage() (metadata.Rendering, error) {
	data, err := abi.ParseExample(c.TypedData)
	if err != nil {
		return metadata.Rendering{}, err
	}
	in := metadata.Container{From: c.From}
	in.To, _ = data.VerifyingContract()
	if id := metadata.DomainChain(data); id != nil {
		in.ChainID = id.Uint64()
	}
	format := c.suite.subject.Message(in.ChainID, data)
	if format == nil {
		return metadata.Rendering{}, errors.New("the descriptor does not bind this domain and type")
	}
	in.EnvTokensOnly = true
	return format.Render(data.Message, in, &env{suite: c.suite})
}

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
	metadata.Blank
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
	if e.embedded++; e.embedded > maxEmbedded {
		return nil, false
	}
	in := metadata.Container{ChainID: call.ChainID, From: call.From, To: call.To, Value: call.Value}
	rendering, err := e.render(e.checkout, Call{in, call.Data})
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
