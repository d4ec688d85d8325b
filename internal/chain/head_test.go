package chain_test

import (
	"math"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// stuckAt relays to a node whose head stays the present one, and claims the given time for it.
func stuckAt(t *testing.T, node gt.Node, seconds uint64) *relay.Relay {
	t.Helper()
	header, err := node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)
	var fields map[string]any
	gt.Must(t, json.Unmarshal(gt.JSON(t, header), &fields))
	fields["timestamp"] = hexutil.Uint64(seconds)
	answer := relay.Result(string(gt.JSON(t, fields)))
	endpoint := relay.Start(t, node.URL)
	endpoint.OnCall(func(call *relay.Call) string {
		if call.IsForHead() {
			return answer
		}
		return ""
	})
	return endpoint
}

func secondsFromNow(d time.Duration) uint64 { return uint64(time.Now().Add(d).Unix()) }

func TestTheNewestHeadAmongEndpointsIsTaken(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	stuck := stuckAt(t, node, secondsFromNow(-80*time.Second))
	fresh := relay.Start(t, node.URL)
	node.Mine()
	height, err := node.BlockNumber(t.Context())
	gt.Must(t, err)
	client := clientOf(stuck.URL, fresh.URL)
	client.Network.MaxHeadAge = 90 * time.Second

	state := newest(t, client)
	if uint64(state.Head.Number) != height {
		t.Fatalf("got block %d, want %d", state.Head.Number, height)
	}
	_, err = state.Account(t.Context(), devnet.Wallet.Address)
	gt.Must(t, err)
	toStuck := len(stuck.Take())
	toFresh := len(fresh.Take())
	if toStuck != 1 || toFresh != 2 {
		t.Errorf("%d requests went to the stuck endpoint and %d to the other, want 1 and 2", toStuck, toFresh)
	}
}

func TestAnEndpointThatHangsDoesNotHoldUpARecentHead(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	hanging := relay.Start(t, node.URL)
	release := make(chan struct{})
	defer close(release)
	hanging.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		<-release
		return true
	})
	client := clientOf(hanging.URL, stuckAt(t, node, secondsFromNow(0)).URL)
	readMany(t, client)
	if usage := client.Usage()[0]; usage.Calls > 0 {
		t.Errorf("the client waited for the endpoint that hangs: %+v", usage)
	}
}

func TestAnEndpointThatWasLateIsNotWaitedForAgain(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	afterAMissedSlot := secondsFromNow(-20 * time.Second)
	slow := stuckAt(t, node, afterAMissedSlot)
	release := make(chan struct{})
	defer close(release)
	slow.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		// This delay is what is under test: it makes the endpoint late.
		time.Sleep(time.Second)
		return false
	})
	client := clientOf(stuckAt(t, node, afterAMissedSlot).URL, slow.URL)
	newest(t, client)
	answered := client.Usage()[1].Calls
	slow.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		<-release
		return true
	})
	newest(t, client)
	if usage := client.Usage()[1]; usage.Calls > answered {
		t.Errorf("the client waited for the slow endpoint: %+v", usage)
	}
}

func TestAHeadFromTheFutureIsRefused(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	for _, seconds := range []uint64{secondsFromNow(time.Hour), math.MaxInt64, math.MaxUint64} {
		client := clientOf(stuckAt(t, node, seconds).URL)
		client.Network.MaxHeadAge = 90 * time.Second
		if _, err := client.Head(t.Context()); err == nil || !strings.Contains(err.Error(), "in the future") {
			t.Errorf("a head of time %d: %v", seconds, err)
		}
	}
}

func TestAPanicInTheHeadFetchIsAnError(t *testing.T) {
	client := clientOf(gt.StartNode(t, devnet.Options{}).URL)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GetConn: func(string) { panic("a bug") }})
	if _, err := client.Head(ctx); err == nil || !strings.Contains(err.Error(), "internal error") {
		t.Errorf("got %v", err)
	}
	readMany(t, client)
}
