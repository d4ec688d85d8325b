package signer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

// userRejected is the code of EIP-1193 for a request that a person has turned down.
const userRejected = 4001

// upstreamKey is a key behind a JSON-RPC signer, such as geth, anvil or Web3Signer. That signer is asked only to sign, never to send.
type upstreamKey struct {
	endpoint
	address common.Address
}

// UpstreamKey returns the key of an address at a JSON-RPC signer. The address may be zero if that signer has only one.
func UpstreamKey(ctx context.Context, url string, address common.Address) (Key, error) {
	upstream := endpoint{name: "the upstream signer", url: url, http: newHTTPClient()}
	var accounts []common.Address
	if err := upstream.call(ctx, &accounts, "eth_accounts"); err != nil {
		return nil, upstreamFailure(err)
	}
	isNamed := address != common.Address{}
	switch {
	case slices.Contains(accounts, address):
		return upstreamKey{endpoint: upstream, address: address}, nil
	case isNamed:
		return nil, fmt.Errorf("the upstream signer has no key for %s", address)
	case len(accounts) == 0:
		return nil, errors.New("the upstream signer has no key")
	case len(accounts) > 1:
		return nil, fmt.Errorf("the upstream signer has %d keys; choose one with --address, such as %s", len(accounts), accounts[0])
	default:
		return upstreamKey{endpoint: upstream, address: accounts[0]}, nil
	}
}

func (k upstreamKey) Address() common.Address { return k.address }

func (k upstreamKey) sign(ctx context.Context, request client.Request, _ common.Hash) (signature []byte, err error) {
	switch {
	case request.Tx != nil:
		signature, err = k.signTransaction(ctx, request)
	case request.TypedData != nil:
		signature, err = k.signTypedData(ctx, request.TypedData)
	case request.Message != nil:
		// All three have eth_sign, with the prefix of EIP-191. Web3Signer has no personal_sign.
		signature, err = k.signData(ctx, "eth_sign", hexutil.Bytes(request.Message))
	default:
		return nil, errors.New("an upstream signer signs only transactions, typed data and messages")
	}
	if err != nil {
		return nil, upstreamFailure(err)
	}
	return signature, nil
}

// signTransaction takes only the signature from the answer, so a field that the upstream has changed can never be sent.
func (k upstreamKey) signTransaction(ctx context.Context, request client.Request) ([]byte, error) {
	var answer jsontext.Value
	if err := k.call(ctx, &answer, "eth_signTransaction", argsOf(request)); err != nil {
		return nil, err
	}
	// geth answers with an object, and the others with the bytes alone.
	var signed struct {
		Raw hexutil.Bytes `json:"raw"`
	}
	var target any = &signed.Raw
	if answer.Kind() == jsontext.KindBeginObject {
		target = &signed
	}
	var tx types.Transaction
	if json.Unmarshal(answer, target) != nil || tx.UnmarshalBinary(signed.Raw) != nil {
		return nil, errors.New("the upstream signer's answer is no signed transaction")
	}
	v, r, s := tx.RawSignatureValues()
	parity := byte(v.Bit(0))
	if tx.Type() == types.LegacyTxType {
		// Here v is the parity plus an odd number.
		parity ^= 1
	}
	return slices.Concat(common.BigToHash(r).Bytes(), common.BigToHash(s).Bytes(), []byte{parity}), nil
}

// signTypedData tries both names of the method. Web3Signer hands one that it lacks to its node, so any error may mean that.
func (k upstreamKey) signTypedData(ctx context.Context, data []byte) ([]byte, error) {
	signature, err := k.signData(ctx, "eth_signTypedData_v4", string(data))
	refusal, isRefused := errors.AsType[*jsonrpc.Error](err)
	if !isRefused || refusal.Code == userRejected {
		return signature, err
	}
	return k.signData(ctx, "eth_signTypedData", jsontext.Value(data))
}

func (k upstreamKey) signData(ctx context.Context, method string, data any) ([]byte, error) {
	var signature hexutil.Bytes
	if err := k.call(ctx, &signature, method, k.address, data); err != nil {
		return nil, err
	}
	if len(signature) == crypto.SignatureLength && signature[crypto.RecoveryIDOffset] >= parityOffset {
		signature[crypto.RecoveryIDOffset] -= parityOffset
	}
	return signature, nil
}

// upstreamFailure keeps an upstream's error from passing for the node's, or for the daemon's.
func upstreamFailure(err error) error {
	if refusal, isRefused := errors.AsType[*jsonrpc.Error](err); isRefused {
		return fmt.Errorf("the upstream signer answered error %d, %s", refusal.Code, verdict.Quote(refusal.Message))
	}
	if failure, isHTTP := errors.AsType[*client.APIError](err); isHTTP {
		return fmt.Errorf("the upstream signer answered with HTTP status %d", failure.Status)
	}
	return err
}
