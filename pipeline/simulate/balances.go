package simulate

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// balance is one holder's balance of one token.
type balance struct {
	token    verdict.Token
	standard verdict.Standard
	holder   common.Address
}

func erc20Balance(token verdict.Token, holder common.Address) balance {
	return balance{token: token, standard: verdict.ERC20, holder: holder}
}

// balanceKey identifies a balance in a map.
type balanceKey struct {
	token  verdict.TokenKey
	holder common.Address
}

func keyOf(token verdict.Token, holder common.Address) balanceKey {
	return balanceKey{token: token.Key(), holder: holder}
}

func (b balance) key() balanceKey { return keyOf(b.token, b.holder) }

func (b balance) query() chain.Query {
	contract := b.token.Asset.Address()
	holder := chain.AddressWord(b.holder)
	switch b.standard {
	case verdict.ERC721:
		return chain.NewQuery(contract, "ownerOf(uint256)", chain.NumberWord(b.token.TokenID.Big()))
	case verdict.ERC1155:
		return chain.NewQuery(contract, "balanceOf(address,uint256)", holder, chain.NumberWord(b.token.TokenID.Big()))
	default:
		return chain.NewQuery(contract, "balanceOf(address)", holder)
	}
}

// amountIn reads the answer to the balance's query. It gives zero for no answer: an NFT
// that does not exist has no owner, and a token that the run creates had no holders.
func (b balance) amountIn(answers map[chain.Query]chain.Answer) (amount verdict.Amount, answered bool) {
	answer := answers[b.query()]
	number, answered := answer.Number()
	if b.standard == verdict.ERC721 {
		return oneIf(answered && answer.Address() == b.holder), answered
	}
	return verdict.NewAmount(number), answered
}

// balanceList holds each balance of a token once. It leaves out the coin, and the zero address.
type balanceList struct {
	balances []balance
	listed   map[balanceKey]bool
}

func (l *balanceList) add(held balance) {
	if held.token.Asset == verdict.Native || held.holder == (common.Address{}) || l.listed[held.key()] {
		return
	}
	if l.listed == nil {
		l.listed = map[balanceKey]bool{}
	}
	l.listed[held.key()] = true
	l.balances = append(l.balances, held)
}

// balancesToRead returns the balances that a run may have changed, or that the rules will ask about.
func balancesToRead(f *facts, r *run, accounts []common.Address, moves []movement, approvals []ownedApproval) []balance {
	var list balanceList
	list.addMoved(moves, accounts)
	list.addStatedTransfers(f.job)
	list.addTransferRecipients(r, accounts)
	list.addStatedTrades(f.job.Meaning)
	for _, approval := range approvals {
		if approval.source != fromStorage {
			list.add(erc20Balance(verdict.Token{Asset: approval.Asset}, approval.owner))
		}
	}
	// Every contract that ran is asked, so that a token which moves without a log is still seen.
	for _, contract := range possibleTokens(f, r) {
		for _, holder := range accounts {
			list.add(erc20Balance(tokenAt(contract), holder))
		}
	}
	return list.balances
}

func (l *balanceList) addMoved(moves []movement, accounts []common.Address) {
	for _, move := range moves {
		for _, party := range []common.Address{move.From, move.To} {
			if slices.Contains(accounts, party) {
				l.add(balance{token: move.Token, standard: move.standard, holder: party})
			}
		}
	}
}

// addStatedTransfers adds both sides of each transfer that the request orders.
func (l *balanceList) addStatedTransfers(j *job.Job) {
	for _, transfer := range j.Meaning.Transfers {
		standard := verdict.ERC20
		if transfer.TokenID != nil {
			standard = j.Accounts[transfer.Asset.Address()].Standard
		}
		l.add(balance{token: transfer.Token, standard: standard, holder: transfer.From})
		l.add(balance{token: transfer.Token, standard: standard, holder: transfer.To})
	}
}

// addTransferRecipients adds the recipient of each call of transfer that one of the accounts made.
func (l *balanceList) addTransferRecipients(r *run, accounts []common.Address) {
	for _, call := range r.calls {
		if bytes.HasPrefix(call.Input, transferSelector) && !call.isDelegatecall() && slices.Contains(accounts, call.From) {
			recipient := chain.Answer(call.Input[selectorSize:]).Address()
			l.add(erc20Balance(tokenAt(call.To), recipient))
		}
	}
}

// addStatedTrades adds what the request says is received, and what it lets a contract take.
func (l *balanceList) addStatedTrades(meaning job.Meaning) {
	for _, exchange := range meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			if !receipt.IsElsewhere() {
				l.add(erc20Balance(receipt.Token, receipt.To))
			}
		}
	}
	for _, ceiling := range meaning.Ceilings {
		l.add(erc20Balance(ceiling.Token, ceiling.Call.From))
	}
}

// possibleTokens returns the contracts that ran, but for our own accounts. It may name one several times.
func possibleTokens(f *facts, r *run) []common.Address {
	var contracts []common.Address
	for _, call := range r.calls {
		account, isIdentified := f.job.Accounts[call.To]
		isEOA := isIdentified && account.Kind == verdict.EOA
		if call.isDelegatecall() || isEOA || f.watches(call.To) || ranNoCode(f.state, call) {
			continue
		}
		contracts = append(contracts, call.To)
	}
	for _, contract := range r.knownContracts {
		if !f.watches(contract) {
			contracts = append(contracts, contract)
		}
	}
	// An EntryPoint's balanceOf is a deposit of the coin, which is counted as the coin.
	return slices.DeleteFunc(contracts, func(contract common.Address) bool { return userop.IsEntryPoint(f.state.Network, contract) })
}

// ranNoCode reports whether a frame is known to be a bare payment to a key.
func ranNoCode(state *chain.State, call *frame) bool {
	account, isCached := state.CachedAccount(call.To)
	return isCached && len(account.Code) == 0 && !call.creates() && !state.Network.IsNative(call.To, nil)
}
