// Package console is the operator's web page: rendered here, with no outside asset.
//
// It decides nothing. It shows what the store holds, and passes the operator's word
// to the same service as the command line does. No token opens it: only a one-time link.
package console

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

//go:embed pages static
var files embed.FS

const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Console is safe for concurrent use.
type Console struct {
	Service   *guard.Service
	Previewer preflight.Previewer
	Store     *store.Store
	Identity  *proof.Identity
	Authority *authority.Authority
	Status    func() (api.Status, error)
	Log       *slog.Logger

	sessions sessions
}

// visit is one request of an operator who is signed in.
type visit struct {
	*http.Request
	w       http.ResponseWriter
	session *session
}

// AddRoutes adds the pages to the daemon's listener, whose owner checks Host and Origin.
func (c *Console) AddRoutes(mux *http.ServeMux) {
	mux.Handle("GET /static/{file}", guarded(http.FileServerFS(files)))
	mux.Handle("GET "+signInPath, guarded(http.HandlerFunc(c.signIn)))
	for pattern, serve := range map[string]func(visit) error{
		"GET /{$}":                       c.overview,
		"GET /changes":                   c.changes,
		"GET /verdicts":                  c.verdicts,
		"GET /alerts":                    c.alerts,
		"GET /verdicts/{id}":             c.verdict,
		"GET /verdicts/{id}/report":      c.report,
		"GET /verdicts/{id}/transaction": c.handOver,
		"POST /verdicts/{id}/approve":    func(v visit) error { return c.settle(v, true) },
		"POST /verdicts/{id}/deny":       func(v visit) error { return c.settle(v, false) },
		"GET /preflight":                 c.preflight,
		"POST /preflight":                c.preflight,
		"GET /delegations":               c.delegations,
		"POST /delegations/{id}/revoke":  c.revoke,
		"POST /session/end":              c.signOut,

		"GET " + authority.ConsentPath + "{id}":  c.consent,
		"POST " + authority.ConsentPath + "{id}": c.decide,
	} {
		mux.Handle(pattern, guarded(c.signedIn(serve)))
	}
}

func guarded(next http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}))
}

// page is what every template gets.
type page struct {
	Title   string
	Section string // of the navigation
	Content any
	Style   template.CSS // set in a report, which is one file with no script

	SignedIn bool
	// Placeholder marks the sign-in page as a browser first gets it for any URL. Its script asks again, with the session's key.
	Placeholder bool

	template string
	status   int
	names    *directory
}

// layout holds what the pages share. It is never run, so that it can be cloned.
var layout = template.Must(template.New("layout.html").Funcs(helpers).Funcs(new(directory).helpers()).ParseFS(files, "pages/layout.html", "pages/parts.html"))

func (c *Console) render(p page) ([]byte, error) {
	if p.names == nil {
		p.names = c.directory()
	}
	t, err := template.Must(layout.Clone()).Funcs(p.names.helpers()).ParseFS(files, "pages/"+p.template+".html")
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = t.Execute(&html, p)
	return html.Bytes(), err
}

func (c *Console) show(v visit, p page) error {
	p.SignedIn = v.session != nil
	html, err := c.render(p)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(max(p.status, http.StatusOK))
	_, _ = v.w.Write(html) // it fails only when the browser is gone
	return nil
}

func (v visit) redirect(path string) error {
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}

func isInput(err error) bool {
	_, is := errors.AsType[*request.Error](err)
	return is
}

func (c *Console) fail(v visit, cause error) {
	p := page{template: "problem", Title: "That did not work", Content: cause.Error()}
	switch {
	case errors.Is(cause, errSignedOut):
		p.template, p.Title, p.status = "signin", "Sign in", http.StatusUnauthorized
		p.Placeholder = true
	case errors.Is(cause, errUsedLink):
		p.template, p.Title, p.status = "signin", "Sign in", http.StatusUnauthorized
	case errors.Is(cause, store.ErrNotFound):
		p.Title, p.status = "Not found", http.StatusNotFound
	case errors.Is(cause, guard.ErrNotOpen), errors.Is(cause, errNotLive):
		p.status = http.StatusConflict
	case isInput(cause):
		p.status = http.StatusBadRequest
	case errors.Is(cause, pipeline.ErrUnavailable), v.Context().Err() != nil:
		p.status = http.StatusServiceUnavailable
	default:
		p.status = http.StatusInternalServerError
		c.Log.Error("a page failed", "route", v.Pattern, "err", cause)
	}
	if err := c.show(v, p); err != nil {
		http.Error(v.w, cause.Error(), p.status)
	}
}
