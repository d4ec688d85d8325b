package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// scopeOfJob returns the scope that a job is held to. An approval acts for the agent that asked, so it is held to that one's.
func (g *Service) scopeOfJob(ctx context.Context, j *job.Job) (Scope, error) {
	if j.Source == verdict.Intent || j.Source == verdict.ByGate {
		return ScopeOf(ctx), nil
	}
	if j.Settles == nil || !j.Settles.Approve || j.Agent == "" {
		return Scope{Agent: j.Agent}, nil
	}
	scope, isActive := g.agents.ScopeOf(j.Agent)
	if !isActive {
		return Scope{}, fmt.Errorf("verdict %s was asked for by the agent %s, which is revoked, so %w",
			j.Settles.VerdictID, j.Agent, ErrNotOpen)
	}
	return scope, nil
}

// holdToScope refuses a job for another's wallet or key, and leaves it to the sign stage to refuse one that reaches such a wallet.
func (g *Service) holdToScope(j *job.Job, scope Scope) error {
	j.Agent = scope.Agent
	j.Allowed = scope.Wallets
	wallet := j.Wallet()
	key := j.Subject.From
	switch {
	case !scope.IsLimited():
		return nil
	case wallet == nil:
		return &request.Error{Field: "from", Cause: fmt.Errorf("it is missing; name one of the wallets of the agent %s", scope.Agent)}
	case !scope.Allows(*wallet):
		return g.refuseWallet(j, scope, *wallet)
	case key != nil && !scope.Allows(*key):
		// The owner of a Safe or a smart account need not be in the config, and a signer would still lend its key to this agent.
		return g.refuseWallet(j, scope, *key)
	default:
		return nil
	}
}

// refuseWallet returns the error for a job that is outside its scope, and tells the operator once a day for each agent.
// There is no verdict, since that would show the agent the other wallet's budgets.
func (g *Service) refuseWallet(j *job.Job, scope Scope, wallet common.Address) error {
	if !j.DryRun && j.Settles == nil {
		event := fmt.Sprint(verdict.AlertWalletRefused, " ", scope.Agent, " ", g.clock.Now().UTC().Format(time.DateOnly))
		name := verdict.Named(g.Policy().Name(g.chains.ByID(j.Subject.ChainID), wallet), wallet)
		message := fmt.Sprintf("The agent %s asked for %s, which is not one of its wallets, and was refused. "+
			"Further refusals raise no alert until 00:00 UTC.", scope.Agent, name)
		alert := verdict.NewAlert(event, verdict.AlertWalletRefused, verdict.Warning, j.Subject.ChainID, message)
		alert.Remedy = fmt.Sprintf("Stop it with clearwatch agents revoke %s. If it should have that wallet, add it again.", scope.Agent)
		alert.Agent = scope.Agent
		alert.Stopped = true
		g.raiseOnce(scope.Agent, alert)
	}
	return scope.Require(&wallet)
}

// raiseOnce spares the commit for an alert that it has just raised about the same caller.
func (g *Service) raiseOnce(caller string, alert verdict.Alert) {
	key := fmt.Sprint(alert.Code, " ", caller)
	last, _ := g.lastAlerts.Swap(key, alert.ID)
	if last == alert.ID {
		return
	}
	if err := g.store.Raise(alert); err != nil {
		g.lastAlerts.Delete(key)
		g.pipeline.Log.Error("an alert could not be stored", "err", err)
	}
}

// policyWithin returns the policy with only the caller's wallets, so that none of another's is ever assumed or named.
func (g *Service) policyWithin(scope Scope) *policy.Policy {
	current := g.Policy()
	if !scope.IsLimited() {
		return current
	}
	view := *current
	view.Wallets = slices.DeleteFunc(slices.Clone(current.Wallets), func(party policy.Party) bool { return !scope.Allows(party.Address) })
	for _, wallet := range scope.Wallets {
		if !view.Wallets.HasOnAnyChain(wallet) {
			view.Wallets = append(view.Wallets, policy.Party{Address: wallet})
		}
	}
	return &view
}

// chunksOf returns the caller's own chunks. No other can read them, change them or take up their room.
func (g *Service) chunksOf(ctx context.Context) *request.Chunks {
	chunks, _ := g.chunks.LoadOrStore(ScopeOf(ctx).Agent, new(request.Chunks))
	return chunks.(*request.Chunks)
}
