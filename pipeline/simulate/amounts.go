package simulate

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// amountOf reads a big-endian number.
func amountOf(word []byte) verdict.Amount { return verdict.NewAmount(new(big.Int).SetBytes(word)) }

// oneIf is the amount of something that is either held or not, such as an NFT.
func oneIf(isHeld bool) verdict.Amount {
	if isHeld {
		return verdict.AmountOf(1)
	}
	return verdict.Amount{}
}

func atLeastZero(amount verdict.Amount) verdict.Amount { return amount.Max(verdict.Amount{}) }

// coin stands for the chain's coin in a list of transfers.
var coin = verdict.Token{Asset: verdict.Native}

func tokenAt(contract common.Address) verdict.Token {
	return verdict.Token{Asset: verdict.Asset(contract)}
}

// netOf adds up what transfers give a holder of a token.
func netOf(moves []verdict.Transfer, holder common.Address, token verdict.Token) verdict.Amount {
	var net verdict.Amount
	key := token.Key()
	for _, move := range moves {
		if move.To == holder && move.Key() == key {
			net = net.Plus(move.Amount)
		}
		if move.From == holder && move.Key() == key {
			net = net.Minus(move.Amount)
		}
	}
	return net
}

func involves(move verdict.Transfer, account common.Address) bool {
	return move.From == account || move.To == account
}

func isMint(move verdict.Transfer) bool { return move.From == common.Address{} }

func isBurn(move verdict.Transfer) bool { return move.To == common.Address{} }
