package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
)

func TestTheStopButton(t *testing.T) {
	t.Parallel()
	guard := start(t)
	review := guard.Check(t, pay(6))
	newBrowser(t, guard).visit("/pause", url.Values{}, http.StatusUnauthorized)
	operator := newBrowser(t, guard)
	operator.signIn()
	const button = `action="/pause" data-live><button class="bad">Pause all`
	pages := []string{"/", "/verdicts", "/alerts", "/preflight", "/delegations", "/verdicts/" + review.ID}
	for _, path := range pages {
		if page := operator.visit(path, nil, http.StatusOK); !strings.Contains(page, button) || strings.Contains(page, "paused.") {
			t.Errorf("before the pause, %s is %s", path, page)
		}
	}

	operator.header.Set("Referer", "http://127.0.0.1:1//alerts?severity=warning")
	if page := operator.visit("/pause", url.Values{}, http.StatusOK); !strings.Contains(page, `value="warning" selected`) {
		t.Errorf("the button does not lead back to its page, but to %s", page)
	}
	for _, path := range pages {
		if page := operator.visit(path, nil, http.StatusOK); !strings.Contains(page, "All wallets are paused.") {
			t.Errorf("during the pause, %s is %s", path, page)
		}
	}
	operator.visit("/verdicts/"+review.ID+"/approve", url.Values{}, http.StatusConflict)
	operator.visit("/resume", url.Values{"wallet": {""}}, http.StatusBadRequest)
	operator.visit("/resume", url.Values{}, http.StatusOK)

	own := url.Values{"wallet": {devnet.Wallet.Address.Hex()}}
	page := operator.visit("/pause", own, http.StatusOK)
	if !strings.Contains(page, "</code>) is paused.") || guard.Check(t, pay(1)).Authorises {
		t.Errorf("the pause of one wallet gives %s", page)
	}
	operator.visit("/resume", own, http.StatusOK)
	if !guard.Check(t, pay(1)).Authorises {
		t.Error("the wallet is still paused")
	}
}

func TestAnAcknowledgedAlertLeavesTheOverview(t *testing.T) {
	t.Parallel()
	guard := start(t)
	burn := pay(1)
	burn.To = [20]byte{}
	guard.Check(t, burn)
	operator := newBrowser(t, guard)
	operator.signIn()
	const form = `action="(/alerts/[^"]+/ack)"`
	overview := operator.visit(find(operator.visit("/", nil, http.StatusOK), form), url.Values{}, http.StatusOK)
	alerts := operator.visit("/alerts", nil, http.StatusOK)
	if strings.Contains(overview, "Critical and open") || find(alerts, form) != "" || !strings.Contains(alerts, "acknowledged <time") {
		t.Errorf("the overview is %s, and the list is %s", overview, alerts)
	}
}
