// Package permit2 reads Uniswap's Permit2, which keeps allowances for any token and takes signed transfers.
package permit2

import (
	"embed"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// Role is Permit2's.
const Role chain.Role = "permit2"

//go:embed *.json
var files embed.FS

// Protocol is Permit2.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: Role, Name: "Permit2",
		// It only hashes a witness, so nothing of its own makes a spender pay an order's outputs.
		Can:        chain.BehaveAsWritten&^chain.EnforceReturns | chain.HoldAllowances,
		Addresses:  protocol.Addresses{protocol.EveryChain: {chain.Permit2.Hex()}},
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "permit2"), Read: readCall}},
		FormatOf:   formatOf,
	}},
	Messages: messages,
}

func readCall(c *protocol.Call, function string) {
	owner := c.Arg("owner").Address()
	switch function {
	case "approve":
		c.Grant(verdict.Permit2Allowance, c.From, c.Arg("spender").Address(), c.Token(c.Arg("token").Address()), c.Amount("amount"))
	case "lockdown":
		for _, revoked := range c.Args.Index(0).Items() {
			c.Grant(verdict.Permit2Allowance, c.From, revoked.Index(1).Address(), c.Token(revoked.Index(0).Address()), verdict.Amount{})
		}
	case "permit":
		ReadAllowances(c, owner, c.Arg("permit"))
	case "transferFrom":
		for _, transfer := range Transfers(c) {
			token := c.Token(transfer.Field("token").Address())
			c.Transfer(token, transfer.Field("from").Address(), transfer.Field("to").Address(), protocol.AmountOf(transfer.Field("amount")))
		}
	case "permitTransferFrom":
		permitted := protocol.ListOf(c.Arg("permit").Field("permitted"))
		transfers := protocol.ListOf(c.Arg("transfer"))
		for i, transfer := range transfers[:min(len(permitted), len(transfers))] {
			token := c.Token(permitted[i].Field("token").Address())
			c.Transfer(token, owner, transfer.Field("to").Address(), protocol.AmountOf(transfer.Field("requestedAmount")))
		}
	}
}

// Transfers returns the transfers of a call that has either a list of them, or the members of one.
func Transfers(c *protocol.Call) []abi.Value {
	if batch := c.Arg("transfers"); batch.Valid() {
		return batch.Items()
	}
	return []abi.Value{c.Args}
}

// ReadAllowances reads a PermitSingle or a PermitBatch.
func ReadAllowances(c *protocol.Call, owner common.Address, permit abi.Value) {
	spender := permit.Field("spender").Address()
	for _, details := range protocol.ListOf(permit.Field("details")) {
		token := c.Token(details.Field("token").Address())
		c.Grant(verdict.Permit2Allowance, owner, spender, token, protocol.AmountOf(details.Field("amount"))).Signed = true
	}
}
