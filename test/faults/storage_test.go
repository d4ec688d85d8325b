//go:build linux

package faults

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// refusesAgents wants every interface to give the agent's token the cause, while the operator and the watchers go on.
func (r *rig) refusesAgents(cause string) {
	r.Helper()
	request := string(gt.JSON(r, light))
	signed, err := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(devnet.Units(1337, 0)), &types.DynamicFeeTx{
		To: &friend, Gas: 21_000, GasTipCap: devnet.Units(1, 9), GasFeeCap: devnet.Units(3, 9),
	}).MarshalBinary()
	gt.Must(r, err)
	const call = `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`
	for path, body := range map[string]string{
		"/v1/check":  request,
		"/mcp":       fmt.Sprintf(call, "tools/call", `{"name":"clear_sign_payload","arguments":`+request+`}`),
		"/a2a":       fmt.Sprintf(call, "SendMessage", `{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"data":`+request+`}]}}`),
		"/rpc/local": fmt.Sprintf(call, "eth_sendRawTransaction", fmt.Sprintf(`["%#x"]`, signed)),
	} {
		if err := says(errors.New(r.postAsAgent(path, body)), cause); err != nil {
			r.Errorf("%s: %.600s", path, err)
		}
	}
	_, err = r.ask(r.Context(), r.overNATS, r.newNote(good), light)
	if err := says(err, cause); err != nil {
		r.Errorf("NATS: %v", err)
	}
	_, err = r.client(home.Operator).Check(r.Context(), []byte(request))
	gt.Must(r, err)
	r.timeAlert()
}

func (r *rig) postAsAgent(path, body string) string {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, r.last.http+path, strings.NewReader(body))
	gt.Must(r, err)
	request.Header.Set("Authorization", "Bearer "+r.tokens[home.Agent])
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("A2A-Version", "1.0")
	response, err := http.DefaultClient.Do(request)
	gt.Must(r, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	gt.Must(r, err)
	return string(answer)
}

func TestATokenStoresOnlySoMuchInADay(t *testing.T) {
	t.Parallel()
	const cause = "stored its limit for today"
	r := twoWallets(t, t.TempDir(), "storage: {per_day_mib: 1}")
	first, err := r.ask(t.Context(), r.overHTTP, "first", light)
	gt.Must(t, err)

	// They all arrive while the day is still empty, so only a check at the commit can stop them.
	const requests, size = 20, 100_000
	large := light
	large.Data = make([]byte, size)
	ended := make(chan error)
	for range requests {
		go func() {
			_, err := r.ask(t.Context(), r.overHTTP, r.newNote(good), large)
			ended <- err
		}()
	}
	stored := 0
	for range requests {
		err := <-ended
		if err == nil {
			stored++
		} else if err := says(err, cause); err != nil {
			t.Error(err)
		}
	}
	// A verdict holds the data in hex, and the last one may pass the limit.
	if stored == 0 || (stored-1)*2*size > 1<<20 {
		t.Errorf("%d of the large requests were stored", stored)
	}

	r.kill()
	r.start()
	r.refusesAgents(cause)
	r.awaitOneAlert("storage-limit")
	again, err := r.ask(t.Context(), r.overHTTP, "first", light)
	gt.Must(t, err)
	if again.ID != first.ID {
		t.Errorf("a repeat got verdict %s, not %s", again.ID, first.ID)
	}
}

// No disk has that much room, so this needs no privilege. TestFullDisk fills a real one.
func TestALowDiskRefusesAgentsFirst(t *testing.T) {
	t.Parallel()
	r := twoWallets(t, t.TempDir(), "storage: {min_free_mib: 1000000000}")
	r.awaitOneAlert("disk-low")
	r.kill()
	r.start()
	r.refusesAgents("disk is nearly full")
	r.awaitOneAlert("disk-low")
	r.until(time.Now(), "/readyz to fail", func() error {
		_, err := read[any](r, "/readyz", nil)
		return says(err, "503")
	})
}
