package chain

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// These are the events by which Permit2 says that an allowance has changed.
var (
	permit2ApprovalTopic = crypto.Keccak256Hash([]byte("Approval(address,address,address,uint160,uint48)"))
	permit2PermitTopic   = crypto.Keccak256Hash([]byte("Permit(address,address,address,uint160,uint48,uint48)"))
)

// ApprovalTopics are the events that [Log.Approval] reads.
var ApprovalTopics = []common.Hash{ApprovalTopic, ApprovalForAllTopic, permit2ApprovalTopic, permit2PermitTopic}

// Approval returns the right that an event says has changed, without its amount. Its owner is the first indexed argument.
func (l Log) Approval() (right verdict.Approval, isApproval bool) {
	is := func(event common.Hash, topicCount int) bool {
		return len(l.Topics) == topicCount && l.Topics[0] == event
	}
	addressAt := func(i int) common.Address { return common.BytesToAddress(l.Topics[i][:]) }
	token := verdict.Token{Asset: verdict.Asset(l.Address)}
	switch {
	case is(ApprovalTopic, 3):
		return verdict.Approval{Kind: verdict.Allowance, Token: token, Spender: addressAt(2)}, true
	case is(ApprovalTopic, 4):
		return verdict.Approval{Kind: verdict.OneNFT, Token: token.Item(verdict.NewAmount(l.Topics[3].Big())), Spender: addressAt(2)}, true
	case is(ApprovalForAllTopic, 3):
		return verdict.Approval{Kind: verdict.Operator, Token: token, Spender: addressAt(2)}, true
	case l.Address == Permit2 && (is(permit2ApprovalTopic, 4) || is(permit2PermitTopic, 4)):
		token.Asset = verdict.Asset(addressAt(2))
		return verdict.Approval{Kind: verdict.Permit2Allowance, Token: token, Spender: addressAt(3)}, true
	default:
		return verdict.Approval{}, false
	}
}

// RightAmount reads the answer to a [RightQuery]: how much the spender may take at a Unix time, or 1 for a right that is only on or off.
func RightAmount(right verdict.Approval, answer Answer, now uint64) verdict.Amount {
	number, _ := answer.Number()
	isExpired := right.Kind == verdict.Permit2Allowance && Permit2Expiry(answer).Cmp(new(big.Int).SetUint64(now)) < 0
	switch {
	case isExpired, right.Kind == verdict.OneNFT && answer.Address() != right.Spender:
		return verdict.Amount{}
	case right.Kind == verdict.OneNFT, right.Kind == verdict.Operator && number.Sign() > 0:
		return verdict.AmountOf(1)
	default:
		return verdict.NewAmount(number)
	}
}

// Permit2Expiry reads the time at which an allowance at Permit2 ends.
func Permit2Expiry(answer Answer) *big.Int {
	expiry, _ := answer.Word(1).Number()
	return expiry
}

// Revocation returns the call by which an owner ends a right.
func Revocation(right verdict.Approval) (to common.Address, data []byte) {
	contract := right.Asset.Address()
	spender := AddressWord(right.Spender)
	zero := NumberWord(common.Big0)
	switch right.Kind {
	case verdict.OneNFT:
		return contract, Calldata("approve(address,uint256)", zero, NumberWord(right.TokenID.Big()))
	case verdict.Operator:
		return contract, Calldata("setApprovalForAll(address,bool)", spender, zero)
	case verdict.Permit2Allowance:
		return Permit2, Calldata("approve(address,address,uint160,uint48)", AddressWord(contract), spender, zero, zero)
	default:
		return contract, Calldata("approve(address,uint256)", spender, zero)
	}
}
