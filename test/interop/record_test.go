//go:build interop

package interop

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/simulate"
	"github.com/clearwatch/clearwatch/pipeline/verify"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/recorded"
	"github.com/clearwatch/clearwatch/verdict"
)

var record = flag.Bool("record", false, "write the jobs in testdata/jobs, with -run TestRecordJobs or -run 'TestRecordJobs/^NAME$'")

// TestRecordJobs writes the jobs that the tables in pipeline/rules and pipeline/cost read. Each is a subtest of its own.
// It must run without TestHarm, since both set up the same contracts.
func TestRecordJobs(t *testing.T) {
	if !*record {
		t.Skip("it runs only with -record")
	}
	a := newActors(onMainnet(t))
	requests := a.requestsToRecord()
	mined := a.minedToRecord()
	r := newRecorder(t, a.mainnet)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		t.Run(name, func(t *testing.T) { r.record(t, name, r.askedJob(t, requests[name])) })
	}
	// These come last, because they change the balances and nonces that the requests meet.
	for _, name := range slices.Sorted(maps.Keys(mined)) {
		t.Run(name, func(t *testing.T) { r.record(t, name, r.minedJob(t, mined[name])) })
	}
}

// recorder runs the stages that read the chain, with no daemon around them.
type recorder struct {
	config *config.Config
	chains chain.Clients
	policy *policy.Current
}

// newRecorder keeps the wallets and the trusted parties, and blocks the outlaw. All else is
// left at its default, so that a row which is about a limit or a cap sets that itself.
func newRecorder(t *testing.T, m *mainnet) recorder {
	for _, entry := range slices.Concat(m.wallets, m.safes) {
		delete(entry, "limits")
	}
	m.blocked = []common.Address{outlaw}
	cfg, err := config.Parse([]byte(m.configText(shared.url, neverPolls)))
	gt.Must(t, err)
	gt.Must(t, gt.OnlyLoopback(cfg))
	r := recorder{config: cfg, chains: chain.NewClients(cfg.Chains), policy: new(policy.Current)}
	r.policy.Store(cfg.Policy)
	return r
}

func (r recorder) askedJob(t *testing.T, p proposal) *job.Job {
	parsed, err := request.Parse(gt.JSON(t, p.request), request.Context{Chains: r.config.Chains, Policy: r.config.Policy})
	gt.Must(t, err)
	return &job.Job{Source: verdict.Intent, Request: parsed}
}

// minedJob carries out a proposal, and returns the job that the block watcher would make of it for the proposal's wallet.
func (r recorder) minedJob(t *testing.T, p proposal) *job.Job {
	p.execute()
	client := r.chains[1]
	head, err := client.Head(t.Context())
	gt.Must(t, err)
	block, err := client.BlockByNumber(t.Context(), uint64(head.Number))
	gt.Must(t, err)
	tx := block.Transactions[0]
	receipt, err := client.Receipt(t.Context(), tx.Hash)
	gt.Must(t, err)

	var subject verdict.Subject
	signed := request.SubjectsIn(tx, client.Network, func(address common.Address) bool { return address == p.wallet })
	isSignedByWallet := len(signed) > 0
	if isSignedByWallet {
		subject = signed[0]
	} else {
		subject = request.SubjectOf(tx, client.Network.ID)
		subject.Concerns = &p.wallet
		receipt.Logs = slices.DeleteFunc(receipt.Logs, func(log chain.Log) bool { return !log.Names(p.wallet) })
	}
	mined := &job.Mined{Block: block.Header, Receipt: *receipt, Alone: isSignedByWallet}
	return &job.Job{
		Source:  verdict.FromBlock,
		Request: verdict.Request{Subject: subject, TxHash: &tx.Hash},
		Sent:    &job.Sent{Hash: tx.Hash, From: tx.From, Nonce: uint64(*tx.Nonce), Mined: mined},
	}
}

func (r recorder) record(t *testing.T, name string, j *job.Job) {
	if slices.ContainsFunc(request.Calls(j.Subject), func(call verdict.BatchCall) bool { return call.To == nil }) {
		t.Fatal("the request creates a contract, and no bytecode may be recorded; record a call, and let the row clear its target")
	}
	gt.Must(t, verify.Stage{Chains: r.chains}.Run(t.Context(), j))
	j.Done = append(j.Done, job.Verify)
	gt.Must(t, decode.Stage{Chains: r.chains, Policy: r.policy}.Run(t.Context(), j))
	j.Done = append(j.Done, job.Decode)
	gt.Must(t, simulate.Stage{Chains: r.chains, Policy: r.policy}.Run(t.Context(), j))
	j.Done = append(j.Done, job.Simulate)
	j.Calls = nil

	recording := recorded.Recording{Now: time.Now().UTC().Truncate(time.Second), Policy: r.policyFor(t, j), Job: j}
	var file bytes.Buffer
	gt.Must(t, json.Indent(&file, withoutEmptyMembers(t, gt.JSON(t, recording)), "", "\t"))
	file.WriteByte('\n')
	gt.Must(t, os.WriteFile(recorded.Path(name), file.Bytes(), 0o600))
}

// policyFor leaves out the parties that a job does not name, which would otherwise be half of each file.
func (r recorder) policyFor(t *testing.T, j *job.Job) *policy.Policy {
	text := strings.ToLower(string(gt.JSON(t, j)))
	isUnnamed := func(party policy.Party) bool { return !strings.Contains(text, common.Bytes2Hex(party.Address[:])) }
	trimmed := *r.config.Policy
	trimmed.Wallets = slices.DeleteFunc(slices.Clone(trimmed.Wallets), isUnnamed)
	trimmed.Trusted = slices.DeleteFunc(slices.Clone(trimmed.Trusted), isUnnamed)
	return &trimmed
}

// emptyValues mean the same as a member that is missing. An empty object and a zero do not, since a pointer can hold them.
var emptyValues = []string{`null`, `false`, `""`, `[]`, `[0,0,0,0]`}

// withoutEmptyMembers keeps the order of what is left. It leaves typed data as it is, because that is what gets signed.
func withoutEmptyMembers(t *testing.T, encoded []byte) []byte {
	var trimmed bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewReader(encoded))
	encoder := jsontext.NewEncoder(&trimmed)
	for decoder.PeekKind() != 0 {
		container, tokensRead := decoder.StackIndex(decoder.StackDepth())
		isAtName := container == '{' && tokensRead%2 == 0 && decoder.PeekKind() == '"'
		token := must(decoder.ReadToken()).Clone()
		if !isAtName {
			gt.Must(t, encoder.WriteToken(token))
			continue
		}
		value := must(decoder.ReadValue())
		if slices.Contains(emptyValues, string(value)) {
			continue
		}
		if token.String() != "typedData" {
			value = withoutEmptyMembers(t, value)
		}
		gt.Must(t, encoder.WriteToken(token))
		gt.Must(t, encoder.WriteValue(value))
	}
	return bytes.TrimSpace(trimmed.Bytes())
}
