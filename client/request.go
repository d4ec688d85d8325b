package client

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// Request is something that a wallet is about to sign. It has exactly one of the forms from Tx to SafeTx.
type Request struct {
	ChainID uint64
	// From is the account whose key signs. A signed Tx, a UserOperation and a SafeTx can do without it.
	From common.Address

	Tx            *types.Transaction          // with its nonce, gas and fees; signed or not
	Calls         []verdict.BatchCall         // an EIP-5792 batch
	TypedData     []byte                      // EIP-712, as the JSON that eth_signTypedData_v4 takes
	Message       []byte                      // the bytes that personal_sign takes; nil is no message
	Authorization *types.SetCodeAuthorization // EIP-7702
	UserOperation *verdict.UserOperation      // ERC-4337, with its EntryPoint
	SafeTx        *verdict.SafeTx             // with its Safe

	// EntryPointVersion is needed only for an EntryPoint that is not at its release's usual address.
	EntryPointVersion digest.EntryPointVersion
	// SafeVersion is needed only for a Safe that is older than 1.3.0.
	SafeVersion digest.SafeVersion

	Note   string          // text for the operator
	Expect *verdict.Expect // what the request is meant to do; anything else stops it
	X402   *X402           // the quote that TypedData pays
	DryRun bool            // judge it, but authorise and reserve nothing
	// WillRetry promises to sign only a direct answer to Check, and so to ask again once the operator has approved.
	WillRetry bool
}

// X402 is the quote that an x402 payment answers.
type X402 struct {
	URL      string         `json:"url"`
	Quote    jsontext.Value `json:"quote"`             // the JSON of the 402 answer's PaymentRequired, of version 1 or 2
	Purchase string         `json:"purchase,omitzero"` // an id that is the same for every try at one purchase
}

// Hash returns what the key signs, computed here. Nothing signs a batch as a whole, so for Calls it is the verdict's digest.
func (r Request) Hash() (common.Hash, error) {
	asked, err := r.prepare()
	if err != nil {
		return common.Hash{}, err
	}
	return asked.hash, nil
}

// prepared is a request as the guard reads it, and the hash that a verdict must name to authorise it.
type prepared struct {
	hash common.Hash

	ChainID   uint64          `json:"chainId"`
	From      common.Address  `json:"from,omitzero"`
	Note      string          `json:"note,omitzero"`
	Expect    *verdict.Expect `json:"expect,omitzero"`
	X402      *X402           `json:"x402,omitzero"`
	DryRun    bool            `json:"dryRun,omitzero"`
	WillRetry bool            `json:"willRetry,omitzero"`

	RawTx         hexutil.Bytes               `json:"rawTx,omitzero"`
	Calls         []verdict.BatchCall         `json:"calls,omitzero"`
	TypedData     jsontext.Value              `json:"typedData,omitzero"`
	Message       hexutil.Bytes               `json:"message,omitzero"`
	Authorization *types.SetCodeAuthorization `json:"authorization,omitzero"`
	EntryPoint    *common.Address             `json:"entryPoint,omitzero"`
	UserOperation *wireOperation              `json:"userOperation,omitzero"`
	Safe          *common.Address             `json:"safe,omitzero"`
	SafeTx        *wireSafeTx                 `json:"safeTx,omitzero"`
}

func (r Request) prepare() (*prepared, error) {
	if r.ChainID == 0 {
		return nil, errors.New("the request has no ChainID")
	}
	if count := r.countForms(); count != 1 {
		const forms = "Tx, Calls, TypedData, Message, Authorization, UserOperation and SafeTx"
		return nil, fmt.Errorf("the request must have exactly one of %s, but has %d", forms, count)
	}
	p := &prepared{ChainID: r.ChainID, From: r.From, Note: r.Note, Expect: r.Expect, X402: r.X402, DryRun: r.DryRun, WillRetry: r.WillRetry}
	if err := p.setForm(r); err != nil {
		return nil, err
	}
	// The hash of a contract's operation names the account. Any other could be judged for one wallet, and signed by another.
	namesAccount := r.UserOperation != nil || r.SafeTx != nil
	if p.From == (common.Address{}) && !namesAccount {
		return nil, errors.New("the request has no From")
	}
	return p, nil
}

func (r Request) countForms() (count int) {
	for _, isSet := range []bool{
		r.Tx != nil, r.Calls != nil, r.TypedData != nil, r.Message != nil, r.Authorization != nil, r.UserOperation != nil, r.SafeTx != nil,
	} {
		if isSet {
			count++
		}
	}
	return count
}

func (p *prepared) setForm(r Request) (err error) {
	switch {
	case r.Tx != nil:
		err = p.setTransaction(r.Tx)
	case r.Calls != nil:
		p.Calls = r.Calls
		p.hash, err = digest.Batch(r.ChainID, &r.From, r.Calls)
	case r.TypedData != nil:
		p.TypedData = r.TypedData
		p.hash, err = hashTypedData(r.TypedData)
	case r.Message != nil:
		p.Message = r.Message
		p.hash = common.Hash(accounts.TextHash(r.Message))
	case r.Authorization != nil:
		p.Authorization = r.Authorization
		p.hash = r.Authorization.SigHash()
	case r.UserOperation != nil:
		err = p.setOperation(r.UserOperation, r.EntryPointVersion)
	case r.SafeTx != nil:
		p.setSafeTx(r.SafeTx, cmp.Or(r.SafeVersion, digest.LatestSafe))
	}
	return err
}

func (p *prepared) encode() ([]byte, error) {
	// A note is only shown, so a stray byte in it must not stop a payment. Typed data has been read strictly by now.
	body, err := json.Marshal(p, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	return body, nil
}
