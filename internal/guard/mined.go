package guard

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// minedBlock is the work on one block.
type minedBlock struct {
	Sightings
	watchers.Block
	client *chain.Client

	// timesActed counts how often each address made calls.
	timesActed map[common.Address]int
	accounted  accounting
	judged     []judgedSighting
	// unknownTokens has the logs of tokens that their wallet is not known to have dealt with.
	unknownTokens []*tokenLogs
	// unexaminedTokens has the logs of the tokens that were too many to look at.
	unexaminedTokens []*tokenLogs
}

func (s Sightings) newMinedBlock(chainID uint64, block watchers.Block) *minedBlock {
	return &minedBlock{
		Sightings:  s,
		Block:      block,
		client:     s.Chains[chainID],
		timesActed: map[common.Address]int{},
		accounted:  newAccounting(),
	}
}

// Mined implements watchers.Sink.
func (s Sightings) Mined(ctx context.Context, chainID uint64, block watchers.Block) error {
	b := s.newMinedBlock(chainID, block)
	var sightings []sighting
	for _, tx := range block.Txs {
		sightings = append(sightings, b.sightingsIn(tx)...)
		if tx.Receipt.Status != 0 {
			continue
		}
		if err := s.noteOutstanding(ctx, chainID, tx.Transaction); err != nil {
			return err
		}
	}
	sightings, err := b.limitAddedAddresses(sightings)
	if err != nil {
		return err
	}
	sightings, err = b.withoutUnknownTokens(ctx, sightings)
	if err != nil {
		return err
	}
	for _, seen := range sightings {
		if err := b.judge(ctx, seen); err != nil {
			return err
		}
	}
	if err := b.reportUnexplained(ctx); err != nil {
		return err
	}
	if err := b.reportUnknownTokens(ctx); err != nil {
		return err
	}
	if err := b.reportUnexaminedTokens(); err != nil {
		return err
	}
	return b.bookMovements(ctx)
}

// judge has a sighting judged, and notes what its verdict accounts for.
func (b *minedBlock) judge(ctx context.Context, seen sighting) error {
	mined, err := b.minedFacts(seen)
	if err != nil {
		return err
	}
	v, isRead, err := b.judgeSent(ctx, seen.subject, seen.tx.Transaction, mined)
	if err != nil {
		return err
	}
	wallet := seen.wallet()
	if !b.Service.Policy().HasWallet(b.client.Network.ID, wallet) {
		// A stranger's verdict explains no loss of the operator's.
		return nil
	}
	b.judged = append(b.judged, judgedSighting{sighting: seen, verdict: v})
	if !isRead {
		return b.accountForUnread(seen, v)
	}
	b.accounted.add(seen, v, mined.Paid)
	if mined.Alone {
		b.accounted.balanced[wallet] = true
	}
	return nil
}

// minedFacts returns what the pipeline needs to know of a sighting's transaction and block.
func (b *minedBlock) minedFacts(seen sighting) (*job.Mined, error) {
	wallet := seen.wallet()
	atStake, err := b.reservedAssets(wallet)
	if err != nil {
		return nil, err
	}
	mined := &job.Mined{
		Block:   b.Header,
		Receipt: seen.tx.Receipt,
		Alone:   seen.acts && b.timesActed[wallet] == 1,
		Apart:   seen.apart,
		Tangled: b.isTangled(seen),
		AtStake: atStake,
	}
	// A trace does not say which of a bundle's operations made a payment.
	if seen.subject.Kind != verdict.UserOp {
		mined.Paid = slices.DeleteFunc(slices.Clone(seen.paid), func(payment chain.CoinPayment) bool {
			// What an operation pays its EntryPoint is its fee.
			return seen.hasOperation && userop.IsEntryPoint(b.client.Network, payment.To)
		})
	}
	return mined, nil
}

// accountForUnread deals with a sighting whose effects could not be read. Its verdict may be nil.
func (b *minedBlock) accountForUnread(unread sighting, v *verdict.Verdict) error {
	err := b.noteGapForOthers(unread)
	if err != nil {
		return err
	}
	// All that is known of it is what was found before it was mined, which the ledger has taken to have left.
	var earlier *verdict.Verdict
	if v != nil && v.Supersedes != "" {
		earlier, err = b.storedVerdict(v.Supersedes)
		if err != nil {
			return err
		}
	}
	known, err := b.knownTokens([]sighting{unread})
	if err != nil {
		return err
	}
	b.accounted.add(unread, earlier, nil)
	b.accounted.addUnread(unread, func(log chain.Log) bool { return known[b.dealingIn(unread, log)] })
	if earlier != nil {
		return nil
	}
	return b.reportUnmeasured(unread)
}

// noteGapForOthers notes a gap for the operator's other accounts in a wallet's own transaction that could not be read.
// Its verdict was to book them too, and anyone whose code it runs can submit their signatures.
func (b *minedBlock) noteGapForOthers(unread sighting) error {
	if !unread.isOwnTransaction() {
		return nil
	}
	chainID := b.client.Network.ID
	wallets := b.Service.Policy().Wallets
	return b.Service.store.UpdateLedger(b.Service.clock.Now(), func(book *ledger.Ledger) error {
		for _, party := range wallets {
			if party.On(chainID) && !slices.Contains(unread.apart, party.Address) {
				book.NoteGap(chainID, party.Address, uint64(b.Number))
			}
		}
		return nil
	})
}

func (b *minedBlock) storedVerdict(verdictID string) (*verdict.Verdict, error) {
	sealed, err := b.Service.store.Verdict(verdictID)
	if err != nil {
		return nil, err
	}
	return reconcile.Decoded(sealed)
}

// reservedAssets returns the tokens of which a wallet has something reserved on the block's chain.
func (b *minedBlock) reservedAssets(wallet common.Address) ([]verdict.Asset, error) {
	usages, err := b.Service.store.Budgets(wallet, b.Service.clock.Now())
	if err != nil {
		return nil, err
	}
	var assets []verdict.Asset
	for _, usage := range usages {
		if usage.Budget.ChainID == b.client.Network.ID && usage.Reserved.Sign() > 0 {
			assets = append(assets, usage.Budget.Asset)
		}
	}
	return assets, nil
}

func (b *minedBlock) name(address common.Address) string {
	return verdict.Named(b.Service.Policy().Name(b.client.Network, address), address)
}

// describe names a token by its address if the node does not say more. No alert may wait for that.
func (b *minedBlock) describe(ctx context.Context, asset verdict.Asset) verdict.Token {
	tokens, err := b.client.At(&b.Header).Tokens(ctx, asset)
	if err != nil {
		return verdict.Token{Asset: asset}
	}
	return tokens[asset].Token
}
