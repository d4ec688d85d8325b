// Package decode is the second stage. It puts a request into words, down to the
// innermost call, and says what those words promise.
//
// A call that it cannot read is still shown, with no trust. Whether that is
// acceptable is for the rules to say. With no chain to ask, it reads what can be
// read from addresses and selectors alone.
package decode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// How much of a descriptor's or a stranger's text is kept.
const (
	maxSummary = 600
	maxLabel   = 80
	maxValue   = 600
	maxText    = 16 << 10 // to be examined
)

// Stage is the decode stage.
type Stage struct {
	Chains   chain.Clients
	Policy   *policy.Current
	Catalog  *catalog.Catalog
	Attester *attest.Checker // nil to read no attestation
}

// Run sets the job's calls, summary and meaning, as far as it gets.
func (s Stage) Run(ctx context.Context, j *job.Job) error {
	client := s.Chains[j.Subject.ChainID]
	r := &reader{
		ctx: ctx, job: j, Meaning: &j.Meaning, network: client.Network, policy: s.Policy.Load(), catalog: s.Catalog, attester: s.Attester,
		identified: map[common.Address]verdict.Account{},
	}
	if j.Block != nil {
		r.state = client.At(j.Block)
	}
	if wallet := j.Subject.Wallet(); wallet != nil {
		r.wallet = *wallet
	}
	r.act(r.wallet)
	r.examine("The note", j.Note, true)

	nodes := r.subject(j.Subject)
	j.Calls, j.Summary = callsOf(nodes), verdict.Clean(sentenceOf(nodes), maxSummary)
	if j.Subject.Concerns != nil {
		// Someone else's words are shown. Only what they did to the wallet is judged.
		j.Summary = verdict.Clean("In a transaction of "+r.name(*j.Subject.From)+": "+j.Summary, maxSummary)
		j.Meaning, j.Dependencies = job.Meaning{Actors: []common.Address{r.wallet}}, nil
		return nil
	}
	r.meetParties()
	return r.err
}

func (r *reader) subject(s verdict.Subject) []node {
	var nodes []node
	for _, authorization := range s.Authorizations() {
		nodes = append(nodes, r.authorization(authorization))
	}
	var calls []frame
	switch s.Kind {
	case verdict.Transaction:
		calls = []frame{frameOf(*cmp.Or(s.From, &r.wallet), s.BatchCall)}
	case verdict.Batch:
		for _, call := range s.Calls {
			calls = append(calls, frameOf(r.wallet, call))
		}
	case verdict.SafeExecution:
		return []node{r.safeSubject(s.SafeTx)}
	case verdict.UserOp:
		r.operationDeadline(s.TypedData)
		return append(nodes, r.userOpSubject(s.UserOperation))
	case verdict.TypedData:
		return []node{r.typedData(s.TypedData)}
	case verdict.Message, verdict.RawHash:
		return []node{r.message(*s.Message, s.Kind == verdict.RawHash)}
	}
	return append(nodes, r.calls(calls)...)
}

// node is a call as it is shown, and the sentence that stands for it in a summary.
type node struct {
	verdict.Call
	sentence string
}

func (n *node) field(label, value string) {
	n.Fields = append(n.Fields, verdict.Field{Label: verdict.Clean(label, maxLabel), Value: verdict.Clean(value, maxValue)})
}

func (n *node) say(format string, args ...any) { n.sentence = fmt.Sprintf(format, args...) }

// hold makes n a wrapper, which a summary looks through.
func (n *node) hold(children ...node) {
	if n.Calls = append(n.Calls, callsOf(children)...); len(children) > 0 {
		n.sentence = sentenceOf(children)
	}
}

func callsOf(nodes []node) []verdict.Call {
	calls := make([]verdict.Call, len(nodes))
	for i, n := range nodes {
		calls[i] = n.Call
	}
	return calls
}

// sentenceOf leads with a count, so that a summary that is cut short still says how much there is.
func sentenceOf(nodes []node) string {
	if len(nodes) == 1 {
		return nodes[0].sentence
	}
	var sentences []string
	for _, n := range nodes[:min(len(nodes), 10)] {
		sentences = append(sentences, verdict.Clean(n.sentence, maxSummary))
	}
	if len(nodes) > len(sentences) {
		sentences = append(sentences, "…")
	}
	return fmt.Sprintf("%d steps: %s", len(nodes), strings.Join(sentences, "; "))
}

// act adds an account that the request acts for.
func (r *reader) act(account common.Address) {
	if !slices.Contains(r.Actors, account) {
		r.Actors = append(r.Actors, account)
	}
}

func (r *reader) examine(what, text string, prose bool) {
	if text != "" {
		r.Texts = append(r.Texts, job.Text{What: what, Raw: text[:min(len(text), maxText)], Prose: prose})
	}
}

// meetParties finds out what the spenders are, which the rules need even if nothing can be simulated.
func (r *reader) meetParties() {
	var (
		reads    chain.Reads
		spenders []common.Address // whose code may change under a live allowance
	)
	for _, grant := range r.Grants {
		reads.Accounts = append(reads.Accounts, grant.Spender)
		if grant.Amount.Sign() > 0 && !r.network.Canonical(grant.Spender).IsSpender() && !slices.Contains(spenders, grant.Spender) {
			if spenders = append(spenders, grant.Spender); len(spenders) <= mostAhead {
				reads = reads.And(chain.IdentityReads(grant.Spender))
			}
		}
	}
	for _, control := range r.Controls {
		reads.Accounts = append(reads.Accounts, control.Party)
	}
	accounts := r.read(reads).Accounts
	for _, spender := range spenders {
		if len(accounts[spender].Code) > 0 {
			r.identify(spender)
		}
	}
	for address, account := range accounts {
		r.job.Meet(r.network.Classify(address, account))
	}
}
