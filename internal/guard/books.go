package guard

import (
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// The books record what really moved. They must never hold up the watcher, so where the
// node does not answer, they go by what they have, and leave the dollars out.

// maxMovements bounds what one block can add to the store for one holding. The rest are added up.
const maxMovements = 200

// Arrived implements watchers.Books.
func (s Sightings) Arrived(ctx context.Context, chainID uint64, block watchers.Block) error {
	return s.newMinedBlock(chainID, block).bookMovements(ctx)
}

// bookMovements stores all that moved in the block, in one commit.
func (b *minedBlock) bookMovements(ctx context.Context) error {
	said := b.readStatements()
	if len(said.byHolding) == 0 {
		return nil
	}
	var last store.MovedBlock
	isKnown := map[holding]bool{}
	err := b.Service.store.View(func(view store.View) (err error) {
		for held := range said.byHolding {
			isKnown[held] = b.isKnownAsset(view, held)
		}
		last, err = view.LastMoved(b.client.Network.ID)
		return err
	})
	// Blocks come in order, so one that is not past the last is being read again after a crash.
	if err != nil || last.Number >= uint64(b.Number) {
		return err
	}
	// To wait for pruned state would take longer than a chain takes to make a block, and the watcher would never catch up.
	ctx = chain.ExpectPruning(ctx, b.IsOld)
	movements := slices.Concat(said.settleCoin(ctx), said.settleTokens(ctx, isKnown))
	collections := map[verdict.Asset]bool{}
	for held, statement := range said.byHolding {
		collections[held.asset] = collections[held.asset] || statement.isCollection
	}
	for i, movement := range movements {
		movements[i].Agent = b.agentOf(movement.TxHash, movement.Wallet)
	}
	return b.storeMovements(ctx, b.client.At(&b.Header), movements, collections)
}

// isKnownAsset reports whether the asset is the coin, or a token that no stranger can have made up.
func (b *minedBlock) isKnownAsset(view store.View, held holding) bool {
	_, hasFeed := b.client.Network.PriceFeedOf(held.asset)
	dealing := store.Dealing{ChainID: b.client.Network.ID, Wallet: held.account, Token: held.asset.Address()}
	return !held.asset.IsToken() || hasFeed || b.isKnown(view, dealing)
}

// storeMovements values movements at the prices of their block, and stores them.
func (s Sightings) storeMovements(
	ctx context.Context, state *chain.State, movements []store.Movement, collections map[verdict.Asset]bool,
) error {
	if len(movements) == 0 {
		return ctx.Err()
	}
	isMoved := map[verdict.Asset]bool{}
	for _, movement := range movements {
		isMoved[movement.Asset] = true
	}
	assets := slices.Collect(maps.Keys(isMoved))
	described, err := describeAssets(ctx, state, assets)
	if err != nil {
		// A node that has pruned the block's prices can still say what the tokens are.
		described.tokens = describeAtHead(chain.ExpectPruning(ctx, false), state.Client, assets)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for i, movement := range movements {
		price := described.prices[state.Network.Unwrapped(movement.Asset)]
		if price.IsReliable() {
			movements[i].Dollars = new(price.Value(movement.Amount))
		}
	}
	var tokens []verdict.Token
	for asset, token := range described.tokens {
		if collections[asset] {
			token = token.Item(verdict.Amount{})
		}
		tokens = append(tokens, token)
	}
	head := state.Head
	block := store.MovedBlock{ChainID: state.Network.ID, Number: uint64(head.Number), Time: uint64(head.Time), Movements: movements}
	return s.Service.store.Update(func(tx store.Tx) error { return tx.AddMovements(block, tokens) })
}

func describeAtHead(ctx context.Context, client *chain.Client, assets []verdict.Asset) map[verdict.Asset]verdict.Token {
	head, err := client.Head(ctx)
	if err != nil {
		return nil
	}
	described, _ := describeAssets(ctx, client.At(head), assets)
	return described.tokens
}

// settleTokens leaves out the tokens that a stranger may have made up, and holds the logs of the rest to their balances.
func (s statements) settleTokens(ctx context.Context, isKnown map[holding]bool) []store.Movement {
	var (
		movements []store.Movement
		doubted   []holding
		reads     chain.Reads
		unknown   int
	)
	for held, said := range s.byHolding {
		switch {
		case !held.asset.IsToken():
			continue
		case s.client.Network.Can(held.asset.Address(), chain.LogTruly):
			movements = append(movements, capped(said.movements)...)
			continue
		case !isKnown[held] && (unknown == maxComparedTokens || !s.isOwnDoing(held)):
			continue
		case !isKnown[held]:
			unknown++
		}
		doubted = append(doubted, held)
		reads.Queries = append(reads.Queries, held.query())
	}
	// If these cannot be read, no balance has answered.
	before, after, _ := s.readAround(ctx, reads)
	for _, held := range doubted {
		logged := capped(s.byHolding[held].movements)
		was, hadAnswered := before.Answers[held.query()].Number()
		now, hasAnswered := after.Answers[held.query()].Number()
		if hadAnswered && hasAnswered {
			movements = append(movements, heldToBalance(held, logged, verdict.NewAmount(now).Minus(verdict.NewAmount(was)))...)
		} else if isKnown[held] {
			movements = append(movements, logged...)
		}
	}
	return movements
}

// isOwnDoing reports whether a token moved in a transaction in which the wallet made calls.
func (s statements) isOwnDoing(held holding) bool {
	return slices.ContainsFunc(s.actsOf(held.account), func(seen judgedSighting) bool {
		isInIt := func(movement store.Movement) bool { return movement.TxHash == seen.tx.Transaction.Hash }
		return slices.ContainsFunc(s.byHolding[held].movements, isInIt)
	})
}

// heldToBalance adds what the logs lack of a change, such as a token's tax. Logs that are further off than that are dropped.
func heldToBalance(held holding, logged []store.Movement, change verdict.Amount) []store.Movement {
	rest := change.Minus(changeBy(logged))
	txHash := logged[0].TxHash
	if slices.ContainsFunc(logged, func(movement store.Movement) bool { return movement.TxHash != txHash }) {
		txHash = common.Hash{}
	}
	if rest.Abs().Cmp(change.Abs()) > 0 {
		logged = nil
		rest = change
	}
	if rest.IsZero() {
		return logged
	}
	unlogged := movementOf(held, rest)
	unlogged.TxHash = txHash
	return append(logged, unlogged)
}

// capped keeps the largest of one holding's movements, and adds up the others by their direction.
func capped(movements []store.Movement) []store.Movement {
	if len(movements) <= maxMovements {
		return movements
	}
	slices.SortStableFunc(movements, func(a, b store.Movement) int { return b.Amount.Cmp(a.Amount) })
	rest := map[store.Direction]store.Movement{}
	for _, m := range movements[maxMovements:] {
		sum := rest[m.Direction].Amount.Plus(m.Amount)
		rest[m.Direction] = store.Movement{Wallet: m.Wallet, Asset: m.Asset, Direction: m.Direction, Amount: sum}
	}
	return slices.AppendSeq(movements[:maxMovements], maps.Values(rest))
}

// settleCoin holds what is said of each wallet's coin to its balance. Where that cannot be read, Reached makes up for it.
func (s statements) settleCoin(ctx context.Context) []store.Movement {
	var all []store.Movement
	for held, said := range s.byHolding {
		if held.asset.IsToken() {
			continue
		}
		movements := said.movements
		change, err := s.client.CoinChange(ctx, held.account, s.Header, s.accounted.explained[held].Neg())
		if err == nil {
			movements = append(movements, said.borneOut(change)...)
		}
		if rest := change.Minus(changeBy(movements)); err == nil && !rest.IsZero() {
			movements = append(movements, s.unlistedCoin(held, rest))
		}
		all = append(all, capped(movements)...)
	}
	return all
}

// borneOut returns the guesses that a change in the balance has room for.
func (s *statement) borneOut(change verdict.Amount) (fitting []store.Movement) {
	// Fees leave room too, as an operation's can come out of a deposit and not out of the balance.
	var fees verdict.Amount
	for _, movement := range s.movements {
		if movement.Direction == store.Fee {
			fees = fees.Plus(movement.Amount)
		}
	}
	rest := change.Minus(changeBy(s.movements))
	if rest.Cmp(changeBy(s.guesses)) == 0 {
		return s.guesses
	}
	for _, guess := range s.guesses {
		isPaid := guess.Direction == store.Out && rest.Sign() < 0 && guess.Amount.Cmp(rest.Abs().Plus(fees)) <= 0
		hasArrived := guess.Direction == store.In && guess.Amount.Cmp(rest) <= 0
		if isPaid || hasArrived {
			fitting = append(fitting, guess)
			rest = rest.Minus(guess.Change())
		}
	}
	return fitting
}

// unlistedCoin returns the movement that only the balance shows. If the wallet acted once in the block, it is put down to that.
func (s statements) unlistedCoin(held holding, change verdict.Amount) store.Movement {
	movement := movementOf(held, change)
	acts := s.actsOf(held.account)
	if len(acts) != 1 {
		return movement
	}
	subject := acts[0].subject
	movement.TxHash = acts[0].tx.Transaction.Hash
	op := subject.UserOperation
	switch {
	case op != nil:
		// An operation leaves what it has paid ahead and not used as a deposit, from which later ones pay.
		mostAhead := userop.Op{UserOperation: op, Version: userop.V06}.MaxGas().Times(op.MaxFeePerGas)
		if movement.Amount.Cmp(mostAhead) <= 0 {
			movement.Counterparty = op.EntryPoint
		}
	case acts[0].isOwnTransaction() && change.Sign() > 0 && subject.To != nil && *subject.To != held.account:
		movement.Counterparty = *subject.To
	}
	return movement
}

// Reached implements watchers.Books. It books what the balances show and no block did, such as coin that came from inside a call.
func (s Sightings) Reached(ctx context.Context, chainID uint64, block verdict.BlockRef, balances []watchers.Balance) error {
	var (
		fresh   []watchers.Balance
		differs = map[holding]verdict.Amount{}
	)
	err := s.Service.store.View(func(view store.View) error {
		last, err := view.LastMoved(chainID)
		if err != nil || last.Number > block.Number {
			return err
		}
		for _, balance := range balances {
			booked, err := view.CoinBalance(chainID, balance.Wallet)
			switch {
			case err != nil:
				return err
			case booked == nil || booked.Since != balance.Since:
				// What happened in a gap is not booked as if it had happened now.
				fresh = append(fresh, balance)
			case booked.ReadAt < block.Number && booked.Amount.Cmp(balance.Amount) != 0:
				differs[holding{account: balance.Wallet}] = booked.Amount
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.bookFirstBalances(chainID, block.Number, fresh); err != nil {
		return err
	}
	return s.bookDifferences(ctx, s.Chains[chainID], block.Hash, differs)
}

// bookFirstBalances stores the balances from which wallets are followed, in one commit.
func (s Sightings) bookFirstBalances(chainID, blockNumber uint64, balances []watchers.Balance) error {
	if len(balances) == 0 {
		return nil
	}
	// The store adds many keys fastest in their order.
	slices.SortFunc(balances, func(a, b watchers.Balance) int { return a.Wallet.Cmp(b.Wallet) })
	return s.Service.store.Update(func(tx store.Tx) error {
		for _, balance := range balances {
			first := store.CoinBalance{Since: balance.Since, ReadAt: blockNumber, Amount: balance.Amount}
			if err := tx.PutCoinBalance(chainID, balance.Wallet, first); err != nil {
				return err
			}
		}
		return nil
	})
}

// bookDifferences takes the booked balances that the watcher's differ from. It reads them again, as a node that is making
// a block can give a wrong one. If the node does not answer, the difference is still there after the next step.
func (s Sightings) bookDifferences(ctx context.Context, client *chain.Client, at common.Hash, booked map[holding]verdict.Amount) error {
	if len(booked) == 0 {
		return nil
	}
	header, err := client.HeaderByHash(ctx, at)
	if err != nil {
		return ctx.Err()
	}
	var accounts []common.Address
	for held := range booked {
		accounts = append(accounts, held.account)
	}
	settled := client.SettledBalances(ctx, accounts, at)
	var movements []store.Movement
	for held, amount := range booked {
		balance, isRead := settled[held.account]
		if isRead && balance.Cmp(amount) != 0 {
			movements = append(movements, movementOf(held, balance.Minus(amount)))
		}
	}
	return s.storeMovements(ctx, client.At(header), movements, nil)
}
