package jsonrpc

// IsRead reports whether a method only reads, and so is passed on without a verdict.
func IsRead(method string) bool { return readMethods[method] }

// readMethods are the methods that pass. Filters are not among them: they leave state
// on the node, where the agent could drain or remove the watchers' own.
var readMethods = map[string]bool{
	"eth_blobBaseFee":                         true,
	"eth_blockNumber":                         true,
	"eth_call":                                true,
	"eth_chainId":                             true,
	"eth_createAccessList":                    true,
	"eth_estimateGas":                         true,
	"eth_feeHistory":                          true,
	"eth_gasPrice":                            true,
	"eth_getBalance":                          true,
	"eth_getBlockByHash":                      true,
	"eth_getBlockByNumber":                    true,
	"eth_getBlockReceipts":                    true,
	"eth_getBlockTransactionCountByHash":      true,
	"eth_getBlockTransactionCountByNumber":    true,
	"eth_getCode":                             true,
	"eth_getLogs":                             true,
	"eth_getProof":                            true,
	"eth_getStorageAt":                        true,
	"eth_getTransactionByBlockHashAndIndex":   true,
	"eth_getTransactionByBlockNumberAndIndex": true,
	"eth_getTransactionByHash":                true,
	"eth_getTransactionCount":                 true,
	"eth_getTransactionReceipt":               true,
	"eth_maxPriorityFeePerGas":                true,
	"eth_simulateV1":                          true,
	"eth_syncing":                             true,
	"net_listening":                           true,
	"net_version":                             true,
	"web3_clientVersion":                      true,
}
