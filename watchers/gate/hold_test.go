package gate_test

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// longHold is one that no test waits out.
const longHold = "10m"

func startHolding(t *testing.T, hold string) rig {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{})
	between := relay.Start(t, node.URL)
	guard := gt.Start(t, gt.LocalConfig(between.URL, "{asset: native, per_request: 1}")+"gate: {enabled: true, hold: "+hold+"}")
	return rig{Guard: guard, t: t, node: node, between: between}
}

// sendAside sends a transaction, and puts the reply on a channel when it comes.
func (r rig) sendAside(raw string, replies chan<- reply) {
	go func() { replies <- r.ask(call(sendRaw, raw))[0] }()
}

// awaitReviews returns the ids of all reviews, newest first, once there are so many.
func (r rig) awaitReviews(count int) (ids []string) {
	r.t.Helper()
	var page verdict.Page[verdict.Verdict]
	gt.Eventually(time.Minute, func() bool {
		answer, err := r.Client(r.t, home.Operator).Get(r.t.Context(), "/v1/verdicts", url.Values{"decision": {"review"}})
		gt.Must(r.t, err)
		gt.Must(r.t, json.Unmarshal(answer, &page))
		return len(page.Items) >= count
	})
	if len(page.Items) != count {
		r.t.Fatalf("there are %d reviews, want %d", len(page.Items), count)
	}
	for _, review := range page.Items {
		ids = append(ids, review.ID)
	}
	return ids
}

func (r rig) decide(id string, isApproved bool) {
	r.t.Helper()
	_, err := r.Client(r.t, home.Operator).Settle(r.t.Context(), id, isApproved)
	gt.Must(r.t, err)
}

// sendAndLeave closes the sending half of its connection, which the gate takes for a hang-up. The other half shows when it has noticed.
func (r rig) sendAndLeave(raw string, whileHeld func()) {
	r.t.Helper()
	request, err := http.NewRequest(http.MethodPost, r.URL+"/rpc/local", strings.NewReader(call(sendRaw, raw)))
	gt.Must(r.t, err)
	request.SetBasicAuth("agent", r.Token(r.t, home.Agent))
	connection, err := net.Dial("tcp", request.URL.Host)
	gt.Must(r.t, err)
	defer connection.Close()
	gt.Must(r.t, request.Write(connection))
	whileHeld()
	gt.Must(r.t, connection.(*net.TCPConn).CloseWrite())
	_, err = io.ReadAll(connection)
	gt.Must(r.t, err)
}

func TestAHeldTransactionFollowsTheOperator(t *testing.T) {
	t.Parallel()
	r := startHolding(t, longHold)
	replies := make(chan reply, 2)

	// Of a call and its retry, one is held.
	first, hash := r.signed(0, pay(2))
	r.sendAside(first, replies)
	r.sendAside(first, replies)
	id := r.expectStopped(<-replies, verdict.Review, "spend-limit")
	r.awaitReviews(1)
	r.expectRelayed()
	r.decide(id, true)
	r.expectResult(<-replies, hash)
	r.expectRelayed(first)

	second, hash := r.signed(1, pay(3))
	r.sendAndLeave(second, func() { id = r.awaitReviews(2)[0] })
	r.decide(id, true)
	r.expectResult(r.ask(call(sendRaw, second))[0], hash)
	r.expectRelayed(second)

	denied, _ := r.signed(2, pay(4))
	r.sendAside(denied, replies)
	r.decide(r.awaitReviews(3)[0], false)
	id = r.expectStopped(<-replies, verdict.Reject, "operator-denied")
	retried, _ := r.signed(3, pay(4))
	for _, raw := range []string{denied, retried} {
		if again := r.expectStopped(r.ask(call(sendRaw, raw))[0], verdict.Reject, "operator-denied"); again != id {
			t.Errorf("a retry gets the verdict %s, and not the denial", again)
		}
	}
	r.expectRelayed()
}

func TestAHoldRunsOut(t *testing.T) {
	t.Parallel()
	r := startHolding(t, "50ms")
	raw, _ := r.signed(0, pay(2))
	r.expectStopped(r.ask(call(sendRaw, raw))[0], verdict.Review, "spend-limit")
	r.expectRelayed()
}

func TestHoldsLeaveRoomAndEndWithTheDaemon(t *testing.T) {
	t.Parallel()
	const maxHolds = 64 // as the manual says
	r := startHolding(t, longHold)
	large, _ := r.signed(0, pay(2))
	r.expectStopped(r.ask(call(sendRaw, large) + strings.Repeat(" ", 32<<10))[0], verdict.Review, "spend-limit")

	replies := make(chan reply, maxHolds+1)
	for i := range maxHolds + 1 {
		payment := pay(2)
		payment.To[0] = byte(i)
		payment.To[10]++
		raw, _ := r.signed(0, payment)
		r.sendAside(raw, replies)
	}
	r.expectStopped(<-replies, verdict.Review, "spend-limit")
	small, hash := r.signed(0, pay(1))
	r.expectResult(r.ask(call(sendRaw, small))[0], hash)
	if len(replies) > 0 {
		t.Errorf("%d more calls were not held", len(replies))
	}

	gt.Must(t, r.Stop())
	for range maxHolds {
		r.expectStopped(<-replies, verdict.Review, "spend-limit")
	}
	r.expectRelayed(small)
}
