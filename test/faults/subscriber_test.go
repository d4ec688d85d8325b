//go:build linux

package faults

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The checks run while the subscribers are stuck, as none of them may hold up anyone else.
func TestSubscribersThatNeverRead(t *testing.T) {
	t.Parallel()
	var delivered sync.Map
	wakes := make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		select {
		case <-wakes:
			delivered.Store(request.Header.Get("webhook-id"), true)
		case <-request.Context().Done():
		}
	}))
	t.Cleanup(hook.Close)
	r := loaded(t, t.TempDir(), fmt.Sprintf("notify: [{kind: webhook, url: %q, secret: whsec_%s}]", hook.URL, strings.Repeat("a", 32)))

	r.deafSubscription("clearwatch.>")
	r.deafSubscription("_INBOX.deaf")
	r.idleConsumers("_INBOX.deaf")
	r.deafConsole()
	// The flood is more than the sockets hold.
	r.flood(sized(8, 24) << 20)
	r.endure()
	r.check("subscribers that never read", time.Now())

	owed := all[verdict.Alert](r, "/v1/alerts")
	close(wakes)
	for _, alert := range slices.Backward(owed) {
		r.until(time.Now(), "the webhook to get the next that it is owed", func() error {
			if _, ok := delivered.Load(alert.ID); !ok {
				return fmt.Errorf("it lacks %s, of %d", alert.ID, len(owed))
			}
			return nil
		})
	}
	r.last.stop(t)
}

// deafSubscription speaks NATS by hand, since a client library always empties its socket.
func (r *rig) deafSubscription(subject string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.last.nats, "nats://"))
	gt.Must(r, err)
	r.Cleanup(func() { _ = conn.Close() })
	const greeting = "CONNECT {\"user\":\"subscriber\",\"pass\":%q,\"verbose\":false,\"headers\":true}\r\nSUB %s 1\r\nPING\r\n"
	_, err = fmt.Fprintf(conn, greeting, r.tokens[home.Subscriber], subject)
	gt.Must(r, errors.Join(err, conn.(*net.TCPConn).SetReadBuffer(4096)))
	for lines := bufio.NewScanner(conn); lines.Text() != "PONG"; {
		if !lines.Scan() || strings.HasPrefix(lines.Text(), "-ERR") {
			r.Fatalf("subscribing: %s, %v", lines.Text(), lines.Err())
		}
	}
}

// idleConsumers makes one that never pulls, and one that is pushed to and acknowledges nothing.
func (r *rig) idleConsumers(inbox string) {
	conn, err := r.connect(home.Subscriber)
	gt.Must(r, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	gt.Must(r, err)
	_, pullErr := js.CreateConsumer(r.Context(), "VERDICTS", jetstream.ConsumerConfig{Durable: "idle"})
	_, pushErr := js.CreatePushConsumer(r.Context(), "VERDICTS", jetstream.ConsumerConfig{Durable: "deaf", DeliverSubject: inbox})
	gt.Must(r, errors.Join(pullErr, pushErr))
}

// keepsConsumers wants the one that never pulls to be still there, and owed every verdict.
func (r *rig) keepsConsumers() {
	r.Helper()
	conn, err := r.connect(home.Subscriber)
	gt.Must(r, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	gt.Must(r, err)
	consumer, err := js.Consumer(r.Context(), "VERDICTS", "idle")
	gt.Must(r, err)
	if consumer.CachedInfo().NumPending < r.verdictStream.seq {
		r.Errorf("a consumer is owed %d of %d verdicts", consumer.CachedInfo().NumPending, r.verdictStream.seq)
	}
}

// deafConsole opens the console's live feed, and reads only its header.
func (r *rig) deafConsole() {
	status, err := read[api.Status](r, "/v1/status", nil)
	gt.Must(r, err)
	request, err := http.NewRequest(http.MethodGet, r.last.http+"/changes", nil)
	gt.Must(r, err)
	request.Header.Set(console.SessionHeader, gt.ConsoleKey(r, status.Console))
	response, err := http.DefaultClient.Do(request)
	gt.Must(r, err)
	r.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		r.Fatalf("the console answers %s", response.Status)
	}
}

// flood has large requests judged, until their verdicts come to about size bytes.
func (r *rig) flood(size int) {
	r.Helper()
	tx := gt.Tx{To: outlaw, Data: make([]byte, 100<<10), DryRun: true}
	for size > 0 {
		_, err := r.ask(r.Context(), r.overHTTP, r.newNote(bad), tx)
		gt.Must(r, err)
		// A verdict holds the data in hex.
		size -= 2 * len(tx.Data)
	}
}
