// Package decode is the second stage. It puts a request into words, down to the
// innermost call, and says what those words promise.
//
// It finds the best description of each call: a built-in protocol's, a standard's, or a descriptor
// file's. What a call means is in the protocols' folders. A call that cannot be read is still shown,
// with no trust, and the rules say whether that is acceptable. With no chain to ask, it reads what
// can be read from addresses and selectors alone.
package decode

import (
	"cmp"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/protocols/accounts"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/safes"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Stage is the decode stage.
type Stage struct {
	Chains   chain.Clients
	Policy   *policy.Current
	Catalog  *catalog.Catalog
	Attester *attest.Checker // nil to read no attestation
}

// decoder is the work on one request.
type decoder struct {
	*protocol.Reader
	files *fileFinder
	// calls are all that have been read, however deep.
	calls []*protocol.Call
}

// Run sets the job's calls, summary and meaning, as far as it gets.
func (s Stage) Run(ctx context.Context, j *job.Job) error {
	d := s.newDecoder(ctx, j)
	d.ActFor(d.Wallet)
	d.Examine(job.Text{What: "The note", Raw: j.Note, Prose: true})

	nodes := d.readSubject(j.Subject)
	j.Calls = protocol.CallsOf(nodes)
	j.Summary = verdict.Clean(protocol.SentenceOf(nodes), protocol.MaxSummary)
	if j.IsPermitOfQuote {
		// This leads the summary, since that is all that a short answer has.
		j.Summary = verdict.Clean("Only the quote's permit, not its transaction: "+j.Summary, protocol.MaxSummary)
	}
	if j.Subject.Concerns != nil {
		// Someone else's words are shown. Only what they did to the wallet is judged.
		j.Summary = verdict.Clean("In a transaction of "+d.Name(*j.Subject.From)+": "+j.Summary, protocol.MaxSummary)
		j.Meaning = job.Meaning{Actors: []common.Address{d.Wallet}}
		j.Dependencies = nil
		return nil
	}
	d.meetParties()
	err := d.Err()
	if err == nil && j.WillRetry {
		j.Outline, err = d.outline()
	}
	return err
}

func (s Stage) newDecoder(ctx context.Context, j *job.Job) *decoder {
	client := s.Chains[j.Subject.ChainID]
	lookup := &protocol.Lookup{Context: ctx, Network: client.Network, Policy: s.Policy.Load(), Job: j}
	if j.Block != nil {
		lookup.State = client.At(j.Block).For(j.CallKind())
	}
	d := &decoder{
		Reader: &protocol.Reader{Lookup: lookup, Meaning: &j.Meaning},
		files:  &fileFinder{catalog: s.Catalog, attester: s.Attester},
	}
	d.ReadCall = d.readCall
	d.AfterCall = func(c *protocol.Call) { d.calls = append(d.calls, c) }
	if wallet := j.Wallet(); wallet != nil {
		d.Wallet = *wallet
		d.Policy = d.Policy.For(d.Network.ID, d.Wallet)
	}
	return d
}

func (d *decoder) readSubject(s verdict.Subject) []protocol.Node {
	var nodes []protocol.Node
	for _, authorization := range request.Authorizations(s) {
		nodes = append(nodes, d.readAuthorization(authorization))
	}
	var frames []protocol.Frame
	switch s.Kind {
	case verdict.Transaction:
		frames = append(frames, protocol.FrameOf(*cmp.Or(s.From, &d.Wallet), s.BatchCall))
	case verdict.Batch:
		for i, call := range s.Calls {
			frame := protocol.FrameOf(d.Wallet, call)
			frame.SuffixLength = s.OptionsOf(i).SuffixLength
			frames = append(frames, frame)
		}
	case verdict.SafeExecution:
		return []protocol.Node{safes.ReadTransaction(d.Reader, s.SafeTx)}
	case verdict.UserOp:
		d.readOperationDeadline(s.TypedData)
		return append(nodes, accounts.ReadOperation(d.Reader, s.UserOperation))
	case verdict.TypedData:
		return []protocol.Node{d.readTypedData(s.TypedData)}
	case verdict.Message, verdict.RawHash:
		return []protocol.Node{d.readMessage(*s.Message, s.Kind)}
	}
	return append(nodes, d.ReadAll(frames...)...)
}

// meetParties finds out what the spenders are, which the rules need even if nothing can be simulated.
func (d *decoder) meetParties() {
	var reads chain.Reads
	// The code of these spenders may change under a live allowance, so it is identified in full.
	var spenders []common.Address
	for _, grant := range d.Meaning.Grants {
		reads.Accounts = append(reads.Accounts, grant.Spender)
		isFixed := d.Network.Can(grant.Spender, chain.HoldAllowances) && !d.Network.Can(grant.Spender, chain.BeUpgraded)
		if grant.Amount.Sign() > 0 && !isFixed && !slices.Contains(spenders, grant.Spender) {
			spenders = append(spenders, grant.Spender)
		}
	}
	for _, spender := range spenders[:min(len(spenders), protocol.MostFetchedAhead)] {
		reads = reads.And(chain.IdentityReads(spender))
	}
	for _, control := range d.Meaning.Controls {
		reads.Accounts = append(reads.Accounts, control.Party)
	}
	parties := d.Fetch(reads).Accounts
	for _, spender := range spenders {
		if len(parties[spender].Code) > 0 {
			d.Identify(spender)
		}
	}
	for address, account := range parties {
		d.Job.Meet(d.Network.Classify(address, account))
	}
}
