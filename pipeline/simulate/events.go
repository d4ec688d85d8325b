package simulate

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

func topic(signature string) common.Hash { return crypto.Keccak256Hash([]byte(signature)) }

var (
	transferTopic       = chain.TransferTopic
	transferSingleTopic = chain.TransferSingleTopic
	transferBatchTopic  = chain.TransferBatchTopic
	depositTopic        = topic("Deposit(address,uint256)")
	withdrawalTopic     = topic("Withdrawal(address,uint256)")
	approvalTopic       = chain.ApprovalTopic
	approvalForAllTopic = chain.ApprovalForAllTopic
	permit2Approval     = topic("Approval(address,address,address,uint160,uint48)")
	permit2Permit       = topic("Permit(address,address,address,uint160,uint48,uint48)")

	tokenTopics = map[common.Hash]bool{
		transferTopic: true, transferSingleTopic: true, transferBatchTopic: true, approvalTopic: true, approvalForAllTopic: true,
	}

	// coinLoggers are the addresses under which movements of the coin are logged
	// as if it were a token: by the chain since Amsterdam, and by eth_simulateV1.
	coinLoggers = []common.Address{
		chain.CoinLogger,
		common.HexToAddress("0xeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee"),
	}
)

// movement is a transfer, with the interface through which it can be confirmed.
type movement struct {
	verdict.Transfer
	standard verdict.Standard
}

func (l eventLog) is(event common.Hash, topics int) bool {
	return len(l.Topics) == topics && l.Topics[0] == event && !slices.Contains(coinLoggers, l.Address)
}

func (l eventLog) party(i int) common.Address { return common.BytesToAddress(l.Topics[i][:]) }

func (l eventLog) token() verdict.Token { return verdict.Token{Asset: verdict.Asset(l.Address)} }

func amountOf(word []byte) verdict.Amount { return verdict.NewAmount(new(big.Int).SetBytes(word)) }

// movements returns all that a run paid or logged.
func (s *simulation) movements(run *run) (moves []movement) {
	for _, payment := range run.payments {
		moves = append(moves, movement{Transfer: payment})
	}
	for _, log := range run.logs {
		// Anyone can have a token log transfers of nothing, which must not crowd out the rest.
		moves = append(moves, slices.DeleteFunc(log.movements(), movement.isEmpty)...)
		if len(moves) > maxEffects {
			return moves
		}
		// WETH logs a wrap in place of a mint.
		if wraps := log.is(depositTopic, 2); (wraps || log.is(withdrawalTopic, 2)) && len(log.Data) == 32 && s.state.Network.IsWrapped(log.token().Asset) {
			move := movement{verdict.Transfer{Token: log.token(), From: log.party(1), Amount: amountOf(log.Data)}, verdict.ERC20}
			if wraps {
				move.From, move.To = move.To, move.From
			}
			moves = append(moves, move)
		}
	}
	return slices.DeleteFunc(moves, movement.isEmpty)
}

func (m movement) isEmpty() bool { return m.Amount.Sign() == 0 }

// movements returns the token transfers that a log announces.
func (l eventLog) movements() []movement {
	move := func(standard verdict.Standard, token verdict.Token, fromTopic int, amount verdict.Amount) movement {
		return movement{verdict.Transfer{Token: token, From: l.party(fromTopic), To: l.party(fromTopic + 1), Amount: amount}, standard}
	}
	switch {
	case l.is(transferTopic, 3) && len(l.Data) >= 32:
		return []movement{move(verdict.ERC20, l.token(), 1, amountOf(l.Data[:32]))}
	case l.is(transferTopic, 4):
		return []movement{move(verdict.ERC721, l.token().Item(amountOf(l.Topics[3][:])), 1, verdict.AmountOf(1))}
	case l.is(transferSingleTopic, 4) && len(l.Data) >= 64:
		return []movement{move(verdict.ERC1155, l.token().Item(amountOf(l.Data[:32])), 2, amountOf(l.Data[32:64]))}
	case l.is(transferBatchTopic, 4):
		var moves []movement
		ids, amounts := unpackBatch(l.Data)
		for i := range min(len(ids), len(amounts)) {
			moves = append(moves, move(verdict.ERC1155, l.token().Item(verdict.NewAmount(ids[i])), 2, verdict.NewAmount(amounts[i])))
		}
		return moves
	}
	return nil
}

func unpackBatch(data []byte) (ids, amounts []*big.Int) {
	numbers := abi.Argument{Type: abi.Type{T: abi.SliceTy, Elem: &abi.Type{T: abi.UintTy, Size: 256}}}
	if lists, err := (abi.Arguments{numbers, numbers}).Unpack(data); err == nil {
		ids, _ = lists[0].([]*big.Int)
		amounts, _ = lists[1].([]*big.Int)
	}
	return ids, amounts
}

// approval returns the right that a log says has changed. Its owner is the first party.
func (l eventLog) approval() (verdict.Approval, bool) {
	if len(l.Topics) < 3 {
		return verdict.Approval{}, false
	}
	approval := verdict.Approval{Token: l.token(), Spender: l.party(2)}
	switch {
	case l.is(approvalTopic, 3):
		approval.Kind = verdict.Allowance
	case l.is(approvalTopic, 4):
		approval.Kind, approval.Token = verdict.OneNFT, l.token().Item(amountOf(l.Topics[3][:]))
	case l.is(approvalForAllTopic, 3):
		approval.Kind = verdict.Operator
	case l.Address == chain.Permit2 && (l.is(permit2Approval, 4) || l.is(permit2Permit, 4)):
		approval.Kind, approval.Asset, approval.Spender = verdict.Permit2Allowance, verdict.Asset(l.party(2)), l.party(3)
	}
	return approval, approval.Kind != ""
}
