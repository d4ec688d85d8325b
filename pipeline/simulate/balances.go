package simulate

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// balance is one holder's balance of one token.
type balance struct {
	token    verdict.Token
	standard verdict.Standard
	holder   common.Address
}

type balanceKey struct {
	token  verdict.TokenKey
	holder common.Address
}

func (b balance) key() balanceKey { return balanceKey{b.token.Key(), b.holder} }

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
func (b balance) read(answer chain.Answer) (amount verdict.Amount, answered bool) {
	n, answered := answer.Number()
	if b.standard == verdict.ERC721 {
		return onOrOff(answered && answer.Address() == b.holder), answered
	}
	return verdict.NewAmount(n), answered
}

func onOrOff(on bool) verdict.Amount {
	if on {
		return verdict.AmountOf(1)
	}
	return verdict.Amount{}
}

// balanceList holds each balance once.
type balanceList struct {
	list   []balance
	listed map[balanceKey]bool
}

func (l *balanceList) add(token verdict.Token, standard verdict.Standard, holder common.Address) {
	b := balance{token, standard, holder}
	if token.Asset == verdict.Native || holder == (common.Address{}) || l.listed[b.key()] {
		return
	}
	if l.listed == nil {
		l.listed = map[balanceKey]bool{}
	}
	l.listed[b.key()], l.list = true, append(l.list, b)
}

// balancesToRead includes each account's balance at every contract that ran, so
// that a token which moves without a log is still seen.
func (s *simulation) balancesToRead(run *run, accounts []common.Address, moves []movement, rights []right) []balance {
	var balances balanceList
	for _, move := range moves {
		for _, party := range []common.Address{move.From, move.To} {
			if slices.Contains(accounts, party) {
				balances.add(move.Token, move.standard, party)
			}
		}
	}
	for _, t := range s.job.Meaning.Transfers {
		standard := verdict.ERC20
		if t.TokenID != nil {
			standard = s.job.Accounts[t.Asset.Address()].Standard
		}
		balances.add(t.Token, standard, t.From)
		balances.add(t.Token, standard, t.To)
	}
	for _, f := range run.calls {
		if bytes.HasPrefix(f.Input, transferSelector) && !f.borrows() && slices.Contains(accounts, f.From) {
			balances.add(verdict.Token{Asset: verdict.Asset(f.To)}, verdict.ERC20, chain.Answer(f.Input[4:]).Address())
		}
	}
	for _, exchange := range s.job.Meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			balances.add(receipt.Token, verdict.ERC20, receipt.To)
		}
	}
	for _, ceiling := range s.job.Meaning.Ceilings {
		balances.add(ceiling.Token, verdict.ERC20, ceiling.Call.From)
	}
	for _, r := range rights {
		if r.source != fromStorage {
			balances.add(verdict.Token{Asset: r.Asset}, verdict.ERC20, r.owner)
		}
	}
	for _, f := range run.calls {
		if account, met := s.job.Accounts[f.To]; f.borrows() || met && account.Kind == verdict.EOA || s.watches(f.To) || s.ranNoCode(f) {
			continue
		}
		for _, holder := range accounts {
			balances.add(verdict.Token{Asset: verdict.Asset(f.To)}, verdict.ERC20, holder)
		}
	}
	for _, contract := range run.named {
		for _, holder := range accounts {
			if !s.watches(contract) {
				balances.add(verdict.Token{Asset: verdict.Asset(contract)}, verdict.ERC20, holder)
			}
		}
	}
	return balances.list
}

// ranNoCode reports whether a frame is known to be a bare payment to a key.
func (s *simulation) ranNoCode(f *frame) bool {
	account, cached := s.state.CachedAccount(f.To)
	return cached && len(account.Code) == 0 && !f.creates() && !s.state.Network.IsNative(f.To, nil)
}

// confirmBalances sets the holdings, and returns those whose logs the contract bears out.
func (s *simulation) confirmBalances(run *run, balances []balance, answers comparison, result *job.Simulation) (map[balanceKey]bool, error) {
	logged, paid, minted := map[balanceKey]verdict.Amount{}, map[balanceKey]verdict.Amount{}, map[balanceKey]bool{}
	for _, move := range result.Moves {
		from, to := balanceKey{move.Key(), move.From}, balanceKey{move.Key(), move.To}
		logged[from], paid[from] = logged[from].Minus(move.Amount), paid[from].Plus(move.Amount)
		logged[to] = logged[to].Plus(move.Amount)
		if move.From == (common.Address{}) || move.To == (common.Address{}) {
			minted[from], minted[to] = true, true
		}
	}
	for _, log := range run.logs {
		if log.is(depositTopic, 2) || log.is(withdrawalTopic, 2) {
			minted[balanceKey{log.token().Key(), log.party(1)}] = true
		}
	}
	believed := map[balanceKey]bool{}
	for _, b := range balances {
		before, answeredBefore := b.read(answers.before[b.query()])
		after, answeredAfter := b.read(answers.after[b.query()])
		vanished := !answeredAfter && before.Sign() > 0 && b.standard != verdict.ERC721 // a burnt NFT does that
		if s.watches(b.holder) && (vanished || !answeredBefore && logged[b.key()].Sign() < 0) {
			return nil, fmt.Errorf("the token %s does not tell the wallet's balance, so its movement cannot be confirmed", b.token.Asset.Address())
		}
		if !answeredBefore && !answeredAfter {
			continue
		}
		holding := job.Holding{Holder: b.holder, AssetChange: verdict.AssetChange{Token: b.token, Delta: after.Minus(before)}, Before: before}
		// A token that pays interest logs it as a mint only when it next moves.
		if !minted[b.key()] || holding.Delta.Sign() == 0 {
			holding.Logged = new(logged[b.key()])
		}
		rounding := paid[b.key()].Share(1, 1_000_000) // of what only passes through
		believed[b.key()] = logged[b.key()].Sign() == holding.Delta.Sign() || logged[b.key()].Minus(holding.Delta).Abs().Cmp(rounding) <= 0
		result.Holdings = append(result.Holdings, holding)
	}
	subtractNamedNFTs(balances, result.Holdings)
	return believed, nil
}

// subtractNamedNFTs leaves in an ERC-721 count only the NFTs that moved without a log.
func subtractNamedNFTs(balances []balance, holdings []job.Holding) {
	named := map[balanceKey]verdict.Amount{}
	for _, h := range holdings {
		if h.TokenID != nil && slices.ContainsFunc(balances, func(b balance) bool { return b.token.Asset == h.Asset && b.standard == verdict.ERC721 }) {
			count := balanceKey{verdict.Token{Asset: h.Asset}.Key(), h.Holder}
			named[count] = named[count].Plus(h.Delta)
		}
	}
	for i, h := range holdings {
		if h.TokenID == nil && h.Delta.Sign() != 0 {
			holdings[i].Delta = h.Delta.Minus(named[balanceKey{h.Key(), h.Holder}])
		}
	}
}

func changesOf(account common.Address, run *run, result *job.Simulation, believed map[balanceKey]bool) verdict.AccountChanges {
	changes := verdict.AccountChanges{Account: account}
	if coin := run.coinChange(account); coin.Sign() != 0 {
		changes.Assets = []verdict.AssetChange{{Delta: coin}}
	}
	for _, h := range result.Holdings {
		if h.Holder == account && h.Delta.Sign() != 0 {
			changes.Assets = append(changes.Assets, h.AssetChange)
		}
	}
	for _, move := range result.Moves {
		if (move.From == account || move.To == account) && (move.Asset == verdict.Native || believed[balanceKey{move.Key(), account}]) {
			changes.Transfers = append(changes.Transfers, move)
		}
	}
	return changes
}
