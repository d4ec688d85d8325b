package simulate

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// errNeedsNode reports a run whose outcome in our EVM would mean nothing.
var errNeedsNode = errors.New("only the chain's node can run it")

// engine runs one transaction, free of charge: the fee is worked out apart, so
// that it never mixes with the effects.
type engine interface {
	name() string
	run(context.Context) (*run, error)
	// compare puts queries to contracts, before and after the transaction.
	compare(context.Context, []chain.Query) (comparison, error)
}

type comparison struct{ before, after map[chain.Query]chain.Answer }

// run is what a transaction did, without whatever it undid.
type run struct {
	failure string // empty when it succeeded
	output  []byte
	gasUsed uint64
	gasPeak uint64 // before refunds, so the least gas limit that could do

	logs     []eventLog
	payments []payment
	called   []common.Address // the accounts whose storage may have changed
}

type eventLog struct {
	Address common.Address `json:"address"`
	Topics  []common.Hash  `json:"topics"`
	Data    hexutil.Bytes  `json:"data"`
}

// payment is a movement of the chain's coin.
type payment struct {
	from, to common.Address
	amount   *big.Int
}

func (r *run) coinChange(holder common.Address) *big.Int {
	change := new(big.Int)
	for _, p := range r.payments {
		if p.from == holder {
			change.Sub(change, p.amount)
		}
		if p.to == holder {
			change.Add(change, p.amount)
		}
	}
	return change
}

// frame is a call and the calls that it made, in the shape of geth's callTracer.
type frame struct {
	Type    string         `json:"type"`
	From    common.Address `json:"from"`
	To      common.Address `json:"to"`
	Value   *hexutil.Big   `json:"value"`
	GasUsed hexutil.Uint64 `json:"gasUsed"`
	Output  hexutil.Bytes  `json:"output"`
	Error   string         `json:"error"`
	Logs    []eventLog     `json:"logs"`
	Calls   []*frame       `json:"calls"`
}

// add takes in a frame and all below it, unless it was reverted.
func (r *run) add(f *frame) {
	if f.Error != "" || f.Type == "STATICCALL" {
		return
	}
	if f.Type != "DELEGATECALL" && f.Type != "CALLCODE" { // these borrow code, and stay in the caller's account
		r.called = append(r.called, f.To)
		if f.Value != nil && f.Value.ToInt().Sign() > 0 {
			r.payments = append(r.payments, payment{f.From, f.To, f.Value.ToInt()})
		}
	}
	r.logs = append(r.logs, f.Logs...)
	for _, inner := range f.Calls {
		r.add(inner)
	}
}

// commonErrors are the custom errors of ERC-6093, and a few more that wallets often meet.
var commonErrors = []string{
	"ERC20InsufficientBalance(address,uint256,uint256)", "ERC20InsufficientAllowance(address,uint256,uint256)",
	"ERC20InvalidReceiver(address)", "ERC20InvalidSpender(address)",
	"ERC721NonexistentToken(uint256)", "ERC721IncorrectOwner(address,uint256,address)",
	"ERC721InsufficientApproval(address,uint256)", "ERC721InvalidReceiver(address)",
	"ERC1155InsufficientBalance(address,uint256,uint256,uint256)", "ERC1155MissingApprovalForAll(address,address)",
	"OwnableUnauthorizedAccount(address)", "EnforcedPause()", "AllowanceExpired(uint256)", "InsufficientAllowance(uint256)",
	"V2TooLittleReceived()", "V3TooLittleReceived()", "V3TooMuchRequested()", "TransactionDeadlinePassed()",
}

// explain words a failure from its revert data, or else from the EVM's message.
func explain(data []byte, message string) string {
	if reason, err := abi.UnpackRevert(data); err == nil {
		return "it reverts with " + verdict.Quote(reason)
	}
	if len(data) < 4 {
		if message == "execution reverted" {
			return "it reverts, and gives no reason"
		}
		return "it stops with " + verdict.Quote(message)
	}
	for _, signature := range commonErrors {
		if string(chain.Selector(signature)) == string(data[:4]) {
			return "it reverts with " + signature
		}
	}
	return fmt.Sprintf("it reverts with custom error %#x", data[:4])
}
