package console

import (
	"errors"
	"html/template"
	"net/http"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// pageName names a template in the folder pages.
type pageName string

const (
	alertsPage      pageName = "alerts"
	consentPage     pageName = "consent"
	delegationsPage pageName = "delegations"
	overviewPage    pageName = "overview"
	policyPage      pageName = "policy"
	preflightPage   pageName = "preflight"
	problemPage     pageName = "problem"
	pulsePage       pageName = "pulse"
	reviewsPage     pageName = "reviews"
	signInPage      pageName = "signin"
	spendingPage    pageName = "spending"
	verdictPage     pageName = "verdict"
	verdictsPage    pageName = "verdicts"
)

// page is what every template gets.
type page struct {
	Title   string
	Section pageName // the entry of the navigation that is marked
	Content any
	// Style is set in a report, which is one file with no script.
	Style template.CSS

	// These are set only for an operator who is signed in.
	SignedIn  bool
	Pauses    verdict.Pauses
	Attention attention
	Notice    string

	// Placeholder marks the sign-in page as a browser first gets it for any URL. Its script asks again, with the session's key.
	Placeholder bool

	name      pageName
	status    int          // zero for 200
	addresses *addressBook // nil for a new one
}

func (c *Console) show(r pageRequest, view page) error {
	view.SignedIn = r.session != nil
	if view.SignedIn {
		var pausesErr, attentionErr error
		view.Pauses, pausesErr = c.Store.Pauses()
		view.Attention, attentionErr = c.readAttention(r.Context())
		if err := errors.Join(pausesErr, attentionErr); err != nil {
			return err
		}
		view.Notice = noticeWords[notice(r.URL.Query().Get(noticeParameter))]
	}
	html, err := c.render(view)
	if err != nil {
		return err
	}
	r.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.writer.WriteHeader(max(view.status, http.StatusOK))
	// This fails only when the browser is gone.
	_, _ = r.writer.Write(html)
	return nil
}

func (r pageRequest) redirect(path string) {
	http.Redirect(r.writer, r.Request, path, http.StatusSeeOther)
}

func isBadInput(err error) bool {
	_, ok := errors.AsType[*request.Error](err)
	return ok
}

// showError shows an error on the page and with the status that fit it.
func (c *Console) showError(r pageRequest, cause error) {
	view := page{name: problemPage, Title: "That did not work", Content: cause.Error()}
	switch {
	case errors.Is(cause, errSignedOut), errors.Is(cause, errUsedLink):
		view.name = signInPage
		view.Title = "Sign in"
		view.status = http.StatusUnauthorized
		view.Placeholder = errors.Is(cause, errSignedOut)
	case errors.Is(cause, store.ErrNotFound):
		view.Title = "Not found"
		view.status = http.StatusNotFound
	case errors.Is(cause, ledger.ErrNotAuthorised), errors.Is(cause, ledger.ErrNotRevocable), errors.Is(cause, store.ErrPaused):
		view.status = http.StatusConflict
	case errors.Is(cause, guard.ErrNotOpen):
		view.status = http.StatusConflict
	case errors.Is(cause, store.ErrHandedOver), errors.Is(cause, guard.ErrNotLive):
		view.status = http.StatusConflict
	case isBadInput(cause):
		view.status = http.StatusBadRequest
	case errors.Is(cause, pipeline.ErrUnavailable), r.Context().Err() != nil:
		view.status = http.StatusServiceUnavailable
	default:
		view.status = http.StatusInternalServerError
		c.Log.Error("a page failed", "route", r.Pattern, "err", cause)
	}
	if err := c.show(r, view); err != nil {
		http.Error(r.writer, cause.Error(), view.status)
	}
}
