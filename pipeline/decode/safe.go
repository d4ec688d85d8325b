package decode

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/builtin"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func (r *reader) safeSubject(tx *verdict.SafeTx) node {
	n, _ := r.within(frame{from: tx.Safe, to: tx.Safe}, func(c *call) {
		c.Function, c.Intent, c.Trust = "SafeTx", "Sign a Safe transaction", c.safeTrust(c.identify(tx.Safe))
		c.reading.What, c.reading.Stated = "the Safe transaction", true
		c.field("Safe", c.name(tx.Safe))
		c.field("Nonce", tx.Nonce.String())
		c.safeTransaction(tx)
	})
	return n
}

// safeCall leaves the functions that change a Safe's set-up to package hints.
func (c *call) safeCall(function string) {
	switch function {
	case "execTransaction", "execTransactionFromModule", "execTransactionFromModuleReturnData":
		tx := request.SafeTxOf(c.args)
		tx.Safe = c.to
		if c.isSignedByOthers(c.arg("signatures").Bytes()) {
			c.enterSigned()
			defer c.leaveSigned()
		}
		c.act(c.to)
		c.passValue()
		c.field("Safe", c.name(c.to))
		c.safeTransaction(tx)
		if c.to != c.wallet {
			c.say("As the Safe %s: %s", c.name(c.to), c.sentence)
		}
	}
}

// enterSigned notes that the calls which follow are those of a Safe transaction that anyone could submit.
func (c *call) enterSigned() {
	if !slices.Contains(c.SignedSafes, c.to) {
		c.SignedSafes = append(c.SignedSafes, c.to)
	}
	c.signedDepth++
}

func (c *call) leaveSigned() { c.signedDepth-- }

// isSignedByOthers looks only at the first signature, as only that is sure to be checked.
// The caller's own approval is good for any nonce, and of no use to anyone else.
func (c *call) isSignedByOthers(signatures []byte) bool {
	const signatureSize, approvalType = 65, 1
	if len(signatures) < signatureSize {
		return false
	}
	return signatures[signatureSize-1] != approvalType || common.BytesToAddress(signatures[:32]) != c.from
}

func (c *call) safeTransaction(tx *verdict.SafeTx) {
	c.hold(c.calls([]frame{{from: tx.Safe, to: tx.To, value: tx.Value, data: tx.Data, delegate: tx.Operation != 0}})...)
	if tx.SafeTxGas.Sign() > 0 {
		c.field("Gas for the call", tx.SafeTxGas.String())
	}
	if tx.GasPrice.Sign() == 0 {
		return
	}
	// The refund is a second transfer, which shows in none of to, value and data.
	token, receiver := c.token(tx.GasToken).Token, "whoever executes it"
	if tx.RefundReceiver != (common.Address{}) {
		receiver = c.name(tx.RefundReceiver)
	}
	c.field("Refund", fmt.Sprintf("%s for each unit of the gas used, and of %s more", token.Quantity(tx.GasPrice), tx.BaseGas))
	c.field("Refund goes to", receiver)
	c.sentence += ", and refund gas to " + receiver
	const callOverhead = 40_000 // the gas for a payment to a new account, which comes on top of what the call is given
	most := tx.SafeTxGas.Plus(tx.BaseGas).Plus(verdict.AmountOf(callOverhead)).Times(tx.GasPrice)
	c.Refunds = append(c.Refunds, job.Refund{
		Safe: tx.Safe, Token: token, Receiver: tx.RefundReceiver, BaseGas: tx.BaseGas, GasPrice: tx.GasPrice, Most: most,
	})
	c.Exchanges = append(c.Exchanges, job.Exchange{Payer: tx.Safe, Via: tx.Safe, Sort: job.Fixed, Gives: []job.Outlay{{Token: token}}})
}

// library returns the official library at an address: by address and code, or by
// code alone where the operator trusts the address.
func (r *reader) library(address common.Address) (safe.Library, bool) {
	library, reserved := safe.LibraryAt(address)
	account, asked := r.read(chain.Reads{Accounts: []common.Address{address}}).Accounts[address]
	if !asked {
		return library, reserved
	}
	library, official := safe.LibraryWith(account.Code)
	return library, official && (reserved || r.policy.Trusted.Has(r.network.ID, address))
}

// delegatecall never describes data by what it would mean in a call: the code
// runs as the caller, and can do anything with it.
func (c *call) delegatecall() {
	c.Delegate = true
	c.target = c.identify(c.to)
	if library, official := c.library(c.to); official && len(c.data) >= 4 {
		c.function(c.first(verdict.TrustBuiltin, kit{builtin.SafeLibraries, func(c *call, function string) { c.libraryCall(library, function) }}))
		return
	}
	c.unknown()
	c.Intent, c.reading.Delegate = "Delegatecall", true
	c.field("Code of", c.name(c.to))
	c.field("Runs as", c.name(c.from))
	c.say("Run the code of %s with full control of %s (a delegatecall)", c.name(c.to), c.name(c.from))
}

func (c *call) libraryCall(library safe.Library, function string) {
	switch function {
	case "multiSend":
		steps, err := safe.Steps(c.arg("transactions").Bytes())
		if err != nil {
			c.reading.Malformed = err.Error()
			c.undecoded(err.Error())
		}
		frames := make([]frame, len(steps))
		for i, step := range steps {
			if frames[i] = (frame{from: c.from, to: step.To, value: step.Value, data: step.Data, delegate: step.Delegate}); step.To == (common.Address{}) && library.Version >= "1.5.0" {
				frames[i].to = c.from
			}
		}
		c.hold(c.calls(frames)...)
	case "signMessage":
		c.Hashes = append(c.Hashes, job.SignedHash{Hash: request.BareHash(c.arg("message").Bytes()), Safe: new(c.from)})
	default:
		c.reading.Migration = true
	}
}
