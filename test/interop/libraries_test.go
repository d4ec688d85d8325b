//go:build interop

package interop

import (
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// toolOutput is a request as a tool prints it, and one thing that the same tool says of it.
type toolOutput struct {
	Text string

	Unsigned string      // the transaction, serialized
	TxHash   common.Hash // of a signed transaction
	Digest   common.Hash // of a signature
	CallData string      // of a batch's first call
	Problem  string      // where the output lacks something that is signed
}

func (want toolOutput) expect(t *testing.T, guard *gt.Guard, signer common.Address) {
	t.Helper()
	v, problem := asker(askByHTTP).ask(t, guard, want.Text)
	if v == nil || want.Problem != "" {
		if want.Problem == "" || !strings.Contains(problem, want.Problem) {
			t.Errorf("%s\ngives the problem %q, want %q", want.Text, problem, want.Problem)
		}
		return
	}
	var isSame bool
	switch {
	case want.Unsigned != "":
		isSame = reflect.DeepEqual(v.Subject, guard.Check(t, object{"rawTx": want.Unsigned, "dryRun": true}).Subject)
	case want.TxHash != common.Hash{}:
		isSame = v.TxHash != nil && *v.TxHash == want.TxHash
	case want.CallData != "":
		isSame = v.Subject.Calls[0].Data.String() == want.CallData
	default:
		isSame = v.Digest == want.Digest
	}
	if !isSame || *v.Wallet != signer {
		t.Errorf("%+v\nis read as %s", want, gt.JSON(t, v.Request))
	}
}

func TestWhatEthersAndViemWrite(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.startGuard(shared.url, neverPolls)
	node := exec.CommandContext(t.Context(), "node", "libraries.mjs", shared.url, hexutil.Encode(crypto.FromECDSA(agent.Key)), friend.Hex())
	node.Stderr = t.Output()
	printed, err := node.Output()
	gt.Must(t, err)
	var outputs map[string]toolOutput
	gt.Must(t, json.Unmarshal(printed, &outputs))
	if len(outputs) == 0 {
		t.Fatal("the script printed no requests")
	}
	for name, output := range outputs {
		t.Run(name, func(t *testing.T) { output.expect(t, m.guard, agent.Address) })
	}
}

func TestWhatCastWrites(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.startGuard(shared.url, neverPolls)
	cast := anvil{t, shared.url}.cast
	key := hexutil.Encode(crypto.FromECDSA(agent.Key))
	payment := []any{usdc, "transfer(address,uint256)", friend, dollars(5)}
	for _, flags := range [][]any{{}, {"--legacy"}, {"--auth", friend}} {
		signed := cast(append(append([]any{"mktx", "--private-key", key}, payment...), flags...)...)
		hash := common.HexToHash(cast("keccak", signed))
		for name, text := range map[string]string{
			"mktx":       signed + "\n",
			"in quotes":  fmt.Sprintf("%q", signed),
			"with no 0x": signed[len("0x"):],
			"decode-tx":  cast("decode-tx", signed),
		} {
			t.Run(fmt.Sprint(name, flags), func(t *testing.T) { toolOutput{Text: text, TxHash: hash}.expect(t, m.guard, agent.Address) })
		}
	}

	unsigned := cast(append([]any{"mktx", "--raw-unsigned", "--from", agent.Address}, payment...)...)
	v := m.guard.Check(t, unsigned)
	if v.SigningHash.Hex() != cast("keccak", unsigned) || !strings.HasPrefix(v.Summary, "Send 5 USDC") {
		t.Errorf("%s is read as %s, with the hash %s", unsigned, v.Summary, v.SigningHash)
	}
	mined := m.sendRaw(hexutil.MustDecode(cast(append([]any{"mktx", "--private-key", key}, payment...)...)))
	toolOutput{Text: cast("tx", "--json", mined.TxHash), TxHash: mined.TxHash}.expect(t, m.guard, agent.Address)
}
