package reverify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// chainRun is the verification of one chain's sites.
type chainRun struct {
	*Verifier
	client *chain.Client
	report *Report
	// blindness is the last failure that could hide an upgrade or a revocation.
	blindness error
	// registryHangs is set once a registry has hung, which must not hold up the search for upgrades again.
	registryHangs bool
}

func (v *Verifier) verifyChain(ctx context.Context, client *chain.Client, report *Report) error {
	spendersErr := v.addSpenders(ctx, client.Network)
	sites, err := v.reliedOn(client.Network)
	err = errors.Join(err, spendersErr)
	// If the list could not be read in full, an upgrade of a contract that it lacks would go unseen.
	run := &chainRun{Verifier: v, client: client, report: report, blindness: err}
	for _, known := range sites {
		// A long list outlasts the state that a node keeps, so each site gets the newest block.
		head, headErr := client.Head(ctx)
		if headErr != nil {
			run.blindness = headErr
			err = headErr
			break
		}
		run.verifySite(ctx, head, known)
	}
	isIdle := len(sites) == 0 && err == nil
	if ctx.Err() != nil || isIdle {
		return err
	}
	if run.blindness != nil {
		v.Health.ReportFailing(client.Network, watchers.Attestations, run.blindness)
	} else {
		how := fmt.Sprint("the code and descriptors of contracts in use are verified again: ", len(sites))
		v.Health.ReportWatching(client.Network, watchers.Attestations, how)
	}
	return err
}

// verifySite looks at one site, and stores what it finds. What cannot be read goes into the report.
func (r *chainRun) verifySite(ctx context.Context, head *chain.Header, known store.Reliance) {
	network := r.client.Network
	began := time.Now()
	seen, err := r.look(ctx, r.client.At(head), known, r.registryHangs)
	if err == nil {
		err = r.commit(seen)
	}
	if err != nil {
		// An upgrade of this contract would go unseen.
		r.blindness = fmt.Errorf("%s on %s: %w", known.Contract, network.Name, err)
		r.report.addProblem(r.blindness)
		return
	}
	r.report.Contracts++
	r.report.Descriptors += len(seen.Files)
	for _, file := range seen.Files {
		if file.Attestation.Status != verdict.Unchecked {
			continue
		}
		cause := errors.New(file.Attestation.Detail)
		r.report.addProblem(cause)
		if time.Since(began) > hangThreshold {
			r.registryHangs = true
		}
		if findFile(known.Files, file.ID).Trust == verdict.TrustAttested {
			// A revocation of this file would go unseen.
			r.blindness = cause
		}
	}
}

// commit stores an observation. Its alert joins the report only once it is stored.
func (r *chainRun) commit(seen observation) error {
	var alert *verdict.Alert
	err := r.Store.Update(func(tx store.Tx) (err error) {
		alert, err = r.compare(tx, r.client.Network, seen, r.report.StartedAt)
		return err
	})
	if err == nil && alert != nil {
		r.report.Alerts = append(r.report.Alerts, *alert)
	}
	return err
}
