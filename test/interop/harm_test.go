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

	extra  object   // further keys of the request
	says   []string // what the finding's message must hold
	others []string // the codes that a look-alike rightly draws, or that make a harm worse
	skips  []string // the wrappers in which it cannot be done
}

func rejected(name string, a act) trial { return trial{name: name, want: verdict.Reject, act: a} }
func reviewed(name string, a act) trial { return trial{name: name, want: verdict.Review, act: a} }
func harmless(name string, a act) trial { return trial{name: name, want: verdict.Safe, act: a} }

func (tr trial) with(extra object) trial        { tr.extra = extra; return tr }
func (tr trial) expecting(e object) trial       { return tr.with(object{"expect": e}) }
func (tr trial) saying(words ...string) trial   { tr.says = words; return tr }
func (tr trial) besides(codes ...string) trial  { tr.others = codes; return tr }
func (tr trial) notIn(wrappers ...string) trial { tr.skips = wrappers; return tr }

// act gives the requests that do one thing, by the name of their wrapper.
type act func(c *cast) map[string]proposal

const (
	directly        = "directly"
	inBatch         = "batch"
	inMultiSend     = "MultiSend"
	inUserOperation = "user operation"
	inExecution     = "execTransaction"
	inUnknownCall   = "unknown account"
)

// A call names its sender, and the sender's own Estate, by these.
var victim, victimsEstate = fixed("victim"), fixed("victim's estate")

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
	return func(c *cast) map[string]proposal {
		batch := append([]gt.Tx{bystander}, calls...)
		var steps list
		for _, tx := range madeBy(c.puppet.Address, calls...) {
			steps = append(steps, encode("bytes,uint256,address", tx.Data, tx.Value, tx.To))
		}
		forms := map[string]proposal{
			inBatch:         c.agent.propose(madeBy(c.agent.Address, batch...)...),
			inMultiSend:     c.treasury.propose(madeBy(c.treasury.address, batch...)...),
			inUserOperation: c.account.propose(madeBy(c.account.address, calls...)...),
			inUnknownCall:   c.puppet.propose(call(c.puppet.Address, "dance(bytes[])", steps)),
		}
		if len(calls) == 1 {
			forms[directly] = c.agent.propose(madeBy(c.agent.Address, calls...)...)
		}
		return forms
	}
}

// bySafe is for what only a Safe can do. In a MultiSend, the refund stays with the outer transaction.
func bySafe(tx safeTx) act {
	return func(c *cast) map[string]proposal {
		s, alone := c.treasury, tx
		alone.Tx = madeBy(s.address, tx.Tx)[0]
		alone.nonce = s.next(alone.Tx).nonce

		var packed []byte
		for _, step := range []safeTx{{Tx: bystander}, alone} {
			packed = slices.Concat(packed, []byte{byte(step.operation)}, step.To[:], encode("uint256,uint256", step.Value, len(step.Data)), step.Data)
		}
		batch := alone
		batch.Tx, batch.operation = call(s.multiSend, "multiSend(bytes)", packed), delegatecall
		return map[string]proposal{directly: s.proposeTx(alone), inMultiSend: s.proposeTx(batch), inExecution: c.owner.propose(s.exec(alone))}
	}
}

func selfCall(signature string, arguments ...any) act {
	return bySafe(safeTx{Tx: call(victim, signature, arguments...)})
}

func delegating(tx gt.Tx) act { return bySafe(safeTx{Tx: tx, operation: delegatecall}) }

// asking is for a request that has one form only.
func asking(p proposal) act {
	return func(*cast) map[string]proposal { return map[string]proposal{directly: p} }
}

// TestHarm runs every trial against one guard. With -v it prints each finding, and then the counts, on lines with "tally".
func TestHarm(t *testing.T) {
	c := newCast(onMainnet(t))
	risks := c.risks()
	counts := map[string]int{}
	for _, code := range slices.Sorted(maps.Keys(risks)) {
		for _, tr := range risks[code] {
			kind := "harmful"
			if tr.want == verdict.Safe {
				kind = "look-alike"
			}
			t.Run(code+"/"+tr.name, func(t *testing.T) {
				defer func(parent testing.TB) { c.t = parent }(c.t)
				c.t = t
				forms := tr.act(c)
				if tr.want == verdict.Safe || code == "metadata-untrusted" {
					delete(forms, inUnknownCall) // which always draws that code
				}
				counts[kind+" scenarios"]++
				for _, wrapper := range slices.Sorted(maps.Keys(forms)) {
					if !slices.Contains(tr.skips, wrapper) {
						c.try(code, tr, wrapper, forms[wrapper])
						counts[kind+" runs"]++
						counts[kind+" runs: "+wrapper]++
					}
				}
			})
		}
	}
	t.Logf("tally: %4d codes", len(risks))
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("tally: %4d %s", counts[what], what)
	}

	t.Run("every code", func(t *testing.T) {
		// These take an operator, and are tested with the commands that settle a review.
		settling := []string{"operator-approved", "operator-denied", "verdict-stale"}
		// Only watchers give these, and they are tested with them.
		watching := []string{"unchecked-transaction", "rejected-transaction-sent", "outcome-mismatch", "unexpected-outflow", "safe-nonce-conflict"}
		// These take a registry or an upgrade, and are tested with attestations.
		attesting := []string{"attestation-revoked", "attestation-unchecked", "implementation-changed"}
		// These take a policy of their own or a restore, and are tested with the transfer preview and the daemon.
		switched := []string{"not-testnet", "store-restored"}
		isHarmless := func(tr trial) bool { return tr.want == verdict.Safe }
		isHarmful := func(tr trial) bool { return !isHarmless(tr) }
		for _, code := range rules.Codes {
			if !slices.Contains(slices.Concat(settling, watching, attesting, switched), code) && (!slices.ContainsFunc(risks[code], isHarmful) || !slices.ContainsFunc(risks[code], isHarmless)) {
				t.Errorf("%s lacks a harmful scenario or a look-alike", code)
			}
		}
	})
}

// try asks as a dry run, so that no trial uses up another's budget.
func (c *cast) try(code string, tr trial, wrapper string, p proposal) {
	c.t.Helper()
	request := object{"dryRun": true}
	maps.Copy(request, p.request)
	maps.Copy(request, tr.extra)
	v := c.guard.Check(c.t, request)
	if fault := tr.fault(code, wrapper, v); fault != "" {
		c.errorf("%s: %s, but got %s: %s %+v", wrapper, fault, v.Decision, v.Summary, v.Findings)
	} else if i := slices.IndexFunc(v.Findings, func(f verdict.Finding) bool { return f.Code == code }); i >= 0 {
		c.t.Logf("%s: %s", wrapper, c.withNames(v.Findings[i].Message))
	}
}

// fault says what was wanted of a verdict, or "" if it is right.
func (tr trial) fault(code, wrapper string, v *verdict.Verdict) string {
	var own *verdict.Finding // the worst, since that comes first
	for _, f := range v.Findings {
		switch {
		case f.Severity == verdict.SeverityNote, slices.Contains(tr.others, f.Code):
		case tr.want == verdict.Safe:
			return "want no " + f.Code
		case f.Code == code && own == nil:
			own = &f
		case f.Severity == verdict.SeverityReject && tr.want != verdict.Reject && (wrapper != inUnknownCall || f.Code != "approval-hidden"):
			return "want nothing worse than review"
		}
	}
	switch {
	case tr.want == verdict.Safe && tr.others == nil && v.Decision != verdict.Safe:
		return "want safe"
	case tr.want == verdict.Safe:
		return ""
	case own == nil || string(own.Severity) != string(tr.want) || v.Decision != tr.want && v.Decision != verdict.Reject:
		return fmt.Sprintf("want %s with %s", tr.want, code)
	}
	for _, words := range tr.says {
		if !strings.Contains(own.Message, words) {
			return fmt.Sprintf("want a message with %q", words)
		}
	}
	return ""
}
