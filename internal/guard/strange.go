package guard

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Anyone can deploy a token that logs whatever he likes in a wallet's name, with views that agree. So in someone
// else's transaction, a token counts only if the operator has named it, or the wallet has itself dealt with it.

// mostLookedUp bounds the searches of the chain's history that a stranger can cause in one block.
const mostLookedUp = 20

// withoutStrangeTokens takes the logs that do not count out of other people's transactions, and drops the sightings that have nothing left.
func (b *minedBlock) withoutStrangeTokens(ctx context.Context, sightings []sighting) ([]sighting, error) {
	counts, err := b.tokensThatCount(ctx, sightings)
	if err != nil {
		return nil, err
	}
	var kept []sighting
	for _, next := range sightings {
		if next.isOthersDoing() {
			next.tx.Receipt.Logs = slices.DeleteFunc(next.tx.Receipt.Logs, func(log chain.Log) bool {
				return !counts[b.dealingIn(next, log)] || givesNothing(log)
			})
		}
		if !next.isOthersDoing() || len(next.tx.Receipt.Logs)+len(next.paid) > 0 {
			kept = append(kept, next)
		}
	}
	return kept, nil
}

// isOthersDoing reports whether the address had no say in the transaction, as far as its logs show.
func (s sighting) isOthersDoing() bool {
	return s.subject.Concerns != nil && !s.acts && !s.hasOperation
}

// givesNothing reports whether a log is a token's event for nothing, which anyone can make a real token emit.
func givesNothing(log chain.Log) bool {
	_, gives := log.Giver()
	return gives && log.Amount().Sign() == 0
}

func (b *minedBlock) dealingIn(s sighting, log chain.Log) store.Dealing {
	return store.Dealing{ChainID: b.client.Network.ID, Wallet: *request.Wallet(s.subject), Token: log.Address}
}

// claim is what a contract that is not known says that a wallet gave up in a block.
type claim struct {
	store.Dealing
	logs int
	// onlyTransfers is set if the wallet's balance would have to bear it out.
	onlyTransfers bool
	// isUnsure is set if the node could not say whether the wallet ever dealt with it.
	isUnsure bool
}

// tokensThatCount also notes the others for reportStrangeTokens.
func (b *minedBlock) tokensThatCount(ctx context.Context, sightings []sighting) (map[store.Dealing]bool, error) {
	counts := map[store.Dealing]bool{}
	var claims []*claim
	claimOf := map[store.Dealing]*claim{}
	err := b.Service.store.View(func(view store.View) error {
		for _, next := range sightings {
			for _, log := range next.tx.Receipt.Logs {
				dealing := b.dealingIn(next, log)
				counts[dealing] = counts[dealing] || b.isKnown(view, dealing)
				giver, gives := log.Giver()
				if counts[dealing] || !next.isOthersDoing() || !gives || giver != dealing.Wallet || givesNothing(log) {
					continue
				}
				if claimOf[dealing] == nil {
					claimOf[dealing] = &claim{Dealing: dealing, onlyTransfers: true}
					claims = append(claims, claimOf[dealing])
				}
				claimOf[dealing].logs++
				claimOf[dealing].onlyTransfers = claimOf[dealing].onlyTransfers && log.IsTransfer()
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	compared := min(len(claims), mostCompared)
	borneOut := b.borneOut(ctx, claims[:compared])
	lookedUp := min(len(borneOut), mostLookedUp)
	b.unexamined = slices.Concat(claims[compared:], borneOut[lookedUp:])
	for _, c := range borneOut[:lookedUp] {
		counts[c.Dealing], err = b.findDealing(ctx, c)
		if err != nil {
			return nil, err
		}
		if !counts[c.Dealing] {
			b.strange = append(b.strange, c)
		}
	}
	return counts, nil
}

// isKnown reports whether a contract's logs count, with no question to the chain. Blocking a token takes that back.
func (b *minedBlock) isKnown(view store.View, d store.Dealing) bool {
	current, network := b.Service.Policy(), b.client.Network
	if d.Token == d.Wallet || network.Can(d.Token, chain.LogTruly) {
		return true
	}
	_, isLimited := current.LimitOn(network, d.Wallet, verdict.Asset(d.Token))
	return !slices.Contains(current.Blocked, d.Token) && (isLimited || current.Lists(d.ChainID, d.Token) || view.HasDealing(d))
}

// borneOut leaves out the transfers that no balance shows, such as those of address poisoners. If the node does not say, all are kept.
func (b *minedBlock) borneOut(ctx context.Context, claims []*claim) []*claim {
	balance := func(c *claim) chain.Query { return holding{c.Wallet, verdict.Asset(c.Token)}.query() }
	var reads chain.Reads
	for _, c := range claims {
		reads.Queries = append(reads.Queries, balance(c))
	}
	before, after, err := b.readAround(ctx, reads)
	if err != nil {
		return claims
	}
	return slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool {
		was, _ := before.Answers[balance(c)].Number()
		now, _ := after.Answers[balance(c)].Number()
		return c.onlyTransfers && now.Cmp(was) >= 0
	})
}

// findDealing looks in the chain's history for a call of the wallet's own that names the token, and notes it if there is one.
func (b *minedBlock) findDealing(ctx context.Context, c *claim) (bool, error) {
	d := c.Dealing
	if slices.Contains(b.Service.Policy().Blocked, d.Token) {
		return false, nil
	}
	txs, err := b.client.PastDealings(ctx, &b.Header, d.Wallet, d.Token)
	c.isUnsure = err != nil
	for _, tx := range txs {
		for _, subject := range request.Carried(tx, b.client.Network, func(address common.Address) bool { return address == d.Wallet }) {
			if callNames(subject, d.Token) {
				return true, b.Service.store.Update(func(tx store.Tx) error { return tx.PutDealing(d) })
			}
		}
	}
	return false, nil
}

// callNames reports whether a signed call goes to an address, or has it in its data.
func callNames(subject verdict.Subject, address common.Address) bool {
	return slices.ContainsFunc(request.Calls(subject), func(call verdict.BatchCall) bool {
		return call.To != nil && *call.To == address || bytes.Contains(call.Data, address[:])
	})
}

// reportStrangeTokens raises one low alert for each wallet and token, which then only counts.
func (b *minedBlock) reportStrangeTokens(ctx context.Context) error {
	for _, c := range b.strange {
		token := b.describe(ctx, verdict.Asset(c.Token))
		_, hasListedSymbol := b.client.Network.Listed(token.Symbol)
		severity, what := verdict.Warning, "It is most likely an impostor. If it is yours, check it at once, and give it a limit."
		if c.isUnsure {
			what = "The node could not search the wallet's history, so it may be an impostor or a real theft. " +
				"If the token is yours, check it at once, and give it a limit."
		} else if hasListedSymbol {
			severity, what = verdict.Info, "It is an impostor of the real "+token.Symbol+", and needs no action."
		}
		err := b.count(fmt.Sprint("strange ", c.Dealing), severity, c.Wallet, c.logs, fmt.Sprintf(
			"The token %s, which calls itself %s, logs transfers or approvals in the name of %s, which is not known ever to have dealt with it. %s",
			c.Token, verdict.Quote(token.Symbol), b.name(c.Wallet), what))
		if err != nil {
			return err
		}
	}
	logs := map[common.Address]int{}
	for _, c := range b.unexamined {
		logs[c.Wallet] += c.logs
	}
	for wallet, count := range logs {
		err := b.count(fmt.Sprint("strange ", b.client.Network.ID, wallet), verdict.Warning, wallet, count, fmt.Sprintf(
			"From block %d on, more unknown tokens log transfers or approvals in the name of %s than are looked at. "+
				"They are most likely impostors. Give each token that is yours a limit, so that it is always looked at.", b.Number, b.name(wallet)))
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *minedBlock) count(cause string, severity verdict.AlertSeverity, wallet common.Address, times int, message string) error {
	alert := verdict.NewAlert(cause, verdict.AlertTokenImpersonation, severity, b.client.Network.ID, message)
	alert.Wallet = &wallet
	return b.Service.store.Update(func(tx store.Tx) error { return tx.CountAlert(alert, uint64(b.Number), times) })
}

func (b *minedBlock) name(address common.Address) string {
	return verdict.Named(b.Service.Policy().Name(b.client.Network, address), address)
}
