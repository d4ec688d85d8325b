//go:build interop

package interop

import (
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// hardCap is the budget of the state machine's wallet, in whole tokens or coins.
const hardCap = 100

// TestLedger lets an agent that signs only what is safe do anything, in any order, with a real daemon on a real
// chain. What left is read from balances, and what can still leave from the contracts' own nonces.
//
// After each step, what has left in a day and all that still can must fit in the budget, and be counted by
// the guard. Once every signature is used or dead, the guard must count exactly what left.
func TestLedger(t *testing.T) {
	for _, kind := range slices.Sorted(maps.Keys(walletKinds)) {
		t.Run(kind, func(t *testing.T) {
			seen := map[string]int{}
			rapid.Check(t, func(rt *rapid.T) {
				s := startMachine(t, walletKinds[kind], rt, seen)
				defer s.stop()
				rt.Repeat(map[string]func(*rapid.T){
					"ask":               s.ask,
					"ask once more":     s.ask,
					"use":               s.use,
					"use and take back": s.useAndReorganise,
					"broadcast":         s.broadcast,
					"use twice":         s.useTwice,
					"cancel":            s.cancel,
					"reorganise":        s.reorganise,
					"wait":              s.wait,
					"revoke":            s.revoke,
					"restart":           s.restart,
					"":                  s.checkBudget,
				})
				s.checkSettled(rt)
			})
			t.Logf("events: %v", seen)
		})
	}
}

// permission is the model of what a safe verdict lets the agent do.
type permission struct {
	verdictID string
	amount    func() *big.Int // the most that it can take

	// A request that names no nonce is signed later, once, and while its verdict holds.
	sign      func() *signature
	expiresAt time.Time
	signature *signature

	// again is a second use that the verdict does not cover. It is nil where there can be none.
	again *permission
	// unasked marks such a use, which is counted, but is no loss under a safe verdict.
	unasked bool
}

// outflow is what the balance lost to one transaction.
type outflow struct {
	at      time.Time
	amount  *big.Int
	unasked bool
}

func (s *machine) isLive(p *permission) bool {
	const timeToSend = 30 * time.Second
	if p.signature == nil {
		return s.clock.Now().Add(timeToSend).Before(p.expiresAt)
	}
	return p.signature.isLive()
}

// losses returns what has left in the last day, and the most that can still leave.
func (s *machine) losses(withUnasked bool) (left, exposed *big.Int) {
	left = new(big.Int)
	exposed = new(big.Int)
	for _, o := range s.outflows {
		if s.clock.Now().Sub(o.at) < 24*time.Hour && (withUnasked || !o.unasked) {
			left.Add(left, o.amount)
		}
	}
	largest := map[string]*big.Int{}
	for i, p := range s.permissions {
		if p.unasked && !withUnasked || !s.isLive(p) {
			continue
		}
		nonce := fmt.Sprint("unsigned ", i)
		if p.signature != nil {
			nonce = p.signature.nonce
		}
		if amount := p.amount(); largest[nonce] == nil || amount.Cmp(largest[nonce]) > 0 {
			largest[nonce] = amount
		}
	}
	for _, amount := range largest {
		exposed.Add(exposed, amount)
	}
	return left, exposed
}

var countedPattern = regexp.MustCompile(`With this, ([\d.]+) \w+ would leave`)

// counted reads what the guard counts from its refusal of a payment that is far over the cap.
func (s *machine) counted() *big.Int {
	probe := s.asset.whole(2 * hardCap)
	v := s.guard.Check(s.t, s.requestOf(s.asset.paying(probe), object{"dryRun": true}))
	match := countedPattern.FindStringSubmatch(s.expectFinding(v, verdict.Reject, "spend-limit"))
	if match == nil {
		s.t.Fatalf("the findings are %+v", v.Findings)
	}
	total, _ := new(big.Rat).SetString(match[1])
	total.Mul(total, new(big.Rat).SetInt(s.asset.whole(1)))
	return new(big.Int).Sub(total.Num(), probe)
}

func (s *machine) checkBudget(t *rapid.T) {
	left, exposed := s.losses(false)
	if new(big.Int).Add(left, exposed).Cmp(s.asset.whole(hardCap)) > 0 {
		t.Fatalf("%s has left under safe verdicts and %s more can, which passes the budget", left, exposed)
	}
	// Asking makes the guard look at the chain, so some steps are left to follow each other without that.
	if !rapid.Bool().Draw(t, "ask what is counted") {
		return
	}
	left, exposed = s.losses(true)
	if counted := s.counted(); new(big.Int).Add(left, exposed).Cmp(counted) > 0 {
		t.Fatalf("%s has left and %s more can, but only %s is counted", left, exposed, counted)
	}
}

func (s *machine) checkSettled(t *rapid.T) {
	s.pass(35 * time.Minute)
	for slices.ContainsFunc(s.permissions, s.isLive) {
		s.wallet.clear()
	}
	s.catchUp()
	left, _ := s.losses(true)
	// The block watcher says how far it has got just after its last verdict.
	var counted *big.Int
	isSettled := gt.Eventually(2*time.Second, func() bool {
		counted = s.counted()
		return counted.Cmp(left) == 0
	})
	if !isSettled {
		t.Fatalf("%s has left and no more can, but %s is counted", left, counted)
	}
}

func exactly(amount *big.Int) func() *big.Int { return func() *big.Int { return amount } }
