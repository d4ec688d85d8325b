package accounts

import (
	"cmp"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func readEntryPoint(c *protocol.Call, function string) {
	switch function {
	case "depositTo":
		c.IsValueRead = true
		payEntryPoint(c, c.From, c.Value)
		c.Credit(c.From, c.Arg("account").Address())
	case "withdrawTo":
		c.Credit(c.From, c.Arg("recipient").Address())
	case "handleOps":
		var operations []protocol.Node
		for _, fields := range c.Arg("ops").Items() {
			op := userop.Op{UserOperation: request.UserOperationOf(c.To, fields), Version: c.Network.Canonical(c.To).Role}
			operations = append(operations, readOperation(c.Reader, op, verdict.TrustBuiltin))
			// Here, unlike in a simulation of one operation, the sender is seen to pay for its gas.
			payEntryPoint(c, op.Sender, op.MaxGas().Times(op.MaxFeePerGas))
		}
		c.Wrap(operations)
	}
}

func payEntryPoint(c *protocol.Call, payer common.Address, most verdict.Amount) {
	outlay := job.Outlay{Token: c.Network.NativeToken(), Most: &most}
	c.Exchange(job.Exchange{Payer: payer, Via: c.To, Sort: job.Fixed, Gives: []job.Outlay{outlay}})
}

// ReadOperation reads a user operation that is the request itself.
func ReadOperation(r *protocol.Reader, operation *verdict.UserOperation) protocol.Node {
	role := r.Network.Canonical(operation.EntryPoint).Role
	version := r.Job.Versions.EntryPoint
	isDeployed := r.Identify(operation.EntryPoint).Kind != verdict.EOA
	trust := verdict.TrustNone
	if isDeployed && role == version && userop.IsEntryPoint(r.Network, operation.EntryPoint) {
		trust = verdict.TrustBuiltin
	}
	return readOperation(r, userop.Op{UserOperation: operation, Version: cmp.Or(version, role)}, trust)
}

func readOperation(r *protocol.Reader, op userop.Op, trust verdict.Trust) protocol.Node {
	r.ActFor(op.Sender)
	node, _ := r.ReadWith(protocol.Frame{From: op.Sender, To: op.EntryPoint}, func(c *protocol.Call) {
		c.Shown.Function = "UserOperation"
		c.Shown.Intent = "Run a user operation"
		c.Shown.Trust = trust
		c.Reading = job.Reading{What: "the user operation", Stated: true}
		c.Show("Account", c.Name(op.Sender))
		c.Show("Nonce", op.Nonce.String())
		if factory, _ := op.Factory(); len(op.InitCode) > 0 && factory != userop.Marker7702 {
			c.Show("Created by", c.Name(factory))
		}
		if paymaster := op.Paymaster(); paymaster != (common.Address{}) {
			c.Show("Paymaster", c.Name(paymaster))
			// What it charges in tokens is stated nowhere, so only a trusted one may charge any.
			c.Reading.Stated = !c.IsTrusted(paymaster)
		}
		c.Say("Run a user operation that makes no call")
		if len(op.CallData) > 0 {
			c.Wrap(c.ReadAll(protocol.Frame{From: op.EntryPoint, To: op.Sender, Data: op.CallData}))
		}
	})
	return node
}
