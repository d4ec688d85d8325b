package safe

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
)

// Anyone can post an unsigned proposal, so only this many are held at a time,
// and after the first of them one more is let in at this interval.
const (
	maxUnsigned      = 10
	unsignedInterval = 10 * time.Minute
)

var errNotIndexed = errors.New("the Safe service does not know this Safe (404); unless the Safe is new, safe_api is another chain's")

// poll asks the service what is waiting. What it cannot get stays as it was.
func (w *watch) poll(ctx context.Context, current safeState) error {
	w.polledAt = time.Now()
	w.service.requests = 0
	clear(w.failedLookUps)
	txErr := w.pollTransactions(ctx, current)
	if isSetupError(txErr) {
		return txErr
	}
	if err := cmp.Or(txErr, w.pollMessages(ctx, current)); err != nil {
		return err
	}
	// The lists are empty, and no error, for a Safe that the service has never heard of.
	if len(w.transactions())+len(w.messages) > 0 {
		w.indexed = true
	}
	if w.indexed {
		return nil
	}
	err := w.service.get(ctx, "v1/safes/"+w.address.Hex()+"/", nil, new(struct{}))
	w.indexed = err == nil
	if errors.Is(err, errNotFound) {
		return errNotIndexed
	}
	return err
}

// pollTransactions usually takes one request. When that does not give the whole
// queue, the signed ones are asked for apart, so that no flood can hide them.
func (w *watch) pollTransactions(ctx context.Context, current safeState) error {
	path := "v2/safes/" + w.address.Hex() + "/multisig-transactions/"
	query := url.Values{
		"executed":   {"false"},
		"nonce__gte": {current.nonce.String()},
		"ordering":   {"nonce,created"},
		"trusted":    {"false"},
	}
	first, err := w.service.page(ctx, path, query, 0)
	if isSetupError(err) {
		return err
	}
	items := first.Results
	w.partial = err != nil || first.Next != ""
	if w.partial {
		query.Set("trusted", "true")
		var signed []json.RawMessage
		signed, err = w.service.list(ctx, path, query, func(json.RawMessage) bool { return false })
		if err != nil && len(signed) == 0 {
			return err
		}
		// A signed copy must come before an older, unsigned one.
		items = append(signed, items...)
	}
	listed, raiseErr := w.withoutFlawed(w.readTransactions(items))
	slices.SortStableFunc(listed, func(a, b proposal) int { return a.tx().Nonce.Cmp(b.tx().Nonce) })
	w.listed.Store(&listed)
	return cmp.Or(err, raiseErr)
}

// readTransactions takes the first copy of each proposal, and only as many unsigned ones as are admitted.
func (w *watch) readTransactions(items []json.RawMessage) []proposal {
	var listed []proposal
	isSeen := map[common.Hash]bool{}
	unsigned := 0
	for _, item := range items {
		p := readTransaction(item, w.Network, w.address)
		if isSeen[p.id] {
			continue
		}
		isSeen[p.id] = true
		if p.unsigned {
			if unsigned == maxUnsigned || !w.admit(p) {
				w.partial = true
				continue
			}
			unsigned++
		}
		listed = append(listed, p)
	}
	return listed
}

// admit bounds the verdicts and alerts that strangers can cause.
func (w *watch) admit(p proposal) bool {
	_, known := w.admitted.Get(p.id)
	if !known && !w.admissions.Allow() {
		return false
	}
	w.admitted.Add(p.id, true)
	return true
}

func (w *watch) pollMessages(ctx context.Context, current safeState) error {
	items, err := w.service.list(ctx, "v1/safes/"+w.address.Hex()+"/messages/", url.Values{"ordering": {"-modified"}}, isOldMessage)
	if err != nil && len(items) == 0 {
		return err
	}
	var listed []proposal
	for _, item := range slices.Backward(items) {
		listed = append(listed, readMessage(item, w.Network, w.address, current))
	}
	listed, raiseErr := w.withoutFlawed(listed)
	w.messages = listed
	return cmp.Or(err, raiseErr)
}

// withoutFlawed makes an alert of each proposal that cannot be judged.
func (w *watch) withoutFlawed(listed []proposal) (sound []proposal, err error) {
	for _, p := range listed {
		if p.flaw == nil {
			sound = append(sound, p)
			continue
		}
		// The store would ignore a repeated alert too, but only at the cost of a commit at every poll.
		if w.alerted.Contains(p.id) {
			continue
		}
		if raiseErr := w.Store.Raise(p.alert(w.Network, w.name, w.address)); raiseErr != nil {
			err = raiseErr
			continue
		}
		w.alerted.Add(p.id, true)
	}
	return sound, err
}
