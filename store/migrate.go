package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// The buckets in which format 1 kept its ledger. A budget's key is its account, chain and asset.
var (
	oldTotals   = []byte("ledger.totals")   // budget: {spent, base}
	oldBookings = []byte("ledger.bookings") // budget, until, number: booking
	oldLapses   = []byte("ledger.lapses")   // sender, chain, time, number: {verdictId, nonce}
	oldClaims   = []byte("claims")          // budget, party, name: a claim

	oldBuckets = [][]byte{
		oldTotals, oldBookings, oldLapses, oldClaims, []byte("ledger.slots"), []byte("ledger.prepaid"), []byte("ledger.verdicts"),
	}
)

const oldBudgetSize = 2*common.AddressLength + 8

func oldBudget(k []byte) ledger.Budget {
	return ledger.Budget{
		Account: common.Address(k), ChainID: numberOf(k[common.AddressLength:]), Asset: verdict.Asset(k[common.AddressLength+8:]),
	}
}

// booking is how format 1 counted an amount, whether it was spent or only reserved.
type booking struct {
	VerdictID string
	Amount    verdict.Amount
	Until     time.Time
	Slot      string // a nonce, in words

	key []byte
}

// migration moves a format 1 ledger into format 2. The logs are left as they are.
type migration struct {
	View
	book *ledger.Ledger
	// now is the time of the newest verdict, so that the result does not depend on when the store is opened.
	now        time.Time
	bookings   map[string][]booking     // by verdict id
	keyNonces  map[string]uint64        // the wallet's next nonce when a verdict was given, by its id
	authorised map[uint64][]common.Hash // the digests that a verdict authorises, by its seq
}

func migrateFormat1(tx *bolt.Tx) error {
	for _, name := range oldBuckets { // an early store may lack one
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	m := &migration{View: View{tx}}
	if newest, _ := Verdicts.times(tx).Cursor().Last(); newest != nil {
		m.now = time.UnixMilli(int64(numberOf(newest))).UTC()
	}
	m.book = m.Ledger(m.now)
	for _, step := range []func() error{m.read, m.moveBudgets, m.moveClaims, m.moveVerdicts, m.book.Apply} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, name := range oldBuckets {
		if err := tx.DeleteBucket(name); err != nil {
			return err
		}
	}
	return nil
}

func (m *migration) read() error {
	m.bookings, m.keyNonces, m.authorised = map[string][]booking{}, map[string]uint64{}, map[uint64][]common.Hash{}
	prefix := []byte("authorises:") // and then a digest in hex, a zero and a seq
	cursor := Verdicts.terms(m.bolt).Cursor()
	for k, _ := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, _ = cursor.Next() {
		digest, seq := k[len(prefix):][:2*common.HashLength], numberOf(k[len(k)-8:])
		m.authorised[seq] = append(m.authorised[seq], common.HexToHash(string(digest)))
	}
	bookingsErr := each(m.bolt.Bucket(oldBookings), nil, func(k []byte, b booking) {
		b.key = k
		if b.Until.After(m.now) {
			m.bookings[b.VerdictID] = append(m.bookings[b.VerdictID], b)
		}
	})
	type lapse struct {
		VerdictID string
		Nonce     uint64
	}
	lapsesErr := each(m.bolt.Bucket(oldLapses), nil, func(_ []byte, l lapse) { m.keyNonces[l.VerdictID] = l.Nonce })
	return errors.Join(bookingsErr, lapsesErr)
}

func (m *migration) moveBudgets() error {
	return each(m.bolt.Bucket(oldTotals), nil, func(k []byte, used struct{ Base verdict.Amount }) {
		budget := oldBudget(k)
		m.book.Describe(ledger.Description{Budget: budget, Token: verdict.Token{Asset: budget.Asset}, Base: used.Base})
	})
}

func (m *migration) moveClaims() error {
	return each(m.bolt.Bucket(oldClaims), nil, func(k []byte, claim ledger.Claim) {
		party := k[oldBudgetSize:]
		m.book.AddClaim(oldBudget(k), common.Address(party), string(party[common.AddressLength:]), claim)
	})
}

func (m *migration) moveVerdicts() error {
	records := Verdicts.records(m.bolt)
	for _, seq := range slices.Sorted(maps.Keys(m.authorised)) {
		if err := m.moveVerdict(records.Get(key(seq))); err != nil {
			return fmt.Errorf("verdict %d: %w", seq, err)
		}
	}
	// What is left was booked by a watcher, under its own verdict or under an alert.
	for _, id := range slices.Sorted(maps.Keys(m.bookings)) {
		sealed := m.Verdict(id)
		if sealed == nil {
			m.spend(m.bookings[id])
		} else if err := m.moveVerdict(sealed); err != nil {
			return fmt.Errorf("verdict %s: %w", id, err)
		}
	}
	return nil
}

func (m *migration) moveVerdict(sealed []byte) error {
	var v verdict.Verdict
	if err := json.Unmarshal(sealed, &v); err != nil {
		return err
	}
	sendings, err := uses(m.bolt, v.ID)
	if err != nil {
		return err
	}
	bookings := m.bookings[v.ID]
	delete(m.bookings, v.ID)
	m.describeTokens(&v, bookings)

	a := m.authorisationOf(&v, sendings)
	var (
		terms []ledger.Terms
		until time.Time
	)
	if a.State == ledger.Mined || v.Source == verdict.FromBlock {
		m.spend(bookings)
	} else {
		for _, b := range bookings {
			terms = addBooking(terms, m.termsOf(&v, b, a.Uses))
			until = slices.MaxFunc([]time.Time{until, b.Until}, time.Time.Compare)
		}
	}
	m.book.Adopt(a, terms, until)
	return m.book.Apply() // one verdict at a time, to keep the change set small
}

func (m *migration) spend(bookings []booking) {
	for _, b := range bookings {
		m.book.AdoptSpent(ledger.Hold{Budget: oldBudget(b.key), Amount: b.Amount}, b.Until, string(b.key[oldBudgetSize:]))
	}
}

// describeTokens takes each budget's symbol and decimals from the verdict that spent the token.
func (m *migration) describeTokens(v *verdict.Verdict, bookings []booking) {
	var tokens []verdict.Token
	for _, account := range append(v.Effects.Others, verdict.AccountChanges{Changes: v.Effects.Changes}) {
		for _, transfer := range account.Transfers {
			tokens = append(tokens, transfer.Token)
		}
		for _, approval := range account.Approvals {
			tokens = append(tokens, approval.Token)
		}
	}
	for _, b := range bookings {
		description := m.book.Usage(oldBudget(b.key)).Description
		if i := slices.IndexFunc(tokens, func(t verdict.Token) bool { return t.Asset == description.Budget.Asset }); i >= 0 {
			description.Token = tokens[i]
			m.book.Describe(description)
		}
	}
}

func (m *migration) authorisationOf(v *verdict.Verdict, sendings []Sent) ledger.Authorisation {
	isBatch := v.Subject.Kind == verdict.Batch
	isTransaction := v.Subject.Kind == verdict.Transaction
	a := ledger.Authorisation{
		ID: v.ID, ChainID: v.ChainID, Wallet: *cmp.Or(v.Wallet, new(common.Address)), CreatedAt: v.CreatedAt, ExpiresAt: v.ExpiresAt,
		RunsOut: isBatch || isTransaction, Repeatable: isBatch || isTransaction && v.Subject.Nonce == nil, State: ledger.Authorised,
	}
	if next, known := m.keyNonces[v.ID]; known {
		a.FirstNonce = &next
	}
	for _, digest := range m.authorised[v.Seq] {
		switch {
		case digest == v.Digest:
			a.Digests = append(a.Digests, digest)
		case isBatch:
			a.Parts = append(a.Parts, digest)
		default:
			a.Delegations = append(a.Delegations, digest)
		}
	}
	if m.Successor(v.ID) != nil {
		a.State = ledger.Superseded
	}
	for _, sent := range sendings {
		a.Uses = append(a.Uses, ledger.Use{Digest: sent.Digest, Nonce: chain.NonceOfKey(sent.From, sent.Nonce)})
		switch {
		case sent.State == verdict.Mined && !sent.Failed:
			a.State = ledger.Mined
		case a.State != ledger.Mined:
			a.State = ledger.Sent
		}
	}
	return a
}

// termsOf reads a booking's slot, such as "safe 0x5afe… 7".
func (m *migration) termsOf(v *verdict.Verdict, b booking, uses []ledger.Use) ledger.Terms {
	budget := oldBudget(b.key)
	holds := []ledger.Hold{{Budget: budget, Amount: b.Amount}}
	words := strings.Fields(b.Slot)
	address := func(i int) common.Address { return common.HexToAddress(words[i]) }
	const addressSize = 2 + 2*common.AddressLength
	switch {
	case len(words) == 3 && words[0] == "tx":
		return ledger.TermsOf(chain.NewNonce(chain.KeyNonce, address(1), common.Address{}, parseNumber(words[2])), holds)
	case len(words) == 3 && words[0] == "safe":
		return ledger.TermsOf(chain.NonceOfSafe(address(1), parseNumber(words[2])), holds)
	case len(words) == 4 && words[0] == "op":
		return ledger.TermsOf(chain.NewNonce(chain.OperationNonce, address(2), address(1), parseNumber(words[3])), holds)
	case len(words) == 2 && words[0] == "payment" && len(words[1]) > addressSize:
		contract, number := common.HexToAddress(words[1][:addressSize]), words[1][addressSize:]
		kind := chain.Permit2Nonce
		if strings.HasPrefix(number, "0x") {
			kind = chain.PaymentNonce
		}
		terms := ledger.TermsOf(chain.NewNonce(kind, budget.Account, contract, parseNumber(number)), holds)
		terms.Deadline = deadlineOf(v.Subject.TypedData, b.Until)
		return terms
	case v.Subject.Kind == verdict.Transaction && len(uses) > 0:
		return ledger.TermsOf(uses[0].Nonce, holds)
	case v.Subject.Kind == verdict.Transaction || v.Subject.Kind == verdict.Batch:
		terms := ledger.Terms{Account: *cmp.Or(v.Wallet, &budget.Account), Deadline: v.ExpiresAt, Holds: holds}
		if next, known := m.keyNonces[v.ID]; known {
			terms.Checks = []chain.UseCheck{{To: terms.Account, Start: verdict.AmountOf(next)}}
		}
		return terms
	default:
		return ledger.TermsOf(chain.Nonce{Kind: chain.MessageHash, Account: budget.Account, Value: v.Digest}, holds)
	}
}

// addBooking joins the bookings of one verdict that have one nonce.
func addBooking(list []ledger.Terms, terms ledger.Terms) []ledger.Terms {
	for i, other := range list {
		if other.Nonce == terms.Nonce || other.Nonce != nil && terms.Nonce != nil && *other.Nonce == *terms.Nonce {
			list[i].Holds = append(list[i].Holds, terms.Holds...)
			return list
		}
	}
	return append(list, terms)
}

// deadlineOf reads the deadline of a payment, if it comes before the limit.
func deadlineOf(typedData []byte, limit time.Time) time.Time {
	var data struct {
		Message struct{ ValidBefore, Deadline json.Number }
	}
	if json.Unmarshal(typedData, &data) != nil {
		return limit
	}
	seconds, err := cmp.Or(data.Message.ValidBefore, data.Message.Deadline).Int64()
	if err != nil || seconds > limit.Unix() {
		return limit
	}
	return time.Unix(seconds, 0).UTC()
}

// parseNumber reads decimal digits, or hex after 0x.
func parseNumber(text string) verdict.Amount {
	n, ok := new(big.Int).SetString(text, 0)
	if !ok {
		return verdict.Amount{}
	}
	return verdict.NewAmount(n)
}
