package a2a_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	friend   = devnet.NewAccount("friend").Address
	transfer = fmt.Sprintf(`{"sender":%q,"recipient":%q,"amount":"1.5","chainId":1337}`, devnet.Wallet.Address, friend)
	payment  = fmt.Sprintf(`{"to":%q,"value":"5"}`, friend)
)

type task struct {
	ID, ContextID string
	Status        struct{ State string }
	Artifacts     []struct {
		ArtifactID, Name string
		Parts            []struct{ Text, MediaType string }
		Metadata         json.RawMessage
	}
}

type client struct {
	*gt.Guard
	t *testing.T
}

func start(t *testing.T) client {
	node := gt.StartNode(t, devnet.Options{})
	return client{Guard: gt.Start(t, gt.LocalConfig(node.URL)), t: t}
}

func (c client) fetch(method, url, token, body string, headers ...string) (int, string) {
	c.t.Helper()
	r, err := http.NewRequestWithContext(c.t.Context(), method, url, strings.NewReader(body))
	gt.Must(c.t, err)
	r.Header = http.Header{"Authorization": {"Bearer " + token}, "A2a-Version": {"1.0"}}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	gt.Must(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	gt.Must(c.t, err)
	return response.StatusCode, string(answer)
}

func envelope(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// rpc returns the whole reply, and decodes its result.
func (c client) rpc(method, params string, result any) string {
	c.t.Helper()
	_, reply := c.fetch(http.MethodPost, c.URL+"/a2a", c.Token(c.t, home.Agent), envelope(method, params))
	gt.Must(c.t, json.Unmarshal([]byte(reply), &struct{ Result any }{result}))
	return reply
}

func (c client) send(members string) (task, string) {
	c.t.Helper()
	var result struct{ Task task }
	reply := c.rpc("SendMessage", `{"message":{"messageId":"1","role":"ROLE_USER",`+members+`}}`, &result)
	return result.Task, reply
}

func data(request string) string { return `"parts":[{"data":` + request + `}]` }

func TestPreviewArtifact(t *testing.T) {
	caller := start(t)
	done, reply := caller.send(data(transfer))
	if done.Status.State != "TASK_STATE_COMPLETED" || done.Artifacts[0].Name != "preview-result" {
		t.Fatalf("got %s", reply)
	}
	artifact := done.Artifacts[0]
	var body struct {
		A2ATaskID, A2AContextID, A2AArtifactID, Decision, Amount, VerdictID string
		Skill                                                               struct{ SourceURL, ContentHash string }
	}
	gt.Must(t, json.Unmarshal([]byte(artifact.Parts[0].Text), &body))
	_, skill := caller.fetch(http.MethodGet, body.Skill.SourceURL, "", "")
	isReady := body.Decision == "READY_FOR_WALLET_REVIEW" && body.Amount == "1.5"
	hashesSkill := body.Skill.ContentHash == fmt.Sprintf("%x", sha256.Sum256([]byte(skill)))
	namesTask := body.A2ATaskID == done.ID && body.A2AContextID == done.ContextID && body.A2AArtifactID == artifact.ArtifactID
	if !isReady || !hashesSkill || !namesTask || strings.Contains(reply, string(caller.Home)) {
		t.Errorf("got %s", reply)
	}

	verify := func(text string) error {
		toolResult := fmt.Appendf(nil, `{"content":[{"type":"text","text":%q}],"_meta":%s}`, text, artifact.Metadata)
		_, err := proof.Open(toolResult, proof.Expect{DID: caller.DID})
		return err
	}
	gt.Must(t, verify(artifact.Parts[0].Text))
	if verify(strings.Replace(artifact.Parts[0].Text, "1500", "2500", 1)) == nil {
		t.Error("a changed artifact passes")
	}
	doc, err := proof.Open([]byte(artifact.Parts[1].Text), proof.Expect{DID: caller.DID})
	gt.Must(t, err)
	if doc.Verdict.ID != body.VerdictID || !doc.Verdict.Authorises || doc.Verdict.Expect.Out[0].Max != verdict.DecimalAmount("1.5") {
		t.Errorf("the verdict is %s", artifact.Parts[1].Text)
	}
}

func TestMessages(t *testing.T) {
	caller := start(t)
	key := strings.Repeat("4c", 32)
	for _, tc := range []struct{ members, state, want string }{
		{fmt.Sprintf(`"parts":[{"text":"Please check:"},{"text":%q}]`, "\r\n"+transfer), "COMPLETED", "READY_FOR_WALLET_REVIEW"},
		{fmt.Sprintf(`"parts":[{"text":%q}]`, "```json\n"+transfer+"\n```"), "COMPLETED", "code fence"},
		{`"parts":[{"text":"send one coin"}]`, "COMPLETED", `"decision":"BLOCKED"`},
		{data(`{"sender":"0x12","amount":1}`), "COMPLETED", `"DECIMAL_STRINGS":false`},
		{data(`{"sender":"` + key + `"}`), "COMPLETED", `"NO_PRIVATE_KEYS":false`},
		{data(`{"unsignedTx":{"v":27},` + transfer[1:]), "COMPLETED", `"NO_SIGNING":false`},
		{data(payment), "COMPLETED", `"authorises":true`},
		{data(`{"message":"hello"}`), "COMPLETED", `"kind":"message"`},
		{data(`{"to":"0x0000000000000000000000000000000000000000","value":"1"}`), "COMPLETED", `"decision":"reject"`},
		{data(`{"value":"1",` + payment[1:]), "REJECTED", "value: duplicate key"},
		{data(`{"gas":21000.000000000000000001,` + payment[1:]), "REJECTED", "not a whole number"},
		{`"parts":[{"data":` + payment + `},{"data":` + transfer + `}]`, "REJECTED", "more than one request"},
		{`"metadata":{"skillId":"check_request"},` + data(transfer), "REJECTED", "unknown field"},
		{`"metadata":{"skillId":"swap"},` + data(transfer), "REJECTED", "skillId: it must be"},
	} {
		done, reply := caller.send(tc.members)
		if done.Status.State != "TASK_STATE_"+tc.state || !strings.Contains(strings.ReplaceAll(reply, `\`, ""), tc.want) {
			t.Errorf("%s\n got %s\nwant %s, with %s", tc.members, reply, tc.state, tc.want)
		}
	}
	gt.Must(t, caller.Stop())
	stored, err := os.ReadFile(caller.Home.StorePath())
	gt.Must(t, err)
	if bytes.Contains(stored, []byte(key)) {
		t.Error("the key was stored")
	}
}

func TestTasks(t *testing.T) {
	caller := start(t)
	var ids []string
	for _, context := range []string{"a", "a", "b", "a"} {
		done, _ := caller.send(`"contextId":"` + context + `",` + data(payment))
		ids = append(ids, done.ID)
	}
	var first, second struct {
		Tasks         []task
		TotalSize     int
		NextPageToken string
	}
	reply := caller.rpc("ListTasks", `{"contextId":"a","pageSize":2}`, &first)
	reply += caller.rpc("ListTasks", `{"contextId":"a","includeArtifacts":true,"pageToken":"`+first.NextPageToken+`"}`, &second)
	if len(first.Tasks) != 2 || first.TotalSize != 3 || first.Tasks[0].ID != ids[3] || first.Tasks[0].Artifacts != nil {
		t.Errorf("listed %s", reply)
	}
	if len(second.Tasks) != 1 || second.Tasks[0].ID != ids[0] || second.Tasks[0].Artifacts == nil || second.NextPageToken != "" {
		t.Errorf("listed %s", reply)
	}
	for _, tc := range []struct{ method, params, want string }{
		{"ListTasks", `{"status":"TASK_STATE_FAILED"}`, `"totalSize":0`},
		{"ListTasks", `{"pageSize":101}`, "-32602"},
		{"GetTask", `{"id":"none"}`, "-32001"},
		{"CancelTask", `{"id":"` + ids[0] + `"}`, "-32002"},
		{"SendMessage", `{"message":{"messageId":"2","role":"ROLE_USER","taskId":"` + ids[0] + `",` + data(payment) + `}}`, "-32004"},
		{"CreateTaskPushNotificationConfig", `{"taskId":"` + ids[0] + `","url":"` + caller.URL + `"}`, "-32003"},
	} {
		if reply := caller.rpc(tc.method, tc.params, nil); !strings.Contains(reply, tc.want) {
			t.Errorf("%s: got %s, want %s", tc.method, reply, tc.want)
		}
	}
}

func TestAccess(t *testing.T) {
	caller := start(t)
	list := envelope("ListTasks", "{}")
	for _, tc := range []struct {
		token, body string
		want        int
	}{
		{"", list, http.StatusUnauthorized},
		{caller.Token(t, home.Subscriber), list, http.StatusForbidden},
		{caller.Token(t, home.Operator), list, http.StatusOK},
		{caller.Token(t, home.Agent), list + strings.Repeat(" ", 1<<20), http.StatusRequestEntityTooLarge},
	} {
		status, reply := caller.fetch(http.MethodPost, caller.URL+"/a2a", tc.token, tc.body)
		if status != tc.want || !json.Valid([]byte(reply)) {
			t.Errorf("got %d %s, want %d", status, reply, tc.want)
		}
	}
	_, card := caller.fetch(http.MethodGet, caller.URL+"/.well-known/agent-card.json", "", "", "X-Forwarded-Proto", "https")
	secureURL := "https" + strings.TrimPrefix(caller.URL, "http") + "/a2a"
	for _, want := range []string{`"url":"` + secureURL + `"`, `"httpAuthSecurityScheme"`, `"securityRequirements"`} {
		if !strings.Contains(card, want) {
			t.Errorf("the card lacks %s: %s", want, card)
		}
	}
}
