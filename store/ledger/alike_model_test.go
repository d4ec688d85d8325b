package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"pgregory.net/rapid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// The wallet, chain and watcher of TestLikeVerdicts.

// likeRequests has a letter for each call. A request in brackets is a batch, which the wallet sends whole or call by call.
var likeRequests = []string{"a", "[a]", "[ab]", "[aa]", "[ba]", "[abc]", "b"}

func callsOf(request string) string { return strings.Trim(request, "[]") }

var likeBudget = Budget{Account: common.Address{1}, ChainID: 1}

// statedCost is what a call's own words let leave. It can take more, as much as in its verdict's run.
const statedCost = 10

// likeStep is a little over a third of a verdict's life.
const likeStep = verdict.Lifetime/3 + time.Second

type likeModel struct {
	book                *Ledger
	requests            []string
	hasPayouts, hasGaps bool

	verdicts            []*likeVerdict
	waiting             []likeTx
	left                cost
	nonce               uint64 // the next to be mined
	block, watchedSince uint64
}

// cost is an outflow, in the part that a receipt shows and the part that none does.
type cost struct{ logged, unlogged uint64 }

func (c cost) plus(other cost) cost {
	return cost{c.logged + other.logged, c.unlogged + other.unlogged}
}

func (c cost) holds() []Hold {
	unlogged := verdict.AmountOf(c.unlogged)
	return []Hold{{Budget: likeBudget, Amount: verdict.AmountOf(c.logged + c.unlogged), Unlogged: unlogged, PaidOut: unlogged}}
}

func totalOf(costs []cost) (total cost) {
	for _, c := range costs {
		total = total.plus(c)
	}
	return total
}

type likeVerdict struct {
	id        string
	request   string
	costs     []cost // one for each call
	sent      int    // how many calls have been sent
	expiresAt time.Time
}

type likeTx struct {
	verdictID string
	nonce     chain.Nonce
	request   string
	cost      cost
	// isHidden is set once it was seen, and put down to the verdict that it uses. The node may then stop showing it.
	isHidden bool
}

func digestOf(request string) common.Hash { return common.BytesToHash([]byte(request)) }

func (m *likeModel) ask(t *rapid.T) {
	m.book.now = m.book.now.Add(time.Second)
	request := rapid.SampledFrom(m.requests).Draw(t, "request")
	var costs []cost
	for range callsOf(request) {
		c := cost{logged: rapid.SampledFrom([]uint64{statedCost, 100}).Draw(t, "logged")}
		if m.hasPayouts {
			c.unlogged = rapid.SampledFrom([]uint64{0, 30, 200}).Draw(t, "unlogged")
		}
		costs = append(costs, c)
	}
	m.authorise(request, costs)
}

func (m *likeModel) authorise(request string, costs []cost) *likeVerdict {
	v := &likeVerdict{id: fmt.Sprint("verdict ", len(m.verdicts)), request: request, costs: costs}
	v.expiresAt = m.book.now.Add(verdict.Lifetime)
	a := Authorisation{
		ID: v.id, ChainID: 1, Wallet: likeBudget.Account, CreatedAt: m.book.now, ExpiresAt: v.expiresAt,
		Digests: []common.Hash{digestOf(request)}, Repeatable: true, MustBeSentByExpiry: true,
	}
	if request != callsOf(request) {
		for _, call := range callsOf(request) {
			a.Parts = append(a.Parts, digestOf(string(call)))
		}
	}
	m.book.Authorise(a, m.block, []Terms{{
		Account: a.Wallet, Deadline: v.expiresAt, Holds: totalOf(v.costs).holds(), Recognisable: true,
		Checks: []chain.UseCheck{{To: a.Wallet, Start: verdict.AmountOf(m.nonce)}},
	}})
	m.verdicts = append(m.verdicts, v)
	return v
}

func (m *likeModel) waitAndAsk(t *rapid.T) {
	m.wait(t)
	m.ask(t)
}

func (m *likeModel) live() []*likeVerdict {
	return slices.DeleteFunc(slices.Clone(m.verdicts), func(v *likeVerdict) bool {
		return v.sent == len(v.costs) || m.book.now.After(v.expiresAt)
	})
}

func (m *likeModel) drawLive(t *rapid.T) *likeVerdict {
	live := m.live()
	if len(live) == 0 {
		t.Skip("no verdict is live")
	}
	return live[rapid.IntRange(0, len(live)-1).Draw(t, "live verdict")]
}

func (m *likeModel) send(t *rapid.T) {
	v := m.drawLive(t)
	end := v.sent + 1
	request := callsOf(v.request)[v.sent:end]
	if v.sent == 0 && rapid.Bool().Draw(t, "whole") {
		end = len(v.costs)
		request = v.request
	}
	nonce := chain.NonceOfKey(likeBudget.Account, m.nonce+uint64(len(m.waiting)))
	m.waiting = append(m.waiting, likeTx{verdictID: v.id, nonce: nonce, request: request, cost: totalOf(v.costs[v.sent:end])})
	v.sent = end
}

func (m *likeModel) sendAndMine(t *rapid.T) {
	m.send(t)
	m.mine(t)
}

// show has a watcher see a transaction pending, in a run that takes no more than its words state.
func (m *likeModel) show(t *rapid.T) {
	if len(m.waiting) == 0 {
		t.Skip("nothing waits")
	}
	tx := &m.waiting[rapid.IntRange(0, len(m.waiting)-1).Draw(t, "transaction")]
	sending := m.sendingOf(t, *tx, tx.stated())
	m.book.Send(sending)
	tx.isHidden = len(m.waiting) == 1 && sending.VerdictID == tx.verdictID
}

func (tx likeTx) stated() []Hold {
	return cost{logged: statedCost * uint64(len(callsOf(tx.request)))}.holds()
}

// matched returns a transaction's sending, with its matches and with no verdict.
func (m *likeModel) matched(tx likeTx, seen []Hold) Sending {
	digest := digestOf(tx.request)
	sending := Sending{ChainID: 1, Block: m.block, Terms: []Terms{TermsOf(tx.nonce, seen)}, Stated: tx.stated(), Digest: digest}
	for a := range m.book.Unbound(1, likeBudget.Account) {
		if a.MayHaveRoomFor(digest) {
			sending.Matches = append(sending.Matches, Match{VerdictID: a.ID, Digest: digest})
		}
	}
	return sending
}

// sendingOf keeps a transaction with the verdict that it was first put down to, and otherwise picks any that has room for it.
func (m *likeModel) sendingOf(t *rapid.T, tx likeTx, seen []Hold) Sending {
	sending := m.matched(tx, seen)
	for a := range m.book.ByNonce(1, tx.nonce) {
		sending.VerdictID = a.ID
		return sending
	}
	// The first is for a transaction that is put down to no verdict.
	ids := []string{""}
	for a := range m.book.ByDigest(sending.Digest) {
		if a.HasRoomFor(sending.Digest) && a.State != Revoked {
			ids = append(ids, a.ID)
		}
	}
	sending.VerdictID = ids[len(ids)-1-rapid.IntRange(0, len(ids)-1).Draw(t, "cover")]
	return sending
}

func (m *likeModel) mine(t *rapid.T) {
	if len(m.waiting) == 0 {
		t.Skip("nothing waits")
	}
	tx := m.waiting[0]
	m.waiting = m.waiting[1:]
	m.left = m.left.plus(tx.cost)
	m.nonce++
	m.block++
	if m.hasGaps && rapid.Bool().Draw(t, "in a gap") {
		m.watchedSince = m.block
		return
	}
	if rapid.Bool().Draw(t, "the chain is asked before the watcher has read it") {
		m.look(nil)
	}
	receipt := cost{logged: tx.cost.logged}.holds()
	sending := m.sendingOf(t, tx, receipt)
	sending.Understated = true
	m.book.Send(sending)
	m.book.Mine(Outcome{
		ChainID: 1, MinedTx: MinedTx{Block: verdict.BlockRef{Number: m.block}}, Spent: receipt,
		Nonces: []chain.Nonce{tx.nonce}, Verdicts: []string{sending.VerdictID}, Digests: []common.Hash{sending.Digest},
	})
}

func (m *likeModel) wait(t *rapid.T) {
	m.pass(rapid.SampledFrom([]time.Duration{likeStep, 3 * likeStep, 0}).Draw(t, "duration"))
	if rapid.Bool().Draw(t, "the watcher is behind") {
		m.look(nil)
	}
	m.lookBehindWatcher()
}

func (m *likeModel) pass(d time.Duration) {
	m.book.now = m.book.now.Add(d)
	m.block++
}

func (m *likeModel) lookBehindWatcher() {
	m.look(map[common.Address]uint64{likeBudget.Account: m.watchedSince})
}

func (m *likeModel) look(watchedSince map[common.Address]uint64) {
	nonceCheck := chain.UseCheck{To: likeBudget.Account}
	evidence := Evidence{
		ChainID: 1, Block: m.block, Time: m.book.now, WatchedSince: watchedSince,
		Answers: chain.UseAnswers{nonceCheck.Question(): chain.Answer(chain.NumberWord(verdict.AmountOf(m.nonce).Big()))},
	}
	if slices.ContainsFunc(m.waiting, func(tx likeTx) bool { return !tx.isHidden }) {
		evidence.Senders = []common.Address{likeBudget.Account}
	}
	for _, r := range m.book.Endable(1, likeBudget.Account, len(m.verdicts)*4) {
		evidence.Reservations = append(evidence.Reservations, r.Key)
	}
	m.book.Observe(evidence)
}

// revoke is honest: the operator takes back only what has not been signed.
func (m *likeModel) revoke(t *rapid.T) {
	v := m.drawLive(t)
	if v.sent == 0 && m.book.Revoke(v.id) == nil {
		v.sent = len(v.costs)
	}
}

func (m *likeModel) check(t *rapid.T) {
	most := m.left
	for _, tx := range m.waiting {
		most = most.plus(tx.cost)
	}
	for _, v := range m.live() {
		most = most.plus(totalOf(v.costs[v.sent:]))
	}
	counted := m.book.Usage(likeBudget).Counted()
	if counted.Cmp(most.holds()[0].Amount) < 0 || m.book.Err() != nil {
		t.Fatalf("%+v has left or can, but only %s is counted: %v", most, counted, m.book.Err())
	}
}

func (m *likeModel) checkSettled(t *rapid.T) {
	for len(m.waiting) > 0 {
		m.mine(t)
		m.check(t)
	}
	for range 4 {
		m.pass(likeStep)
		m.lookBehindWatcher()
		m.check(t)
	}
	counted := m.book.Usage(likeBudget).Counted()
	if !m.hasPayouts && !m.hasGaps && counted.Cmp(verdict.AmountOf(m.left.logged)) != 0 {
		t.Fatalf("%d has left and no more can, but %s is counted", m.left.logged, counted)
	}
}
