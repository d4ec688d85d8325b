package daemon_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/mcp"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func backUp(t *testing.T, guard *gt.Guard) *bytes.Buffer {
	t.Helper()
	var backup bytes.Buffer
	guard.BackUp(t, &backup)
	return &backup
}

// loseAndRestore stops a guard, deletes its store, and restores a backup in its home.
func loseAndRestore(t *testing.T, guard *gt.Guard, backup io.Reader) {
	t.Helper()
	gt.Must(t, guard.Stop())
	gt.Must(t, os.Remove(guard.Home.StorePath()))
	gt.Must(t, os.RemoveAll(guard.Home.NATSDir()))
	_, err := daemon.Restore(t.Context(), guard.Home, backup)
	gt.Must(t, err)
}

func getAsOperator[T any](t *testing.T, guard *gt.Guard, path string, query map[string][]string) (value T) {
	t.Helper()
	answer, err := guard.Client(t, home.Operator).Get(t.Context(), path, query)
	gt.Must(t, err)
	gt.Must(t, json.Unmarshal(answer, &value))
	return value
}

func TestARestoredGuardWaitsForItsWatchersAndItsOperator(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	const limit = "{asset: native, per_day: 10}"
	config := gt.LocalConfig(node.URL, limit) + "gate: {enabled: true}\n"
	pay := func(ether int64) gt.Tx { return gt.Tx{To: friend, Value: devnet.Units(ether, 18)} }
	proceed := func(guard *gt.Guard, role home.Role) error {
		_, err := guard.Client(t, role).Post(t.Context(), "/v1/proceed", nil)
		return err
	}
	guard := gt.Start(t, config)
	backedUp := guard.Check(t, pay(1))
	backup := backUp(t, guard)
	node.Mined(t, pay(5))
	loseAndRestore(t, guard, backup)

	guard = gt.StartIn(t, guard.Home, gt.LocalConfig("http://127.0.0.1:1", limit))
	if err := proceed(guard, home.Operator); err == nil || !strings.Contains(err.Error(), "not caught up") {
		t.Errorf("with the node down: %v", err)
	}
	gt.Must(t, guard.Stop())

	guard = gt.StartIn(t, guard.Home, config)
	held := guard.Check(t, pay(2))
	gt.Expect(t, held, verdict.Review, "store-restored")
	if getAsOperator[verdict.Status](t, guard, "/v1/verdicts/"+backedUp.ID, map[string][]string{"state": {"true"}}).Authorises {
		t.Error("a verdict from the backup is offered for use, though it may have been used or revoked since")
	}
	if answer := relayThroughGate(t, guard, pay(1), 1); !strings.Contains(answer, "store-restored") {
		t.Errorf("under a verdict from the backup, the gate answers %s", answer)
	}
	_, err := guard.Client(t, home.Operator).Settle(t.Context(), held.ID, true)
	gt.Must(t, err)
	if answer := relayThroughGate(t, guard, pay(2), 1); !strings.Contains(answer, `"result"`) {
		t.Errorf("under the operator's approval, the gate answers %s", answer)
	}

	if proceed(guard, home.Agent) == nil {
		t.Error("an agent can end the hold")
	}
	gt.Must(t, proceed(guard, home.Operator))
	gt.Must(t, guard.Stop())
	guard = gt.StartIn(t, guard.Home, config)
	gt.Expect(t, guard.Check(t, pay(3)), verdict.Review, "spend-limit")
	gt.Expect(t, guard.Check(t, pay(1)), verdict.Safe)
}

func relayThroughGate(t *testing.T, guard *gt.Guard, tx gt.Tx, nonce uint64) string {
	t.Helper()
	signed := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(devnet.Units(1337, 0)), &types.DynamicFeeTx{
		Nonce: nonce, To: &tx.To, Value: tx.Value, Gas: 21_000, GasTipCap: devnet.Units(1, 9), GasFeeCap: devnet.Units(3, 9),
	})
	raw, err := signed.MarshalBinary()
	gt.Must(t, err)
	call := map[string]any{"jsonrpc": "2.0", "id": 1, "method": "eth_sendRawTransaction", "params": []hexutil.Bytes{raw}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, guard.URL+"/rpc/local", bytes.NewReader(gt.JSON(t, call)))
	gt.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+guard.Token(t, home.Agent))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	gt.Must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	gt.Must(t, err)
	return string(answer)
}

func TestARestoreEndsEveryDelegation(t *testing.T) {
	t.Parallel()
	config := localConfig(t)
	grant := func(guard *gt.Guard) (granted authority.Grant) {
		consent := authority.Consent{Holder: "did:key:z6MkujU4yduUZZ3rsfQGKa1wW5hxzVYuDTMAqhoTtVqbXG9Q", Scopes: mcp.Scopes()}
		answer, err := guard.Client(t, home.Operator).Post(t.Context(), "/v1/delegations", gt.JSON(t, consent))
		gt.Must(t, err)
		gt.Must(t, json.Unmarshal(answer, &granted))
		return granted
	}
	guard := gt.Start(t, config)
	inBackup := grant(guard)
	backup := backUp(t, guard)
	afterBackup := grant(guard)
	loseAndRestore(t, guard, backup)

	guard = gt.StartIn(t, guard.Home, config)
	if grants := getAsOperator[authority.Book](t, guard, "/v1/delegations", nil).Grants; len(grants) != 1 || !grants[0].Revoked {
		t.Errorf("the backup's grant holds, or is gone: %d grants", len(grants))
	}
	afterRestore := grant(guard)

	// Others who are shown a credential go by the published list.
	published := getAsOperator[struct{ CredentialSubject struct{ EncodedList string } }](t, guard, authority.StatusListPath, nil)
	encoded := strings.TrimPrefix(published.CredentialSubject.EncodedList, "u")
	packed, err := gzip.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(encoded)))
	gt.Must(t, err)
	bits, err := io.ReadAll(packed)
	gt.Must(t, err)
	isRevoked := func(granted authority.Grant) bool { return bits[granted.Index/8]&(0x80>>(granted.Index%8)) != 0 }
	if !isRevoked(inBackup) || !isRevoked(afterBackup) || isRevoked(afterRestore) {
		t.Errorf("revoked: %t, %t and %t, want all but the last", isRevoked(inBackup), isRevoked(afterBackup), isRevoked(afterRestore))
	}
}
