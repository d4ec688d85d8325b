package jsonrpc

// The methods of a bundler, by ERC-7769, and of a paymaster, by ERC-7677, that take a user operation and its EntryPoint.
const (
	SendOperation     = "eth_sendUserOperation"
	EstimateOperation = "eth_estimateUserOperationGas"
	PaymasterStubData = "pm_getPaymasterStubData"
	PaymasterData     = "pm_getPaymasterData"
	// SponsorOperation is older than ERC-7677. It answers with the paymaster's data and the gas limits at once.
	SponsorOperation = "pm_sponsorUserOperation"
)

// IsForBundler reports whether the gate puts a method to the chain's bundler.
func IsForBundler(method string) bool {
	return method == SendOperation || TakesDraft(method) || bundlerReads[method]
}

// TakesDraft reports whether a method's first parameter is a user operation that is not ready to be signed.
func TakesDraft(method string) bool {
	return method == EstimateOperation || method == PaymasterStubData || method == PaymasterData || method == SponsorOperation
}

// bundlerReads take no user operation, so they pass as they are.
var bundlerReads = map[string]bool{
	"eth_getUserOperationByHash":       true,
	"eth_getUserOperationReceipt":      true,
	"eth_supportedEntryPoints":         true,
	"pimlico_getTokenQuotes":           true,
	"pimlico_getUserOperationGasPrice": true,
	"pimlico_getUserOperationStatus":   true,
	"rundler_maxPriorityFeePerGas":     true,
}
