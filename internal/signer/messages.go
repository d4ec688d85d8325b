package signer

import (
	"context"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/abi"
)

// parityOffset is what wallets add to the parity of a message's signature.
const parityOffset = 27

func (c *caller) personalSign(ctx context.Context, params []jsontext.Value) (any, error) {
	var text string
	var account common.Address
	targets := []any{&text, &account}
	// Some clients add the password that once unlocked a node's key. It is read, and never used.
	if len(params) == len(targets)+1 {
		targets = append(targets, new(string))
	}
	if err := readParams(params, targets...); err != nil {
		return nil, err
	}
	return c.signMessage(ctx, account, text)
}

// ethSign is personalSign with its parameters the other way round. It adds the prefix of EIP-191 too, so it signs no bare hash.
func (c *caller) ethSign(ctx context.Context, params []jsontext.Value) (any, error) {
	var account common.Address
	var text string
	if err := readParams(params, &account, &text); err != nil {
		return nil, err
	}
	return c.signMessage(ctx, account, text)
}

// signMessage reads a message as wallets do: 0x starts bytes, and all else is text.
func (c *caller) signMessage(ctx context.Context, account common.Address, text string) (hexutil.Bytes, error) {
	message := []byte(text)
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X") {
		var err error
		message, err = hexutil.Decode(text)
		if err != nil {
			return nil, invalid("the message starts with 0x, but is not hex: %v", err)
		}
	}
	if len(message) == common.HashLength {
		return c.signHash(ctx, account, common.Hash(message))
	}
	return c.signData(ctx, account, client.Request{Message: message})
}

func (c *caller) signTypedData(ctx context.Context, params []jsontext.Value) (any, error) {
	var account common.Address
	var document jsontext.Value
	if err := readParams(params, &account, &document); err != nil {
		return nil, err
	}
	// Most clients send the document as a string.
	var text string
	if json.Unmarshal(document, &text) == nil {
		document = jsontext.Value(text)
	}
	data, err := abi.ParseTypedData(document)
	if err != nil {
		return nil, invalid("%v", err)
	}
	// The normal form has only what is signed, so the daemon and an upstream signer cannot read it in two ways.
	normal, err := data.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return c.signData(ctx, account, client.Request{TypedData: normal})
}

// signData signs what is not a transaction, and returns the signature as wallets do.
func (c *caller) signData(ctx context.Context, account common.Address, request client.Request) (hexutil.Bytes, error) {
	if err := c.checkAccount(&account); err != nil {
		return nil, err
	}
	signature, err := holding(ctx, c, func() ([]byte, error) { return c.sign(ctx, request) })
	if err != nil {
		return nil, err
	}
	signature[crypto.RecoveryIDOffset] += parityOffset
	return signature, nil
}
