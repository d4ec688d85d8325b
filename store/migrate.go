package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// The buckets in which format 1 kept its ledger. A budget's key is its account, chain and asset.
var (
	// oldTotals has what was spent and the base, by budget.
	oldTotals = []byte("ledger.totals")
	// oldBookings has each booking, by its budget, its end and a number.
	oldBookings = []byte("ledger.bookings")
	// oldLapses has a verdict's id and a nonce, by sender, chain, time and a number.
	oldLapses = []byte("ledger.lapses")
	// oldClaims has each claim, by its budget, party and name.
	oldClaims = []byte("claims")

	oldBuckets = [][]byte{
		oldTotals, oldBookings, oldLapses, oldClaims, []byte("ledger.slots"), []byte("ledger.prepaid"), []byte("ledger.verdicts"),
	}
)

const oldBudgetSize = 2*common.AddressLength + 8

func oldBudget(key []byte) ledger.Budget {
	return ledger.Budget{
		Account: common.Address(key),
		ChainID: numberOf(key[common.AddressLength:]),
		Asset:   verdict.Asset(key[common.AddressLength+8:]),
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
	bookings   map[string][]booking     // each verdict's bookings, by its id
	keyNonces  map[string]uint64        // the wallet's next nonce when a verdict was given, by its id
	authorised map[uint64][]common.Hash // the digests that a verdict authorises, by its seq
}

func migrateFormat1(tx *bolt.Tx) error {
	// An early store may lack one of the buckets.
	for _, name := range oldBuckets {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	m := &migration{View: View{bolt: tx, compressor: newCompressor()}}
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
	m.bookings = map[string][]booking{}
	m.keyNonces = map[string]uint64{}
	m.authorised = map[uint64][]common.Hash{}
	// In a key, this prefix is followed by a digest in hex, a zero byte and a seq.
	prefix := []byte("authorises:")
	cursor := m.bolt.Bucket(Verdicts.oldTermsBucket()).Cursor()
	for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
		digest := key[len(prefix):][:2*common.HashLength]
		seq := numberOf(key[len(key)-8:])
		m.authorised[seq] = append(m.authorised[seq], common.HexToHash(string(digest)))
	}
	bookingsErr := each(m.bolt.Bucket(oldBookings), nil, func(key []byte, b booking) {
		b.key = key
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
	return each(m.bolt.Bucket(oldTotals), nil, func(key []byte, used struct{ Base verdict.Amount }) {
		budget := oldBudget(key)
		m.book.Describe(ledger.Description{Budget: budget, Token: verdict.Token{Asset: budget.Asset}, Base: used.Base})
	})
}

func (m *migration) moveClaims() error {
	return each(m.bolt.Bucket(oldClaims), nil, func(key []byte, claim ledger.Claim) {
		party := key[oldBudgetSize:]
		m.book.AddClaim(oldBudget(key), common.Address(party), string(party[common.AddressLength:]), claim)
	})
}

func (m *migration) moveVerdicts() error {
	records := Verdicts.records(m.bolt)
	for _, seq := range slices.Sorted(maps.Keys(m.authorised)) {
		if err := m.moveVerdict(records.Get(numberKey(seq))); err != nil {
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
	sendings, err := linkedSendings(m.bolt, v.ID)
	if err != nil {
		return err
	}
	bookings := m.bookings[v.ID]
	delete(m.bookings, v.ID)
	m.describeTokens(&v, bookings)

	authorisation := m.authorisationOf(&v, sendings)
	var (
		terms []ledger.Terms
		until time.Time
	)
	if authorisation.State == ledger.Mined || v.Source == verdict.FromBlock {
		m.spend(bookings)
	} else {
		for _, b := range bookings {
			terms = addBooking(terms, m.termsOf(&v, b, authorisation.Uses))
			if b.Until.After(until) {
				until = b.Until
			}
		}
	}
	m.book.Adopt(authorisation, terms, until)
	// Each verdict is applied on its own, to keep the change set small.
	return m.book.Apply()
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
	authorisation := ledger.Authorisation{
		ID:                 v.ID,
		ChainID:            v.ChainID,
		Wallet:             *cmp.Or(v.Wallet, new(common.Address)),
		CreatedAt:          v.CreatedAt,
		ExpiresAt:          v.ExpiresAt,
		MustBeSentByExpiry: isBatch || isTransaction,
		Repeatable:         isBatch || (isTransaction && v.Subject.Nonce == nil),
		State:              ledger.Authorised,
	}
	if next, known := m.keyNonces[v.ID]; known {
		authorisation.FirstNonce = &next
	}
	for _, digest := range m.authorised[v.Seq] {
		switch {
		case digest == v.Digest:
			authorisation.Digests = append(authorisation.Digests, digest)
		case isBatch:
			authorisation.Parts = append(authorisation.Parts, digest)
		default:
			authorisation.Delegations = append(authorisation.Delegations, digest)
		}
	}
	if Verdicts.hasOldTerm(m.bolt, supersedesTerm(v.ID)) {
		authorisation.State = ledger.Superseded
	}
	for _, sent := range sendings {
		authorisation.Uses = append(authorisation.Uses, ledger.Use{Digest: sent.Digest, Nonce: chain.NonceOfKey(sent.From, sent.Nonce)})
		switch {
		case sent.State == verdict.Mined && !sent.Failed:
			authorisation.State = ledger.Mined
		case authorisation.State != ledger.Mined:
			authorisation.State = ledger.Sent
		}
	}
	return authorisation
}
