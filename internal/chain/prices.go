package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// sequencerGrace is how long the feeds get to catch up after a sequencer's outage.
	sequencerGrace = time.Hour
	// priceDecimals is how many places of a price are kept.
	priceDecimals = 18
)

var errSilentFeed = errors.New("it does not answer")

func roundQuery(feed common.Address) Query        { return NewQuery(feed, "latestRoundData()") }
func descriptionQuery(feed common.Address) Query  { return NewQuery(feed, "description()") }
func feedDecimalsQuery(feed common.Address) Query { return NewQuery(feed, "decimals()") }

// PriceQueries returns what Prices asks about an asset, which is nothing if it has no feed.
// Whatever describes a token asks these too, so that prices cost no round trip of their own.
func (s *State) PriceQueries(asset verdict.Asset) []Query {
	feed, hasFeed := s.Network.PriceFeedOf(asset)
	if !hasFeed {
		return nil
	}
	queries := []Query{roundQuery(feed.Address)}
	if _, isChecked := s.checkedFeeds.Load(feed); !isChecked {
		queries = append(queries, descriptionQuery(feed.Address), feedDecimalsQuery(feed.Address))
	}
	if s.Network.SequencerFeed != (common.Address{}) {
		queries = append(queries, roundQuery(s.Network.SequencerFeed))
	}
	if feed.Rate != "" {
		queries = append(queries, NewQuery(asset.Address(), feed.Rate))
	}
	if feed.InCoin {
		queries = append(queries, s.PriceQueries(verdict.Native)...)
	}
	return queries
}

// Prices returns the price of each asset whose feed answers. One that cannot be relied on has a Problem.
func (s *State) Prices(ctx context.Context, assets ...verdict.Asset) ([]verdict.Price, error) {
	var (
		priced  []verdict.Asset
		queries []Query
	)
	for _, asset := range assets {
		asset = s.Network.Unwrapped(asset)
		if _, hasFeed := s.Network.PriceFeedOf(asset); hasFeed && !slices.Contains(priced, asset) {
			priced = append(priced, asset)
			queries = append(queries, s.PriceQueries(asset)...)
		}
	}
	tokens, err := s.Tokens(ctx, priced...)
	if err != nil {
		return nil, err
	}
	answers, err := s.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	var prices []verdict.Price
	for _, asset := range priced {
		price, hasAnswered := s.priceOf(tokens[asset].Token, answers)
		if hasAnswered {
			prices = append(prices, price)
		}
	}
	return prices, nil
}

func (s *State) priceOf(token verdict.Token, answers map[Query]Answer) (_ verdict.Price, hasAnswered bool) {
	feed, _ := s.Network.PriceFeedOf(token.Asset)
	price := verdict.Price{Asset: token.Asset, Feed: feed.Address, Pegged: feed.Pegged, UpperBound: feed.UpperBound}
	latest, err := s.quoteOf(token.Asset, answers)
	switch {
	case errors.Is(err, errSilentFeed):
		return price, false
	case err != nil:
		price.Problem = err.Error()
	case token.Decimals == nil:
		price.Problem = "the token does not tell its decimals"
	default:
		price.Decimals = *token.Decimals
		price.USD = verdict.DecimalAmount(latest.price.Scaled(priceDecimals))
		price.UpdatedAt = latest.updatedAt
		price.Problem = cmp.Or(s.sequencerProblem(answers), latest.staleness)
	}
	return price, true
}

// quote is a feed's latest answer.
type quote struct {
	price     verdict.Amount // with priceDecimals
	updatedAt time.Time
	staleness string // empty if it is fresh
}

// quoteOf returns the price of an asset in dollars.
func (s *State) quoteOf(asset verdict.Asset, answers map[Query]Answer) (quote, error) {
	feed, hasFeed := s.Network.PriceFeedOf(asset)
	if !hasFeed {
		return quote{}, errSilentFeed
	}
	latest, err := s.latestRound(feed, answers)
	if err != nil {
		return quote{}, err
	}
	if feed.Rate != "" {
		rate, _ := answers[NewQuery(asset.Address(), feed.Rate)].Number()
		latest.price = latest.price.Times(verdict.NewAmount(rate)).Over(powerOfTen(priceDecimals))
	}
	if feed.InCoin {
		coin, err := s.quoteOf(verdict.Native, answers)
		if err != nil {
			return quote{}, err
		}
		latest.price = latest.price.Times(coin.price).Over(powerOfTen(priceDecimals))
		latest.staleness = cmp.Or(latest.staleness, coin.staleness)
	}
	if latest.price.Sign() == 0 {
		return quote{}, errors.New("its price comes to zero")
	}
	return latest, nil
}

func (s *State) latestRound(feed PriceFeed, answers map[Query]Answer) (quote, error) {
	// The answer is signed, so a negative one has more bits than this too.
	const maxAnswerBits = 128
	round := answers[roundQuery(feed.Address)]
	answer, _ := round.Word(1).Number()
	updatedAt, hasAnswered := round.Word(3).Number()
	if !hasAnswered {
		return quote{}, errSilentFeed
	}
	decimals, err := s.checkFeed(feed, answers)
	if err != nil {
		return quote{}, err
	}
	if answer.Sign() == 0 || answer.BitLen() > maxAnswerBits {
		return quote{}, errors.New("its answer is no price")
	}
	age, isPast := s.timeSince(updatedAt)
	if !isPast {
		return quote{}, errors.New("its answer has no date before the block's")
	}
	latest := quote{
		price:     verdict.NewAmount(answer).Times(powerOfTen(priceDecimals - decimals)),
		updatedAt: time.Unix(updatedAt.Int64(), 0).UTC(),
	}
	if age > feed.MaxAge {
		latest.staleness = fmt.Sprintf("its answer is %s old, and may be %s at most", age, feed.MaxAge)
	}
	return latest, nil
}

// checkFeed makes sure that a feed prices what it is meant to, and returns its decimals. One that has passed is not asked again.
func (s *State) checkFeed(feed PriceFeed, answers map[Query]Answer) (decimals int64, _ error) {
	if known, isChecked := s.checkedFeeds.Load(feed); isChecked {
		return known.(int64), nil
	}
	description := answers[descriptionQuery(feed.Address)].Text()
	isInDollars := strings.HasSuffix(pairIn(description), "/USD")
	isMeant := feed.Description == "" && isInDollars || feed.Description != "" && pairIn(description) == pairIn(feed.Description)
	if !isMeant {
		return 0, fmt.Errorf("it calls itself %s, and not %s", verdict.Quote(description), cmp.Or(feed.Description, "a price in USD"))
	}
	given, hasDecimals := answers[feedDecimalsQuery(feed.Address)].Number()
	if !hasDecimals || given.Cmp(big.NewInt(priceDecimals)) > 0 {
		return 0, fmt.Errorf("it does not tell its decimals, or has more than %d", priceDecimals)
	}
	s.checkedFeeds.Store(feed, given.Int64())
	return given.Int64(), nil
}

// pairIn evens out the spellings of a description, such as "STETH / USD" and "stETH/USD".
func pairIn(description string) string {
	return strings.ToUpper(strings.ReplaceAll(description, " ", ""))
}

// sequencerProblem says why no feed of a rollup can be taken to be current, or gives "".
func (s *State) sequencerProblem(answers map[Query]Answer) string {
	if s.Network.SequencerFeed == (common.Address{}) {
		return ""
	}
	round := answers[roundQuery(s.Network.SequencerFeed)]
	status, _ := round.Word(1).Number()
	changedAt, _ := round.Word(2).Number()
	uptime, isPast := s.timeSince(changedAt)
	switch {
	case !isPast:
		return "the sequencer's uptime feed does not say that it is up"
	case status.Sign() != 0:
		return "the sequencer is down"
	case uptime <= sequencerGrace:
		return fmt.Sprintf("the sequencer came back only %s ago", uptime)
	default:
		return ""
	}
}

// timeSince goes by the block's clock. It fails for a moment that is unset, or after the block.
func (s *State) timeSince(moment *big.Int) (_ time.Duration, isPast bool) {
	if moment.Sign() == 0 || !moment.IsInt64() || moment.Uint64() > uint64(s.Head.Time) {
		return 0, false
	}
	return time.Unix(int64(s.Head.Time), 0).Sub(time.Unix(moment.Int64(), 0)), true
}

func powerOfTen(exponent int64) verdict.Amount {
	return verdict.NewAmount(math.BigPow(10, exponent))
}
