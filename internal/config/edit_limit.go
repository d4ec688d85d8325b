package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Bounds are the keys of a limit that take an amount. The first is the default.
var Bounds = []string{"per_day", "per_request", "per_week", "hard_cap"}

// Limit sets one bound of a wallet's limit on an asset, and leaves its other bounds as they are.
type Limit struct {
	Wallet string `json:"wallet"`
	Asset  string `json:"asset"`
	Amount string `json:"amount"`          // in whole tokens, or dollars
	Bound  string `json:"bound,omitempty"` // one of Bounds
}

func (l Limit) apply(e *editor) error {
	l.Asset = strings.TrimSpace(l.Asset)
	l.Amount = strings.TrimSpace(l.Amount)
	l.Bound = cmp.Or(l.Bound, Bounds[0])
	if !slices.Contains(Bounds, l.Bound) {
		return fmt.Errorf("bound: it must be one of %s", strings.Join(Bounds, ", "))
	}
	if l.Bound == "per_week" && !l.isInDollars() {
		return fmt.Errorf("bound: only a limit in usd can have %s", l.Bound)
	}
	if _, err := verdict.ParseWhole(l.Amount); err != nil {
		return fmt.Errorf("amount: %w", err)
	}
	wallets, err := l.entriesToChange(e)
	if err != nil {
		return err
	}
	for _, wallet := range wallets {
		if err := l.setIn(e, wallet); err != nil {
			return err
		}
	}
	return nil
}

func (l Limit) isInDollars() bool { return strings.EqualFold(l.Asset, "usd") }

// entriesToChange returns the wallet's entries whose chains have the asset. A limit in dollars stands in only one.
func (l Limit) entriesToChange(e *editor) ([]walletEntry, error) {
	wallets, err := e.entriesOf(l.Wallet)
	if err != nil {
		return nil, err
	}
	if l.isInDollars() {
		withLimit := slices.IndexFunc(wallets, func(wallet walletEntry) bool { return len(l.itemsIn(e, wallet)) > 0 })
		return []walletEntry{wallets[max(withLimit, 0)]}, nil
	}
	wallets = slices.DeleteFunc(wallets, func(wallet walletEntry) bool { return len(assetsOn(e, wallet, l.Asset)) == 0 })
	if len(wallets) == 0 {
		return nil, fmt.Errorf("asset: none of the wallet's chains lists %s; give usd, native, a symbol or an address",
			verdict.Quote(l.Asset))
	}
	return wallets, nil
}

func (l Limit) setIn(e *editor, wallet walletEntry) error {
	list, err := listToChange(wallet.node, "limits")
	if err != nil {
		return err
	}
	items := l.itemsIn(e, wallet)
	if len(items) == 0 {
		items = []*yaml.Node{inline(yaml.MappingNode, plain("asset"), quoted(l.Asset))}
		list.Content = append(list.Content, items...)
	}
	for _, item := range items {
		amount, err := valueToChange(item, l.Bound)
		if err != nil {
			return err
		}
		if amount.Value != l.Amount {
			e.say("Set %s of %s to %s %s. It was %s.", l.Bound, wallet, l.Amount, l.Asset, cmp.Or(amount.Value, "not set"))
			setText(amount, l.Amount)
		}
	}
	return nil
}

// itemsIn returns a wallet's limits on the asset, which may name it in another way, such as by its address.
func (l Limit) itemsIn(e *editor, wallet walletEntry) []*yaml.Node {
	wanted := assetsOn(e, wallet, l.Asset)
	isWanted := func(asset assetOnChain) bool { return slices.Contains(wanted, asset) }
	var items []*yaml.Node
	for _, item := range itemsOf(wallet.node, "limits") {
		// This cannot fail, because the file has loaded.
		var written limitFile
		_ = item.Decode(&written)
		if strings.EqualFold(written.Asset.value, l.Asset) || slices.ContainsFunc(assetsOn(e, wallet, written.Asset.value), isWanted) {
			items = append(items, item)
		}
	}
	return items
}

type assetOnChain struct {
	network *chain.Network
	asset   verdict.Asset
}

// assetsOn returns what a name stands for on each of a wallet's chains.
func assetsOn(e *editor, wallet walletEntry, name string) []assetOnChain {
	var assets []assetOnChain
	for _, network := range e.before.Chains {
		asset, err := request.Asset(name, network)
		if err == nil && wallet.On(network.ID) {
			assets = append(assets, assetOnChain{network: network, asset: asset})
		}
	}
	return assets
}
