package morpho

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// weakeningEvents have the market, the borrower and the recipient as their further topics.
var weakeningEvents = []common.Hash{
	crypto.Keccak256Hash([]byte("Borrow(bytes32,address,address,address,uint256,uint256)")),
	crypto.Keccak256Hash([]byte("WithdrawCollateral(bytes32,address,address,address,uint256)")),
}

var (
	// A market's limit has 18 decimals, and an oracle's price has 36.
	limitScale = verdict.AmountOf(1e18)
	priceScale = limitScale.Times(limitScale)
	// Morpho prices a share as if a market also had this many shares, and one unit of its asset.
	virtualShares = verdict.AmountOf(1e6)
)

func loanIn(morpho common.Address, log chain.Log) (job.Loan, bool) {
	if log.Address != morpho || len(log.Topics) != 4 || !slices.Contains(weakeningEvents, log.Topics[0]) {
		return job.Loan{}, false
	}
	return job.Loan{Lender: morpho, Market: log.Topics[1], Borrower: common.BytesToAddress(log.Topics[2][:])}, true
}

// health works the factor out from a market's own figures, since Morpho has no function that gives it.
func health(loan job.Loan, ask protocol.Ask) verdict.Amount {
	market := chain.HashWord(loan.Market)
	answers := ask(
		positionQuery(loan),
		chain.NewQuery(loan.Lender, "market(bytes32)", market),
		chain.NewQuery(loan.Lender, "idToMarketParams(bytes32)", market),
	)
	shares := debtShares(loan, ask)
	collateral := protocol.AmountAt(answers[0], 2)
	allDebt := protocol.AmountAt(answers[1], 2)
	allShares := protocol.AmountAt(answers[1], 3)
	oracle := answers[2].Word(2).Address()
	limit := protocol.AmountAt(answers[2], 4)
	if shares.Sign() == 0 {
		return protocol.Highest
	}

	price := protocol.AmountAt(ask(chain.NewQuery(oracle, "price()"))[0], 0)
	mostDebt := collateral.Times(price).Over(priceScale).Times(limit).Over(limitScale)
	debt := shares.Times(allDebt.Plus(protocol.One)).Over(allShares.Plus(virtualShares))
	return protocol.HealthOf(mostDebt, debt)
}

// debtShares measures a debt in shares, which stay the same when a call books the market's interest.
func debtShares(loan job.Loan, ask protocol.Ask) verdict.Amount {
	return protocol.AmountAt(ask(positionQuery(loan))[0], 1)
}

func positionQuery(loan job.Loan) chain.Query {
	return chain.NewQuery(loan.Lender, "position(bytes32,address)", chain.HashWord(loan.Market), chain.AddressWord(loan.Borrower))
}
