package safes

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// ReadTransaction reads a Safe transaction that is the request itself.
func ReadTransaction(r *protocol.Reader, tx *verdict.SafeTx) protocol.Node {
	node, _ := r.ReadWith(protocol.Frame{From: tx.Safe, To: tx.Safe}, func(c *protocol.Call) {
		c.Shown.Function = "SafeTx"
		c.Shown.Intent = "Sign a Safe transaction"
		c.Shown.Trust = TrustOf(c.Lookup, c.Identify(tx.Safe))
		c.Reading = job.Reading{What: "the Safe transaction", Stated: true}
		c.Show("Safe", c.Name(tx.Safe))
		c.Show("Nonce", tx.Nonce.String())
		readFields(c, tx)
	})
	return node
}

var executions = []string{"execTransaction", "execTransactionFromModule", "execTransactionFromModuleReturnData"}

// readCall leaves the functions that change a Safe's set-up to the hints.
func readCall(c *protocol.Call, function string) {
	if !slices.Contains(executions, function) {
		return
	}
	if isSignedByOthers(c) {
		leave := c.EnterSignedSafe(c.To)
		defer leave()
	}
	c.ActFor(c.To)
	c.PassValue()
	c.Show("Safe", c.Name(c.To))
	tx := request.SafeTxOf(c.Args)
	tx.Safe = c.To
	readFields(c, tx)
	if c.To != c.Wallet {
		c.Say("As the Safe %s: %s", c.Name(c.To), c.Sentence)
	}
}

// isSignedByOthers reports whether an execution is tied to one nonce of its Safe. The caller's own approval is good for any
// nonce, and so is all that another owner can approve later. Only a key's signature that is checked before it names the nonce.
func isSignedByOthers(c *protocol.Call) bool {
	const signatureSize, approvalType = 65, 1
	signatures := c.Arg("signatures").Bytes()
	for rest := signatures; len(rest) >= signatureSize; rest = rest[signatureSize:] {
		signatureType := rest[signatureSize-1]
		if signatureType > approvalType {
			return true
		}
		if signatureType == approvalType && common.BytesToAddress(rest[:32]) == c.From {
			return false
		}
	}
	return len(signatures) >= signatureSize
}

func readFields(c *protocol.Call, tx *verdict.SafeTx) {
	c.Wrap(c.ReadAll(protocol.Frame{From: tx.Safe, To: tx.To, Value: tx.Value, Data: tx.Data, Delegate: tx.Operation != 0}))
	if tx.SafeTxGas.Sign() > 0 {
		c.Show("Gas for the call", tx.SafeTxGas.String())
	}
	if tx.GasPrice.Sign() > 0 {
		readRefund(c, tx)
	}
}

// readRefund reads a second transfer, which shows in none of to, value and data.
func readRefund(c *protocol.Call, tx *verdict.SafeTx) {
	token := c.Token(tx.GasToken)
	receiver := "whoever executes it"
	if tx.RefundReceiver != (common.Address{}) {
		receiver = c.Name(tx.RefundReceiver)
	}
	c.Show("Refund", fmt.Sprintf("%s for each unit of the gas used, and of %s more", token.Quantity(tx.GasPrice), tx.BaseGas))
	c.Show("Refund goes to", receiver)
	c.Sentence += ", and refund gas to " + receiver

	most := tx.SafeTxGas.Plus(tx.BaseGas).Plus(callOverhead(tx.Data)).Times(tx.GasPrice)
	c.Meaning.Refunds = append(c.Meaning.Refunds, job.Refund{
		Safe: tx.Safe, Token: token, Receiver: tx.RefundReceiver, BaseGas: tx.BaseGas, GasPrice: tx.GasPrice, Most: most,
	})
	c.Exchange(job.Exchange{Payer: tx.Safe, Via: tx.Safe, Sort: job.Fixed, Gives: []job.Outlay{{Token: token}}})
}

// callOverhead returns the most gas that a Safe refunds on top of what its call is given.
func callOverhead(data []byte) verdict.Amount {
	const (
		paymentToNewAccount = 40_000
		// The Safe copies the data to memory, which costs more the more of it is in use. The executor decides that, by padding
		// the signatures. This is the price of a word once 120 million gas have gone on memory, which no transaction can afford.
		copyOfWord = 1000
	)
	words := uint64(len(data)+31) / 32
	return verdict.AmountOf(paymentToNewAccount + words*copyOfWord)
}
