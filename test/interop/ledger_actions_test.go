//go:build interop

package interop

import (
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"pgregory.net/rapid"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The steps of TestLedger.

func (s *machine) ask(t *rapid.T) {
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(s.wallet.forms))).Draw(t, "form")
	// The last digits tell requests apart, so that no two have the same digest by chance.
	s.serial++
	amount := s.asset.whole(rapid.SampledFrom([]int64{30, 8, 60, 90}).Draw(t, "amount"))
	amount.Add(amount, big.NewInt(2*s.serial))
	s.willRetry = rapid.Bool().Draw(t, "will retry")
	if granted := s.wallet.forms[name](t, amount); len(granted) > 0 {
		s.seen["authorised: "+name]++
		s.permissions = append(s.permissions, granted...)
		// The budget may have been given out because of the last blocks. A reorganisation cannot take back a verdict.
		s.checkpoints = nil
	}
}

// pick draws one of the permissions that fit, and skips the step if there is none.
func (s *machine) pick(t *rapid.T, fits func(*permission) bool) *permission {
	var indexes []int
	for i, p := range slices.Backward(s.permissions) {
		if fits(p) {
			indexes = append(indexes, i)
		}
	}
	if len(indexes) == 0 {
		t.Skip("no permission fits")
	}
	return s.permissions[rapid.SampledFrom(indexes).Draw(t, "permission")]
}

func (s *machine) isReady(p *permission) bool {
	return s.isLive(p) && (p.signature == nil || p.signature.isNext())
}

func (s *machine) use(t *rapid.T) {
	s.submit(s.pick(t, s.isReady), rapid.Bool().Draw(t, "fails"))
	s.catchUp()
}

func (s *machine) useAndReorganise(t *rapid.T) {
	s.use(t)
	s.reorganise(t)
}

// submit has a permission mined, and returns the hash.
func (s *machine) submit(p *permission, fails bool) common.Hash {
	if p.signature == nil {
		p.signature = p.sign()
	}
	s.checkpoint()
	before := s.asset.taken()
	at := s.clock.Now()
	if fails {
		s.seen["reverted"]++
		s.asset.setFailing(true)
		defer s.asset.setFailing(false)
	} else {
		s.seen["mined"]++
	}
	hash := s.mine(p.signature.carrier())
	s.outflows = append(s.outflows, outflow{at: at, amount: before.Sub(s.asset.taken(), before), unasked: p.unasked})
	return hash
}

// broadcast sends a key's transaction, which the node then drops. Whoever saw it can send it again at any time.
func (s *machine) broadcast(t *rapid.T) {
	p := s.pick(t, func(p *permission) bool { return s.wallet.isKey && p.sign != nil && p.signature == nil && s.isLive(p) })
	signature := p.sign()
	if rapid.Bool().Draw(t, "through the gate") {
		if !s.throughGate(signature.carrier()) {
			return
		}
		s.checkpoints = nil
	} else {
		s.showPending(signature.carrier())
	}
	s.seen["sent"]++
	p.signature = signature
}

// useTwice breaks the rules, which the guard cannot stop but must report and count.
func (s *machine) useTwice(t *rapid.T) {
	first := s.pick(t, func(p *permission) bool {
		return p.again != nil && (s.isReady(p) || p.signature != nil && !s.isLive(p))
	})
	if s.isLive(first) {
		s.submit(first, false)
	}
	second := first.again
	first.again = nil
	s.permissions = append(s.permissions, second)
	hash := s.submit(second, false)
	s.catchUp()
	s.seen["used twice"]++
	verdicts := slices.Concat(s.watch.verdictsOn(hash, verdict.FromMempool), s.watch.verdictsOn(hash, verdict.FromBlock))
	// After a retry, the same request has been asked about once more, and stopped.
	isReported := func(v verdict.Verdict) bool {
		return v.Has("unchecked-transaction") || v.Has("rejected-transaction-sent")
	}
	if !slices.ContainsFunc(verdicts, isReported) {
		t.Fatalf("the verdict %s covered a second use", first.verdictID)
	}
}

func (s *machine) cancel(t *rapid.T) {
	s.pick(t, func(p *permission) bool { return p.signature != nil && s.isLive(p) })
	s.seen["replaced"]++
	s.checkpoint()
	s.wallet.clear()
	s.catchUp()
}

func (s *machine) reorganise(t *rapid.T) {
	if len(s.checkpoints) == 0 {
		t.Skip("nothing has been mined since the last verdict")
	}
	s.seen["reorganised"]++
	last := s.checkpoints[len(s.checkpoints)-1]
	s.checkpoints = s.checkpoints[:len(s.checkpoints)-1]
	s.outflows = s.outflows[:last.outflows]
	s.replaceBlocksSince(last)
	s.catchUp()
}

func (s *machine) wait(t *rapid.T) {
	d := rapid.SampledFrom([]time.Duration{6 * time.Minute, 13 * time.Hour, 26 * time.Hour}).Draw(t, "duration")
	s.seen["waited"]++
	if d > time.Hour {
		s.checkpoints = nil
	}
	s.pass(d)
	s.catchUp()
}

// revoke is honest: the operator takes back only what has not been signed.
func (s *machine) revoke(t *rapid.T) {
	target := s.pick(t, func(p *permission) bool {
		return s.isLive(p) && !slices.ContainsFunc(s.permissions, func(other *permission) bool {
			return other.verdictID == p.verdictID && other.signature != nil
		})
	})
	// Of two verdicts on one request, the guard may take the other to be the unused one.
	if _, err := s.watch.client.Post(s.t.Context(), "/v1/verdicts/"+target.verdictID+"/revoke?unsigned=true", nil); err == nil {
		s.seen["revoked"]++
		s.permissions = slices.DeleteFunc(s.permissions, func(p *permission) bool { return p.verdictID == target.verdictID })
	}
}

// restart may have something mined while the guard is down. It may also supersede a verdict, as an upgrade of its contract would.
func (s *machine) restart(t *rapid.T) {
	meanwhile := rapid.SampledFrom([]string{"nothing", "mined", "superseded"}).Draw(t, "meanwhile")
	var p *permission
	if meanwhile != "nothing" {
		p = s.pick(t, s.isReady)
	}
	s.seen["restarted"]++
	gt.Must(s.t, s.guard.Stop())
	switch meanwhile {
	case "mined":
		s.submit(p, false)
	case "superseded":
		s.seen["superseded"]++
		db := must(store.Open(s.home.StorePath(), s.guard.DID))
		gt.Must(s.t, db.UpdateLedger(s.clock.Now(), func(book *ledger.Ledger) error {
			book.Supersede(p.verdictID)
			return nil
		}))
		gt.Must(s.t, db.Close())
	}
	s.startGuard()
}
