package reverify

import (
	"context"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// addSpenders puts the holders of live allowances on a chain's list, also those from before the wallet was watched.
// It leaves out unknown tokens, through which a stranger could list a contract of their own, and then raise an alert by upgrading it.
func (v *Verifier) addSpenders(ctx context.Context, network *chain.Network) error {
	list, err := v.Allowances(ctx, network)
	if err != nil {
		return err
	}
	live := slices.DeleteFunc(list.Items, func(item verdict.LiveAllowance) bool { return item.UnknownToken || item.Kind == verdict.OneNFT })
	if len(live) == 0 {
		return nil
	}
	return v.Store.Update(func(tx store.Tx) error {
		for _, allowance := range live {
			if err := addSpender(tx, allowance); err != nil {
				return err
			}
		}
		return nil
	})
}

func addSpender(tx store.Tx, allowance verdict.LiveAllowance) error {
	known, err := tx.Reliance(store.Site{ChainID: allowance.ChainID, Contract: allowance.Spender})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(known.Users, func(user store.User) bool { return user.Wallet == allowance.Wallet })
	if i < 0 {
		i = len(known.Users)
		known.Users = append(known.Users, store.User{Wallet: allowance.Wallet})
	}
	right := store.Right{Asset: allowance.Asset, Kind: allowance.Kind}
	if slices.Contains(known.Users[i].Rights, right) {
		return nil
	}
	known.Users[i].Rights = append(known.Users[i].Rights, right)
	return tx.PutReliance(known)
}
