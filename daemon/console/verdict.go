package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"html/template"
	"net/url"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// state is what has become of a verdict since it was signed.
type state struct {
	Successor     *verdict.Verdict
	Progress      verdict.Progress
	Authorisation string // the ledger's state
	Open          bool   // to the operator's word
	Live          bool   // it authorises, and has not been used
}

func (c *Console) stateOf(v *verdict.Verdict) (s state, _ error) {
	sealed, readErr := c.Store.Successor(v.ID)
	successor, decodeErr := reconcile.Decoded(sealed)
	status, statusErr := c.Service.Status(v.ID)
	s = state{Successor: successor, Progress: status.Progress, Authorisation: status.Authorisation, Live: status.Authorises}
	s.Open = successor == nil && status.State == verdict.Unseen && c.Service.Settles(v) == nil
	return s, cmp.Or(readErr, decodeErr, statusErr)
}

// sheet is one verdict, laid out for a decision.
type sheet struct {
	*verdict.Verdict
	state
	Accounts   []movements
	SafeHashes *safe.Hashes
	HandOver   bool
	Judged     string // the subject, as indented JSON

	sealed json.RawMessage
}

// movements is what leaves and reaches one account.
type movements struct {
	verdict.AccountChanges
	Out, In []verdict.AssetChange
}

func (c *Console) sheetOf(id string) (sheet, error) {
	sealed, err := c.Store.Verdict(id)
	if err != nil {
		return sheet{}, err
	}
	v, err := reconcile.Decoded(sealed)
	if err != nil {
		return sheet{}, err
	}
	s := sheet{Verdict: v, sealed: sealed}
	accounts := v.Effects.Others
	if v.Wallet != nil {
		accounts = append([]verdict.AccountChanges{{Account: *v.Wallet, Changes: v.Effects.Changes}}, accounts...)
	}
	for _, account := range accounts {
		m := movements{AccountChanges: account}
		for _, change := range account.Assets {
			if change.Delta.Sign() < 0 {
				change.Delta = change.Delta.Abs()
				m.Out = append(m.Out, change)
			} else {
				m.In = append(m.In, change)
			}
		}
		s.Accounts = append(s.Accounts, m)
	}
	if tx := v.Subject.SafeTx; tx != nil {
		s.SafeHashes = safe.HashesBehind(v.Digest, tx, v.ChainID)
	}
	subject, err := json.MarshalIndent(v.Subject, "", "  ")
	s.Judged = string(subject)
	return s, err
}

func (c *Console) pageOf(s sheet) page {
	names := c.directory()
	for _, finding := range s.Findings {
		names.meet(finding.Message)
	}
	return page{template: "verdict", Title: string(s.Decision) + ": " + verdict.Clean(s.Summary, 60), Section: "verdicts", Content: s, names: names}
}

func (c *Console) verdict(v visit) error {
	s, err := c.sheetOf(v.PathValue("id"))
	if err == nil {
		s.state, err = c.stateOf(s.Verdict)
	}
	if err != nil {
		return err
	}
	s.HandOver = s.Live && fitsAWallet(s.Verdict)
	return c.show(v, c.pageOf(s))
}

// report is the page as one file, signed as a whole, so that its words cannot be changed around a valid verdict.
func (c *Console) report(v visit) error {
	s, err := c.sheetOf(v.PathValue("id"))
	if err != nil {
		return err
	}
	style, err := files.ReadFile("static/console.css")
	if err != nil {
		return err
	}
	p := c.pageOf(s)
	p.Style = template.CSS(style) //nolint:gosec // our own file
	html, err := c.render(p)
	if err == nil {
		html, err = c.Identity.SealPage(html, s.sealed, time.Now())
	}
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="clearwatch-`+s.ID+`.html"`)
	_, _ = v.w.Write(html)
	return nil
}

func (c *Console) settle(v visit, approve bool) error {
	sealed, err := c.Service.Settle(v.Context(), v.PathValue("id"), approve)
	if errors.Is(err, store.ErrSettled) { // by a second click, or by someone else: its page says how
		return v.redirect("/verdicts/" + url.PathEscape(v.PathValue("id")))
	}
	if err != nil {
		return err
	}
	return v.showVerdict(sealed)
}

func (v visit) showVerdict(sealed json.RawMessage) error {
	fresh, err := reconcile.Decoded(sealed)
	if err != nil {
		return err
	}
	return v.redirect("/verdicts/" + fresh.ID)
}
