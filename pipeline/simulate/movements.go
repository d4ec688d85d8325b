package simulate

import (
	"math/big"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// movement is a transfer, with the interface through which it can be confirmed.
type movement struct {
	verdict.Transfer
	standard verdict.Standard
}

func (m movement) isEmpty() bool { return m.Amount.Sign() == 0 }

func transfersOf(moves []movement) []verdict.Transfer {
	var transfers []verdict.Transfer
	for _, move := range moves {
		transfers = append(transfers, move.Transfer)
	}
	return transfers
}

// movements returns all that a run paid or logged. It stops early once that is more than maxEffects.
func (r *run) movements(network *chain.Network) []movement {
	var moves []movement
	for _, payment := range r.payments {
		moves = append(moves, movement{Transfer: payment})
	}
	for _, log := range r.logs {
		// Anyone can have a token log transfers of nothing, which must not crowd out the rest.
		moves = append(moves, slices.DeleteFunc(log.movements(), movement.isEmpty)...)
		if len(moves) > maxEffects {
			return moves
		}
		if wrap, ok := log.wrapping(network); ok {
			moves = append(moves, wrap)
		}
	}
	return slices.DeleteFunc(moves, movement.isEmpty)
}

// wrapping reads the logs that the wrapped coin writes in place of a mint and a burn.
func (l eventLog) wrapping(network *chain.Network) (movement, bool) {
	isWrapEvent := (l.isDeposit() || l.isWithdrawal()) && len(l.Data) == wordSize
	if !isWrapEvent || !network.IsWrapped(l.token().Asset) {
		return movement{}, false
	}
	transfer := verdict.Transfer{Token: l.token(), Amount: amountOf(l.Data)}
	if l.isDeposit() {
		transfer.To = l.addressAt(1)
	} else {
		transfer.From = l.addressAt(1)
	}
	return movement{Transfer: transfer, standard: verdict.ERC20}, true
}

// movements returns the token transfers that a log announces.
func (l eventLog) movements() []movement {
	switch {
	case l.is(chain.TransferTopic, 3) && len(l.Data) >= wordSize:
		return []movement{l.movement(verdict.ERC20, l.token(), amountOf(l.Data[:wordSize]))}
	case l.is(chain.TransferTopic, 4):
		return []movement{l.movement(verdict.ERC721, l.nft(), verdict.AmountOf(1))}
	case l.is(chain.TransferSingleTopic, 4) && len(l.Data) >= 2*wordSize:
		item := l.token().Item(amountAt(l.Data, 0))
		return []movement{l.movement(verdict.ERC1155, item, amountAt(l.Data, 1))}
	case l.is(chain.TransferBatchTopic, 4):
		return l.batchMovements()
	}
	return nil
}

// movement takes the two parties from the log's topics. Those of ERC-1155 name the operator first.
func (l eventLog) movement(standard verdict.Standard, token verdict.Token, amount verdict.Amount) movement {
	fromTopic := 1
	if standard == verdict.ERC1155 {
		fromTopic = 2
	}
	transfer := verdict.Transfer{Token: token, From: l.addressAt(fromTopic), To: l.addressAt(fromTopic + 1), Amount: amount}
	return movement{Transfer: transfer, standard: standard}
}

func (l eventLog) batchMovements() []movement {
	ids := listAt(chain.Answer(l.Data), 0)
	amounts := listAt(chain.Answer(l.Data), 1)
	var moves []movement
	for i := range min(len(ids), len(amounts)) / wordSize {
		item := l.token().Item(amountAt(ids, i))
		moves = append(moves, l.movement(verdict.ERC1155, item, amountAt(amounts, i)))
	}
	return moves
}

// listAt returns the words of the list whose offset is the given argument, or none if the list runs past the data.
// Package abi is not used, as it refuses a very long list, and a batch must not escape notice by its length.
func listAt(data chain.Answer, argument int) []byte {
	offset, hasOffset := data.Word(argument).Number()
	if !hasOffset || offset.Cmp(big.NewInt(int64(len(data)))) > 0 {
		return nil
	}
	list := data[offset.Int64():]
	count, _ := list.Number()
	words := list.Word(1)
	if count.Cmp(big.NewInt(int64(len(words)/wordSize))) > 0 {
		return nil
	}
	return words[:count.Int64()*wordSize]
}

// amountAt reads one of several words.
func amountAt(words []byte, i int) verdict.Amount {
	return amountOf(words[i*wordSize : (i+1)*wordSize])
}
