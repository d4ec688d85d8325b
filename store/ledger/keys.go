package ledger

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Bucket is the part of the store that the ledger keeps.
var Bucket = []byte("ledger")

// table is the first byte of a key, and says what kind of record the key has.
type table string

// The tables all share Bucket. Their letters and the layout of their keys are part of the file format.
// An index has only keys, with empty values.
const (
	authorisationsTable table = "a" // an Authorisation for each verdict
	digestsTable        table = "d" // an index of the authorisations that name each digest
	reservationsTable   table = "r" // each Reservation
	membersTable        table = "m" // an index of the authorisations that belong to each reservation
	scheduleTable       table = "l" // an index of reservations, by account and by the time of their next look
	budgetsTable        table = "b" // a Description for each budget
	totalsTable         table = "t" // a total for each budget, kind of hold and party
	spentTable          table = "s" // each Hold that has left and still counts
	journalTable        table = "e" // a journalEntry for each thing that a block changed
	gapsTable           table = "g" // the number of the last block that could not be read for an account
	claimsTable         table = "c" // each Claim
	reviewsTable        table = "v" // each Review
	pausesTable         table = "p" // the one pauseRecord
	witnessesTable      table = "w" // the time of each Witness
	outstandingTable    table = "o" // each outstanding nonce
	shapesTable         table = "h" // an index of the reviews that answer retries, by shape and by when they run out
)

// Key is the place of a record in the ledger, or a prefix that the keys of several records share.
// It is binary, not text: a table's letter, and then parts that sort in the order in which records are read.
type Key string

// MarshalText writes a key that a record refers to as base64, because JSON would mangle bytes that are not UTF-8.
func (k Key) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(k)), nil
}

// UnmarshalText reads what MarshalText wrote.
func (k *Key) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	*k = Key(decoded)
	return err
}

// FillPercentFor says how full to leave a page that splits, in a bucket whose keys are ordered by ids like this one.
// Ids that grow with time never come back to the page. Others, such as those from an idempotency key, need room in both halves.
func FillPercentFor(id string) float64 {
	parsed, err := uuid.Parse(id)
	if err == nil && parsed.Version() == 7 {
		return 0.8
	}
	return 0.5
}

// key joins parts into a key of the table. With no parts, it is the prefix of the whole table.
func (t table) key(parts ...string) Key {
	return Key(t).followedBy(parts...)
}

func (k Key) followedBy(parts ...string) Key {
	return k + Key(strings.Join(parts, ""))
}

func (k Key) hasPrefix(prefix Key) bool {
	return strings.HasPrefix(string(k), string(prefix))
}

// numberSize is the length of a numberPart or a timePart.
const numberSize = 8

// numberPart is big-endian, so that it sorts as its number does.
func numberPart(n uint64) string {
	return string(binary.BigEndian.AppendUint64(nil, n))
}

func timePart(t time.Time) string {
	return numberPart(uint64(max(t.UnixMilli(), 0)))
}

func addressPart(address common.Address) string {
	return string(address[:])
}

// budgetPart begins with the account, so that an account's budgets lie together.
func budgetPart(budget Budget) string {
	const (
		spending = "s"
		fees     = "f"
	)
	purpose := spending
	if budget.Fees {
		purpose = fees
	}
	if budget.Dollars != "" {
		purpose = string(budget.Dollars)
	}
	return addressPart(budget.Account) + numberPart(budget.ChainID) + string(budget.Asset[:]) + purpose
}

func authorisationKey(verdictID string) Key {
	return authorisationsTable.key(verdictID)
}

func digestPrefix(digest common.Hash) Key {
	return digestsTable.key(string(digest[:]))
}

// digestKey counts time backwards, so that the newest authorisation of a digest comes first.
func digestKey(digest common.Hash, a *Authorisation) Key {
	newestFirst := numberPart(math.MaxUint64 - uint64(a.CreatedAt.UnixMilli()))
	return digestPrefix(digest).followedBy(newestFirst, a.ID)
}

// nonceReservationKey is the same for all requests with one nonce, which is how rivals come to share a reservation.
func nonceReservationKey(chainID uint64, nonce chain.Nonce) Key {
	name := string(nonce.Kind) + " " + addressPart(nonce.Account) + addressPart(nonce.Contract) + string(nonce.Value[:])
	return reservationsTable.key(numberPart(chainID), name)
}

func unboundReservationKey(chainID uint64, verdictID string) Key {
	return reservationsTable.key(numberPart(chainID), "verdict ", verdictID)
}

// standingReservationKey is the same for all holds on one allowance: its owner, token, spender and kind.
func standingReservationKey(hold Hold) Key {
	allowance := addressPart(hold.Account) + string(hold.Right.Token[:]) + addressPart(hold.Party) + string(hold.Right.Kind)
	return reservationsTable.key(numberPart(hold.ChainID), "allowance ", allowance)
}

// membersPrefix ends in a zero byte, because one reservation's key could otherwise be a prefix of another's.
func membersPrefix(reservation Key) Key {
	return membersTable.key(string(reservation), "\x00")
}

func memberKey(reservation Key, verdictID string) Key {
	return membersPrefix(reservation).followedBy(verdictID)
}

func chainSchedulePrefix(chainID uint64) Key {
	return scheduleTable.key(numberPart(chainID))
}

func accountSchedulePrefix(chainID uint64, account common.Address) Key {
	return chainSchedulePrefix(chainID).followedBy(addressPart(account))
}

func scheduleKey(r *Reservation) Key {
	return accountSchedulePrefix(r.ChainID, r.Account).followedBy(timePart(r.LookAt), string(r.Key))
}

// splitScheduleKey takes apart what scheduleKey joined. The time stays a timePart, which compares as the time does.
func splitScheduleKey(key Key) (accountPrefix Key, lookAt string, reservation Key) {
	const (
		accountEnd = len(scheduleTable) + numberSize + common.AddressLength
		timeEnd    = accountEnd + numberSize
	)
	return key[:accountEnd], string(key[accountEnd:timeEnd]), key[timeEnd:]
}

func descriptionKey(budget Budget) Key {
	return budgetsTable.key(budgetPart(budget))
}

// descriptionKeyOfTotal returns where the budget of a total is described.
func descriptionKeyOfTotal(key Key) Key {
	return budgetsTable.key(string(key[len(totalsTable):len(totalsPrefix(Budget{}))]))
}

func accountTotalsPrefix(account common.Address) Key {
	return totalsTable.key(addressPart(account))
}

func totalsPrefix(budget Budget) Key {
	return totalsTable.key(budgetPart(budget))
}

func totalKey(hold Hold) Key {
	return totalsPrefix(hold.Budget).followedBy(string(hold.Kind), addressPart(hold.Party))
}

func spentPrefix(budget Budget) Key {
	return spentTable.key(budgetPart(budget))
}

// spentKey sorts a budget's spent holds by when they stop counting. The name tells apart those that stop together.
func spentKey(budget Budget, until time.Time, name string) Key {
	return spentPrefix(budget).followedBy(timePart(until), name)
}

// endOfSpent returns the time in a spentKey.
func endOfSpent(budget Budget, key Key) time.Time {
	millis := binary.BigEndian.Uint64([]byte(key[len(spentPrefix(budget)):]))
	return time.UnixMilli(int64(millis))
}

func journalPrefix(chainID uint64) Key {
	return journalTable.key(numberPart(chainID))
}

// journalKey sorts a chain's entries by their block. The name tells apart those of one block.
func journalKey(chainID, block uint64, name string) Key {
	return journalPrefix(chainID).followedBy(numberPart(block), name)
}

func witnessPrefix(chainID uint64) Key {
	return witnessesTable.key(numberPart(chainID))
}

func witnessKey(chainID uint64, block verdict.BlockRef) Key {
	return witnessPrefix(chainID).followedBy(numberPart(block.Number), string(block.Hash[:]))
}

func outstandingPrefix(chainID uint64, account common.Address) Key {
	return outstandingTable.key(numberPart(chainID), addressPart(account))
}

func outstandingKey(chainID uint64, account common.Address, signed common.Hash) Key {
	return outstandingPrefix(chainID, account).followedBy(string(signed[:]))
}

func gapKey(chainID uint64, account common.Address) Key {
	return gapsTable.key(numberPart(chainID), addressPart(account))
}

func coinGapKey(chainID uint64, account common.Address) Key {
	return gapKey(chainID, account).followedBy("coin")
}

func claimsPrefix(budget Budget, party common.Address) Key {
	return claimsTable.key(budgetPart(budget), addressPart(party))
}

func claimKey(budget Budget, party common.Address, name string) Key {
	return claimsPrefix(budget, party).followedBy(name)
}

func reviewKey(verdictID string) Key {
	return reviewsTable.key(verdictID)
}

func shapePrefix(shape common.Hash) Key {
	return shapesTable.key(string(shape[:]))
}

func shapeKey(r *Review) Key {
	return shapePrefix(r.Terms.Shape).followedBy(timePart(r.Until), r.ID)
}
