package signer

import (
	"bytes"
	"cmp"
	"errors"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
)

// txArgs is a transaction as JSON-RPC has it. A nil member is one that is left to fill in.
type txArgs struct {
	From    *common.Address `json:"from,omitzero"`
	ChainID *hexutil.Big    `json:"chainId,omitzero"`
	Type    *hexutil.Uint64 `json:"type,omitzero"`
	Nonce   *hexutil.Uint64 `json:"nonce,omitzero"`

	To    *recipient     `json:"to,omitzero"`
	Value *hexutil.Big   `json:"value,omitzero"`
	Data  *hexutil.Bytes `json:"data,omitzero"`
	Input *hexutil.Bytes `json:"input,omitzero"` // another name for Data

	Gas                  *hexutil.Uint64 `json:"gas,omitzero"`
	GasPrice             *hexutil.Big    `json:"gasPrice,omitzero"`
	MaxFeePerGas         *hexutil.Big    `json:"maxFeePerGas,omitzero"`
	MaxPriorityFeePerGas *hexutil.Big    `json:"maxPriorityFeePerGas,omitzero"`

	AccessList        types.AccessList             `json:"accessList,omitempty"`
	AuthorizationList []types.SetCodeAuthorization `json:"authorizationList,omitempty"`
}

// recipient is an address whose checksum is checked. The daemon gets only its bytes, so it cannot catch a mistyped one.
type recipient common.Address

func (r recipient) MarshalText() ([]byte, error) { return common.Address(r).MarshalText() }

func (r *recipient) UnmarshalText(text []byte) error {
	address := (*common.Address)(r)
	if err := address.UnmarshalText(text); err != nil {
		return err
	}
	digits := string(text[len("0x"):])
	hasChecksum := digits != strings.ToLower(digits) && digits != strings.ToUpper(digits)
	if hasChecksum && "0x"+digits != address.Hex() {
		return errors.New("the address has a wrong checksum")
	}
	return nil
}

// readTransaction reads the only parameter of a method that takes a transaction.
func (c *caller) readTransaction(params []jsontext.Value) (txArgs, error) {
	var args txArgs
	if err := readParams(params, &args); err != nil {
		return args, err
	}
	return c.checked(args)
}

// checked refuses members that disagree, and returns the rest with From, Value and Data set.
func (c *caller) checked(args txArgs) (txArgs, error) {
	if err := c.checkAccount(args.From); err != nil {
		return args, err
	}
	if id := args.ChainID; id != nil && !c.isChain(id.ToInt()) {
		return args, jsonrpc.NewError(jsonrpc.Rejected, "the transaction is for chain %s, and this URL for chain %d", id.ToInt(), c.chainID)
	}
	if args.Data != nil && args.Input != nil && !bytes.Equal(*args.Data, *args.Input) {
		return args, invalid("data and input differ; give one of them")
	}
	args.From = new(c.Key.Address())
	args.Value = cmp.Or(args.Value, new(hexutil.Big))
	args.Data = cmp.Or(args.Data, args.Input, new(hexutil.Bytes))
	args.Input = nil
	if args.To == nil && (len(*args.Data) == 0 || len(args.AuthorizationList) > 0) {
		return args, invalid("the transaction has no to")
	}
	return args, args.checkType()
}

func (c *caller) isChain(id *big.Int) bool { return id.IsUint64() && id.Uint64() == c.chainID }

// checkType refuses members that no transaction has together, or none of the type that is stated.
func (args txArgs) checkType() error {
	isSetCode := len(args.AuthorizationList) > 0
	hasDynamicFee := args.MaxFeePerGas != nil || args.MaxPriorityFeePerGas != nil
	if args.GasPrice != nil && (hasDynamicFee || isSetCode) {
		return invalid("gasPrice cannot go with maxFeePerGas, maxPriorityFeePerGas or authorizationList")
	}
	if args.Type == nil {
		return nil
	}
	fits, isSupported := map[hexutil.Uint64]bool{
		types.LegacyTxType:     !hasDynamicFee && !isSetCode && len(args.AccessList) == 0,
		types.AccessListTxType: !hasDynamicFee && !isSetCode,
		types.DynamicFeeTxType: args.GasPrice == nil && !isSetCode,
		types.SetCodeTxType:    isSetCode,
	}[*args.Type]
	if !isSupported {
		return invalid("the signer signs transactions of types 0, 1, 2 and 4, not %d", *args.Type)
	}
	if !fits {
		return invalid("a transaction of type %d cannot have the members that are given", *args.Type)
	}
	return nil
}

// transaction needs every member filled in: the nonce, the gas, and either kind of fee.
func (args txArgs) transaction(chainID uint64) *types.Transaction {
	id := new(big.Int).SetUint64(chainID)
	nonce := uint64(*args.Nonce)
	gas := uint64(*args.Gas)
	to := (*common.Address)(args.To)
	value := args.Value.ToInt()
	feeCap := args.MaxFeePerGas.ToInt()
	tip := args.MaxPriorityFeePerGas.ToInt()
	switch {
	case len(args.AuthorizationList) > 0:
		// A hexutil.Big has at most 256 bits, and fillFees holds a fee to that too.
		return types.NewTx(&types.SetCodeTx{
			ChainID: uint256.NewInt(chainID), Nonce: nonce, Gas: gas, To: *to, Value: uint256.MustFromBig(value), Data: *args.Data,
			GasFeeCap: uint256.MustFromBig(feeCap), GasTipCap: uint256.MustFromBig(tip),
			AccessList: args.AccessList, AuthList: args.AuthorizationList,
		})
	case args.GasPrice == nil:
		return types.NewTx(&types.DynamicFeeTx{
			ChainID: id, Nonce: nonce, Gas: gas, To: to, Value: value, Data: *args.Data,
			GasFeeCap: feeCap, GasTipCap: tip, AccessList: args.AccessList,
		})
	case len(args.AccessList) > 0 || args.hasType(types.AccessListTxType):
		return types.NewTx(&types.AccessListTx{
			ChainID: id, Nonce: nonce, Gas: gas, To: to, Value: value, Data: *args.Data,
			GasPrice: args.GasPrice.ToInt(), AccessList: args.AccessList,
		})
	default:
		return types.NewTx(&types.LegacyTx{Nonce: nonce, Gas: gas, To: to, Value: value, Data: *args.Data, GasPrice: args.GasPrice.ToInt()})
	}
}

func (args txArgs) hasType(txType hexutil.Uint64) bool {
	return args.Type != nil && *args.Type == txType
}

// argsOf spells out a request's transaction for an upstream signer.
func argsOf(request client.Request) txArgs {
	tx := request.Tx
	args := txArgs{
		From:              &request.From,
		ChainID:           (*hexutil.Big)(new(big.Int).SetUint64(request.ChainID)),
		Type:              new(hexutil.Uint64(tx.Type())),
		Nonce:             new(hexutil.Uint64(tx.Nonce())),
		To:                (*recipient)(tx.To()),
		Value:             (*hexutil.Big)(tx.Value()),
		Data:              new(hexutil.Bytes(tx.Data())),
		Gas:               new(hexutil.Uint64(tx.Gas())),
		AccessList:        tx.AccessList(),
		AuthorizationList: tx.SetCodeAuthorizations(),
	}
	if tx.Type() < types.DynamicFeeTxType {
		args.GasPrice = (*hexutil.Big)(tx.GasPrice())
	} else {
		args.MaxFeePerGas = (*hexutil.Big)(tx.GasFeeCap())
		args.MaxPriorityFeePerGas = (*hexutil.Big)(tx.GasTipCap())
	}
	return args
}
