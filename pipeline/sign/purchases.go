package sign

import (
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxEarlierPayments bounds what is remembered of one purchase, so that its 200th payment costs no more than its first.
const maxEarlierPayments = 3

// purchaseOf returns what a signed payment pays for, as well as its request tells: by the agent's
// name for it, or else by its URL and terms, or else by its terms alone. It is false for any other request.
func purchaseOf(j *job.Job) (store.Purchase, bool) {
	payment, isPayment := j.Meaning.SignedPayment()
	if !isPayment || j.Wallet() == nil || !j.Source.CanAuthorise() {
		return store.Purchase{}, false
	}
	purchase := store.Purchase{Wallet: *j.Wallet()}
	terms := fmt.Sprintln(j.Subject.ChainID, payment.Asset.Address(), payment.To, payment.Amount)
	switch {
	case j.X402 == nil:
		purchase.Name = "terms " + terms
	case j.X402.Purchase == "":
		purchase.Name = "url " + j.X402.URLHash.Hex() + terms
	default:
		purchase.Name = "id " + j.X402.Purchase
	}
	return purchase, true
}

// saleOf returns the terms of a signed payment that names its server. It is false for any other request.
func saleOf(j *job.Job) (store.Sale, bool) {
	payment, isPayment := j.Meaning.SignedPayment()
	if !isPayment || j.X402 == nil {
		return store.Sale{}, false
	}
	return store.Sale{
		ChainID: j.Subject.ChainID, Wallet: payment.From, Host: j.X402.Host, URL: j.X402.URL,
		Payee: payment.To, Asset: payment.Asset, Price: payment.Amount,
	}, true
}

// fate is what has become of a signed payment.
type fate int

const (
	// open means that it can still be settled, as far as is known.
	open fate = iota
	// settled means that it has been, or may have been.
	settled
	// void means that it never will be.
	void
)

func fateInLedger(book *ledger.Ledger, payment store.Payment) fate {
	authorisation := book.Authorisation(payment.VerdictID)
	if authorisation == nil {
		return void
	}
	switch authorisation.State {
	case ledger.Mined, ledger.Consumed:
		return settled
	case ledger.Lapsed, ledger.Replaced:
		return void
	case ledger.Revoked:
		// One that is still reserved may have been signed.
		if book.HasStake(authorisation) {
			return open
		}
		return void
	default:
		return open
	}
}

// fateOf adds to the ledger's word what the chain has answered.
func (j *judgement) fateOf(payment store.Payment, answers chain.UseAnswers) fate {
	known := fateInLedger(j.book, payment)
	if known != open || payment.ChainID != j.in.Network.ID || j.in.Block == nil {
		return known
	}
	return fateOnChain(payment, j.in.Block, answers)
}

// fateOnChain goes by the answers of a block, or of a later one.
func fateOnChain(payment store.Payment, block *chain.Header, answers chain.UseAnswers) fate {
	use := answers.Use(payment.Nonce.Checks())
	hasExpired := !payment.Deadline.IsZero() && int64(block.Time) > payment.Deadline.Unix()
	switch {
	case use.Finished:
		return settled
	case use.Untouched && hasExpired:
		return void
	default:
		return open
	}
}

// recallPurchase finds the earlier payments for the job's purchase, and what its server was paid before.
func (j *judgement) recallPurchase(answers chain.UseAnswers) error {
	purchase, isPurchase := purchaseOf(j.in.Job)
	if !isPurchase {
		return nil
	}
	payments, err := j.view.Payments(purchase)
	if err != nil {
		return err
	}
	for _, payment := range payments {
		paymentFate := j.fateOf(payment, answers)
		if paymentFate == void {
			continue
		}
		j.earlierPayments = append(j.earlierPayments, payment)
		// The chain takes only one of the payments that have the same nonce.
		isRival := payment.ChainID == j.in.Network.ID && payment.Nonce == *j.in.BindingNonce(j.in.Digest)
		if !isRival {
			earlier := rules.EarlierPayment{VerdictID: payment.VerdictID, IsSettled: paymentFate == settled}
			j.in.EarlierPayments = append(j.in.EarlierPayments, earlier)
		}
	}
	return j.recallSales()
}

func (j *judgement) recallSales() error {
	sale, isSale := saleOf(j.in.Job)
	if !isSale {
		return nil
	}
	before, err := j.view.SalesBefore(sale)
	j.in.HighestPrice = before.HighestPrice
	if !before.HasPaidPayee {
		j.in.UsualPayee = before.LastPayee
	}
	return err
}

// rememberPurchase notes a payment that is newly authorised.
func (j *judgement) rememberPurchase(tx store.Tx, v *verdict.Verdict) error {
	in := j.in
	purchase, isPurchase := purchaseOf(in.Job)
	if !isPurchase || j.verdict == nil || !v.Authorises {
		return nil
	}
	newest := j.earlierPayments[max(0, len(j.earlierPayments)-maxEarlierPayments):]
	payment := store.Payment{
		VerdictID: v.ID, ChainID: in.Network.ID, Nonce: *in.BindingNonce(in.Digest), Deadline: in.Meaning.Validity.Until(),
	}
	if err := tx.PutPayments(purchase, append(slices.Clone(newest), payment)); err != nil {
		return err
	}
	if sale, isSale := saleOf(in.Job); isSale {
		return tx.PutSale(sale)
	}
	return nil
}
