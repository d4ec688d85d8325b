package job

import (
	"github.com/clearwatch/clearwatch/verdict"
)

// HasFeed reports whether a token is meant to have a price, whether or not its feed gave one.
func (f Facts) HasFeed(token verdict.Token) bool {
	_, hasFeed := f.Network.PriceFeedOf(token.Asset)
	return hasFeed
}

// FeedAnswer returns what a token's feed said, which may not be reliable. It is the zero value if the feed said nothing.
func (f Facts) FeedAnswer(token verdict.Token) verdict.Price {
	return f.answerFor(0, f.Network.Unwrapped(token.Asset))
}

// PriceOf returns a token's price, if it has one that can be relied on.
func (f Facts) PriceOf(token verdict.Token) (verdict.Price, bool) {
	price := f.FeedAnswer(token)
	return price, token.TokenID == nil && price.IsReliable()
}

// PriceOfReceipt is PriceOf for something that may be paid on another chain.
func (f Facts) PriceOfReceipt(receipt Receipt) (verdict.Price, bool) {
	if !f.IsAbroad(receipt) {
		return f.PriceOf(receipt.Token)
	}
	price := f.answerFor(receipt.ChainID, receipt.Asset)
	return price, receipt.TokenID == nil && price.IsReliable()
}

// IsAbroad reports whether something is paid on another chain than the request's.
func (f Facts) IsAbroad(receipt Receipt) bool {
	return receipt.ChainID != 0 && receipt.ChainID != f.Network.ID
}

func (f Facts) answerFor(otherChainID uint64, asset verdict.Asset) verdict.Price {
	for _, price := range f.Prices {
		if price.ChainID == otherChainID && price.Asset == asset {
			return price
		}
	}
	return verdict.Price{}
}
