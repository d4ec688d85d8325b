package safe

import (
	"net/http"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/test/reference"
)

// recorded returns the items of a page, of a bare list, or the one that a file is.
func recorded(t *testing.T, name string) (items []json.RawMessage) {
	text := reference.Read(t, "safe/"+name+"-v1.json")
	var p page
	if json.Unmarshal(text, &items) == nil {
		return items
	}
	if json.Unmarshal(text, &p) == nil && p.Results != nil {
		return p.Results
	}
	return []json.RawMessage{text}
}

func safeOf(t *testing.T, item json.RawMessage) common.Address {
	var listed struct{ Safe common.Address }
	if err := json.Unmarshal(item, &listed); err != nil {
		t.Fatal(err)
	}
	return listed.Safe
}

func TestRecordedTransactions(t *testing.T) {
	for name, chainID := range map[string]uint64{
		"gnosis-swap-owner":       100,
		"goerli-two-transactions": 5,
		"sepolia-multisig-list":   11155111,
		"sepolia-multisig-queued": 11155111,
	} {
		for _, item := range recorded(t, name) {
			p := readTransaction(item, &chain.Network{ID: chainID}, safeOf(t, item))
			if p.flaw != nil || p.unsigned || safe.Hash(p.tx(), chainID, "1.3.0") != *p.tx().StatedHash {
				t.Errorf("%s reads as %+v", name, p)
			}
		}
	}
}

func TestRecordedMessage(t *testing.T) {
	item := recorded(t, "sepolia-messages")[0]
	sepolia := &chain.Network{ID: 11155111}
	var listed struct{ ProposedBy common.Address }
	if err := json.Unmarshal(item, &listed); err != nil {
		t.Fatal(err)
	}
	one := []common.Address{listed.ProposedBy}
	two := []common.Address{listed.ProposedBy, {2}}
	if p := readMessage(item, sepolia, safeOf(t, item), safeState{version: "1.3.0", owners: two, signers: two}); p.complete {
		t.Error("one confirmation meets a threshold of two")
	}
	p := readMessage(item, sepolia, safeOf(t, item), safeState{version: "1.3.0", owners: two, signers: one})
	if p.flaw != nil || !p.complete || string(*p.Subject.Message) != "string message" {
		t.Errorf("it reads as %+v", p)
	}
	if p := readMessage(item, sepolia, safeOf(t, item), safeState{version: "1.2.0"}); p.flaw == nil {
		t.Error("its hash also holds at a Safe whose domain has no chain")
	}
	if !isOldMessage(item) {
		t.Error("a message of 2024 is not old")
	}
}

func TestQuotaIntervals(t *testing.T) {
	for name, tc := range map[string]struct {
		host             string
		keyed            bool
		remaining, reset string
		safes            int
		want             time.Duration
	}{
		"hosted, no key":         {host: hostedService, safes: 1, want: 1071 * time.Second},
		"hosted, with a key":     {host: hostedService, keyed: true, safes: 1, want: 107 * time.Second},
		"hosted, three Safes":    {host: hostedService, keyed: true, safes: 3, want: 321 * time.Second},
		"headers come first":     {host: hostedService, remaining: "1000", reset: "5000", safes: 2, want: 20 * time.Second},
		"no later than a reset":  {remaining: "1", reset: "60", safes: 5, want: time.Minute},
		"spent is tried hourly":  {remaining: "0", reset: "900000", safes: 1, want: time.Hour},
		"a service of one's own": {safes: 1},
		"headers of no meaning":  {remaining: "many", reset: "-1", safes: 1},
	} {
		q := newQuota(tc.host, tc.keyed)
		q.learn(http.Header{"X-Ratelimit-Remaining": {tc.remaining}, "X-Ratelimit-Reset": {tc.reset}})
		for i := range tc.safes {
			q.share(safeID{chainID: uint64(i)}, true)
		}
		if got, _ := q.interval(2); got.Round(time.Second) != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}

func TestBacksOffWhenNotToldHowLong(t *testing.T) {
	q := newQuota("", false)
	rest := func() time.Duration {
		q.refused(http.Header{}, false)
		return time.Until(q.pausedUntil)
	}
	first := rest()
	q.pausedUntil = time.Now()
	for range 20 {
		rest()
		q.pausedUntil = time.Now()
	}
	if last := rest(); first > 2*time.Second || last < 4*time.Minute || last > maxPause {
		t.Errorf("it rests for %s at first, and for %s in the end", first, last)
	}
	q.pausedUntil = time.Now()
	q.polled()
	if again := rest(); again > 2*time.Second {
		t.Errorf("after a whole poll it still rests for %s", again)
	}
}
