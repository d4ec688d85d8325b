package api

import (
	"crypto/ed25519"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/a2a"
	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/allowances"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// noRateLimit is more requests a second than any test makes.
const noRateLimit = 1e6

var (
	identity = proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	tokens   = map[home.Role]string{
		home.Agent:      "the-token-of-the-agent",
		home.Subscriber: "the-token-of-the-subscriber",
		home.Operator:   "the-token-of-the-operator",
	}
	answerOK = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAccess(t *testing.T, perSecond float64) *Access {
	t.Helper()
	registry, err := agents.Open(home.Home(t.TempDir()), tokens[home.Agent])
	must(t, err)
	return NewAccess(tokens, registry, perSecond)
}

// newServer returns a server on a real store. It has no chain and no source of descriptors, so it dials nothing.
// MCP and the metrics are other packages' handlers, for which it has stand-ins.
func newServer(t *testing.T) *Server {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(filepath.Join(t.TempDir(), "db"), identity.DID())
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	descriptors, err := catalog.Open(catalog.Options{Dir: t.TempDir(), Log: log})
	must(t, err)
	var current policy.Current
	current.Store(&policy.Policy{})
	site := func() (string, bool) { return "http://127.0.0.1:7730", true }
	service := guard.New(guard.Options{Policy: &current, Store: db})
	noFile := func() string { return "" }
	return &Server{
		Access:     newAccess(t, noRateLimit),
		Service:    service,
		Settings:   settings.New(settings.Options{Started: new(config.Config), Path: noFile, Service: service}),
		Verifier:   &reverify.Verifier{Store: db, Catalog: descriptors, Attester: attest.New(attest.Options{Catalog: descriptors})},
		Allowances: new(allowances.Lister),
		Store:      db,
		Signer:     identity.DID(),
		MCP:        answerOK,
		A2A:        &a2a.Agent{Store: db, Identity: identity, Log: log},
		Metrics:    answerOK,
		Ready:      func() bool { return true },
		Status:     func() (Status, error) { return Status{}, nil },
		Proceed:    func() error { return nil },
		Log:        log,
		Authority:  &authority.Authority{Store: db, Identity: identity, Site: site, Now: time.Now},
	}
}

// addVerdicts signs and stores a verdict for each id.
func addVerdicts(t *testing.T, db *store.Store, decision verdict.Decision, ids ...string) {
	t.Helper()
	must(t, db.Update(func(tx store.Tx) error {
		for _, id := range ids {
			lastSeq, lastHash := tx.Head()
			added := &verdict.Verdict{ID: id, Seq: lastSeq + 1, Prev: lastHash, Decision: decision, CreatedAt: time.Now()}
			sealed, err := identity.Seal(added)
			if err != nil {
				return err
			}
			if err := tx.AddVerdict(added, sealed); err != nil {
				return err
			}
		}
		return nil
	}))
}

// newRequest takes a route such as "GET /v1/status". An empty role sends no token.
func newRequest(role home.Role, route string, body io.Reader) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:7730"+path, body)
	if role != "" {
		r.Header.Set("Authorization", "Bearer "+tokens[role])
	}
	return r
}

func serve(handler http.Handler, r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, r)
	return answer
}

func send(handler http.Handler, role home.Role, route, body string) *httptest.ResponseRecorder {
	return serve(handler, newRequest(role, route, strings.NewReader(body)))
}

func decode[T any](t *testing.T, answer *httptest.ResponseRecorder) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(answer.Body.Bytes(), &value); err != nil {
		t.Fatalf("status %d with %q: %v", answer.Code, answer.Body, err)
	}
	return value
}

// expectError checks for the status, and for the form {"error": …} that the manual gives every error.
func expectError(t *testing.T, answer *httptest.ResponseRecorder, status int) {
	t.Helper()
	body := decode[map[string]string](t, answer)
	if answer.Code != status || len(body) != 1 || body["error"] == "" {
		t.Errorf("got %d %s, want %d with an error", answer.Code, answer.Body, status)
	}
}
