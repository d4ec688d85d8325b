package preflight

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// UnsignedTx is a transaction for a wallet. A draft has no nonce and no fees.
type UnsignedTx struct {
	From     string         `json:"from"` // with its checksum, as is To
	To       string         `json:"to"`
	Value    verdict.Amount `json:"value"`
	Data     hexutil.Bytes  `json:"data"`
	GasLimit uint64         `json:"gasLimit,string"`
	ChainID  uint64         `json:"chainId"`

	Nonce                *uint64         `json:"nonce,omitempty"`
	GasPrice             *verdict.Amount `json:"gasPrice,omitempty"`
	MaxFeePerGas         *verdict.Amount `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas *verdict.Amount `json:"maxPriorityFeePerGas,omitempty"`
}

// payment is a transfer whose words have been read, and the transaction that makes it.
type payment struct {
	client            *chain.Client
	sender, recipient common.Address
	asset             verdict.Asset
	amount            verdict.DecimalAmount
	target            common.Address // the recipient, or the token
	tx                UnsignedTx
}

func (p Previewer) read(ctx context.Context, input []byte, result *Result) (*payment, error) {
	transfer, err := request.ParseTransfer(input, p.Service.Context(ctx))
	result.Transfer = transfer
	result.Flags.NoPrivateKeys = transfer.Screened
	result.Flags.NoSigning = err == nil
	if err != nil {
		return nil, err
	}
	pay := &payment{client: p.Chains[transfer.ChainID]}
	pay.amount, err = verdict.ParseWhole(transfer.Amount)
	if err != nil {
		return nil, &request.Error{Field: "amount", Cause: err}
	}
	pay.asset, err = request.Asset(transfer.Asset, pay.client.Network)
	if err != nil {
		return nil, &request.Error{Field: "asset", Cause: err}
	}
	var senderErr, recipientErr error
	pay.sender, senderErr = parseParty("sender", transfer.Sender)
	pay.recipient, recipientErr = parseParty("recipient", transfer.Recipient)
	if err := cmp.Or(senderErr, recipientErr); err != nil {
		return nil, err
	}
	units, err := pay.units(ctx)
	if err != nil {
		return nil, err
	}
	result.Flags.DecimalStrings = true
	if units.Sign() == 0 {
		return nil, invalidf("amount", "The amount is zero, so there is nothing to transfer.")
	}
	pay.build(units)
	return pay, pay.adopt(transfer.Tx)
}

// parseParty sorts mistakes as Moss does: what has the shape of an address is blocked, and anything else is malformed.
func parseParty(field, text string) (common.Address, error) {
	address, err := request.Address(text)
	hasAddressShape := strings.HasPrefix(text, "0x") && common.IsHexAddress(text)
	switch {
	case err != nil && !hasAddressShape:
		return address, &request.Error{Field: field, Cause: err}
	case err != nil:
		return address, invalidf(field, "The %s %s.", field, err)
	case address == common.Address{}:
		return address, invalidf(field, "The %s is the zero address, which nobody controls; check it.", field)
	}
	return address, nil
}

// units converts the amount, and never rounds.
func (pay *payment) units(ctx context.Context) (verdict.Amount, error) {
	token, err := pay.token(ctx)
	if err != nil {
		return verdict.Amount{}, err
	}
	units, hasDecimals := pay.amount.Units(token)
	if !hasDecimals {
		return verdict.Amount{}, invalidf("asset",
			"%s tells no decimals on %s, so whole tokens cannot be counted; check the address and the chain.",
			pay.asset.Address(), pay.client.Network.Name)
	}
	if !units.IsInt() {
		return verdict.Amount{}, invalidf("amount", "The amount %s is finer than the %d decimals of %s; round it yourself.",
			pay.amount, *token.Decimals, token.Name())
	}
	if units.Num().BitLen() > 256 {
		return verdict.Amount{}, invalidf("amount", "The amount %s is more than a transaction can carry.", pay.amount)
	}
	return verdict.NewAmount(units.Num()), nil
}

func (pay *payment) token(ctx context.Context) (verdict.Token, error) {
	if pay.asset == verdict.Native {
		return pay.client.Network.NativeToken(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	head, err := pay.client.Head(ctx)
	if err != nil {
		return verdict.Token{}, err
	}
	tokens, err := pay.client.At(head).Tokens(ctx, pay.asset)
	return tokens[pay.asset].Token, err
}

// expectation states the intent, so that the pipeline holds the effects to it and signs it.
func (pay *payment) expectation() verdict.Expect {
	return verdict.Expect{Out: []verdict.Expected{{Asset: pay.asset, Max: pay.amount, To: &pay.recipient}}}
}

func (pay *payment) build(units verdict.Amount) {
	pay.tx = UnsignedTx{From: pay.sender.Hex(), ChainID: pay.client.Network.ID}
	if pay.asset == verdict.Native {
		pay.target = pay.recipient
		pay.tx.Value = units
		pay.tx.GasLimit = params.TxGas
	} else {
		pay.target = pay.asset.Address()
		pay.tx.GasLimit = ampleGas
		pay.tx.Data = chain.Calldata("transfer(address,uint256)", chain.AddressWord(pay.recipient), chain.NumberWord(units.Big()))
	}
	pay.tx.To = pay.target.Hex()
}

// adopt holds the caller's own transaction to the transfer, and keeps its nonce and fees.
func (pay *payment) adopt(given *verdict.Subject) error {
	if given == nil {
		return nil
	}
	var differing []string
	for field, agrees := range map[string]bool{
		"chainId":             given.ChainID == pay.tx.ChainID && given.SignsForChain == nil,
		"from":                given.From != nil && *given.From == pay.sender,
		"to":                  given.To != nil && *given.To == pay.target,
		"value":               given.Value.Cmp(pay.tx.Value) == 0,
		"data":                bytes.Equal(given.Data, pay.tx.Data),
		"accessList":          len(given.AccessList) == 0,
		"authorizationList":   len(given.AuthorizationList) == 0,
		"blobVersionedHashes": len(given.BlobHashes) == 0 && given.MaxFeePerBlobGas == nil,
	} {
		if !agrees {
			differing = append(differing, field)
		}
	}
	if len(differing) > 0 {
		slices.Sort(differing)
		return blockf(intentMismatch, "unsignedTx differs from the transfer that is described, in %s; do not sign it.",
			strings.Join(differing, ", "))
	}
	pay.tx.Nonce = given.Nonce
	pay.tx.GasPrice = given.GasPrice
	pay.tx.MaxFeePerGas = given.MaxFeePerGas
	pay.tx.MaxPriorityFeePerGas = given.MaxPriorityFeePerGas
	return nil
}
