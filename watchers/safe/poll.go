package safe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Anyone can post an unsigned proposal, so only this many are held at a time,
// and after the first of them one more is let in at this interval.
const (
	maxUnsigned      = 10
	unsignedInterval = 10 * time.Minute
)

var errNotIndexed = errors.New("the Safe service does not know this Safe (404); unless the Safe is new, safe_api is another chain's")

// poll asks the service what is waiting. What it cannot get stays as it was.
func (w *watch) poll(ctx context.Context, now standing) error {
	w.polledAt, w.service.requests = time.Now(), 0
	clear(w.sought)
	txErr := w.pollTransactions(ctx, now)
	if _, hopeless := errors.AsType[setupError](txErr); hopeless {
		return txErr
	}
	if err := cmp.Or(txErr, w.pollMessages(ctx, now)); err != nil {
		return err
	}
	// The lists are empty, and no error, for a Safe that the service has never heard of.
	if w.indexed = w.indexed || len(w.transactions())+len(w.messages) > 0; w.indexed {
		return nil
	}
	err := w.service.get(ctx, "v1/safes/"+w.address.Hex()+"/", nil, new(struct{}))
	if w.indexed = err == nil; errors.Is(err, errNotFound) {
		return errNotIndexed
	}
	return err
}

// pollTransactions usually takes one request. When that does not give the whole
// queue, the signed ones are asked for apart, so that no flood can hide them.
func (w *watch) pollTransactions(ctx context.Context, now standing) error {
	path := "v2/safes/" + w.address.Hex() + "/multisig-transactions/"
	query := url.Values{"executed": {"false"}, "nonce__gte": {now.nonce.String()}, "ordering": {"nonce,created"}, "trusted": {"false"}}
	first, err := w.service.page(ctx, path, query, 0)
	if _, hopeless := errors.AsType[setupError](err); hopeless {
		return err
	}
	items := first.Results
	if w.partial = err != nil || first.Next != ""; w.partial {
		query.Set("trusted", "true")
		var signed []json.RawMessage
		if signed, err = w.service.list(ctx, path, query, func(json.RawMessage) bool { return false }); err != nil && len(signed) == 0 {
			return err
		}
		items = append(signed, items...) // a signed copy must come before an older, unsigned one
	}

	var listed []proposal
	seen, unsigned := map[common.Hash]bool{}, 0
	for _, item := range items {
		p := readTransaction(item, w.Network, w.address)
		if seen[p.id] {
			continue
		}
		if seen[p.id] = true; p.unsigned {
			if unsigned == maxUnsigned || !w.admit(p) {
				w.partial = true
				continue
			}
			unsigned++
		}
		listed = append(listed, p)
	}
	listed, raiseErr := w.withoutFlawed(listed)
	slices.SortStableFunc(listed, func(a, b proposal) int { return a.tx().Nonce.Cmp(b.tx().Nonce) })
	w.listed.Store(&listed)
	return cmp.Or(err, raiseErr)
}

// admit bounds the verdicts and alerts that strangers can cause.
func (w *watch) admit(p proposal) bool {
	if _, known := w.admitted.Get(p.id); !known && !w.admissions.Allow() {
		return false
	}
	w.admitted.Add(p.id, true)
	return true
}

func (w *watch) pollMessages(ctx context.Context, now standing) error {
	items, err := w.service.list(ctx, "v1/safes/"+w.address.Hex()+"/messages/", url.Values{"ordering": {"-modified"}}, isOldMessage)
	if err != nil && len(items) == 0 {
		return err
	}
	var listed []proposal
	for _, item := range slices.Backward(items) {
		listed = append(listed, readMessage(item, w.Network, w.address, now))
	}
	listed, raiseErr := w.withoutFlawed(listed)
	w.messages = listed
	return cmp.Or(err, raiseErr)
}

// withoutFlawed makes an alert of each proposal that cannot be judged.
func (w *watch) withoutFlawed(listed []proposal) (sound []proposal, err error) {
	for _, p := range listed {
		switch {
		case p.flaw == nil:
			sound = append(sound, p)
		case !w.alerted.Contains(p.id): // which saves the store a commit at every poll
			if raiseErr := w.Store.Raise(p.alert(w.Network, w.name, w.address)); raiseErr != nil {
				err = raiseErr
			} else {
				w.alerted.Add(p.id, true)
			}
		}
	}
	return sound, err
}
