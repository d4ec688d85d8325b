package mcp_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/mcp"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// call pipes one tool call through the stdio server to a daemon, checks the
// proof on the result, and returns the result's text and the whole of it.
func call(t *testing.T, g *gt.Guard, tool, arguments string) (text, whole string) {
	t.Helper()
	params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)
	in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + params + "}\n")
	var out bytes.Buffer
	gt.Must(t, mcp.ServeStdio(t.Context(), g.Client(t, home.Agent).MCP, nil, "test", in, &out, gt.Logger(t)))

	var reply struct{ Result json.RawMessage }
	gt.Must(t, json.Unmarshal(out.Bytes(), &reply))
	doc, err := proof.Open(reply.Result, proof.Expect{DID: g.DID})
	if err != nil || doc.Kind != proof.ToolResult {
		t.Fatalf("%s: %v", &out, err)
	}
	var sent proof.ToolCall
	gt.Must(t, json.Unmarshal([]byte(params), &sent))
	gt.Must(t, proof.CoversCall(doc.Proof, sent))

	var result struct {
		Content []struct{ Text string }
		IsError bool
		Meta    map[string]json.RawMessage `json:"_meta"`
	}
	gt.Must(t, json.Unmarshal(reply.Result, &result))
	text = result.Content[0].Text
	if !json.Valid([]byte(text)) || result.IsError != strings.HasPrefix(text, `{"error"`) ||
		!bytes.Equal(result.Meta["proof"], result.Meta["org.kya-os/response-proof"]) {
		t.Errorf("a misshapen result: %s", reply.Result)
	}
	return text, string(reply.Result)
}

func TestTools(t *testing.T) {
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	g := gt.Start(t, config)
	payment := fmt.Sprintf(`{"to":%q,"value":"5"}`, devnet.Faucet.Address)

	text, result := call(t, g, "clear_sign_payload", payment)
	var judged struct {
		VerdictID  string
		Authorises bool
	}
	gt.Must(t, json.Unmarshal([]byte(text), &judged))
	if !judged.Authorises {
		t.Fatalf("got %s", text)
	}
	sealed, _ := call(t, g, "get_verdict", fmt.Sprintf(`{"id":%q}`, judged.VerdictID))
	other := gt.Start(t, config)
	foreign, err := other.Client(t, home.Agent).Check(t.Context(), []byte(payment))
	gt.Must(t, err)
	foreign = bytes.TrimSpace(foreign)

	for _, tc := range []struct{ tool, arguments, want string }{
		{"clear_sign_payload", `{"value":"1",` + payment[1:], `value: duplicate key`},
		{"clear_sign_payload", `{"gas":18446744073709551617,` + payment[1:], `18446744073709551617\" does not fit in 64 bits`},
		{"clear_sign_payload", `{}`, `to: it is missing`},
		{"get_verdict", `{"id":"none"}`, `not found`},
		{"get_verdict", `{}`, `id: it is missing`},
		{"list_verdicts", `{"decision":"safe","chainId":1337,"_kyaos_delegation":{}}`, `"id":"` + judged.VerdictID},
		{"list_verdicts", `{"decision":"reject"}`, `{"items":[],"next":""}`},
		{"clear_sign_payload", `{"to":"0x0000000000000000000000000000000000000000","value":"1"}`, `"decision":"reject"`},
		{"list_alerts", `{"severity":"critical","code":"send-to-zero","chainId":"local","since":"1h"}`, `"code":"send-to-zero"`},
		{"list_alerts", `{"severity":"warning"}`, `{"items":[],"next":""}`},
		{"list_alerts", `{"decision":"reject"}`, `{"error":"decision`},
		{"get_status", `{}`, `"verdicts":2,`},
		{"verify_proof", `{"verdict":` + sealed + `}`, `{"valid":true,"kind":"verdict"`},
		{"verify_proof", `{"verdict":` + strconv.Quote(sealed) + `}`, `{"valid":true,"kind":"verdict"`},
		{"verify_proof", `{"result":` + result + `}`, `{"valid":true,"kind":"tool result"`},
		{"verify_proof", `{"result":{"structuredContent":{"decision":"safe"},` + result[1:] + `}`, `{"valid":false`},
		{"clear_sign_payload", `{"data":"0x` + strings.Repeat("00", 1<<20) + `",` + payment[1:], `limit of 1 MiB`},
		{"verify_proof", `{"verdict":` + strings.Replace(sealed, `"value":"5"`, `"value":"6"`, 1) + `}`, `{"valid":false`},
		{"verify_proof", `{"verdict":` + string(foreign) + `}`, `{"valid":false,"reason":"signed by another key`},
		{"verify_proof", `{"did":"` + other.DID + `","verdict":` + string(foreign) + `}`, `"expired":false,"signedByThisGuard":false}`},
	} {
		if text, _ := call(t, g, tc.tool, tc.arguments); !strings.Contains(text, tc.want) {
			t.Errorf("%s %.80s\n got %s\nwant %s", tc.tool, tc.arguments, text, tc.want)
		}
	}

	g.Clock.Advance(2 * verdict.Lifetime)
	text, _ = call(t, g, "verify_proof", `{"verdict":`+sealed+`}`)
	if !strings.Contains(text, `"expired":true`) {
		t.Errorf("a verdict that has expired by the guard's clock gives %s", text)
	}
}
