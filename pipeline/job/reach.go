package job

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
)

// ReachError refuses a job that reaches an account outside of its Allowed wallets.
type ReachError struct{ Account common.Address }

func (e *ReachError) Error() string {
	return fmt.Sprintf("it reaches %s, which is not a wallet of its agent", e.Account)
}

// receiverHooks are what a token calls on its recipient. A Safe passes them on to its handler, whoever has sent the token.
var receiverHooks = [][]byte{
	chain.Selector("onERC721Received(address,address,uint256,bytes)"),
	chain.Selector("onERC1155Received(address,address,uint256,uint256,bytes)"),
	chain.Selector("onERC1155BatchReceived(address,address,uint256[],uint256[],bytes)"),
	chain.Selector("tokensReceived(address,address,address,uint256,bytes,bytes)"),
}

// ReachedWallets returns the operator's wallets whose authorisations a request carries, that it acts for or
// approves a hash at, or that give something up in it. A wallet that is only paid is not among them.
func (f Facts) ReachedWallets() []common.Address {
	isHook := func(call Reading) bool {
		return slices.ContainsFunc(receiverHooks, func(hook []byte) bool { return slices.Equal(hook, call.Selector) })
	}
	calls := slices.DeleteFunc(slices.Clone(f.Run().Seen.Readings), isHook)
	accounts := slices.Concat(f.Meaning.Actors, f.givers(calls))
	for _, authorization := range request.Authorizations(f.Subject) {
		if authorization.Signer != nil {
			accounts = append(accounts, *authorization.Signer)
		}
	}
	for _, signed := range f.SignedHashes() {
		if signed.Safe != nil {
			accounts = append(accounts, *signed.Safe)
		}
	}
	return slices.DeleteFunc(accounts, func(account common.Address) bool { return !f.Policy.HasWallet(f.Network.ID, account) })
}
