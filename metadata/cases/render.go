package cases

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata"
)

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
	return Call{Container: in, Data: tx.Data()}, nil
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
