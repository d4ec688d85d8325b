package console

import (
	"cmp"
	"context"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// verdictView is one verdict, laid out for a decision.
type verdictView struct {
	*verdict.Verdict
	laterState
	Accounts   []accountFlows
	SafeHashes *digest.Parts
	HandOver   bool   // true if a wallet in the browser may send it now
	Judged     string // the subject, as indented JSON
	// Plan is the trust that an approval could also add.
	Plan settings.Plan

	sealed json.RawMessage
}

// laterState is what has become of a verdict since it was signed.
type laterState struct {
	Successor     *verdict.Verdict
	Progress      verdict.Progress
	Authorisation string // the ledger's state
	Present       verdict.PresentState
	Queue         *verdict.QueueEntry
	Revocable     bool // true if it is an authorisation or an approval that has not been used
	Reserved      bool // true if it was revoked, and still has its budget reserved
	Open          bool // true if the operator can approve or deny it
	Live          bool // true if it authorises, and has not been used
}

// accountFlows is what leaves and reaches one account.
type accountFlows struct {
	verdict.AccountChanges
	Out, In []flow
}

// flow is a change without its sign.
type flow struct {
	verdict.AssetChange
	Worth string // in dollars; empty if it has no price
}

// verdictViewOf lays a verdict out as it was signed, without its later state.
func (c *Console) verdictViewOf(id string) (verdictView, error) {
	sealed, err := c.Service.Verdict(context.Background(), request.VerdictQuery{ID: id})
	if err != nil {
		return verdictView{}, err
	}
	decoded, err := reconcile.Decoded(sealed)
	if err != nil {
		return verdictView{}, err
	}
	subject, err := json.MarshalIndent(decoded.Subject, "", "  ")
	if err != nil {
		return verdictView{}, err
	}
	view := verdictView{Verdict: decoded, Judged: string(subject), sealed: sealed}
	network := c.Service.Chains().ByID(decoded.ChainID)
	if decoded.Wallet != nil {
		own := verdict.AccountChanges{Account: *decoded.Wallet, Changes: decoded.Effects.Changes}
		view.Accounts = append(view.Accounts, flowsOf(network, decoded.Evidence.Prices, own))
	}
	for _, other := range decoded.Effects.Others {
		view.Accounts = append(view.Accounts, flowsOf(network, decoded.Evidence.Prices, other))
	}
	if tx := decoded.Subject.SafeTx; tx != nil {
		view.SafeHashes = safe.HashesBehind(decoded.Digest, tx, decoded.ChainID)
	}
	return view, nil
}

func flowsOf(network *chain.Network, prices []verdict.Price, account verdict.AccountChanges) accountFlows {
	flows := accountFlows{AccountChanges: account}
	for _, change := range account.Assets {
		shown := flow{AssetChange: change, Worth: worthOf(network, prices, change)}
		shown.Delta = change.Delta.Abs()
		if change.Delta.Sign() < 0 {
			flows.Out = append(flows.Out, shown)
		} else {
			flows.In = append(flows.In, shown)
		}
	}
	return flows
}

func (c *Console) verdictViewWithState(id string) (verdictView, error) {
	view, err := c.verdictViewOf(id)
	if err != nil {
		return verdictView{}, err
	}
	view.laterState, err = c.stateOf(view.Verdict)
	if err != nil {
		return verdictView{}, err
	}
	view.HandOver = view.Live && fitsAWallet(view.Verdict)
	if view.Open {
		// An error means that nothing can be remembered, and so nothing is offered.
		view.Plan, _ = c.Settings.Plan(view.ID)
	}
	return view, nil
}

func (c *Console) stateOf(v *verdict.Verdict) (laterState, error) {
	sealed, readErr := c.Store.Successor(v.ID)
	successor, decodeErr := reconcile.Decoded(sealed)
	status, statusErr := c.Service.Status(v.ID)
	if err := cmp.Or(readErr, decodeErr, statusErr); err != nil {
		return laterState{}, err
	}
	canBeSettled := c.Service.CheckSettleable(v) == nil
	isUnused := status.Present == verdict.IsExpired || status.Present == verdict.IsSuperseded
	return laterState{
		Successor:     successor,
		Progress:      status.Progress,
		Authorisation: status.Authorisation,
		Open:          canBeSettled && status.Present == verdict.IsWaiting,
		Present:       status.Present,
		Queue:         status.Queue,
		Revocable:     status.Present == verdict.IsAuthorised || isUnused && v.Authorises,
		Reserved:      status.Reserved,
		Live:          status.Authorises,
	}, nil
}
