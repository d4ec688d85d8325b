package metadata

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// calldataParams say where a field of the format "calldata" finds the rest of its call.
type calldataParams struct {
	callee   source
	spender  source
	amount   source
	chain    source
	selector source
}

func calldata(p params) formatter {
	compiled := &calldataParams{
		callee:   p.source("callee", addressValue),
		spender:  p.source("spender", addressValue),
		amount:   p.source("amount", integerValue),
		chain:    p.source("chainId", integerValue),
		selector: p.source("selector", bytesValue),
	}
	if !compiled.callee.isGiven() {
		p.compiler.lint.errorf("a calldata field needs callee or calleePath")
	}
	return compiled.show
}

// show hands an embedded call to the Env.
func (c *calldataParams) show(r *renderer, data abi.Value) Field {
	call := c.assemble(r, data)
	if r.err != nil {
		return Field{}
	}
	callee := call.To
	isNoCall := call.To == (common.Address{}) && len(call.Data) == 0 && call.Value.Sign() <= 0
	if !isNoCall {
		if nested, ok := r.env.Embedded(call); ok && nested != nil {
			return Field{Value: nested.Sentence(), Nested: nested, Address: &callee}
		}
	}
	return Field{Value: data.String(), Address: &callee}
}

// assemble puts a call together. One that cannot be put together fails the
// rendering, since showing it as hex would let it pass unexamined.
func (c *calldataParams) assemble(r *renderer, data abi.Value) EmbeddedCall {
	callee := r.address(c.callee)
	selector := r.param(c.selector).Bytes()
	amount, hasAmount := integerOf(r.param(c.amount))
	chainID, hasChain := r.chainID(c.chain)
	isBadAmount := c.amount.isGiven() && (!hasAmount || amount.Sign() < 0)
	isBadSelector := c.selector.isGiven() && len(selector) != 4
	switch {
	case data.Kind() != abi.Bytes && data.Kind() != abi.FixedBytes:
		r.fail("an embedded call is of type %s, not bytes", verdict.Quote(data.Type().String()))
	case callee == nil:
		r.fail("the descriptor does not give an embedded call's target")
	case !hasChain || isBadAmount || isBadSelector:
		r.fail("an embedded call's chain, amount or selector is not where the descriptor says")
	}
	call := EmbeddedCall{ChainID: chainID, From: r.address(c.spender), Value: orZero(amount), Data: data.Bytes()}
	r.countText(len(call.Data))
	if r.err != nil {
		return EmbeddedCall{}
	}
	call.To = *callee
	if c.selector.isGiven() {
		call.Data = slices.Concat(selector, call.Data)
	}
	return call
}
