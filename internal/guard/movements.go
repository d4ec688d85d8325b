package guard

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// judgedSighting is a sighting of one of the operator's wallets, with the verdict that speaks for it. That may be nil.
type judgedSighting struct {
	sighting
	verdict *verdict.Verdict
}

// statement is what a block's transactions, logs and traces say of one holding. Its balance has the last word.
type statement struct {
	movements []store.Movement
	// guesses count only where the balance bears them out. They are the coin that an account's
	// calls say it paid, and what a transaction offered whose receipt was not read.
	guesses []store.Movement
	// isCollection is set for NFTs, which are counted in pieces.
	isCollection bool
}

// statements reads a block for the movements of the operator's wallets.
type statements struct {
	*minedBlock
	byHolding map[holding]*statement
}

func (b *minedBlock) readStatements() statements {
	s := statements{minedBlock: b, byHolding: map[holding]*statement{}}
	isRead := map[common.Hash]bool{}
	for _, tx := range b.Txs {
		isRead[tx.Transaction.Hash] = true
		s.addTransaction(tx)
	}
	for _, arrival := range b.Arrivals {
		if !isRead[arrival.TxHash] {
			s.addTransfer(arrival.TxHash, arrival.Transfer, !arrival.IsLogged)
		}
	}
	for _, seen := range b.judged {
		if seen.acts || seen.hasOperation {
			// Coin can come and go in its calls with no trace but the balance.
			s.of(seen.wallet(), verdict.Native)
		}
	}
	return s
}

func (s statements) of(wallet common.Address, asset verdict.Asset) *statement {
	held := holding{account: wallet, asset: asset}
	if s.byHolding[held] == nil {
		s.byHolding[held] = new(statement)
	}
	return s.byHolding[held]
}

func (s statements) isWallet(address common.Address) bool {
	return s.Service.Policy().HasWallet(s.client.Network.ID, address)
}

func (s statements) addTransaction(tx chain.MinedTx) {
	hash := tx.Transaction.Hash
	if s.isWallet(tx.Transaction.From) {
		_, _, fee := tx.Receipt.Fee()
		s.addFee(hash, tx.Transaction.From, fee)
	}
	if tx.Receipt.Status == 0 {
		return
	}
	for _, log := range tx.Receipt.Logs {
		if transfer, isTransfer := s.client.Network.TransferIn(log); isTransfer && !s.isPrefund(tx, transfer) {
			s.addTransfer(hash, transfer, false)
		}
		sender, isOperation := job.OperationSender(log)
		if isOperation && s.isWallet(sender) && userop.IsEntryPoint(s.client.Network, log.Address) {
			s.addOperationFee(hash, sender, log)
		}
	}
	if !s.client.Network.LogsCoin(&s.Header) {
		s.addUnloggedCoin(tx)
	}
}

func (s statements) addOperationFee(txHash common.Hash, wallet common.Address, log chain.Log) {
	mined := job.Mined{Receipt: chain.Receipt{Logs: []chain.Log{log}}}
	for _, op := range mined.Operations(wallet) {
		if op.Paymaster == (common.Address{}) {
			s.addFee(txHash, wallet, op.Cost)
		}
	}
}

// isPrefund reports whether a transfer is what an operation pays its EntryPoint ahead. Its fee counts in the place of that.
func (s statements) isPrefund(tx chain.MinedTx, transfer verdict.Transfer) bool {
	network := s.client.Network
	isToEntryPoint := transfer.Asset == verdict.Native && userop.IsEntryPoint(network, transfer.To)
	return isToEntryPoint && countOperations(&job.Mined{Receipt: tx.Receipt}, transfer.From, network) > 0
}

// addUnloggedCoin adds the coin that moved in a transaction, on a chain that does not log it.
func (s statements) addUnloggedCoin(tx chain.MinedTx) {
	hash := tx.Transaction.Hash
	var paid []verdict.Transfer
	for _, payment := range s.Traced {
		if payment.TxHash == hash && !payment.IsFall {
			paid = append(paid, verdict.Transfer{From: payment.From, To: payment.To, Amount: payment.Amount})
		}
	}
	// A trace has all that its payer paid, the transaction's own value included.
	hasPaid := func(payer common.Address) bool {
		return slices.ContainsFunc(paid, func(transfer verdict.Transfer) bool { return transfer.From == payer })
	}
	if sent := tx.Transaction; sent.Value != nil && sent.Value.ToInt().Sign() > 0 && !hasPaid(sent.From) {
		value := verdict.Transfer{From: sent.From, Amount: verdict.NewAmount(sent.Value.ToInt())}
		if sent.To != nil {
			value.To = *sent.To
		}
		paid = append(paid, value)
	}
	for _, guess := range s.coinInVerdicts(hash) {
		if !hasPaid(guess.From) && !s.isPrefund(tx, guess) {
			s.addTransfer(hash, guess, true)
		}
	}
	for _, log := range tx.Receipt.Logs {
		if unwrapped, isUnwrapping := s.client.Network.UnwrappingIn(log); isUnwrapping {
			paid = append(paid, unwrapped)
		}
	}
	for _, transfer := range paid {
		if !s.isPrefund(tx, transfer) {
			s.addTransfer(hash, transfer, false)
		}
	}
}

// coinInVerdicts returns the coin that the verdicts on a transaction say that the operator's wallets pay.
func (s statements) coinInVerdicts(txHash common.Hash) []verdict.Transfer {
	byPayer := map[common.Address][]verdict.Transfer{}
	for _, seen := range s.judged {
		if seen.tx.Transaction.Hash != txHash || seen.verdict == nil {
			continue
		}
		effects := seen.verdict.Effects
		own := verdict.AccountChanges{Account: seen.wallet(), Changes: effects.Changes}
		for _, account := range append(slices.Clone(effects.Others), own) {
			if slices.Contains(seen.apart, account.Account) {
				continue
			}
			isOther := func(transfer verdict.Transfer) bool {
				return transfer.Asset.IsToken() || transfer.From != account.Account
			}
			byPayer[account.Account] = append(byPayer[account.Account], slices.DeleteFunc(slices.Clone(account.Transfers), isOther)...)
		}
	}
	var transfers []verdict.Transfer
	for _, paid := range byPayer {
		transfers = append(transfers, paid...)
	}
	return transfers
}

func (s statements) addFee(txHash common.Hash, wallet common.Address, fee verdict.Amount) {
	if fee.Sign() > 0 {
		coin := s.of(wallet, verdict.Native)
		coin.movements = append(coin.movements, store.Movement{Wallet: wallet, Direction: store.Fee, Amount: fee, TxHash: txHash})
	}
}

// addTransfer adds a movement for each side that is a wallet of the operator's.
func (s statements) addTransfer(txHash common.Hash, transfer verdict.Transfer, isGuess bool) {
	if transfer.Amount.IsZero() || transfer.From == transfer.To {
		return
	}
	for _, side := range []store.Movement{
		{Wallet: transfer.From, Direction: store.Out, Counterparty: transfer.To},
		{Wallet: transfer.To, Direction: store.In, Counterparty: transfer.From},
	} {
		if !s.isWallet(side.Wallet) {
			continue
		}
		side.Asset = transfer.Asset
		side.Amount = transfer.Amount
		side.TxHash = txHash
		said := s.of(side.Wallet, transfer.Asset)
		said.isCollection = said.isCollection || transfer.TokenID != nil
		if isGuess {
			said.guesses = append(said.guesses, side)
		} else {
			said.movements = append(said.movements, side)
		}
	}
}

// agentOf returns who asked for what a transaction did to a wallet: by the wallet's own verdict, or else by its sender's.
func (b *minedBlock) agentOf(txHash common.Hash, wallet common.Address) (agent string) {
	for _, seen := range b.judged {
		if seen.tx.Transaction.Hash != txHash || seen.verdict == nil || seen.verdict.Agent == "" {
			continue
		}
		if seen.wallet() == wallet {
			return seen.verdict.Agent
		}
		if seen.isOwnTransaction() {
			agent = seen.verdict.Agent
		}
	}
	return agent
}

// actsOf returns the sightings in which a wallet made calls.
func (b *minedBlock) actsOf(wallet common.Address) []judgedSighting {
	return slices.DeleteFunc(slices.Clone(b.judged), func(seen judgedSighting) bool {
		return seen.wallet() != wallet || !seen.acts && !seen.hasOperation
	})
}

func changeBy(movements []store.Movement) (change verdict.Amount) {
	for _, movement := range movements {
		change = change.Plus(movement.Change())
	}
	return change
}

// movementOf returns the movement that changes a holding by an amount.
func movementOf(held holding, change verdict.Amount) store.Movement {
	movement := store.Movement{Wallet: held.account, Asset: held.asset, Direction: store.In, Amount: change.Abs()}
	if change.Sign() < 0 {
		movement.Direction = store.Out
	}
	return movement
}
