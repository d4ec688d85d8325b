package decode

import (
	"encoding/binary"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// validityOf finds when a signature runs out, and how to ask the chain whether it has been used.
// Where in doubt it finds nothing, and the signature's reservation then lasts longer.
func (c *call) validityOf(data *abi.TypedData, owner common.Address) *job.Validity {
	v := &job.Validity{Deadline: deadlineIn(c.args)}
	if !c.isKnownType(data) {
		return v
	}
	number := c.arg("nonce").Big()
	switch {
	case c.arg("permitted").Valid():
		v.Nonce = new(chain.NewNonce(chain.Permit2Nonce, owner, c.to, verdict.NewAmount(number)))
		v.Checks = v.Nonce.Checks()
	case c.arg("validBefore").Valid():
		v.Nonce = new(chain.NewNonce(chain.PaymentNonce, owner, c.to, verdict.NewAmount(number)))
		v.Checks = v.Nonce.Checks()
	case c.arg("details").Valid():
		v.Checks = c.permit2AllowanceChecks(owner)
	case data.PrimaryType == "Permit" && !c.arg("tokenId").Valid():
		v.Checks = []chain.UseCheck{chain.CounterCheck(c.to, chain.Calldata("nonces(address)", chain.AddressWord(owner)), number)}
	case data.EncodedType == cowOrderType:
		v.Checks = c.cowChecks(data.Hash(), owner)
	case data.EncodedType == seaportOrderType:
		v.Checks = c.seaportChecks(data.StructHash(), owner)
	case data.EncodedType == oneInchOrderType:
		v.Deadline = oneInchExpiry(c.arg("makerTraits").Big())
	case data.PrimaryType == "BulkOrder":
		v.Deadline = new(lastEndTime(c.arg("tree")))
	}
	return v
}

// deadlineIn takes a deadline of zero to mean none, as DAI's permit and a Safe's user operation do.
func deadlineIn(message abi.Value) *verdict.Amount {
	// "deadline" comes first, as Permit2's witness can have any of the other names.
	deadline := firstOf(message, "deadline", "validBefore", "sigDeadline", "validTo", "validUntil", "endTime", "expiry")
	if deadline.Kind() != abi.Uint || !deadline.Bool() {
		return nil
	}
	return new(amountOf(deadline))
}

// permit2AllowanceChecks asks about the first token alone, since a batch is submitted whole or not at all.
func (c *call) permit2AllowanceChecks(owner common.Address) []chain.UseCheck {
	details := listOf(c.arg("details"))
	if len(details) == 0 {
		return nil
	}
	token, spender := details[0].Field("token").Address(), c.arg("spender").Address()
	question := chain.Calldata("allowance(address,address,address)", chain.AddressWord(owner), chain.AddressWord(token), chain.AddressWord(spender))
	check := chain.CounterCheck(c.to, question, details[0].Field("nonce").Big())
	check.Word = 2 // after the amount and its expiry
	return []chain.UseCheck{check}
}

// cowChecks asks how much of an order is filled. A cancellation sets that to the maximum, and a solver may clear it after the deadline.
func (c *call) cowChecks(hash common.Hash, owner common.Address) []chain.UseCheck {
	uid := binary.BigEndian.AppendUint32(slices.Concat(hash[:], owner[:]), uint32(c.arg("validTo").Big().Uint64()))
	whole := amountOf(c.arg("sellAmount"))
	if c.arg("kind").Text() == "buy" {
		whole = amountOf(c.arg("buyAmount"))
	}
	return []chain.UseCheck{{To: c.to, Data: chain.Calldata("filledAmount(bytes)", chain.BytesOf(uid)), End: new(whole.Max(one)), Resets: true}}
}

// seaportChecks asks for an order's status, and for the counter by which its maker cancels all orders at once.
func (c *call) seaportChecks(hash common.Hash, offerer common.Address) []chain.UseCheck {
	const cancelledWord, filledWord = 1, 2
	status := chain.Calldata("getOrderStatus(bytes32)", chain.HashWord(hash))
	filled := chain.UseCheck{To: c.to, Data: status, Word: filledWord}
	if allowsParts := c.arg("orderType").Big().Bit(0) == 1; !allowsParts {
		filled.End = &one
	}
	counter := chain.CounterCheck(c.to, chain.Calldata("getCounter(address)", chain.AddressWord(offerer)), c.arg("counter").Big())
	counter.Cancels = true
	return []chain.UseCheck{filled, counter, {To: c.to, Data: status, Word: cancelledWord, End: &one, Cancels: true}}
}

// oneInchExpiry reads bits 80 to 119 of an order's traits.
func oneInchExpiry(traits *big.Int) *verdict.Amount {
	expiry := new(big.Int).Rsh(traits, 80)
	expiry.And(expiry, big.NewInt(1<<40-1))
	if expiry.Sign() == 0 {
		return nil
	}
	return new(verdict.NewAmount(expiry))
}

func lastEndTime(tree abi.Value) verdict.Amount {
	if tree.Kind() != abi.Array {
		return amountOf(tree.Field("endTime"))
	}
	var last verdict.Amount
	for _, branch := range tree.Items() {
		last = last.Max(lastEndTime(branch))
	}
	return last
}

// operationDeadline reads the deadline of a user operation that is signed as typed data. Any other has its deadline in its signature.
func (r *reader) operationDeadline(typedData []byte) {
	if typedData == nil {
		return
	}
	data, err := abi.ParseTypedData(typedData)
	if err != nil {
		r.fail(err)
		return
	}
	r.Validity = &job.Validity{Deadline: deadlineIn(data.Message)}
}
