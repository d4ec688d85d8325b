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
	var holders []holder
	for _, wallet := range wallets {
		for _, network := range networks {
			next := holder{network: network, address: wallet.Address}
			if l.Policy.Load().HasWallet(network.ID, wallet.Address) && !slices.Contains(holders, next) {
				holders = append(holders, next)
			}
		}
	}
	found := make([][]verdict.LiveAllowance, len(holders))
	searches := make([]verdict.AllowanceSearch, len(holders))
	var listing errgroup.Group
	for i, of := range holders {
		listing.Go(func() (err error) {
			found[i], searches[i], err = l.listOf(ctx, of)
			return err
		})
	}
	if err := listing.Wait(); err != nil {
		return verdict.Allowances{}, err
	}
	items := slices.Concat(found...)
	slices.SortStableFunc(items, byRisk)
	return verdict.Allowances{Items: items, Searches: searches}, nil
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

// listOf returns only the store's errors.
func (l *Lister) listOf(ctx context.Context, of holder) ([]verdict.LiveAllowance, verdict.AllowanceSearch, error) {
	report := verdict.AllowanceSearch{
		Wallet: of.address, WalletName: l.Policy.Load().WalletName(of.address), ChainID: of.network.ID, Chain: of.network.Name,
	}
	const unread = "nothing is listed, since the chain could not be read: "
	client := l.Chains[of.network.ID]
	head, err := client.Head(ctx)
	if err != nil {
		report.Problem = unread + err.Error()
		return nil, report, nil //nolint:nilerr // The report has it, and the other chains are still listed.
	}
	state := client.At(head)
	history, err := l.search(ctx, state, of, &report)
	if err != nil {
		return nil, report, err
	}
	seen, err := l.seenGiven(of)
	if err != nil {
		return nil, report, err
	}
	items, readErr := l.readLive(ctx, state, of, slices.Concat(history.Given, seen))
	if readErr != nil {
		report.Complete = false
		report.Problem = unread + readErr.Error()
	}
	return items, report, nil
}

// seenGiven returns the rights that verdicts have shown the wallet to give. They need no log, and no search that gets as far as them.
func (l *Lister) seenGiven(of holder) (seen []store.GivenRight, _ error) {
	sites, err := l.Store.Reliances(of.network.ID)
	for _, site := range sites {
		i := slices.IndexFunc(site.Users, func(user store.User) bool { return user.Wallet == of.address })
		if i < 0 {
			continue
		}
		for _, right := range site.Users[i].Rights {
			// A signature for one transfer leaves nothing on the chain to list or to revoke.
			if right.Kind != verdict.Permit2Transfer {
				seen = append(seen, store.GivenRight{Right: right, Spender: site.Contract})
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
