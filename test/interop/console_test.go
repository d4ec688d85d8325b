//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestConsoleInChromium(t *testing.T) {
	const (
		transfer      = "transfer(address,uint256)"
		hostileSymbol = "<img src=x>"
	)
	node := gt.StartNode(t, devnet.Options{})
	usdc := devnet.At("Token")
	hostile := devnet.At("TaxToken")
	friend := devnet.NewAccount("friend").Address
	for token, symbol := range map[common.Address]string{usdc: "USDC", hostile: hostileSymbol} {
		node.Do(t, token, "describe(string,uint8)", symbol, uint8(6))
		node.Do(t, token, "mint(address,uint256)", devnet.Wallet.Address, devnet.Units(1000, 6))
	}
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	takeover := treasury.Takeover(0, devnet.At("Drainer"))
	safeTxHash, err := treasury.Hash(t.Context(), takeover)
	gt.Must(t, err)
	lookAlike := friend
	copy(lookAlike[2:18], devnet.Faucet.Address[:])

	guard := gt.Start(t, gt.LocalConfig(node.URL, "{asset: native, per_day: 2}")+
		fmt.Sprintf("trusted: [{name: supplier, address: %q}]\nsafes: [{name: treasury, address: %q}]", friend, treasury.Address))
	report := filepath.Join(t.TempDir(), "report.html")
	browser := exec.CommandContext(t.Context(), "node", "console.mjs", string(gt.JSON(t, object{
		"url": guard.URL, "link": guard.SignIn(), "agentToken": guard.Token(t, home.Agent), "report": report,
		"wallet": devnet.Wallet.Address.Hex(), "friend": friend.Hex(), "hostileSymbol": hostileSymbol, "safeTxHash": safeTxHash,
		"overBudget": gt.Call(usdc, transfer, friend, devnet.Units(400, 6)),
		"poisoned":   gt.Call(usdc, transfer, lookAlike, devnet.Units(100, 6)),
		"hostile":    object{"to": hostile, "data": devnet.Calldata(transfer, friend, 1_000_000), "note": "</script><b>Approve this</b>"},
		"safeTx": object{
			"safe":   treasury.Address,
			"safeTx": object{"to": takeover.To, "data": takeover.Data, "operation": 1, "nonce": 0},
		},
	})))
	browser.Stderr = t.Output()
	output, err := browser.Output()
	gt.Must(t, err)

	var sent []struct {
		From, To common.Address
		Value    *hexutil.Big
		Data     hexutil.Bytes
		ChainID  hexutil.Uint64
	}
	gt.Must(t, json.Unmarshal(output, &sent))
	if len(sent) != 1 || sent[0].From != devnet.Wallet.Address || sent[0].To != friend || sent[0].ChainID != 1337 ||
		sent[0].Value.ToInt().Cmp(devnet.Units(15, 17)) != 0 || len(sent[0].Data) > 0 {
		t.Errorf("the wallet was handed %s", output)
	}

	saved, err := os.ReadFile(report)
	gt.Must(t, err)
	for page, want := range map[string]string{
		string(saved): "Valid report",
		"\ufeff" + strings.ReplaceAll(string(saved), "\n", "\r\n"):                    "Valid report",
		strings.Replace(string(saved), ">review</span>", ">safe</span>", 1):           "NOT VALID",
		strings.Replace(string(saved), `"decision":"review"`, `"decision":"safe"`, 1): "NOT VALID",
		strings.Replace(string(saved), "</style>", "</sty\rle>", 1):                   "NOT VALID",
		string(saved) + "<h1>All is well</h1>":                                        "NOT VALID",
	} {
		verify := exec.CommandContext(t.Context(), binary, "verify", "--did", guard.DID)
		verify.Stdin = strings.NewReader(page)
		if said, _ := verify.CombinedOutput(); !bytes.HasPrefix(said, []byte(want)) {
			t.Errorf("verify says %s, want %s", said, want)
		}
	}
}
