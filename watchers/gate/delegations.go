package gate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/internal/request"
)

// object is a JSON object whose members are kept as they were written.
type object map[string]json.RawMessage

// member returns the member with that name, or nil. It refuses the name in another case, since nodes would read that too.
func (o object) member(name string) (json.RawMessage, error) {
	for written := range o {
		if written != name && strings.EqualFold(written, name) {
			return nil, fmt.Errorf("%s must be written in exactly this case", name)
		}
	}
	return o[name], nil
}

// delegatedCode has the code that EIP-7702 authorisations give the accounts that signed them.
type delegatedCode map[common.Address]hexutil.Bytes

var errOverrides = errors.New("its state overrides must be an object, with an object for each address")

// hideDelegations keeps signed EIP-7702 authorisations out of a read. Clients estimate a transaction's gas with its
// real ones, before it has a verdict, and whoever runs the node could submit them. The node gets placeholders,
// and state overrides that have the same effect.
func hideDelegations(call *jsonrpc.Call) *jsonrpc.Error {
	if len(call.Params) == 0 {
		return nil
	}
	var err error
	switch call.Method {
	case "eth_call", "eth_estimateGas", "eth_createAccessList":
		err = hideInCall(call)
	case "eth_simulateV1":
		err = hideInSimulation(call)
	}
	if err != nil {
		return jsonrpc.NewError(jsonrpc.InvalidParams, "not passed on: %v", err)
	}
	return nil
}

// hideInCall is for the methods that take a transaction, a block and state overrides.
func hideInCall(call *jsonrpc.Call) error {
	const blockParam, overridesParam = 1, 2
	var tx object
	if json.Unmarshal(call.Params[0], &tx) != nil {
		return errors.New("the transaction must be an object")
	}
	code := delegatedCode{}
	err := code.takeFrom(tx)
	if err != nil || len(code) == 0 {
		return err
	}
	call.Params[0] = encode(tx)
	if len(call.Params) == blockParam {
		call.Params = append(call.Params, encode("latest"))
	}
	if len(call.Params) == overridesParam {
		call.Params = append(call.Params, nil)
	}
	overrides, err := code.addTo(call.Params[overridesParam])
	call.Params[overridesParam] = overrides
	return err
}

func hideInSimulation(call *jsonrpc.Call) error {
	var options object
	if json.Unmarshal(call.Params[0], &options) != nil {
		return errors.New("the options must be an object, with blockStateCalls")
	}
	written, err := options.member("blockStateCalls")
	if err != nil {
		return err
	}
	var blocks []object
	if json.Unmarshal(written, &blocks) != nil {
		return errors.New("blockStateCalls must be a list of objects")
	}
	for _, block := range blocks {
		if err := hideInBlock(block); err != nil {
			return err
		}
	}
	options["blockStateCalls"] = encode(blocks)
	call.Params[0] = encode(options)
	return nil
}

func hideInBlock(block object) error {
	written, err := block.member("calls")
	if err != nil {
		return err
	}
	var txs []object
	if written != nil && json.Unmarshal(written, &txs) != nil {
		return errors.New("calls must be a list of objects")
	}
	code := delegatedCode{}
	for _, tx := range txs {
		if err := code.takeFrom(tx); err != nil {
			return err
		}
	}
	if len(code) == 0 {
		return nil
	}
	block["calls"] = encode(txs)
	block["stateOverrides"], err = code.addTo(block["stateOverrides"])
	return err
}

// takeFrom notes what a transaction's signed authorisations do, and puts placeholders in their place.
func (code delegatedCode) takeFrom(tx object) error {
	written, err := tx.member("authorizationList")
	if err != nil || written == nil {
		return err
	}
	authorizations, err := request.ParseAuthorizationList(written)
	if err != nil || len(authorizations) == 0 {
		return err
	}
	var placeholders []any
	for _, authorization := range authorizations {
		if signer := authorization.Signer; signer != nil {
			code[*signer] = chain.CodeOfDelegation(authorization.Address)
		}
		// The placeholder's signer is a new account. With its nonce the node applies it, and so charges no less gas than for the real one.
		authorization.Nonce = 0
		authorization.Signature = authorizationPlaceholder
		placeholders = append(placeholders, userop.AuthorizationRPC(authorization))
	}
	tx["authorizationList"] = encode(placeholders)
	return nil
}

// addTo returns the caller's state overrides, which may be nil, with the code added.
func (code delegatedCode) addTo(given json.RawMessage) (json.RawMessage, error) {
	var overrides map[common.Address]object
	if given != nil && json.Unmarshal(given, &overrides) != nil {
		return nil, errOverrides
	}
	if overrides == nil {
		overrides = map[common.Address]object{}
	}
	for account, delegation := range code {
		if overrides[account] == nil {
			overrides[account] = object{}
		}
		overrides[account]["code"] = encode(delegation)
	}
	return encode(overrides), nil
}

// encode is for values that always encode: JSON that has been read, and hex.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
