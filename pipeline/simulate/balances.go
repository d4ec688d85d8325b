package simulate

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// balance is one holder's balance of one token.
type balance struct {
	token    verdict.Token
	standard verdict.Standard
	holder   common.Address
}

func (b balance) query() chain.Query {
	contract, holder := b.token.Asset.Address(), chain.AddressWord(b.holder)
	switch b.standard {
	case verdict.ERC721:
		return chain.NewQuery(contract, "ownerOf(uint256)", chain.NumberWord(b.token.TokenID.Big()))
	case verdict.ERC1155:
		return chain.NewQuery(contract, "balanceOf(address,uint256)", holder, chain.NumberWord(b.token.TokenID.Big()))
	default:
		return chain.NewQuery(contract, "balanceOf(address)", holder)
	}
}

// read gives zero for no answer: an NFT that does not exist has no owner, and a
// token that the run creates had no holders.
func (b balance) read(answer chain.Answer) (n *big.Int, answered bool) {
	n, answered = answer.Number()
	if b.standard == verdict.ERC721 {
		n.SetInt64(0)
		if answered && answer.Address() == b.holder {
			n.SetInt64(1)
		}
	}
	return n, answered
}

// balancesToRead includes the wallet's balance at every contract that ran, so
// that a token which moves without a log is still seen.
func (s *simulation) balancesToRead(run *run, moves []movement) []balance {
	type key struct {
		token  verdict.TokenKey
		holder common.Address
	}
	var list []balance
	listed := map[key]bool{}
	add := func(token verdict.Token, standard verdict.Standard, holder common.Address) {
		if k := (key{token.Key(), holder}); token.Asset != verdict.Native && holder != (common.Address{}) && !listed[k] {
			listed[k], list = true, append(list, balance{token, standard, holder})
		}
	}
	for _, move := range moves {
		add(move.Token, move.standard, s.wallet)
	}
	if s.job.Claim != nil {
		for _, t := range s.job.Claim.Transfers {
			standard := verdict.ERC20
			if t.TokenID != nil {
				standard = s.job.Accounts[t.Asset.Address()].Standard
			}
			add(t.Token, standard, t.From)
			add(t.Token, standard, t.To)
		}
	}
	for _, contract := range run.called {
		if account, met := s.job.Accounts[contract]; !met || account.Kind != verdict.EOA {
			add(verdict.Token{Asset: verdict.Asset(contract)}, verdict.ERC20, s.wallet)
		}
	}
	return list
}

// confirmBalances sets the asset changes, and the transfers that bear them out.
func (s *simulation) confirmBalances(run *run, moves []movement, balances []balance, answers comparison, result *pipeline.Simulation) error {
	logged := map[verdict.TokenKey]verdict.Amount{} // the wallet's change, if the logs were true
	for _, move := range moves {
		if move.To == s.wallet {
			logged[move.Key()] = logged[move.Key()].Plus(move.Amount)
		}
		if move.From == s.wallet {
			logged[move.Key()] = logged[move.Key()].Minus(move.Amount)
		}
	}
	changes := []verdict.AssetChange{{Delta: verdict.NewAmount(run.coinChange(s.wallet))}}
	believed := map[verdict.TokenKey]bool{changes[0].Key(): true}
	named := map[verdict.Asset]verdict.Amount{} // per ERC-721 collection, the change that has an id

	for _, b := range balances {
		before, answeredBefore := b.read(answers.before[b.query()])
		after, answeredAfter := b.read(answers.after[b.query()])
		change := verdict.AssetChange{Token: b.token, Delta: verdict.NewAmount(after.Sub(after, before))}
		if b.holder != s.wallet {
			result.Others = append(result.Others, pipeline.Holding{Holder: b.holder, AssetChange: change})
			continue
		}
		vanished := !answeredAfter && before.Sign() > 0 && b.standard != verdict.ERC721 // a burnt NFT does that
		if vanished || !answeredBefore && logged[b.token.Key()].Sign() < 0 {
			return fmt.Errorf("the token %s does not tell the wallet's balance, so its movement cannot be confirmed", b.token.Asset.Address())
		}
		if b.standard == verdict.ERC721 {
			named[b.token.Asset] = named[b.token.Asset].Plus(change.Delta)
		}
		changes = append(changes, change)
		believed[b.token.Key()] = (answeredBefore || answeredAfter) && logged[b.token.Key()].Sign() == change.Delta.Sign()
	}

	for _, change := range changes {
		if change.TokenID == nil && change.Delta.Sign() != 0 {
			change.Delta = change.Delta.Minus(named[change.Asset]) // leaves the NFTs that moved without a log
		}
		if change.Delta.Sign() != 0 {
			result.Assets = append(result.Assets, change)
		}
	}
	for _, move := range moves {
		if believed[move.Key()] {
			result.Transfers = append(result.Transfers, move.Transfer)
		}
	}
	return nil
}
