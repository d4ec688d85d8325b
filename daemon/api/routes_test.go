package api

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// The routes and their tokens are those of the manual's pages on interfaces and on delegations.
func TestEachRouteTakesItsOwnTokens(t *testing.T) {
	all := []home.Role{home.Agent, home.Subscriber, home.Operator}
	agentAndOperator := []home.Role{home.Agent, home.Operator}
	operator := []home.Role{home.Operator}
	routes := newServer(t).Routes()
	for route, allowed := range map[string][]home.Role{
		"POST /v1/check":                agentAndOperator,
		"POST /mcp":                     agentAndOperator,
		"GET /sse":                      agentAndOperator,
		"POST /messages":                agentAndOperator,
		"POST /a2a":                     agentAndOperator,
		"POST /rpc/local":               {home.Agent},
		"GET /v1/verdicts":              all,
		"GET /v1/verdicts/x":            all,
		"GET /v1/alerts":                all,
		"GET /v1/budgets":               all,
		"GET /v1/spending":              all,
		"GET /v1/status":                all,
		"GET /metrics":                  all,
		"POST /v1/verdicts/x/approve":   operator,
		"POST /v1/verdicts/x/deny":      operator,
		"POST /v1/verdicts/x/revoke":    operator,
		"POST /v1/pause":                operator,
		"POST /v1/resume":               operator,
		"POST /v1/alerts/ack":           operator,
		"GET /v1/audit":                 operator,
		"POST /v1/proceed":              operator,
		"POST /v1/metadata/reverify":    operator,
		"POST /v1/metadata/accept":      operator,
		"GET /v1/backup":                operator,
		"GET /v1/agents":                operator,
		"POST /v1/agents":               operator,
		"POST /v1/agents/x/rotate":      operator,
		"POST /v1/agents/x/revoke":      operator,
		"GET /v1/delegations":           operator,
		"POST /v1/delegations":          operator,
		"POST /v1/delegations/x/deny":   operator,
		"POST /v1/delegations/x/revoke": operator,
		"POST /v1/delegations/unwatch":  operator,
	} {
		t.Run(route, func(t *testing.T) {
			expectError(t, send(routes, "", route, ""), http.StatusUnauthorized)
			for _, role := range all {
				answer := send(routes, role, route, "")
				if !slices.Contains(allowed, role) {
					expectError(t, answer, http.StatusForbidden)
					continue
				}
				// A route may well refuse the empty body or the unknown id, but not the token.
				if answer.Code == http.StatusUnauthorized || answer.Code == http.StatusForbidden || answer.Code >= 500 {
					t.Errorf("the %s gets %d %s", role, answer.Code, answer.Body)
				}
			}
		})
	}
}

func TestOpenRoutesNeedNoToken(t *testing.T) {
	routes := newServer(t).Routes()
	for _, path := range []string{
		"/healthz",
		"/readyz",
		"/.well-known/agent-card.json",
		"/.well-known/transfer-preview/SKILL.md",
		"/.well-known/mcp",
		"/.well-known/status/1",
	} {
		if answer := send(routes, "", "GET "+path, ""); answer.Code != http.StatusOK {
			t.Errorf("%s gives %d %s", path, answer.Code, answer.Body)
		}
	}
}

func TestAGuardThatIsNotReadyIsStillHealthy(t *testing.T) {
	server := newServer(t)
	server.Ready = func() bool { return false }
	for path, want := range map[string]string{"/healthz": `200 {"ok":true}`, "/readyz": `503 {"ok":false}`} {
		answer := send(server.Routes(), "", "GET "+path, "")
		got := fmt.Sprint(answer.Code, " ", strings.TrimSpace(answer.Body.String()))
		if got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestErrorsHaveTheirStatus(t *testing.T) {
	server := newServer(t)
	server.Proceed = func() error { return ErrNotCaughtUp }
	addVerdicts(t, server.Store, verdict.Reject, "rejected")
	routes := server.Routes()
	const mebibyte = 1 << 20
	for name, tc := range map[string]struct {
		route string
		body  string
		want  int
	}{
		"a request that is not JSON":          {route: "POST /v1/check", body: "pay them", want: 400},
		"bad input of just 1 MiB":             {route: "POST /v1/check", body: strings.Repeat("x", mebibyte), want: 400},
		"a request over 1 MiB":                {route: "POST /v1/check", body: strings.Repeat("x", mebibyte+1), want: 413},
		"a limit of 0":                        {route: "GET /v1/verdicts?limit=0", want: 400},
		"a limit of 201":                      {route: "GET /v1/alerts?limit=201", want: 400},
		"an unknown verdict":                  {route: "GET /v1/verdicts/unknown", want: 404},
		"approving an unknown verdict":        {route: "POST /v1/verdicts/unknown/approve", want: 404},
		"approving what is not open":          {route: "POST /v1/verdicts/rejected/approve", want: 409},
		"denying what is not open":            {route: "POST /v1/verdicts/rejected/deny", want: 409},
		"revoking what authorised nothing":    {route: "POST /v1/verdicts/rejected/revoke", want: 409},
		"proceeding before watchers catch up": {route: "POST /v1/proceed", want: 409},
	} {
		t.Run(name, func(t *testing.T) {
			expectError(t, send(routes, home.Operator, tc.route, tc.body), tc.want)
		})
	}
	t.Run("the gate is off", func(t *testing.T) {
		expectError(t, send(routes, home.Agent, "POST /rpc/local", "{}"), http.StatusNotFound)
	})
}

func TestAMissingVerdictSaysWhetherToSlowDown(t *testing.T) {
	server := newServer(t)
	for name, tc := range map[string]struct {
		failure error
		want    int
	}{
		"the pipeline gave no verdict":      {failure: pipeline.ErrUnavailable, want: 503},
		"the caller has too much under way": {failure: errors.Join(pipeline.ErrUnavailable, pipeline.ErrBusy), want: 429},
		"the token has stored its limit":    {failure: errors.Join(pipeline.ErrUnavailable, store.ErrQuota), want: 429},
	} {
		t.Run(name, func(t *testing.T) {
			failing := server.asJSON(func(*http.Request) (any, error) { return nil, tc.failure })
			expectError(t, send(failing, home.Agent, "POST /v1/check", "{}"), tc.want)
		})
	}
}

func TestAnUnknownRouteOrMethodGetsPlainText(t *testing.T) {
	routes := newServer(t).Routes()
	for route, want := range map[string]int{"GET /v1/nothing": 404, "GET /v1/check": 405} {
		answer := send(routes, home.Operator, route, "")
		contentType := answer.Header().Get("Content-Type")
		if answer.Code != want || !strings.HasPrefix(contentType, "text/plain") {
			t.Errorf("%s gives %d in %s, want %d in plain text", route, answer.Code, contentType, want)
		}
	}
}

func TestAListHasPagesOfTwentyNewestFirst(t *testing.T) {
	server := newServer(t)
	var ids []string
	for i := range 21 {
		ids = append(ids, fmt.Sprint("verdict-", i+1))
	}
	addVerdicts(t, server.Store, verdict.Reject, ids...)
	type page struct {
		Items []struct{ ID string }
		Next  string
	}

	first := decode[page](t, send(server.Routes(), home.Subscriber, "GET /v1/verdicts", ""))
	if len(first.Items) != 20 || first.Items[0].ID != "verdict-21" {
		t.Fatalf("the first page is %+v", first)
	}
	last := decode[page](t, send(server.Routes(), home.Subscriber, "GET /v1/verdicts?cursor="+first.Next, ""))
	if len(last.Items) != 1 || last.Items[0].ID != "verdict-1" || last.Next != "" {
		t.Errorf("the last page is %+v", last)
	}
}

func TestOnlyTheOperatorsStatusHasTheConsoleLink(t *testing.T) {
	const link = "http://127.0.0.1:7730/login?code=once"
	server := newServer(t)
	server.SignIn = func() string { return link }
	for role, want := range map[home.Role]string{home.Agent: "", home.Subscriber: "", home.Operator: link} {
		status := decode[map[string]any](t, send(server.Routes(), role, "GET /v1/status", ""))
		got, _ := status["console"].(string)
		if got != want {
			t.Errorf("the %s gets the link %q, want %q", role, got, want)
		}
	}
}
