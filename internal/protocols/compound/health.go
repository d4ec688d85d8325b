package compound

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var collateralMoved = crypto.Keccak256Hash([]byte("TransferCollateral(address,address,address,uint256)"))

// weakeningEvents have the borrower as their first further topic.
var weakeningEvents = []common.Hash{
	crypto.Keccak256Hash([]byte("Withdraw(address,address,uint256)")),
	// A transfer of the deposit logs nothing but its burn.
	chain.TransferTopic,
	crypto.Keccak256Hash([]byte("WithdrawCollateral(address,address,address,uint256)")),
	collateralMoved,
}

// pledgingEvents have the account that gets the collateral as their second further topic.
var pledgingEvents = []common.Hash{crypto.Keccak256Hash([]byte("SupplyCollateral(address,address,address,uint256)")), collateralMoved}

// factorScale is a collateral factor of 100%.
var factorScale = verdict.AmountOf(1e18)

func loanIn(market common.Address, log chain.Log) (job.Loan, bool) {
	if log.Address != market || len(log.Topics) < 2 || !slices.Contains(weakeningEvents, log.Topics[0]) {
		return job.Loan{}, false
	}
	return job.Loan{Lender: market, Borrower: common.BytesToAddress(log.Topics[1][:])}, true
}

func pledgeIn(market common.Address, log chain.Log) (job.Loan, bool) {
	if log.Address != market || len(log.Topics) < 3 || !slices.Contains(pledgingEvents, log.Topics[0]) {
		return job.Loan{}, false
	}
	return job.Loan{Lender: market, Borrower: common.BytesToAddress(log.Topics[2][:])}, true
}

// issuesAny looks for the market itself, which is the token of its deposits.
func issuesAny(market common.Address, tokens []common.Address, _ protocol.Ask) bool {
	return slices.Contains(tokens, market)
}

// health works the factor out from a market's own figures, since it only says whether a loan can be liquidated already.
func health(loan job.Loan, ask protocol.Ask) verdict.Amount {
	market := loan.Lender
	owed := debt(loan, ask)
	if owed.Sign() == 0 {
		return protocol.Highest
	}
	answers := ask(
		chain.NewQuery(market, "baseTokenPriceFeed()"),
		chain.NewQuery(market, "baseScale()"),
		chain.NewQuery(market, "numAssets()"),
	)
	debtWorth := worth(market, ask, owed, answers[0].Address(), protocol.AmountAt(answers[1], 0))
	assetCount := uint8(protocol.AmountAt(answers[2], 0).Big().Uint64())
	return protocol.HealthOf(mostDebt(loan, ask, assetCount), debtWorth)
}

func debt(loan job.Loan, ask protocol.Ask) verdict.Amount {
	return protocol.AmountAt(ask(chain.NewQuery(loan.Lender, "borrowBalanceOf(address)", chain.AddressWord(loan.Borrower)))[0], 0)
}

// hasCollateral reports whether the market would lend the account anything.
func hasCollateral(loan job.Loan, ask protocol.Ask) bool {
	assetCount := protocol.AmountAt(ask(chain.NewQuery(loan.Lender, "numAssets()"))[0], 0)
	return mostDebt(loan, ask, uint8(assetCount.Big().Uint64())).Sign() > 0
}

// mostDebt adds up the worth of each collateral, at the factor at which it is liquidated.
func mostDebt(loan job.Loan, ask protocol.Ask, assetCount uint8) verdict.Amount {
	// These are the words of an AssetInfo.
	const assetWord, feedWord, scaleWord, liquidateFactorWord = 1, 2, 3, 5
	var infoQueries []chain.Query
	for i := range int64(assetCount) {
		infoQueries = append(infoQueries, chain.NewQuery(loan.Lender, "getAssetInfo(uint8)", chain.NumberWord(big.NewInt(i))))
	}
	infos := ask(infoQueries...)
	var balanceQueries []chain.Query
	for _, info := range infos {
		asset := chain.AddressWord(info.Word(assetWord).Address())
		query := chain.NewQuery(loan.Lender, "collateralBalanceOf(address,address)", chain.AddressWord(loan.Borrower), asset)
		balanceQueries = append(balanceQueries, query)
	}

	var sum verdict.Amount
	for i, answer := range ask(balanceQueries...) {
		balance := protocol.AmountAt(answer, 0)
		if balance.Sign() == 0 {
			continue
		}
		whole := worth(loan.Lender, ask, balance, infos[i].Word(feedWord).Address(), protocol.AmountAt(infos[i], scaleWord))
		sum = sum.Plus(whole.Times(protocol.AmountAt(infos[i], liquidateFactorWord)).Over(factorScale))
	}
	return sum
}

// worth prices an amount by one of the market's feeds. scale is the number of base units in one token.
func worth(market common.Address, ask protocol.Ask, amount verdict.Amount, feed common.Address, scale verdict.Amount) verdict.Amount {
	price := protocol.AmountAt(ask(chain.NewQuery(market, "getPrice(address)", chain.AddressWord(feed)))[0], 0)
	return amount.Times(price).Over(scale.Max(protocol.One))
}
