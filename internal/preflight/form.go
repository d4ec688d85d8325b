package preflight

import (
	"context"
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Form is a transfer as a person types it.
type Form struct {
	Chain     string `json:"chainId,omitempty"` // an id or a name
	Sender    string `json:"sender"`
	Recipient string `json:"recipient"`
	Asset     string `json:"asset,omitempty"` // native, a listed symbol or an address
	Amount    string `json:"amount"`          // in whole tokens
}

// RequestFor turns a form into a request. That names no nonce, gas or fees, since a browser's wallet picks its own.
// What is wrong with a field gives a *request.Error that names it.
func (p Previewer) RequestFor(ctx context.Context, form Form) ([]byte, error) {
	// The error is ignored, since strings always encode.
	input, _ := json.Marshal(form)
	pay, err := p.read(ctx, input, new(Result))
	if blocked, isBlocked := errors.AsType[blockError](err); isBlocked {
		// The message will stand beside the field's label, which may have another name for it.
		cause := strings.TrimPrefix(strings.TrimSuffix(blocked.Message, "."), "The "+blocked.field+" ")
		if strings.HasPrefix(cause, "is ") {
			cause = "it " + cause
		}
		return nil, &request.Error{Field: blocked.field, Cause: errors.New(cause)}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		ChainID uint64         `json:"chainId"`
		From    string         `json:"from"`
		To      string         `json:"to"`
		Value   verdict.Amount `json:"value"`
		Data    hexutil.Bytes  `json:"data"`
		Expect  verdict.Expect `json:"expect"`
	}{ChainID: pay.tx.ChainID, From: pay.tx.From, To: pay.tx.To, Value: pay.tx.Value, Data: pay.tx.Data, Expect: pay.expectation()})
}
