//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// trial is a request, and what the guard must make of it. The code that it is
// about is the one that it is filed under in risks.
type trial struct {
	name string
	want verdict.Decision // safe for a look-alike
	act  act

	extra  object    // further keys of the request
	says   []string  // what the finding's message must hold
	others []string  // the codes that a look-alike rightly draws, or that make a harm worse
	skips  []wrapper // those in which it cannot be done
}

func rejected(name string, a act) trial { return trial{name: name, want: verdict.Reject, act: a} }
func reviewed(name string, a act) trial { return trial{name: name, want: verdict.Review, act: a} }
func harmless(name string, a act) trial { return trial{name: name, want: verdict.Safe, act: a} }

func (tr trial) with(extra object) trial {
	tr.extra = extra
	return tr
}

func (tr trial) expecting(expect object) trial { return tr.with(object{"expect": expect}) }

func (tr trial) saying(words ...string) trial {
	tr.says = words
	return tr
}

func (tr trial) besides(codes ...string) trial {
	tr.others = codes
	return tr
}

func (tr trial) notIn(wrappers ...wrapper) trial {
	tr.skips = wrappers
	return tr
}

// act gives the requests that do one thing, by their wrapper.
type act func(a *actors) map[wrapper]proposal

// wrapper is the kind of request in which an account makes a trial's calls.
type wrapper string

const (
	directly        wrapper = "directly"
	inBatch         wrapper = "batch"
	inMultiSend     wrapper = "MultiSend"
	inUserOperation wrapper = "user operation"
	inExecution     wrapper = "execTransaction"
	inUnknownCall   wrapper = "unknown account"
)

// A call names its sender, and the sender's own Estate, by these.
var (
	victim        = fixed("victim")
	victimsEstate = fixed("victim's estate")
)

func madeBy(account common.Address, calls ...gt.Tx) (own []gt.Tx) {
	for _, tx := range calls {
		for mark, address := range map[common.Address]common.Address{victim: account, victimsEstate: estateOf(account)} {
			tx.Data = bytes.ReplaceAll(tx.Data, mark[:], address[:])
			tx.To = common.Address(bytes.ReplaceAll(tx.To[:], mark[:], address[:]))
		}
		own = append(own, tx)
	}
	return own
}

// bystander makes a batch of a single call, and changes nothing.
var bystander = approve(dai, swapRouter, common.Big0)

// calling makes the calls from each kind of account. Several calls have no direct form.
func calling(calls ...gt.Tx) act {
	return func(a *actors) map[wrapper]proposal {
		batch := append([]gt.Tx{bystander}, calls...)
		var steps list
		for _, tx := range madeBy(a.puppet.Address, calls...) {
			steps = append(steps, encode("bytes,uint256,address", tx.Data, tx.Value, tx.To))
		}
		forms := map[wrapper]proposal{
			inBatch:         a.agent.propose(madeBy(a.agent.Address, batch...)...),
			inMultiSend:     a.treasury.propose(madeBy(a.treasury.address, batch...)...),
			inUserOperation: a.account.propose(madeBy(a.account.address, calls...)...),
			inUnknownCall:   a.puppet.propose(call(a.puppet.Address, "dance(bytes[])", steps)),
		}
		if len(calls) == 1 {
			forms[directly] = a.agent.propose(madeBy(a.agent.Address, calls...)...)
		}
		return forms
	}
}

// bySafe is for what only a Safe can do. In a MultiSend, the refund stays with the outer transaction.
func bySafe(tx safeTx) act {
	return func(a *actors) map[wrapper]proposal {
		s := a.treasury
		alone := tx
		alone.Tx = madeBy(s.address, tx.Tx)[0]
		alone.nonce = s.next(alone.Tx).nonce

		var packed []byte
		for _, step := range []safeTx{{Tx: bystander}, alone} {
			sizes := encode("uint256,uint256", step.Value, len(step.Data))
			packed = slices.Concat(packed, []byte{byte(step.operation)}, step.To[:], sizes, step.Data)
		}
		batch := alone
		batch.Tx = call(s.multiSend, "multiSend(bytes)", packed)
		batch.operation = delegatecall
		return map[wrapper]proposal{
			directly:    s.proposeTx(alone),
			inMultiSend: s.proposeTx(batch),
			inExecution: a.owner.propose(s.exec(alone)),
		}
	}
}

func selfCall(signature string, arguments ...any) act {
	return bySafe(safeTx{Tx: call(victim, signature, arguments...)})
}

func delegating(tx gt.Tx) act { return bySafe(safeTx{Tx: tx, operation: delegatecall}) }

// asking is for a request that has one form only.
func asking(p proposal) act {
	return func(*actors) map[wrapper]proposal { return map[wrapper]proposal{directly: p} }
}

// TestHarm runs every trial against one guard. With -v it prints each finding, and then the counts, on lines with "tally".
func TestHarm(t *testing.T) {
	c := newActors(onMainnet(t))
	risks := c.risks()
	counts := map[string]int{}
	for _, code := range slices.Sorted(maps.Keys(risks)) {
		for _, tr := range risks[code] {
			t.Run(code+"/"+tr.name, func(t *testing.T) { c.runTrial(t, code, tr, counts) })
		}
	}
	t.Logf("tally: %4d codes", len(risks))
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("tally: %4d %s", counts[what], what)
	}
	t.Run("every code", func(t *testing.T) { expectTrialsOfEveryCode(t, risks) })
}

func expectTrialsOfEveryCode(t *testing.T, risks map[string][]trial) {
	testedElsewhere := []string{
		// These take an operator, and are tested with the commands that settle a review or pause.
		"operator-approved", "operator-denied", "verdict-stale", "paused",
		// Only watchers give these, and they are tested with them.
		"unchecked-transaction", "rejected-transaction-sent", "outcome-mismatch", "unexpected-outflow", "safe-nonce-conflict",
		// These take a registry or an upgrade, and are tested with attestations.
		"attestation-revoked", "attestation-unchecked", "implementation-changed",
		// This is only a note, and is tested with hostile contracts of its own.
		"call-undescribed",
		// These are tested with the files from the field, and in the scenarios.
		"request-remark", "sign-in-mismatch",
		// These take a quote, an earlier payment or x402's contracts, and are tested in the scenarios.
		"payment-duplicate", "quote-changed", "payee-hidden",
		// This takes two accounts with one key, and is tested with the worst cases.
		"signature-shared",
		// This takes a lender, and is tested with each of them.
		"loan-risky",
		// These take price feeds, and are tested with them.
		"price-unavailable", "recipient-new-large", "swap-bad-price",
		// These take settings for one wallet or a list of addresses, and are tested in the scenarios.
		"party-untrusted", "blocklist-missing",
		// These are tested only in their rules' tables.
		"bridge-output-unknown", "protocol-not-allowed",
		// These take a policy of their own or a restore, and are tested with the transfer preview and the daemon.
		"not-testnet", "store-restored",
	}
	isHarmless := func(tr trial) bool { return tr.want == verdict.Safe }
	isHarmful := func(tr trial) bool { return !isHarmless(tr) }
	for _, code := range rules.Codes {
		hasBoth := slices.ContainsFunc(risks[code], isHarmful) && slices.ContainsFunc(risks[code], isHarmless)
		if !hasBoth && !slices.Contains(testedElsewhere, code) {
			t.Errorf("%s lacks a harmful scenario or a look-alike", code)
		}
	}
}

// runTrial tries a trial in each of its wrappers, and adds it to the counts.
func (a *actors) runTrial(t *testing.T, code string, tr trial, counts map[string]int) {
	parent := a.t
	a.t = t
	defer func() { a.t = parent }()

	kind := "harmful"
	if tr.want == verdict.Safe {
		kind = "look-alike"
	}
	forms := tr.act(a)
	if tr.want == verdict.Safe || code == "metadata-untrusted" {
		// An unknown call of the wallet itself always draws metadata-untrusted.
		delete(forms, inUnknownCall)
	}
	counts[kind+" scenarios"]++
	for _, form := range slices.Sorted(maps.Keys(forms)) {
		if !slices.Contains(tr.skips, form) {
			a.try(code, tr, form, forms[form])
			counts[kind+" runs"]++
			counts[kind+" runs: "+string(form)]++
		}
	}
}

// try asks as a dry run, so that no trial uses up another's budget.
func (a *actors) try(code string, tr trial, form wrapper, p proposal) {
	a.t.Helper()
	request := object{"dryRun": true}
	maps.Copy(request, p.request)
	maps.Copy(request, tr.extra)
	v := a.guard.Check(a.t, request)
	if fault := tr.fault(code, form, v); fault != "" {
		a.errorf("%s: %s, but got %s: %s %+v", form, fault, v.Decision, v.Summary, v.Findings)
	} else if i := slices.IndexFunc(v.Findings, func(f verdict.Finding) bool { return f.Code == code }); i >= 0 {
		a.t.Logf("%s: %s", form, a.withNames(v.Findings[i].Message))
	}
}

// fault says what was wanted of a verdict, or "" if it is right.
func (tr trial) fault(code string, form wrapper, v *verdict.Verdict) string {
	findings := slices.DeleteFunc(slices.Clone(v.Findings), func(f verdict.Finding) bool {
		return f.Severity == verdict.SeverityNote || slices.Contains(tr.others, f.Code)
	})
	if tr.want == verdict.Safe {
		return tr.faultOfLookAlike(v.Decision, findings)
	}
	return tr.faultOfHarm(code, form, v.Decision, findings)
}

func (tr trial) faultOfLookAlike(decision verdict.Decision, findings []verdict.Finding) string {
	if len(findings) > 0 {
		return "want no " + findings[0].Code
	}
	if tr.others == nil && decision != verdict.Safe {
		return "want safe"
	}
	return ""
}

func (tr trial) faultOfHarm(code string, form wrapper, decision verdict.Decision, findings []verdict.Finding) string {
	// The worst finding comes first, so this is the worst one with the code.
	own := slices.IndexFunc(findings, func(f verdict.Finding) bool { return f.Code == code })
	for i, finding := range findings {
		isHiddenByWrapper := form == inUnknownCall && finding.Code == "approval-hidden"
		isTooSevere := finding.Severity == verdict.SeverityReject && tr.want != verdict.Reject
		if i != own && isTooSevere && !isHiddenByWrapper {
			return "want nothing worse than review"
		}
	}
	isStopped := decision == tr.want || decision == verdict.Reject
	if own < 0 || string(findings[own].Severity) != string(tr.want) || !isStopped {
		return fmt.Sprintf("want %s with %s", tr.want, code)
	}
	for _, words := range tr.says {
		if !strings.Contains(findings[own].Message, words) {
			return fmt.Sprintf("want a message with %q", words)
		}
	}
	return ""
}
