package ledger

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// A head shows the nonce of a request to borrow used. Once that block is lost, the request can borrow again.
func TestADrawComesBackWithItsNonce(t *testing.T) {
	head := verdict.BlockRef{Number: 5, Hash: common.Hash{5}}
	for name, lose := range map[string]func(*Ledger){
		"the watcher reports the loss": func(book *Ledger) { book.Reorganise(1, head.Number) },
		"the lookout finds it":         func(book *Ledger) { book.Disown(1, head) },
	} {
		t.Run(name, func(t *testing.T) {
			book := openEmpty(t)
			loan := Budget{Account: common.Address{1}, ChainID: 1, Asset: verdict.Asset{2}}
			nonce := chain.NonceOfKey(loan.Account, 0)
			terms := TermsOf(nonce, []Hold{{Budget: loan, Kind: Draw, Amount: verdict.AmountOf(1)}})
			book.Authorise(Authorisation{ID: "borrow", ChainID: 1}, 4, []Terms{terms})
			book.Observe(Evidence{
				ChainID: 1, Block: head.Number, Hash: head.Hash, IsHead: true,
				Reservations: []Key{nonceReservationKey(1, nonce)},
				Answers:      chain.UseAnswers{terms.Checks[0].Question(): chain.Answer(chain.NumberWord(common.Big1))},
			})
			if draws := book.Usage(loan).Draws; draws.Sign() != 0 || len(book.Witnesses(1)) != 1 {
				t.Fatalf("the head left %s draws and the witnesses %v", draws, book.Witnesses(1))
			}
			lose(book)
			if draws := book.Usage(loan).Draws; draws.Cmp(verdict.AmountOf(1)) != 0 || book.Err() != nil {
				t.Errorf("%s draws are open: %v", draws, book.Err())
			}
		})
	}
}
