// Package decode is the second stage. It puts a request into words, and says
// what effects those words promise.
//
// A call that it cannot read is still shown, with no trust. Whether that is
// acceptable is for the rules to say.
package decode

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/builtin"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// How much of a descriptor's or a stranger's text is kept.
const (
	maxSummary = 400
	maxLabel   = 60
	maxValue   = 300
)

// Stage is the decode stage.
type Stage struct {
	Chains chain.Clients
	Policy *policy.Policy
}

// Run sets the job's calls, summary and claim.
func (s Stage) Run(ctx context.Context, job *pipeline.Job) error {
	client := s.Chains[job.Subject.ChainID]
	w := &world{ctx: ctx, network: client.Network, policy: s.Policy}
	if job.Block != nil {
		w.state = client.At(job.Block)
	}
	describeUnread(job, w)
	if len(job.Subject.Data) < 4 || w.state == nil {
		return nil
	}
	if err := read(job, w); err != nil {
		return err
	}
	return w.err
}

// describeUnread says what can be said with no descriptor and no chain, which
// for a plain transfer is everything.
func describeUnread(job *pipeline.Job, w *world) {
	subject, coin := job.Subject, w.network.NativeToken()
	to, value := w.name(subject.To), coin.Quantity(subject.Value)
	call := verdict.Call{To: subject.To, Fields: []verdict.Field{{Label: "To", Value: to}, {Label: "Value", Value: value}}}
	if len(subject.Data) == 0 {
		call.Intent, call.Trust = "Send "+coin.Symbol, verdict.TrustBuiltin
		job.Summary = fmt.Sprintf("Send %s to %s", value, to)
		job.Claim = &pipeline.Claim{Plain: true, Transfers: []verdict.Transfer{{Token: coin, From: sender(job), To: subject.To, Amount: subject.Value}}}
	} else {
		call.Intent, call.Trust = "Unknown call", verdict.TrustNone
		call.Function = fmt.Sprintf("%#x", []byte(subject.Data[:min(4, len(subject.Data))]))
		job.Summary = fmt.Sprintf("Call the unknown function %s of %s", call.Function, to)
		if subject.Value.Sign() > 0 {
			job.Summary += ", paying " + value
		}
	}
	job.Calls = []verdict.Call{call}
}

// sender is the zero address when unknown. No simulation is then held to the claim.
func sender(job *pipeline.Job) common.Address {
	if job.Subject.From == nil {
		return common.Address{}
	}
	return *job.Subject.From
}

var standards = map[verdict.Standard]*metadata.Descriptor{
	verdict.ERC20: builtin.ERC20, verdict.ERC721: builtin.ERC721, verdict.ERC1155: builtin.ERC1155,
}

// formatFor finds the descriptor of a function on this very contract.
func formatFor(network *chain.Network, target verdict.Account, selector [4]byte) (*metadata.Format, verdict.Trust) {
	descriptor, ok := standards[target.Standard]
	if !ok {
		return nil, verdict.TrustNone
	}
	if !slices.Contains(network.Wrapped, target.Address) {
		return descriptor.Function(selector), verdict.TrustStandard
	}
	if format := builtin.Wrapped.Function(selector); format != nil {
		return format, verdict.TrustBuiltin
	}
	return descriptor.Function(selector), verdict.TrustBuiltin
}

// read leaves the call unread unless its arguments are encoded in the one way
// that every contract takes alike.
func read(job *pipeline.Job, w *world) error {
	subject, target := job.Subject, job.Accounts[job.Subject.To]
	format, trust := formatFor(w.network, target, [4]byte(subject.Data))
	if format == nil {
		return nil
	}
	args, unreadable := format.Function.Decode(subject.Data)
	if unreadable != nil {
		job.Calls[0].Fields = append(job.Calls[0].Fields, verdict.Field{Label: "Not read", Value: unreadable.Error()})
		return nil //nolint:nilerr // an unread call is a finding, not a failure of the stage
	}
	words, err := format.Render(args, metadata.Container{ChainID: subject.ChainID, From: subject.From, To: subject.To, Value: subject.Value.Big()}, w)
	if err != nil {
		return err
	}
	if job.Claim, err = claimOf(job, w, format.Function.Name, args); err != nil {
		return err
	}
	call := verdict.Call{To: subject.To, Function: format.Function.Signature, Intent: verdict.Clean(words.Intent, maxLabel), Trust: trust}
	for _, field := range words.Fields {
		call.Fields = append(call.Fields, verdict.Field{Label: verdict.Clean(field.Label, maxLabel), Value: verdict.Clean(field.Value, maxValue)})
	}
	job.Summary = verdict.Clean(words.Sentence(), maxSummary)
	if subject.Value.Sign() > 0 && format.Function.Name != "deposit" {
		value := w.network.NativeToken().Quantity(subject.Value)
		call.Fields = append(call.Fields, verdict.Field{Label: "Value", Value: value})
		job.Summary += ", paying " + value
	}
	job.Calls = []verdict.Call{call}
	job.Descriptors = []verdict.Descriptor{{ID: format.Descriptor.ID, Hash: format.Descriptor.Hash, Trust: trust}}
	return nil
}
