package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

type feedFile struct {
	Address, Description text
	MaxAge               text `yaml:"max_age"`
}

// addPriceFeeds adds the file's feeds to those that are built in. The chain must have its tokens by then.
func (f chainFile) addPriceFeeds(key string, network *chain.Network) error {
	if network.PriceFeeds == nil {
		network.PriceFeeds = map[verdict.Asset]chain.PriceFeed{}
	}
	names := map[verdict.Asset]string{}
	for _, name := range slices.Sorted(maps.Keys(f.Feeds)) {
		given := f.Feeds[name]
		feedKey := key + ".feeds." + name
		if strings.EqualFold(name, "sequencer") {
			if err := given.setSequencer(feedKey, network); err != nil {
				return err
			}
			continue
		}
		asset, err := request.Asset(name, network)
		if err != nil {
			return given.Address.errorf("%s: %w", feedKey, err)
		}
		asset = network.Unwrapped(asset)
		if earlier := names[asset]; earlier != "" {
			return given.Address.errorf("%s: it prices the same asset as %s; keep one of them", feedKey, earlier)
		}
		names[asset] = name
		if err := given.setFeed(feedKey, network, asset); err != nil {
			return err
		}
	}
	return nil
}

func (f feedFile) isOff() bool { return strings.EqualFold(f.Address.value, "off") }

func (f feedFile) setSequencer(key string, network *chain.Network) (err error) {
	if f.isOff() {
		network.SequencerFeed = common.Address{}
		return nil
	}
	network.SequencerFeed, err = f.Address.address(key + ".address")
	return err
}

// setFeed changes an asset's built-in feed, or gives it another.
func (f feedFile) setFeed(key string, network *chain.Network, asset verdict.Asset) (err error) {
	if f.isOff() {
		delete(network.PriceFeeds, asset)
		return nil
	}
	feed, isBuiltIn := network.PriceFeeds[asset]
	if !isBuiltIn || f.Address.value != "" {
		address, err := f.Address.address(key + ".address")
		if err != nil {
			return err
		}
		if !isBuiltIn || address != feed.Address {
			feed = chain.PriceFeed{Address: address, MaxAge: chain.DailyFeedAge, Pegged: feed.Pegged}
		}
	}
	feed.Description = cmp.Or(f.Description.value, feed.Description)
	feed.MaxAge, err = f.MaxAge.duration(key+".max_age", feed.MaxAge)
	network.PriceFeeds[asset] = feed
	return err
}
