package request

import (
	"cmp"
	"fmt"

	"github.com/clearwatch/clearwatch/verdict"
)

// foundryLabels are what forge says about a transaction. None of it is signed, so the verdict goes by the bytes alone.
var foundryLabels = []string{
	"hash", "transactionType", "contractName", "contractAddress", "function", "functionAbi", "arguments",
	"additionalContracts", "isFixedGasLimit", "rpc",
}

// isFoundryFile fits what forge script saves, for a dry run or a broadcast.
func isFoundryFile(obj *object) bool {
	if !obj.has("transactions") {
		return false
	}
	first := obj.firstItem("transactions")
	return first.has("transaction") && first.has("transactionType")
}

// readFoundryFile reads transactions that are sent one after another. Several make a batch, whose calls keep their nonces, gas and fees.
func (p *parser) readFoundryFile(obj *object) {
	transactions := callList(obj, "transactions", p.readFoundryEntry)
	// These tell of an earlier run, and a receipt would look like a request.
	obj.drop("receipts", "pending", "returns", "libraries")
	p.dropEnvelopeRemarks(obj)
	if len(transactions) == 1 {
		p.Subject.Kind = verdict.Transaction
		p.Subject.Tx = transactions[0]
		return
	}
	var (
		calls   []verdict.BatchCall
		options []verdict.CallOptions
	)
	for i, tx := range transactions {
		field := fmt.Sprintf("transactions[%d].transaction", i)
		if len(tx.AuthorizationList)+len(tx.BlobHashes)+len(tx.AccessList) > 0 {
			obj.failf(field, "it has authorisations, blobs or an access list, so ask about that transaction on its own")
		}
		if i > 0 && !nonceFollows(transactions[i-1].Nonce, tx.Nonce) {
			obj.failf(field+".nonce", "it does not follow the one before it, so the transactions need not run in this order")
		}
		calls = append(calls, tx.BatchCall)
		options = append(options, verdict.CallOptions{
			Nonce:                tx.Nonce,
			Gas:                  tx.Gas,
			MaxFeePerGas:         cmp.Or(tx.MaxFeePerGas, tx.GasPrice),
			MaxPriorityFeePerGas: cmp.Or(tx.MaxPriorityFeePerGas, tx.GasPrice),
		})
	}
	p.setBatch(calls, options)
	p.remarkf("The file's %d transactions were judged in order, on one state. "+
		"They are sent one by one, so one can be mined although the next fails.", len(calls))
}

func (p *parser) readFoundryEntry(entry *object) *verdict.Tx {
	entry.drop(foundryLabels...)
	obj := entry.child("transaction")
	from, err := asAddress(obj.members["from"])
	if err == nil && p.Subject.From != nil && from != *p.Subject.From {
		obj.failf("from", "it is not %s, and a verdict is for one sender; ask about each sender's transactions apart", p.Subject.From)
	}
	p.readChainAndSender(obj)
	tx := readTxFields(obj)
	readType(obj, tx)
	checkTx(obj, tx)
	checkTarget(obj, tx.BatchCall)
	obj.finish()
	return tx
}

// nonceFollows reports whether a nonce is the next after another, or both are left to the wallet.
func nonceFollows(before, nonce *uint64) bool {
	if before == nil || nonce == nil {
		return before == nonce
	}
	return *nonce > 0 && *nonce-1 == *before
}
