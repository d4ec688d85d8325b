package console

import (
	"context"

	json "github.com/go-json-experiment/json/v1"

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
	presentState
	Accounts   []accountFlows
	SafeHashes *digest.Parts
	Judged     string // the subject, as indented JSON

	// A report has no Actions, and no links.
	IsReport bool
	Actions  actions

	sealed json.RawMessage
}

// RemedyOf leaves out the advice to approve where that cannot be done.
func (v verdictView) RemedyOf(finding verdict.Finding) string {
	words := finding.Remedy.Words()
	if verdict.AsksForApproval(words) && !v.canBeApproved {
		return ""
	}
	return words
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

func (c *Console) verdictViewOf(ctx context.Context, id string) (verdictView, error) {
	sealed, err := c.Service.Verdict(ctx, request.VerdictQuery{ID: id})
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
	view.presentState, err = c.presentStateOf(ctx, decoded)
	return view, err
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
