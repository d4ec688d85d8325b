package client_test

import (
	"bytes"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/verdict"
)

// smallPages is a transport that asks for two entries at a time, so that a short list has several pages.
type smallPages struct{}

func (smallPages) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	query.Set("limit", "2")
	r.URL.RawQuery = query.Encode()
	return http.DefaultTransport.RoundTrip(r)
}

func collect[T any](list iter.Seq2[*T, error]) (entries []*T, err error) {
	for entry, err := range list {
		if err != nil {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func TestListsRunOverPagesAndKeepTheirFilters(t *testing.T) {
	t.Parallel()
	guard := startOwnGuard(t).clientOver(smallPages{})
	var asked []*verdict.Verdict
	for i := range 5 {
		request := paying(wallet, common.Address{0xf1, byte(i)}, overLimit)
		request.Note = fmt.Sprint(i)
		asked = append(asked, must(guard.Check(t.Context(), request)))
	}
	later := time.Now().Add(time.Hour).In(time.FixedZone("east", 3600))
	for name, tc := range map[string]struct {
		filter verdict.Filter
		want   string
	}{
		"all":            {verdict.Filter{}, "43210"},
		"all that match": {verdict.Filter{ChainID: chainID, Decision: verdict.Review, Finding: "spend-limit", Until: later}, "43210"},
		"a limit":        {verdict.Filter{Paging: verdict.Paging{Limit: 3}}, "432"},
		"before one":     {verdict.Filter{Paging: verdict.Paging{Before: asked[3].Seq}}, "210"},
		"a chain":        {verdict.Filter{ChainID: 1}, ""},
		"a decision":     {verdict.Filter{Decision: verdict.Safe}, ""},
		"a source":       {verdict.Filter{Source: verdict.ByGate}, ""},
		"a finding":      {verdict.Filter{Finding: "would-revert"}, ""},
		"a hash":         {verdict.Filter{TxHash: &common.Hash{1}}, ""},
		"since":          {verdict.Filter{Since: later}, ""},
		"until":          {verdict.Filter{Until: asked[0].CreatedAt}, ""},
	} {
		tc.filter.Wallet = &wallet.Address
		var got strings.Builder
		for _, v := range must(collect(guard.Verdicts(t.Context(), tc.filter))) {
			got.WriteString(v.Note)
		}
		if got.String() != tc.want {
			t.Errorf("%s: got %q, want %q", name, got.String(), tc.want)
		}
	}

	alerts := must(collect(guard.Alerts(t.Context(), verdict.AlertFilter{Wallet: &wallet.Address, Code: "spend-limit"})))
	slices.Reverse(alerts)
	if !slices.EqualFunc(alerts, asked, func(alert *verdict.Alert, v *verdict.Verdict) bool { return alert.VerdictID == v.ID }) {
		t.Errorf("%d reviews have the alerts %v", len(asked), alerts)
	}
	for _, filter := range []verdict.AlertFilter{{Wallet: &wallet.Address, Severity: verdict.Critical}, {Code: "no-such-code"}} {
		if alerts := must(collect(guard.Alerts(t.Context(), filter))); len(alerts) != 0 {
			t.Errorf("%+v gives %v", filter, alerts)
		}
	}
}

func TestAListEndsAtAnEntryThatWasChanged(t *testing.T) {
	page := func(entries ...[]byte) *client.Client {
		return answering(t, identity.DID(), fmt.Appendf(nil, `{"items":[%s],"next":""}`, bytes.Join(entries, []byte(","))))
	}
	changed := func(sealed []byte) []byte { return bytes.Replace(sealed, []byte("genuine"), []byte("changed"), 1) }

	v := must(identity.Seal(&verdict.Verdict{ID: "genuine"}))
	verdicts, err := collect(page(v, changed(v), v).Verdicts(t.Context(), verdict.Filter{}))
	expectError(t, err, client.ErrForged)

	alert := must(identity.SealAlert(verdict.Alert{ID: "a", Severity: verdict.Info, Message: "genuine"}))
	fromAnEarlierRelease := []byte(`{"id":"old","severity":"info"}`)
	alerts, err := collect(page(alert, fromAnEarlierRelease, changed(alert)).Alerts(t.Context(), verdict.AlertFilter{}))
	expectError(t, err, client.ErrForged)
	if len(verdicts) != 1 || len(alerts) != 2 || alerts[0].Proof == nil || alerts[1].Proof != nil {
		t.Errorf("before the errors came %v and %v", verdicts, alerts)
	}
}
