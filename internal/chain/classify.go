package chain

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/verdict"
)

// Classify says what kind of account an address is, from its code alone.
func (n *Network) Classify(address common.Address, account Account) verdict.Account {
	found := verdict.Account{Address: address, Kind: verdict.EOA}
	hasCode := len(account.Code) > 0
	if hasCode {
		found.CodeHash = &account.CodeHash
	}
	delegate, isDelegated := types.ParseDelegation(account.Code)
	switch {
	case isDelegated:
		found.Proxy = &verdict.Proxy{Pattern: verdict.DelegatedKey, Implementation: delegate}
	case n.IsNative(address, account.Code):
		found.Kind = verdict.NativeCode
	case hasCode:
		found.Kind = verdict.Contract
		found.OpenExecutor = isOpenExecutor(account.Code)
	}
	return found
}

// openExecutorPatterns find the functions through which anyone can make a contract
// call anything: those of Multicall, MultiSend and 0x's Settler.
var openExecutorPatterns = [][]byte{
	pushSelector("aggregate((address,bytes)[])"),
	pushSelector("aggregate3((address,bool,bytes)[])"),
	pushSelector("multiSend(bytes)"),
	pushSelector("execute((address,address,uint256),bytes[],bytes32)"),
}

// pushSelector returns the instruction by which a contract's dispatcher names one of its functions.
func pushSelector(signature string) []byte {
	return append([]byte{byte(vm.PUSH4)}, Selector(signature)...)
}

func isOpenExecutor(code []byte) bool {
	return slices.ContainsFunc(openExecutorPatterns, func(pattern []byte) bool { return bytes.Contains(code, pattern) })
}

// CodeOfDelegation returns the code that EIP-7702 gives an account with a delegate. The zero address stands for none.
func CodeOfDelegation(delegate common.Address) hexutil.Bytes {
	if delegate == (common.Address{}) {
		return hexutil.Bytes{}
	}
	return types.AddressToEIP7702Delegation(delegate)
}
