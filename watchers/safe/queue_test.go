package safe_test

import (
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	contracts "github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

func TestQueueIsProposedInNonceOrder(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	must(w.safe.Execute(t.Context(), w.pay(0, 1)))
	w.sign(w.pay(4, 40), w.pay(3, 30), w.pay(3, 31), w.pay(2, 20), w.pay(1, 10), w.pay(0, 2))
	w.watch()
	w.expect("10 [] []", "20 [10] []", "30 [10 20] [31]", "31 [10 20] [30]", "40 [10 20] []")
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "every 20ms")
	w.idle()

	w.service.Delete(must(w.safe.Hash(t.Context(), w.pay(3, 31))))
	w.expect("30 [10 20] []", "40 [10 20 30] []")
	w.service.Delete(must(w.safe.Hash(t.Context(), w.pay(2, 20))))
	w.expect("30 [10] []", "40 [10] []")

	// The service has not noticed this, and the chain decides.
	must(w.safe.Execute(t.Context(), w.pay(1, 10)))
	w.expect("30 [] []", "40 [] []")
	w.node.Mine()
	w.expect("30 [] []", "40 [] []")
	w.idle()
}

func TestJudgesAgainBetweenPolls(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	w.sign(w.pay(0, 10))
	w.run(w.configure(w.chain("local", w.node, w.url), fmt.Sprintf("{address: %q, poll: 1h}", w.safe.Address)))
	w.expect("10 [] []")
	w.node.Mine()
	w.expect("10 [] []")
	w.expectHealth(1337, "Safe "+w.safe.Address.Hex(), watchers.Watching, "every 1h")
	if used := w.service.Used(); used != 2 {
		t.Errorf("one poll took %d requests", used)
	}
}

func TestStatedHashIsPassedOn(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	w.service.Propose(w.pay(0, 10), common.Hash{1}, owner.Key)
	w.watch()
	w.await(func() (bool, any) { return len(w.told()) == 1, w.told() })
	w.locked(func() {
		if tx := w.proposed[0].SafeTx; *tx.StatedHash != (common.Hash{1}) || tx.Safe != w.safe.Address {
			t.Errorf("proposed %+v", tx)
		}
	})
}

func TestFloodHidesNothingSigned(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	flood := func(from, to int64) {
		for value := from; value < to; value++ {
			w.service.Propose(w.pay(0, value), common.BigToHash(big.NewInt(value)))
		}
	}
	flood(1000, 1250)
	w.sign(w.pay(0, 10), w.pay(1, 20))
	w.watch()
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "unsigned proposals are too many")
	if told := w.told(); len(told) != 12 || !slices.Contains(told, "10 [] []") || !slices.Contains(told, "20 [10] []") {
		t.Errorf("want ten unsigned proposals, and the signed ones untouched by them; got %v", told)
	}

	// Nor do new ones in the place of the old cause more verdicts.
	for value := range int64(250) {
		w.service.Delete(common.BigToHash(big.NewInt(1249 - value)))
	}
	flood(2000, 2050)
	w.sign(w.pay(2, 30))
	w.await(func() (bool, any) { return slices.Contains(w.told(), "30 [10 20] []"), w.told() })
	if slices.ContainsFunc(w.told(), func(told string) bool { return strings.HasPrefix(told, "200") }) {
		t.Errorf("the second flood was judged: %v", w.told())
	}
}

func TestLongQueueIsPagedAndBounded(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	for nonce := range int64(301) {
		w.service.Propose(w.pay(uint64(nonce), nonce), common.BigToHash(big.NewInt(nonce)), owner.Key)
	}
	w.watch()
	w.expectHealth(1337, "Safe treasury", watchers.Failing, "more than 300 signed proposals")
	if told := w.told(); len(told) != 300 || !strings.HasPrefix(told[299], "299 [0 1 2 ") || !strings.HasSuffix(told[299], " 31] []") {
		t.Errorf("%d were proposed, the last as %s", len(told), told[len(told)-1])
	}
}

func TestFailedProposalHoldsUpNoOther(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	w.sign(w.pay(0, 10), w.pay(1, 20))
	w.refuse = func(r verdict.Request) error {
		if r.Subject.SafeTx.Nonce.Sign() == 0 {
			return errors.New("the pipeline is busy")
		}
		return nil
	}
	w.watch()
	w.expect("20 [10] []")
	w.expectHealth(1337, "Safe treasury", watchers.Failing, "the pipeline is busy")
	w.locked(func() { w.refuse = nil })
	w.expect("10 [] []")
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "")
}

func TestUnreadableItemsAreAlertedOnce(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	broken := w.pay(0, 10)
	broken.Operation = 7
	w.service.Propose(broken, common.Hash{1}, owner.Key)
	w.sign(w.pay(1, 20))
	w.intercept = func(out http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/messages/") {
			fmt.Fprintf(out, `{"results":[7,{"messageHash":%q,"message":{"types":5}}]}`, common.Hash{2})
		}
		return strings.HasSuffix(r.URL.Path, "/messages/")
	}
	for range 2 {
		stop := w.watch()
		w.expect("20 [] []")
		w.idle()
		stop()
	}
	w.expectAlerts("ambiguous-encoding", "ambiguous-encoding", "ambiguous-encoding")
}

func TestMessages(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	age := time.Hour
	post := func(content any, digest []byte) {
		age -= time.Minute
		hash := contracts.MessageHash(w.safe.Address, common.Hash(digest), 1337, "1.4.1")
		w.service.ProposeMessage(w.safe.Address, gt.JSON(t, content), hash, time.Now().Add(-age), owner.Key)
	}
	typed := `{"primaryType":"Vote","domain":{"name":"DAO"},"message":{"choice":"1"},
		"types":{"EIP712Domain":[{"name":"name","type":"string"}],"Vote":[{"name":"choice","type":"uint256"}]}}`
	var data apitypes.TypedData
	gt.Must(t, json.Unmarshal([]byte(typed), &data))
	digest, _, err := apitypes.TypedDataAndHash(data)
	gt.Must(t, err)

	post(`"hello"`, accounts.TextHash([]byte("hello")))
	post(`"0x6869"`, accounts.TextHash([]byte("0x6869")))
	post(`"0x6869"`, accounts.TextHash([]byte("hi")))
	post(typed, digest)
	post(`"harmless"`, digest)
	post(strings.Replace(typed, `"1"`, `"2"`, 1), digest)
	age = 8 * 24 * time.Hour
	post(`"old"`, accounts.TextHash([]byte("old")))

	w.watch()
	w.await(func() (bool, any) { return len(w.told()) == 4, w.told() })
	w.locked(func() {
		for _, p := range w.proposed {
			if *p.From != w.safe.Address {
				t.Errorf("a message is from %s", p.From)
			}
		}
	})
	w.expect(`"hello"`, `"0x6869"`, `"hi"`, "typedData")
	w.idle()
	w.expectAlerts("safe-hash-mismatch", "safe-hash-mismatch")
}

func approving(s *devnet.Safe, nonce uint64, value int64, at *devnet.Safe, hash common.Hash) *verdict.SafeTx {
	return s.Tx(nonce, at.Address, big.NewInt(value), devnet.Calldata("approveHash(bytes32)", hash))
}

func TestApprovedHashesAreFollowed(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	other := w.newSafe()
	// Each approves the one before, and the first is too deep.
	hash := w.queue(other, other.Tx(0, friend, big.NewInt(1), nil))
	for value := range int64(3) {
		hash = w.queue(other, approving(other, 0, value+2, other, hash))
	}
	late := other.Tx(0, friend, big.NewInt(7), nil)
	var packed []byte
	for _, approved := range []common.Hash{hash, must(other.Hash(t.Context(), late))} {
		data := devnet.Calldata("approveHash(bytes32)", approved)
		length := chain.NumberWord(big.NewInt(int64(len(data))))
		packed = slices.Concat[[]byte](packed, []byte{0}, other.Address[:], chain.NumberWord(common.Big0), length, data)
	}
	batch := w.safe.Tx(0, friend, big.NewInt(10), devnet.Calldata("multiSend(bytes)", packed))
	batch.Operation = 1
	w.sign(batch)

	w.watch()
	w.expect("2 [] []", "3 [] []", "4 [] []", "10 [] []")
	w.expectHealth(1337, "Safe treasury", watchers.Watching, "")
	w.queue(other, late)
	w.expect("2 [] []", "3 [] []", "4 [] []", "7 [] []", "10 [] []")

	// Once their nonce is used they can do nothing.
	must(other.Execute(t.Context(), late))
	w.expect("10 [] []")
}

func TestApprovedTransactionKeepsItsPlace(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	other := w.newSafe()
	w.queue(other, other.Tx(0, friend, big.NewInt(1), nil), owner.Key)
	hash := w.queue(other, other.Tx(1, friend, big.NewInt(2), nil), owner.Key)
	w.sign(approving(w.safe, 0, 10, other, hash))
	w.watch(listing("other", other.Address))
	want := []string{"1 [] []", "10 [] []", "2 [1] []", "2 [1] []"}
	w.await(func() (bool, any) { return slices.Equal(slices.Sorted(slices.Values(w.told())), want), w.told() })
}

func TestServiceCannotSwapAnApprovedTransaction(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	other := w.newSafe()
	approved := common.Hash{1}
	harmless := w.queue(other, other.Tx(0, friend, big.NewInt(1), nil))
	w.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		r.URL.Path = strings.Replace(r.URL.Path, approved.Hex(), harmless.Hex(), 1)
		return false
	}
	w.sign(approving(w.safe, 0, 10, other, approved))
	w.watch()
	w.await(func() (bool, any) { return len(w.told()) == 2, w.told() })
	w.locked(func() {
		if stated := *w.proposed[0].SafeTx.StatedHash; stated != approved {
			t.Errorf("the rules would hold it to %s, which is not the hash that is approved", stated)
		}
	})
}

func TestMessageThatSignsForAnotherSafe(t *testing.T) {
	w := newWorld(t, safeservice.Options{})
	other := w.newSafe()
	tx := other.Tx(0, friend, big.NewInt(5), nil)
	var fields []apitypes.Type
	for field := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(contracts.TxType, "SafeTx("), ")"), ",") {
		kind, name, _ := strings.Cut(field, " ")
		fields = append(fields, apitypes.Type{Name: name, Type: kind})
	}
	typed := fmt.Appendf(nil, `{"primaryType":"SafeTx","domain":{"chainId":1337,"verifyingContract":%q},"types":{"SafeTx":%s,
		"EIP712Domain":[{"name":"chainId","type":"uint256"},{"name":"verifyingContract","type":"address"}]},
		"message":{"to":%q,"value":5,"data":"0x","operation":0,"safeTxGas":0,"baseGas":0,"gasPrice":0,
		"gasToken":%[4]q,"refundReceiver":%[4]q,"nonce":0}}`,
		other.Address.Hex(), gt.JSON(t, fields), friend.Hex(), common.Address{}.Hex())
	hash := contracts.MessageHash(w.safe.Address, must(other.Hash(t.Context(), tx)), 1337, "1.4.1")
	w.service.ProposeMessage(w.safe.Address, typed, hash, time.Now(), owner.Key)
	w.watch()
	w.expect("5 [] []")
	must(other.Execute(t.Context(), tx))
	w.idle()
	w.expectAlerts()
}
