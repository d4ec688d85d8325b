package mempool_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
	"github.com/gorilla/websocket"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/watchers"
)

const arbitrum = 42161

// listener is one connection to the stand-in for a feed relay.
type listener struct {
	*websocket.Conn
	request *http.Request
}

func startFeed(t *testing.T) (*chain.Network, func() listener) {
	listeners := make(chan listener, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Arbitrum-Feed-Client-Version") != "2" {
			http.Error(w, "missing feed client version", http.StatusBadRequest)
		} else if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			listeners <- listener{conn, r}
		}
	}))
	t.Cleanup(server.Close)
	n := network(server.URL)
	n.ID = arbitrum
	n.Stack = chain.Arbitrum
	n.Feed = "ws://user:secret-key@" + server.Listener.Addr().String() + "/feed"
	return n, func() listener {
		t.Helper()
		select {
		case l := <-listeners:
			t.Cleanup(func() { _ = l.Close() })
			return l
		case <-time.After(ample):
			t.Fatal("nobody connected")
			return listener{}
		}
	}
}

func frame(number, kind int, at time.Time, l2 []byte) []byte {
	encoded, _ := json.Marshal(l2)
	return fmt.Appendf(nil, `{"version":1,"messages":[{"sequenceNumber":%d,"message":{"message":`+
		`{"header":{"kind":%d,"blockNumber":1,"timestamp":%d,`+
		`"requestId":null,"baseFeeL1":null},"l2Msg":%s},"delayedMessagesRead":1},"signatureV2":null}]}`, number, kind, at.Unix(), encoded)
}

func single(tx *types.Transaction) []byte {
	raw, _ := tx.MarshalBinary()
	return append([]byte{4}, raw...)
}

func batch(messages ...[]byte) []byte {
	packed := []byte{3}
	for _, message := range messages {
		packed = append(binary.BigEndian.AppendUint64(packed, uint64(len(message))), message...)
	}
	return packed
}

func TestRecordedFeedFrame(t *testing.T) {
	t.Parallel()
	recorded := reference.Read(t, "chains/arbitrum-feed-25757171.json")
	n, accept := startFeed(t)
	r := newRig(t, n, common.HexToAddress("0xbb1108aad51d556202f7fe85e0bc3f76d61611c8")).start()
	must(t, accept().WriteMessage(websocket.TextMessage, recorded))
	tx := r.expect(common.HexToHash("0xc6815a7c7d7d07afb24a1d771e8b49a1e5b033b543cce3e6cd29519b444924c7"))
	if tx.Type != 2 || len(tx.Input) != 100 || tx.To == nil || tx.Gas == nil || tx.MaxFeePerGas == nil {
		t.Errorf("got %+v", tx)
	}
	r.expectHealth(watchers.Watching, "only after they are ordered, by the sequencer feed")
}

func TestFeedUnpacksBatchesAndResumes(t *testing.T) {
	t.Parallel()
	n, accept := startFeed(t)
	n.MaxHeadAge = time.Minute
	r := newRig(t, n, wallet.Address).start()
	a := sign(t, arbitrum, wallet, 1)
	b := sign(t, arbitrum, wallet, 2)
	c := sign(t, arbitrum, wallet, 3)
	never := single(sign(t, arbitrum, wallet, 0))
	tooDeep := never
	now := time.Now()
	for range 17 {
		tooDeep = batch(tooDeep)
	}
	otherChain := single(sign(t, 1, wallet, 0))
	otherSender := single(sign(t, arbitrum, faucet, 0))
	first := accept()
	_, password, _ := first.request.BasicAuth()
	if password != "secret-key" || first.request.Header["Arbitrum-Requested-Sequence-Number"] != nil {
		t.Errorf("the first request has %v", first.request.Header)
	}
	for _, text := range [][]byte{
		[]byte(`{"version":1,"confirmedSequenceNumberMessage":{"sequenceNumber":3}}`),
		frame(5, 3, now.Add(-time.Hour), never),
		frame(6, 12, now, never),
		frame(7, 3, now, tooDeep),
		frame(8, 3, now, batch(never)[:40]),
		frame(9, 3, now, batch(otherChain, []byte{4, 0xff}, []byte{9}, nil, single(a), otherSender, batch(single(b)))),
	} {
		must(t, first.WriteMessage(websocket.TextMessage, text))
	}
	r.expect(a.Hash(), b.Hash())
	must(t, first.Close())

	second := accept()
	if from := second.request.Header.Get("Arbitrum-Requested-Sequence-Number"); from != "10" {
		t.Errorf("it resumes at %q, want 10", from)
	}
	must(t, second.WriteMessage(websocket.TextMessage, frame(10, 3, now, batch(single(b), single(c)))))
	r.expect(c.Hash())
	r.expectNothing()
}

func TestSilentFeedIsBlindness(t *testing.T) {
	t.Parallel()
	n, _ := startFeed(t)
	n.MaxHeadAge = time.Minute
	n.BlindAfter = 100 * time.Millisecond
	status := newRig(t, n, wallet.Address).start().expectHealth(watchers.Blind, "gone silent")
	if strings.Contains(status.Detail, "secret-key") {
		t.Errorf("the key shows in %q", status.Detail)
	}
}

func TestFloodOfSafeExecutionsDoesNotDelayAWallet(t *testing.T) {
	t.Parallel()
	n, accept := startFeed(t)
	safe := common.Address{0x5a}
	release := make(chan struct{})
	r := newRig(t, n, safe, wallet.Address)
	r.before = func(ctx context.Context, tx chain.Transaction) error {
		if tx.From != wallet.Address {
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return nil
	}
	r.start()
	execute := devnet.Calldata("execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
		faucet.Address, common.Big1, []byte{}, uint8(0), common.Big0, common.Big0, common.Big0,
		common.Address{}, common.Address{}, []byte{1})
	var flood [][]byte
	for i := range 300 {
		key := devnet.NewAccount(fmt.Sprint("stranger ", i)).Key
		tx := types.MustSignNewTx(key, types.LatestSignerForChainID(big.NewInt(arbitrum)), &types.LegacyTx{To: &safe, Data: execute})
		flood = append(flood, single(tx))
	}
	own := sign(t, arbitrum, wallet, 1)
	must(t, accept().WriteMessage(websocket.TextMessage, frame(1, 3, time.Now(), batch(append(flood, single(own))...))))
	r.expect(own.Hash())
	close(release)
	eventually(t, "256 executions are reported", func() bool { return len(r.got) >= 256 })
	// Nothing signals that no more will come, so any that would are given some time.
	time.Sleep(5 * n.Poll)
	if len(r.got) != 256 {
		t.Errorf("%d executions were kept, want 256", len(r.got))
	}
}
