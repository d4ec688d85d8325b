package aave

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var borrowed = crypto.Keccak256Hash([]byte("Borrow(address,address,address,uint256,uint8,uint256,uint16)"))

// borrowerTopics says which topic names the borrower, in each of the pool's events that can weaken a loan.
var borrowerTopics = map[common.Hash]int{
	borrowed: 2,
	crypto.Keccak256Hash([]byte("Withdraw(address,address,address,uint256)")):        2,
	crypto.Keccak256Hash([]byte("ReserveUsedAsCollateralDisabled(address,address)")): 2,
	crypto.Keccak256Hash([]byte("UserEModeSet(address,uint8)")):                      1,
}

// receiptSent is logged by a receipt token, and not by the pool. Sending one away withdraws collateral too.
var receiptSent = crypto.Keccak256Hash([]byte("BalanceTransfer(address,address,uint256,uint256)"))

func loanIn(pool common.Address, log chain.Log) (job.Loan, bool) {
	borrower, isPoolEvent := borrowerTopics[log.Topics[0]]
	if log.Topics[0] == receiptSent {
		borrower = 1
	} else if !isPoolEvent || log.Address != pool {
		return job.Loan{}, false
	}
	if borrower >= len(log.Topics) {
		return job.Loan{}, false
	}
	return job.Loan{Lender: pool, Borrower: common.BytesToAddress(log.Topics[borrower][:])}, true
}

// allowsToEdge holds of any draw but a loan, which the pool keeps some way below the debt at which it liquidates.
func allowsToEdge(log chain.Log) bool { return log.Topics[0] != borrowed }

// issuesAny takes a token's word for it, since a false claim can only add a finding.
func issuesAny(pool common.Address, tokens []common.Address, ask protocol.Ask) bool {
	var queries []chain.Query
	for _, token := range tokens {
		queries = append(queries, chain.NewQuery(token, "POOL()"))
	}
	return slices.ContainsFunc(ask(queries...), func(answer chain.Answer) bool { return answer.Address() == pool })
}

// transferReports are the selectors of finalizeTransfer, with and without the recipient's balance. The pool takes it only from a receipt.
var transferReports = [][]byte{
	chain.Selector("finalizeTransfer(address,address,address,uint256,uint256,uint256)"),
	chain.Selector("finalizeTransfer(address,address,address,uint256,uint256)"),
}

func recipientIn(input []byte) (common.Address, bool) {
	const recipientWord = 2
	for _, selector := range transferReports {
		if arguments, isReport := bytes.CutPrefix(input, selector); isReport {
			return chain.Answer(arguments).Word(recipientWord).Address(), true
		}
	}
	return common.Address{}, false
}

func health(loan job.Loan, ask protocol.Ask) verdict.Amount {
	// This spares a saver the reading of every oracle.
	configuration := ask(chain.NewQuery(loan.Lender, "getUserConfiguration(address)", chain.AddressWord(loan.Borrower)))[0]
	if !isBorrowing(configuration) {
		return protocol.Highest
	}
	const healthFactorWord = 5
	return protocol.AmountAt(accountData(loan, ask), healthFactorWord)
}

// debt returns the worth of all that is borrowed, by the pool's own prices.
func debt(loan job.Loan, ask protocol.Ask) verdict.Amount {
	const totalDebtWord = 1
	return protocol.AmountAt(accountData(loan, ask), totalDebtWord)
}

func hasCollateral(loan job.Loan, ask protocol.Ask) bool {
	const totalCollateralWord = 0
	return protocol.AmountAt(accountData(loan, ask), totalCollateralWord).Sign() > 0
}

func accountData(loan job.Loan, ask protocol.Ask) chain.Answer {
	return ask(chain.NewQuery(loan.Lender, "getUserAccountData(address)", chain.AddressWord(loan.Borrower)))[0]
}

// isBorrowing reads a user's configuration, which has two bits for each reserve. The lower one is set for a debt.
func isBorrowing(configuration chain.Answer) bool {
	const debtBits = 0b01010101
	for _, fourReserves := range configuration {
		if fourReserves&debtBits != 0 {
			return true
		}
	}
	return false
}
