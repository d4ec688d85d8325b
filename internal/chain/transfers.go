package chain

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// These are the events that the wrapped coin logs in place of a mint and a burn.
var (
	DepositTopic    = crypto.Keccak256Hash([]byte("Deposit(address,uint256)"))
	WithdrawalTopic = crypto.Keccak256Hash([]byte("Withdrawal(address,uint256)"))
)

// TransferIn returns what a log says has moved of an ERC-20 or ERC-721 token, or of the coin.
// What is wrapped comes from the wrapped coin's own contract, and what is unwrapped goes to it.
func (n *Network) TransferIn(log Log) (transfer verdict.Transfer, isTransfer bool) {
	if len(log.Topics) < 2 {
		return transfer, false
	}
	transfer.Asset = verdict.Asset(log.Address)
	transfer.Amount = verdict.NewAmount(log.Amount())
	first := common.BytesToAddress(log.Topics[1][:])
	switch {
	case log.IsTransfer():
		transfer.From = first
		transfer.To = common.BytesToAddress(log.Topics[2][:])
	case log.Topics[0] == DepositTopic && n.IsWrapped(transfer.Asset):
		transfer.From = log.Address
		transfer.To = first
	case log.Topics[0] == WithdrawalTopic && n.IsWrapped(transfer.Asset):
		transfer.From = first
		transfer.To = log.Address
	default:
		return verdict.Transfer{}, false
	}
	if log.Address == CoinLogger {
		transfer.Asset = verdict.Native
	}
	if len(log.Topics) > 3 {
		transfer.TokenID = new(verdict.NewAmount(log.Topics[3].Big()))
	}
	return transfer, true
}

// UnwrappingIn returns the coin that the wrapped coin's contract pays, by its log of a withdrawal.
func (n *Network) UnwrappingIn(log Log) (paid verdict.Transfer, isUnwrapping bool) {
	burnt, isTransfer := n.TransferIn(log)
	if !isTransfer || log.Topics[0] != WithdrawalTopic {
		return paid, false
	}
	return verdict.Transfer{From: burnt.To, To: burnt.From, Amount: burnt.Amount}, true
}
