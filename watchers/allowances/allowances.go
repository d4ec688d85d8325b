// Package allowances lists what others can take from a wallet without asking.
//
// Logs say which rights a wallet has ever given, and the chain's state says which of them are live. The logs are searched
// from the newest block backwards, a few seconds at a time, and the store keeps what was found. So each list takes the search further.
package allowances

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/errgroup"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// searchTime is how long one list spends on logs.
	searchTime = 5 * time.Second
	// listTimeout also covers reading the state.
	listTimeout = 25 * time.Second
	// holdersAtOnce bounds the requests that one list has under way on a chain, while it reads the state.
	holdersAtOnce = 32
)

// Lister is safe for concurrent use.
type Lister struct {
	Networks chain.Networks
	Chains   chain.Clients
	Policy   *policy.Current
	Store    *store.Store

	// turns has a *sync.Mutex for each holder, which is held while its logs are being searched.
	turns sync.Map
}

// holder is a wallet on one chain.
type holder struct {
	network *chain.Network
	address common.Address
}

// List returns the live allowances of wallets on all their chains, those with the most dollars at risk first.
// A chain that cannot be read gives no error: its searches have the problem.
func (l *Lister) List(ctx context.Context, wallets policy.Parties) (verdict.Allowances, error) {
	return l.listOn(ctx, l.Networks, wallets)
}

// ListOn returns the live allowances of all the operator's wallets on one chain.
func (l *Lister) ListOn(ctx context.Context, network *chain.Network) (verdict.Allowances, error) {
	return l.listOn(ctx, chain.Networks{network}, l.Policy.Load().Wallets)
}

func (l *Lister) listOn(ctx context.Context, networks chain.Networks, wallets policy.Parties) (verdict.Allowances, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	found := make([]verdict.Allowances, len(networks))
	var listing errgroup.Group
	for i, network := range networks {
		listing.Go(func() (err error) {
			found[i], err = l.listOf(ctx, network, l.holdersOn(network, wallets))
			return err
		})
	}
	if err := listing.Wait(); err != nil {
		return verdict.Allowances{}, err
	}
	all := verdict.Allowances{Searches: []verdict.AllowanceSearch{}}
	for _, onChain := range found {
		all.Items = append(all.Items, onChain.Items...)
		all.Searches = append(all.Searches, onChain.Searches...)
	}
	sortByWallet(all, wallets)
	slices.SortStableFunc(all.Items, byRisk)
	return all, nil
}

// holdersOn returns each of the wallets that the config has on a chain, once.
func (l *Lister) holdersOn(network *chain.Network, wallets policy.Parties) []holder {
	current := l.Policy.Load()
	var holders []holder
	isListed := map[common.Address]bool{}
	for _, wallet := range wallets {
		if current.HasWallet(network.ID, wallet.Address) && !isListed[wallet.Address] {
			holders = append(holders, holder{network: network, address: wallet.Address})
			isListed[wallet.Address] = true
		}
	}
	return holders
}

// sortByWallet puts a list in the order of the wallets, and keeps the order of each one's chains.
func sortByWallet(list verdict.Allowances, wallets policy.Parties) {
	place := map[common.Address]int{}
	for i, wallet := range slices.Backward(wallets) {
		place[wallet.Address] = i
	}
	slices.SortStableFunc(list.Items, func(a, b verdict.LiveAllowance) int { return place[a.Wallet] - place[b.Wallet] })
	slices.SortStableFunc(list.Searches, func(a, b verdict.AllowanceSearch) int { return place[a.Wallet] - place[b.Wallet] })
}

// byRisk puts the tokens that a stranger may have made up last.
func byRisk(a, b verdict.LiveAllowance) int {
	switch {
	case a.UnknownToken == b.UnknownToken:
		return cmp.Compare(b.AtRiskUSD.Float(), a.AtRiskUSD.Float())
	case a.UnknownToken:
		return 1
	default:
		return -1
	}
}

// listOf lists the holders of one chain. It returns only the store's errors.
func (l *Lister) listOf(ctx context.Context, network *chain.Network, holders []holder) (verdict.Allowances, error) {
	if len(holders) == 0 {
		return verdict.Allowances{}, nil
	}
	reports := make([]verdict.AllowanceSearch, len(holders))
	for i, of := range holders {
		name := l.Policy.Load().WalletName(of.address)
		reports[i] = verdict.AllowanceSearch{Wallet: of.address, WalletName: name, ChainID: network.ID, Chain: network.Name}
	}
	client := l.Chains[network.ID]
	head, err := client.Head(ctx)
	if err != nil {
		for i := range reports {
			reportUnread(&reports[i], err)
		}
		return verdict.Allowances{Searches: reports}, nil
	}
	state := client.At(head)
	histories, err := l.search(ctx, state, holders, reports)
	if err != nil {
		return verdict.Allowances{}, err
	}
	seen, err := l.seenGiven(network.ID)
	if err != nil {
		return verdict.Allowances{}, err
	}
	found := make([][]verdict.LiveAllowance, len(holders))
	reading := pool.New().WithMaxGoroutines(holdersAtOnce)
	for i, h := range histories {
		reading.Go(func() {
			items, err := l.readLive(ctx, state, h.of, slices.Concat(h.Given, seen[h.of.address]))
			if err != nil {
				reportUnread(h.report, err)
			}
			found[i] = items
		})
	}
	reading.Wait()
	return verdict.Allowances{Items: slices.Concat(found...), Searches: reports}, nil
}

func reportUnread(report *verdict.AllowanceSearch, cause error) {
	report.Complete = false
	report.Problem = "nothing is listed, since the chain could not be read: " + cause.Error()
}

// seenGiven returns the rights that verdicts have shown each wallet to give. They need no log, and no search that gets as far as them.
func (l *Lister) seenGiven(chainID uint64) (map[common.Address][]store.GivenRight, error) {
	seen := map[common.Address][]store.GivenRight{}
	sites, err := l.Store.Reliances(chainID)
	for _, site := range sites {
		for _, user := range site.Users {
			for _, right := range user.Rights {
				// A signature for one transfer leaves nothing on the chain to list or to revoke.
				if right.Kind != verdict.Permit2Transfer {
					seen[user.Wallet] = append(seen[user.Wallet], store.GivenRight{Right: right, Spender: site.Contract})
				}
			}
		}
	}
	return seen, err
}

// isKnown reports whether no stranger can have made a token's rights up.
func (l *Lister) isKnown(of holder, token verdict.Asset) bool {
	current := l.Policy.Load()
	var hasDealt bool
	// A store that cannot be read fails the list elsewhere.
	_ = l.Store.View(func(view store.View) error {
		hasDealt = view.HasDealing(store.Dealing{ChainID: of.network.ID, Wallet: of.address, Token: token.Address()})
		return nil
	})
	return current.VouchesFor(of.network, of.address, token) || hasDealt && !current.IsBlocked(token.Address())
}
