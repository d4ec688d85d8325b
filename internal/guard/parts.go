package guard

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// sighting is one watched address's part in a mined transaction.
type sighting struct {
	tx      chain.MinedTx
	subject verdict.Subject
	// paid is the coin that the watched addresses paid, where that is known.
	paid []chain.CoinPayment
	// acts is set if the address made calls, and so could spend its coin.
	acts bool
	// hasOperation is set if an EntryPoint logs a user operation of the address.
	hasOperation bool
	// apart has the other addresses that have a sighting of their own in the transaction, which books their outflows.
	apart []common.Address
}

func (s sighting) wallet() common.Address {
	return *request.Wallet(s.subject)
}

// isOwnTransaction reports whether the address sent the transaction itself.
func (s sighting) isOwnTransaction() bool {
	return s.subject.Kind == verdict.Transaction && s.subject.Concerns == nil
}

// isOthersDoing reports whether the address had no say in the transaction, as far as its logs show.
func (s sighting) isOthersDoing() bool {
	return s.subject.Concerns != nil && !s.acts && !s.hasOperation
}

// isEmpty reports whether there is neither a log nor a payment to judge.
func (s sighting) isEmpty() bool {
	return len(s.tx.Receipt.Logs) == 0 && len(s.paid) == 0
}

// sightingsIn returns the part of each watched address in a transaction. It counts the times that each has acted.
func (b *minedBlock) sightingsIn(tx chain.MinedTx) []sighting {
	paid := b.paidIn(tx)
	signed := b.signedSightings(tx, paid)
	beside := b.besideOperations(tx, signed)
	named := b.namedSightings(tx, paid, signed)
	sightings := slices.Concat(signed, beside, named)
	setApart(sightings)
	sortCarrierLast(sightings)
	return sightings
}

// signedSightings returns what watched addresses signed in a transaction.
func (b *minedBlock) signedSightings(tx chain.MinedTx, paid []chain.CoinPayment) []sighting {
	var sightings []sighting
	for _, subject := range b.carried(b.client.Network.ID, tx.Transaction) {
		if request.FormOf(subject).IsCheckedByContract && !wasAccepted(subject, tx.Receipt) {
			continue
		}
		signed := sighting{tx: tx, subject: subject}
		if subject.Kind != verdict.Delegation {
			signed.acts = true
			// Its own calls say more than a fall in its balance does, which has the fee in it too.
			signed.paid = slices.DeleteFunc(slices.Clone(paid), func(payment chain.CoinPayment) bool { return payment.IsFall })
			b.timesActed[signed.wallet()]++
		}
		sightings = append(sightings, signed)
	}
	return sightings
}

// wasAccepted reports whether a receipt shows that the contract which checks a subject's signature took it.
func wasAccepted(subject verdict.Subject, receipt chain.Receipt) bool {
	if receipt.Status == 0 {
		return false
	}
	mined := job.Mined{Receipt: receipt}
	return subject.Kind != verdict.SafeExecution || mined.Acts(*request.Wallet(subject))
}

// namedSightings returns a sighting for each watched address that signed no calls in a transaction,
// but that its logs name or that paid coin in it.
func (b *minedBlock) namedSightings(tx chain.MinedTx, paid []chain.CoinPayment, signed []sighting) []sighting {
	current := b.Service.Policy()
	chainID := b.client.Network.ID
	isDone := map[common.Address]bool{}
	for _, seen := range signed {
		if seen.acts {
			isDone[seen.wallet()] = true
		}
	}
	// The verdict on one of the operator's own transactions takes in the operator's other addresses.
	isSentByOperator := current.HasWallet(chainID, tx.Transaction.From)
	var sightings []sighting
	for _, party := range current.Followed() {
		address := party.Address
		if isDone[address] || !party.On(chainID) {
			continue
		}
		isDone[address] = true
		named := thirdPartySighting(address, tx, paid, b.client.Network)
		if named.acts || len(named.paid) > 0 {
			b.timesActed[address]++
		}
		isInSendersVerdict := isSentByOperator && !current.OnlyWatches(chainID, address)
		if !named.isEmpty() && !isInSendersVerdict {
			sightings = append(sightings, named)
		}
	}
	return sightings
}

// thirdPartySighting returns what someone else's transaction did to an address. It leaves out the logs and payments of others.
func thirdPartySighting(address common.Address, tx chain.MinedTx, paid []chain.CoinPayment, network *chain.Network) sighting {
	// The calldata is only shown, and must not make the job too large to judge.
	const maxInput = 64 << 10
	subject := request.SubjectOf(tx.Transaction, network.ID)
	subject.Concerns = &address
	subject.Data = subject.Data[:min(len(subject.Data), maxInput)]
	subject.AccessList = nil
	tx.Receipt.Logs = slices.DeleteFunc(slices.Clone(tx.Receipt.Logs), func(log chain.Log) bool { return !log.Names(address) })
	paid = slices.DeleteFunc(slices.Clone(paid), func(payment chain.CoinPayment) bool { return payment.From != address })
	mined := job.Mined{Receipt: tx.Receipt}
	hasOperation := countOperations(&mined, address, network) > 0
	return sighting{tx: tx, subject: subject, paid: paid, acts: mined.Acts(address), hasOperation: hasOperation}
}

// paidIn returns the coin that watched addresses paid in a transaction, as far as traces or the chain's logs show it.
func (b *minedBlock) paidIn(tx chain.MinedTx) []chain.CoinPayment {
	current := b.Service.Policy()
	return slices.DeleteFunc(slices.Concat(tx.LoggedPayments(), b.Traced), func(payment chain.CoinPayment) bool {
		return payment.TxHash != tx.Transaction.Hash || !current.Follows(b.client.Network.ID, payment.From)
	})
}

// setApart tells each sighting of a transaction which other accounts have their own, so that each account's outflows are booked once.
func setApart(sightings []sighting) {
	for i := range sightings {
		for _, other := range sightings {
			if other.wallet() != sightings[i].wallet() && other.subject.Kind != verdict.Delegation {
				sightings[i].apart = append(sightings[i].apart, other.wallet())
			}
		}
	}
}

// sortCarrierLast puts the sighting that carries the others last, since it ends the reservations that cover them all.
func sortCarrierLast(sightings []sighting) {
	rank := func(s sighting) int {
		if s.subject.Concerns == nil && len(s.apart) > 0 {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(sightings, func(a, b sighting) int { return rank(a) - rank(b) })
}
