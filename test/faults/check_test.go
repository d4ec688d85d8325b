//go:build linux

package faults

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/api"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// resumeLimit leaves room for a machine that runs other tests too. The slowest that was seen is reported.
const resumeLimit = 20 * time.Second

// record is the part of a stored verdict that the checks read.
type record struct {
	ID, Note   string
	Seq        uint64
	Source     verdict.Source
	Decision   verdict.Decision
	Authorises bool
	Findings   []verdict.Finding
	TxHash     common.Hash
	Subject    struct{ To string }
	Proof      struct{ JWS string }
}

// check holds the guard to all its promises, after a fault that ended at the given time. The load goes on meanwhile.
func (r *rig) check(fault string, ended time.Time) {
	r.Helper()
	r.mu.Lock()
	answers := slices.Collect(maps.Keys(r.answers))
	mined := slices.Clone(r.mined)
	r.mu.Unlock()

	r.answersAgain(fault, ended)
	r.until(ended, "the watcher to catch up after "+fault, func() error { return r.hasPassed(mined) })
	r.until(ended, "the streams to catch up after "+fault, r.streamsFollow)
	total.resumed(fault, time.Since(ended))

	alerts := all[verdict.Alert](r, "/v1/alerts")
	verdicts := all[record](r, "/v1/verdicts")
	err := errors.Join(
		noneLost(answers, verdicts), noneTwice(verdicts), noneFalselySafe(verdicts), withinBudgets(verdicts),
		r.noneMissed(mined, verdicts, alerts), r.judgesRightly(), r.audits())
	if err != nil {
		r.Fatalf("after %s:\n%.4000v", fault, err)
	}
	r.answered = len(answers)
	r.stored = len(verdicts)
	r.found = len(mined)
	total.add(&total.checks, 1)
}

func (r *rig) answersAgain(fault string, ended time.Time) {
	r.Helper()
	for _, over := range []transport{r.overHTTP, r.overNATS} {
		r.until(ended, "a safe verdict after "+fault, func() error {
			v, err := r.ask(r.Context(), over, r.newNote(good), harmless)
			if err == nil && v.Decision != verdict.Safe {
				err = fmt.Errorf("%+v", v.Findings)
			}
			return err
		})
	}
	total.resumed(fault, time.Since(ended))
}

// hasPassed looks for the last transaction, which the wallet never asks about. Blocks are read in order.
func (r *rig) hasPassed(mined []sending) error {
	if len(mined) == 0 {
		return nil
	}
	last := mined[len(mined)-1].hash
	page, err := read[verdict.Page[record]](r, "/v1/verdicts", url.Values{"txHash": {last.Hex()}, "source": {"block"}})
	if err == nil && len(page.Items) == 0 {
		status, _ := read[api.Status](r, "/v1/status", nil)
		err = fmt.Errorf("%s has no verdict; %+v", last, status.Watchers)
	}
	return err
}

func all[T any](r *rig, path string) (items []T) {
	r.Helper()
	query := url.Values{"limit": {"200"}}
	for {
		page, err := read[verdict.Page[T]](r, path, query)
		gt.Must(r, err)
		items = append(items, page.Items...)
		if page.Next == "" {
			return items
		}
		query.Set("cursor", page.Next)
	}
}

func noneLost(answers []answer, verdicts []record) (err error) {
	stored := map[answer]bool{}
	for _, v := range verdicts {
		stored[answer{v.Note, v.ID, v.Proof.JWS}] = true
	}
	for _, a := range answers {
		if !stored[a] {
			err = errors.Join(err, fmt.Errorf("the verdict %s was answered to %q, and is lost or changed", a.id, a.note))
		}
	}
	return err
}

func noneTwice(verdicts []record) (err error) {
	seen := map[string]bool{}
	for _, v := range verdicts {
		event := "the request " + v.Note
		switch {
		case v.Source != verdict.Intent:
			event = fmt.Sprint("the transaction ", v.TxHash, " from the ", v.Source)
		case len(v.Findings) == 1 && v.Findings[0].Code == "verdict-stale":
			// While the watcher is behind, the wallet may have used the first verdict.
			event = "the refusal of a repeat of " + v.Note
		}
		if seen[event] || seen[v.ID] {
			err = errors.Join(err, fmt.Errorf("%s is stored twice, once as %s", event, v.ID))
		}
		seen[event] = true
		seen[v.ID] = true
	}
	return err
}

func noneFalselySafe(verdicts []record) (err error) {
	for _, v := range verdicts {
		if strings.HasPrefix(v.Note, bad) && v.Decision == verdict.Safe || v.Authorises && v.Decision != verdict.Safe {
			err = errors.Join(err, fmt.Errorf("the verdict %s lets %q through, to %s", v.ID, v.Note, v.Subject.To))
		}
	}
	return err
}

// withinBudgets counts, as each request for a capped token is for one of it.
func withinBudgets(verdicts []record) (err error) {
	allowed := map[string]int{}
	for _, v := range verdicts {
		if strings.HasPrefix(v.Note, capping) && v.Authorises {
			allowed[v.Subject.To]++
			if allowed[v.Subject.To] == perDay+1 {
				err = errors.Join(err, fmt.Errorf("more than %d of %s were allowed", perDay, v.Subject.To))
			}
		}
	}
	return err
}

// noneMissed wants one alert on each transaction that had no verdict. One that had must be matched to it, with no such alert.
func (r *rig) noneMissed(mined []sending, verdicts []record, alerts []verdict.Alert) (err error) {
	about := map[string]common.Hash{}
	fromBlock := map[common.Hash]bool{}
	alerted := map[common.Hash]int{}
	for _, v := range verdicts {
		about[v.ID] = v.TxHash
		fromBlock[v.TxHash] = fromBlock[v.TxHash] || v.Source == verdict.FromBlock
	}
	for _, alert := range alerts {
		switch alert.Code {
		case "unchecked-transaction":
			alerted[about[alert.VerdictID]]++
		case "watcher-gap":
			err = errors.Join(err, errors.New(alert.Message))
		}
	}
	for _, tx := range mined {
		if tx.cover == "" {
			if !fromBlock[tx.hash] || alerted[tx.hash] != 1 {
				const format = "%s was sent unasked, and has %d alerts; judged as mined: %t"
				err = errors.Join(err, fmt.Errorf(format, tx.hash, alerted[tx.hash], fromBlock[tx.hash]))
			}
			continue
		}
		progress, readErr := read[verdict.Progress](r, "/v1/verdicts/"+tx.cover, url.Values{"state": {"true"}})
		if readErr != nil || progress.State != verdict.Mined || *progress.TxHash != tx.hash || alerted[tx.hash] > 0 {
			const format = "%s was sent on the verdict %s, which is %s, and has %d alerts"
			err = errors.Join(err, readErr, fmt.Errorf(format, tx.hash, tx.cover, progress.State, alerted[tx.hash]))
		}
	}
	return err
}

// judgesRightly keeps a guard that refuses everything from passing.
func (r *rig) judgesRightly() (err error) {
	for _, harm := range harmful {
		harm.tx.DryRun = true
		v, askErr := r.ask(r.Context(), r.overHTTP, r.newNote(bad), harm.tx)
		if askErr != nil {
			return askErr
		}
		if !v.Has(harm.code) {
			err = errors.Join(err, fmt.Errorf("%s: got %+v, want %s", v.Summary, v.Findings, harm.code))
		}
	}
	return err
}

func (r *rig) audits() error {
	if output, err := program(r.home, "audit").CombinedOutput(); err != nil {
		return fmt.Errorf("clearwatch audit: %w: %s", err, output)
	}
	return nil
}
