package guard

import (
	"bytes"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Anyone can deploy a token that logs whatever they like in a wallet's name, with views that agree. So in someone
// else's transaction, a token counts only if the operator has named it, or the wallet has itself dealt with it.

// maxHistorySearches bounds the searches of the chain's history that a stranger can cause in one block.
const maxHistorySearches = 20

// withoutUnknownTokens takes the logs that do not count out of other people's transactions.
// It drops the sightings that have nothing left.
func (b *minedBlock) withoutUnknownTokens(ctx context.Context, sightings []sighting) ([]sighting, error) {
	counts, err := b.tokensThatCount(ctx, sightings)
	if err != nil {
		return nil, err
	}
	var kept []sighting
	for _, seen := range sightings {
		if seen.isOthersDoing() {
			seen.tx.Receipt.Logs = slices.DeleteFunc(seen.tx.Receipt.Logs, func(log chain.Log) bool {
				return !counts[b.dealingIn(seen, log)] || givesNothing(log)
			})
			if seen.isEmpty() {
				continue
			}
		}
		kept = append(kept, seen)
	}
	return kept, nil
}

// isGivenBy reports whether a log says that an account gave up tokens or a right.
func isGivenBy(log chain.Log, account common.Address) bool {
	giver, gives := log.Giver()
	return gives && giver == account
}

// givesNothing reports whether a log is a token's event for nothing, which anyone can make a real token emit.
func givesNothing(log chain.Log) bool {
	_, gives := log.Giver()
	return gives && log.Amount().Sign() == 0
}

func (b *minedBlock) dealingIn(s sighting, log chain.Log) store.Dealing {
	return store.Dealing{ChainID: b.client.Network.ID, Wallet: s.wallet(), Token: log.Address}
}

// tokenLogs sums up the logs of one block in which a contract that is not known says that a wallet gave something up.
type tokenLogs struct {
	store.Dealing
	count int
	// onlyTransfers is set if all the logs are transfers, which the wallet's balance would have to confirm.
	onlyTransfers bool
	// isUnsure is set if the node could not say whether the wallet ever dealt with it.
	isUnsure bool
}

// tokensThatCount says, for each wallet and token in the sightings' logs, whether those logs count.
// It notes the tokens that do not for reportUnknownTokens and reportUnexaminedTokens.
func (b *minedBlock) tokensThatCount(ctx context.Context, sightings []sighting) (map[store.Dealing]bool, error) {
	counts, err := b.knownTokens(sightings)
	if err != nil {
		return nil, err
	}
	suspects := b.logsOfUnknownTokens(sightings, counts)
	compared := min(len(suspects), maxComparedTokens)
	confirmed := b.confirmedByBalances(ctx, suspects[:compared])
	searched := min(len(confirmed), maxHistorySearches)
	b.unexaminedTokens = slices.Concat(suspects[compared:], confirmed[searched:])
	for _, logs := range confirmed[:searched] {
		hasDealt, err := b.findDealing(ctx, logs)
		if err != nil {
			return nil, err
		}
		counts[logs.Dealing] = hasDealt
		if !hasDealt {
			b.unknownTokens = append(b.unknownTokens, logs)
		}
	}
	return counts, nil
}

// knownTokens returns the tokens in the sightings' logs that count with no question to the chain.
func (b *minedBlock) knownTokens(sightings []sighting) (map[store.Dealing]bool, error) {
	known := map[store.Dealing]bool{}
	err := b.Service.store.View(func(view store.View) error {
		for _, seen := range sightings {
			for _, log := range seen.tx.Receipt.Logs {
				dealing := b.dealingIn(seen, log)
				known[dealing] = known[dealing] || b.isKnown(view, dealing)
			}
		}
		return nil
	})
	return known, err
}

// logsOfUnknownTokens gathers what the other tokens say that wallets gave up in other people's transactions, in the block's order.
func (b *minedBlock) logsOfUnknownTokens(sightings []sighting, known map[store.Dealing]bool) []*tokenLogs {
	var all []*tokenLogs
	byDealing := map[store.Dealing]*tokenLogs{}
	for _, seen := range sightings {
		if !seen.isOthersDoing() {
			continue
		}
		for _, log := range seen.tx.Receipt.Logs {
			dealing := b.dealingIn(seen, log)
			if known[dealing] || !isGivenBy(log, dealing.Wallet) || givesNothing(log) {
				continue
			}
			logs := byDealing[dealing]
			if logs == nil {
				logs = &tokenLogs{Dealing: dealing, onlyTransfers: true}
				byDealing[dealing] = logs
				all = append(all, logs)
			}
			logs.count++
			logs.onlyTransfers = logs.onlyTransfers && log.IsTransfer()
		}
	}
	return all
}

// isKnown reports whether a contract's logs count, with no question to the chain. Blocking a token takes that back.
func (b *minedBlock) isKnown(view store.View, dealing store.Dealing) bool {
	current := b.Service.Policy().For(dealing.ChainID, dealing.Wallet)
	network := b.client.Network
	if dealing.Token == dealing.Wallet || network.Can(dealing.Token, chain.LogTruly) {
		return true
	}
	if current.IsBlocked(dealing.Token) {
		return false
	}
	_, isLimited := current.LimitOn(network, dealing.Wallet, verdict.Asset(dealing.Token))
	return isLimited || current.IsListed(dealing.ChainID, dealing.Token) || view.HasDealing(dealing)
}

// confirmedByBalances leaves out the transfers that no balance shows, such as those of address poisoners.
// If the node does not say, all are kept.
func (b *minedBlock) confirmedByBalances(ctx context.Context, suspects []*tokenLogs) []*tokenLogs {
	balanceQuery := func(logs *tokenLogs) chain.Query {
		return holding{account: logs.Wallet, asset: verdict.Asset(logs.Token)}.query()
	}
	var reads chain.Reads
	for _, logs := range suspects {
		reads.Queries = append(reads.Queries, balanceQuery(logs))
	}
	before, after, err := b.readAround(ctx, reads)
	if err != nil {
		return suspects
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(logs *tokenLogs) bool {
		balanceBefore, _ := before.Answers[balanceQuery(logs)].Number()
		balanceAfter, _ := after.Answers[balanceQuery(logs)].Number()
		return logs.onlyTransfers && balanceAfter.Cmp(balanceBefore) >= 0
	})
}

// findDealing looks in the chain's history for a call of the wallet's own that names the token, and notes it if there is one.
func (b *minedBlock) findDealing(ctx context.Context, logs *tokenLogs) (bool, error) {
	dealing := logs.Dealing
	if b.Service.Policy().IsBlocked(dealing.Token) {
		return false, nil
	}
	txs, err := b.client.PastTransactions(ctx, &b.Header, dealing.Wallet, dealing.Token)
	logs.isUnsure = err != nil
	isWallet := func(address common.Address) bool { return address == dealing.Wallet }
	for _, tx := range txs {
		for _, subject := range request.SubjectsIn(tx, b.client.Network, isWallet) {
			if callNames(subject, dealing.Token) {
				return true, b.Service.store.Update(func(tx store.Tx) error { return tx.PutDealing(dealing) })
			}
		}
	}
	return false, nil
}

// callNames reports whether a signed call goes to an address, or has it in its data.
func callNames(subject verdict.Subject, address common.Address) bool {
	return slices.ContainsFunc(request.Calls(subject), func(call verdict.BatchCall) bool {
		isTarget := call.To != nil && *call.To == address
		return isTarget || bytes.Contains(call.Data, address[:])
	})
}
