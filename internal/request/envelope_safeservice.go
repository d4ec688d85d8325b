package request

// safeServiceNames are the members of a transaction at Safe's service that its owners do not sign.
// The fees among them are those of whoever executed it.
var safeServiceNames = []string{
	"submissionDate", "modified", "executionDate", "origin", "dataDecoded", "trusted", "txType", "transfers",
	"proposer", "proposedByDelegate", "sender", "signature", "signatures", "confirmations", "confirmationsRequired",
	"isExecuted", "isSuccessful", "executor", "blockNumber", "transactionHash",
	"ethGasPrice", "maxFeePerGas", "maxPriorityFeePerGas", "gasUsed", "fee", "payment",
}

// isSafeItem fits a transaction as Safe's service lists or takes it, and any other that has a Safe's fields at one level.
func isSafeItem(obj *object) bool {
	return obj.has("to") && !obj.has(formNames...) &&
		obj.has("safe", "safeAddress", "safeTxGas", "baseGas", "gasToken", "refundReceiver", "safeTxHash", "contractTransactionHash")
}

func (p *parser) readSafeItem(obj *object) { p.readSafeFields(obj, obj) }

func isSafeMessageItem(obj *object) bool { return obj.has("safe") && obj.has("messageHash") }

func (p *parser) refuseSafeMessageItem(obj *object) {
	obj.failf("messageHash", "this is a message at Safe's service; give its content as message or typedData, with the Safe as from")
}

// isSafePage fits a page of one of the service's lists.
func isSafePage(obj *object) bool {
	return obj.has("count") && obj.firstItem("results").has("safeTxHash", "messageHash")
}

// readSafePage takes a page of one item. Several are no batch, since each is signed apart and some may be rivals for a nonce.
func (p *parser) readSafePage(obj *object) {
	items := obj.list("results")
	if len(items) != 1 {
		obj.failf("results", "this is a page of %d items from Safe's service, which are signed one by one; give one of them", len(items))
		return
	}
	obj.drop("count", "countUniqueNonce", "next", "previous")
	if p.enterWrapper(obj, "results") {
		p.readLevel(obj.open("results[0]", items[0]))
	}
}
