package decode

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// passValue accounts for the value of a call to a wrapper: it is a payment to that wrapper.
func (c *call) passValue() {
	if c.value.Sign() > 0 {
		c.transfer(c.network.NativeToken(), c.from, c.to, c.value)
	}
}

// multicall reads calls that a contract makes to itself, for the same caller.
// Any contract can have such a function, so it is trusted no more than they are.
func (c *call) multicall(string) {
	var frames []frame
	for _, data := range c.arg("data").Items() {
		frames = append(frames, frame{from: c.from, to: c.to, data: data.Bytes()})
	}
	if c.hold(c.calls(frames)...); len(frames) == 0 {
		c.undecoded("it holds no call")
	}
}

// aggregate reads Multicall3, which makes each call in its own name.
func (c *call) aggregate(string) {
	var frames []frame
	for _, inner := range c.arg("calls").Items() {
		frames = append(frames, frame{from: c.to, to: inner.Field("target").Address(), value: amountOf(inner.Field("value")), data: inner.Field("callData").Bytes()})
	}
	c.hold(c.calls(frames)...)
	c.say("Have Multicall3 act in its own name: %s", c.sentence)
	c.passValue()
}

// accountCall reads the ways in which a smart account is told to make calls.
func (c *call) accountCall(string) {
	c.act(c.to)
	c.passValue()
	var frames []frame
	switch to := c.arg("to"); {
	case c.arg("mode").Valid():
		var err error
		if frames, err = c.modularCalls(c.arg("mode").Bytes(), c.arg("execution").Bytes()); err != nil {
			c.undecoded(err.Error())
		}
	case c.arg("calls").Valid():
		frames = c.framesOf(c.arg("calls"))
	case to.Kind() == abi.Array:
		if n := c.arg("value").Len(); c.arg("data").Len() != to.Len() || n != 0 && n != to.Len() {
			c.undecoded("its lists differ in length")
		}
		for i, target := range to.Items() {
			frames = append(frames, frame{from: c.to, to: target.Address(), value: amountOf(c.arg("value").Index(i)), data: c.arg("data").Index(i).Bytes()})
		}
	default:
		frames = []frame{c.frameOf(c.args)}
	}
	if c.to == c.wallet && c.Unwrapped == nil && !slices.ContainsFunc(frames, func(f frame) bool { return f.delegate }) && c.onlyWrappersSoFar() {
		for _, f := range frames {
			c.Unwrapped = append(c.Unwrapped, verdict.BatchCall{To: &f.to, Value: f.value, Data: f.data})
		}
	}
	c.hold(c.calls(frames)...)
}

// onlyWrappersSoFar reports whether this call is the request's own, or that of its user operation.
func (c *call) onlyWrappersSoFar() bool {
	kind := c.job.Subject.Kind
	return kind == verdict.Transaction && c.depth == 1 || kind == verdict.UserOp && c.depth == 2
}

// frameOf reads a call that the target makes.
func (c *call) frameOf(v abi.Value) frame {
	return frame{from: c.to, to: v.Field("to").Address(), value: amountOf(v.Field("value")), data: v.Field("data").Bytes(), delegate: v.Field("operation").Bool()}
}

func (c *call) framesOf(list abi.Value) (frames []frame) {
	for _, item := range list.Items() {
		frames = append(frames, c.frameOf(item))
	}
	return frames
}

var modularBatch = abi.MustTuple("(address to,uint256 value,bytes data)[] calls")

// modularCalls reads ERC-7579, whose mode starts with the kind of call, and then says whether a failure is passed over.
func (c *call) modularCalls(mode, execution []byte) ([]frame, error) {
	const single, batch, delegate = 0x00, 0x01, 0xff
	const address, value = common.AddressLength, common.AddressLength + 32
	const revertsOnFailure = 0x00
	if mode[1] != revertsOnFailure {
		// A call that fails in the run shows nothing of what it takes if it succeeds later.
		c.UnreadOffers = append(c.UnreadOffers, "calls whose failure the account passes over (ERC-7579's try mode)")
	}
	switch {
	case new(big.Int).SetBytes(mode[2:]).Sign() != 0:
		return nil, fmt.Errorf("the mode %#x is a vendor's own", mode)
	case mode[0] == single && len(execution) >= value:
		amount := verdict.NewAmount(new(big.Int).SetBytes(execution[address:value]))
		return []frame{{from: c.to, to: common.Address(execution), value: amount, data: execution[value:]}}, nil
	case mode[0] == delegate && len(execution) >= address:
		return []frame{{from: c.to, to: common.Address(execution), data: execution[address:], delegate: true}}, nil
	case mode[0] == batch:
		calls, err := modularBatch.Decode(execution)
		return c.framesOf(calls.Field("calls")), err
	default:
		return nil, fmt.Errorf("the mode %#x is unknown, or its call is cut short", mode[0])
	}
}

func (c *call) entryPointCall(function string) {
	coin := c.network.NativeToken()
	switch function {
	case "depositTo":
		c.paid = true
		c.Exchanges = append(c.Exchanges, job.Exchange{Payer: c.from, Via: c.to, Sort: job.Fixed, Gives: []job.Outlay{{Token: coin, Most: &c.value}}})
		c.credit(c.from, c.arg("account").Address())
	case "withdrawTo":
		c.credit(c.from, c.arg("recipient").Address())
	case "handleOps":
		var operations []node
		for _, fields := range c.arg("ops").Items() {
			op := userop.Op{UserOperation: request.UserOperationOf(c.to, fields), Version: c.network.Canonical(c.to).Role}
			operations = append(operations, c.operation(op, verdict.TrustBuiltin))
			// Here, unlike in a simulation of one operation, the sender is seen to pay for its gas.
			fee := job.Outlay{Token: coin, Most: new(op.MaxGas().Times(op.MaxFeePerGas))}
			c.Exchanges = append(c.Exchanges, job.Exchange{Payer: op.Sender, Via: c.to, Sort: job.Fixed, Gives: []job.Outlay{fee}})
		}
		c.hold(operations...)
	}
}

func (r *reader) userOpSubject(operation *verdict.UserOperation) node {
	role := r.network.Canonical(operation.EntryPoint).Role
	trust := verdict.TrustNone
	if entryPoint := r.identify(operation.EntryPoint); role != "" && role == r.job.Versions.EntryPoint && entryPoint.Kind != verdict.EOA {
		trust = verdict.TrustBuiltin
	}
	return r.operation(userop.Op{UserOperation: operation, Version: cmp.Or(r.job.Versions.EntryPoint, role)}, trust)
}

func (r *reader) operation(op userop.Op, trust verdict.Trust) node {
	r.act(op.Sender)
	n, _ := r.within(frame{from: op.Sender, to: op.EntryPoint}, func(c *call) {
		c.Function, c.Intent, c.Trust = "UserOperation", "Run a user operation", trust
		c.reading.What, c.reading.Stated = "the user operation", true
		c.field("Account", c.name(op.Sender))
		c.field("Nonce", op.Nonce.String())
		if factory, _ := op.Factory(); len(op.InitCode) > 0 && factory != userop.Marker7702 {
			c.field("Created by", c.name(factory))
		}
		if paymaster := op.Paymaster(); paymaster != (common.Address{}) {
			c.field("Paymaster", c.name(paymaster))
			// What it charges in tokens is stated nowhere, so only a trusted one may charge any.
			c.reading.Stated = !c.policy.Trusted.Has(c.network.ID, paymaster)
		}
		c.say("Run a user operation that makes no call")
		if len(op.CallData) > 0 {
			c.hold(c.calls([]frame{{from: op.EntryPoint, to: op.Sender, data: op.CallData}})...)
		}
	})
	return n
}

func (r *reader) signerOf(authorization verdict.Authorization) common.Address {
	return *cmp.Or(authorization.Signer, &r.wallet)
}

func (r *reader) authorization(authorization verdict.Authorization) node {
	signer := r.signerOf(authorization)
	r.Controls = append(r.Controls, verdict.Control{Account: signer, Kind: verdict.Delegate, Party: authorization.Address})
	n := node{Call: verdict.Call{To: &authorization.Address, Function: "EIP-7702", Intent: "Give an account a contract's code", Trust: verdict.TrustBuiltin}}
	n.say("Let the code of %s control the account %s", r.name(authorization.Address), r.name(signer))
	if authorization.Address == (common.Address{}) {
		n.Intent = "Take an account's code away"
		n.say("Clear the delegation of %s", r.name(signer))
	}
	n.field("Account", r.name(signer))
	n.field("Delegate", r.name(authorization.Address))
	if authorization.ChainID == 0 {
		n.field("Chain", "every chain")
		n.sentence += ", on every chain"
	} else {
		n.field("Chain", fmt.Sprint(authorization.ChainID))
	}
	n.field("Nonce", fmt.Sprint(authorization.Nonce))
	return n
}
