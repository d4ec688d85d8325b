package tokens

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// No run measures the balances or the allowances of ERC-6909, so its functions are known by their hints alone.
var (
	// claimRights also fits the operators of ERC-7540's vaults, and the allowances of ERC-5216.
	claimRights = protocol.Hint{
		Functions: []string{"setOperator(address party,bool given)", "approve(address party,uint256,uint256 given)"},
		Read:      protocol.HandsOver(verdict.Authority),
	}
	claimTransfers = protocol.Hint{
		Functions: []string{"transfer(address,uint256,uint256)", "transferFrom(address,address,uint256,uint256)"},
		Read:      readClaimTransfer,
	}
)

func readClaimTransfer(h protocol.Hinted) {
	h.Meaning.UnreadOffers = append(h.Meaning.UnreadOffers, "a transfer of an ERC-6909 token, whose worth is not known")
}
