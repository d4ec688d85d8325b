package guard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Budgets counts a wallet's budgets as the sign stage would for its next request.
type Budgets interface {
	OnChain(view store.View, facts job.Facts, now time.Time, wallet common.Address, held []cost.Held) ([]verdict.Budget, error)
	InDollars(view store.View, current *policy.Policy, now time.Time, wallet common.Address) ([]verdict.Budget, error)
}

// NodeWait is how long a question about budgets usually waits for balances.
const NodeWait = 3 * time.Second

// BudgetRows returns the budgets of a wallet, or of all that the caller may see if that is nil.
// A default budget goes by the balance, for which the nodes get nodeWait. With none, they are not asked.
func (g *Service) BudgetRows(ctx context.Context, wallet *common.Address, nodeWait time.Duration) (verdict.Budgets, error) {
	current := g.Policy()
	wallets, err := g.Wallets(ctx, wallet)
	if err != nil {
		return verdict.Budgets{}, err
	}
	surveys, err := g.newSurveys(current, wallets)
	if err != nil {
		return verdict.Budgets{}, err
	}
	if nodeWait > 0 {
		ctx, cancel := context.WithTimeout(ctx, nodeWait)
		defer cancel()
		var reading sync.WaitGroup
		for _, s := range surveys {
			reading.Go(func() { s.read(ctx, g.clients[s.Network.ID]) })
		}
		reading.Wait()
	}
	answer := verdict.Budgets{Items: []verdict.Budget{}}
	err = g.store.View(func(view store.View) error {
		for _, party := range wallets {
			budgets, err := g.budgetsOf(view, current, party.Address, surveys)
			if err != nil {
				return err
			}
			for _, budget := range budgets {
				budget.WalletName = party.Name
				answer.Items = append(answer.Items, budget)
			}
		}
		return nil
	})
	return answer, err
}

func (g *Service) budgetsOf(view store.View, current *policy.Policy, wallet common.Address, surveys []*survey) ([]verdict.Budget, error) {
	now := g.clock.Now()
	budgets, err := g.budgets.InDollars(view, current, now, wallet)
	if err != nil {
		return nil, err
	}
	for _, s := range surveys {
		if s.assets[wallet] == nil {
			continue
		}
		onChain, err := g.budgets.OnChain(view, s.Facts, now, wallet, s.holdingsOf(wallet))
		if err != nil {
			return nil, err
		}
		budgets = append(budgets, onChain...)
	}
	return budgets, nil
}

// survey is what is known of the assets that wallets may have a budget for on one chain. Its facts have only prices.
type survey struct {
	job.Facts
	assets map[common.Address][]verdict.Asset
	tokens map[verdict.Asset]verdict.Token
	// balances is empty unless the node has answered.
	balances map[holding]verdict.Amount
}

// newSurveys starts one for each chain of the wallets, from what the config and the ledger know.
func (g *Service) newSurveys(current *policy.Policy, wallets policy.Parties) ([]*survey, error) {
	var surveys []*survey
	for _, network := range g.chains {
		s := &survey{
			Facts:    job.Facts{Job: new(job.Job), Network: network, Policy: current},
			assets:   map[common.Address][]verdict.Asset{},
			tokens:   map[verdict.Asset]verdict.Token{verdict.Native: network.NativeToken()},
			balances: map[holding]verdict.Amount{},
		}
		for _, party := range wallets {
			if !current.HasWallet(network.ID, party.Address) {
				continue
			}
			if err := g.addWallet(s, party.Address); err != nil {
				return nil, err
			}
		}
		if len(s.assets) > 0 {
			surveys = append(surveys, s)
		}
	}
	return surveys, nil
}

// addWallet adds the coin, the chain's listed tokens, and whatever the wallet has a limit on or has spent of.
func (g *Service) addWallet(s *survey, wallet common.Address) error {
	usages, err := g.store.Budgets(wallet, g.clock.Now())
	if err != nil {
		return err
	}
	s.add(wallet, s.Network.NativeToken())
	for address, known := range s.Network.Contracts {
		if s.Network.IsListedToken(verdict.Asset(address)) {
			s.add(wallet, verdict.Token{Asset: verdict.Asset(address), Symbol: known.Symbol, Decimals: known.Decimals})
		}
	}
	for _, limit := range s.Policy.Limits {
		if limit.Wallet == wallet && limit.ChainID == s.Network.ID {
			s.add(wallet, verdict.Token{Asset: limit.Asset})
		}
	}
	for _, usage := range usages {
		if usage.Budget.ChainID == s.Network.ID {
			token := usage.Token
			token.Asset = usage.Budget.Asset
			s.add(wallet, token)
		}
	}
	return nil
}

func (s *survey) add(wallet common.Address, token verdict.Token) {
	if !slices.Contains(s.assets[wallet], token.Asset) {
		s.assets[wallet] = append(s.assets[wallet], token.Asset)
	}
	if known := s.tokens[token.Asset]; known.Decimals == nil && known.TokenID == nil {
		s.tokens[token.Asset] = token
	}
}

// read leaves the survey as it was if the node does not answer.
func (s *survey) read(ctx context.Context, client *chain.Client) {
	head, err := client.Head(ctx)
	if err != nil {
		return
	}
	var all []holding
	for wallet, assets := range s.assets {
		for _, asset := range assets {
			all = append(all, holding{account: wallet, asset: asset})
		}
	}
	quotes, err := readQuotes(ctx, client.At(head), all)
	if err != nil {
		return
	}
	s.balances = quotes.balances
	s.Prices = slices.Collect(maps.Values(quotes.prices))
	for asset, token := range quotes.tokens {
		if s.tokens[asset].TokenID == nil {
			s.tokens[asset] = token
		}
	}
}

// holdingsOf returns one holding for each budget, with the coin first. The wrapped coin is a part of that one, unless it has a limit.
func (s *survey) holdingsOf(wallet common.Address) []cost.Held {
	assets := slices.SortedFunc(slices.Values(s.assets[wallet]), func(a, b verdict.Asset) int { return a.Address().Cmp(b.Address()) })
	var holdings []cost.Held
	for _, asset := range assets {
		balance, isKnown := s.balances[holding{account: wallet, asset: asset}]
		if s.Policy.BudgetFor(s.Network, wallet, asset) != asset {
			if coin := holdings[0].Balance; coin != nil {
				*coin = coin.Plus(balance)
			}
			continue
		}
		held := cost.Held{Token: s.tokens[asset]}
		if isKnown {
			held.Balance = &balance
		}
		holdings = append(holdings, held)
	}
	return holdings
}

// Wallets returns each wallet that the caller may see once, or only the one that it has named.
func (g *Service) Wallets(ctx context.Context, named *common.Address) (policy.Parties, error) {
	scope := ScopeOf(ctx)
	if err := scope.Require(named); err != nil {
		return nil, err
	}
	var chosen policy.Parties
	isChosen := map[common.Address]bool{}
	for _, party := range g.Policy().Wallets {
		if !isChosen[party.Address] && scope.Allows(party.Address) && (named == nil || *named == party.Address) {
			chosen = append(chosen, party)
			isChosen[party.Address] = true
		}
	}
	if named != nil && len(chosen) == 0 {
		return nil, &request.Error{Field: "wallet", Cause: fmt.Errorf("%s is not a wallet or Safe in the config", *named)}
	}
	return chosen, nil
}
