package api_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/kyaostest"
	"github.com/clearwatch/clearwatch/verdict"
)

type object = map[string]any

// described calls a real daemon, and holds each body and each answer to the description that the daemon serves.
type described struct {
	t        *testing.T
	guard    *gt.Guard
	document object
	schemas  *jsonschema.Compiler
	answered map[string]bool // the routes that have given status 200
}

func describe(t *testing.T, guard *gt.Guard) *described {
	t.Helper()
	text, err := guard.Client(t, home.Agent).Get(t.Context(), api.OpenAPIPath, nil)
	gt.Must(t, err)
	d := &described{t: t, guard: guard, schemas: jsonschema.NewCompiler(), answered: map[string]bool{}}
	gt.Must(t, json.Unmarshal(text, &d.document))
	closeObjects(t, d.document)
	d.schemas.AssertFormat()
	// With no loader, a reference that leads out of the document is an error.
	d.schemas.UseLoader(jsonschema.SchemeURLLoader{})
	gt.Must(t, d.schemas.AddResource("urn:openapi", d.document))
	return d
}

// closeObjects makes a member that is not described an error. The served schemas allow one, so that answers can grow.
func closeObjects(t *testing.T, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			closeObjects(t, item)
		}
	case object:
		for _, member := range value {
			closeObjects(t, member)
		}
		properties, hasProperties := value["properties"].(object)
		for name, member := range properties {
			if schema := member.(object); len(schema) == 1 && schema["description"] != nil {
				t.Errorf("openapi.yaml describes the member %s, which no answer has", name)
			}
		}
		if hasProperties {
			value["additionalProperties"] = false
		}
	}
}

// find follows names from the document's root, through references, and returns what it finds and its place.
func (d *described) find(names ...string) (found object, pointer string) {
	found = d.document
	for _, name := range names {
		found, _ = found[name].(object)
		pointer += "/" + url.PathEscape(strings.ReplaceAll(name, "/", "~1"))
		if target, isReference := found["$ref"].(string); isReference {
			found, pointer = d.find(strings.Split(target, "/")[1:]...)
		}
	}
	return found, pointer
}

func (d *described) validate(text []byte, names ...string) {
	d.t.Helper()
	_, pointer := d.find(append(names, "content", "application/json", "schema")...)
	schema, err := d.schemas.Compile("urn:openapi#" + pointer)
	gt.Must(d.t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	gt.Must(d.t, err)
	if err := schema.Validate(value); err != nil {
		d.t.Errorf("%s: %v", names, err)
	}
}

// call takes a route such as "GET /v1/verdicts/{id}?state=true", and expects the status.
func (d *described) call(status int, route, id string, body any) (answer struct{ ID, Decision string }) {
	d.t.Helper()
	method, target, _ := strings.Cut(route, " ")
	path, _, _ := strings.Cut(target, "?")
	var sent []byte
	if body != nil {
		sent = gt.JSON(d.t, body)
		d.validate(sent, "paths", path, strings.ToLower(method), "requestBody")
	}
	address := d.guard.URL + strings.NewReplacer("{id}", id, "{name}", id).Replace(target)
	request, err := http.NewRequest(method, address, bytes.NewReader(sent))
	gt.Must(d.t, err)
	request.Header.Set("Authorization", "Bearer "+d.guard.Token(d.t, home.Operator))
	response, err := http.DefaultClient.Do(request)
	gt.Must(d.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	gt.Must(d.t, err)
	if response.StatusCode != status {
		d.t.Fatalf("%s with %s gives %d %s, want %d", route, sent, response.StatusCode, text, status)
	}
	key := "default"
	if status == http.StatusOK {
		key = "200"
		d.answered[method+" "+path] = true
	}
	place := []string{"paths", path, strings.ToLower(method), "responses", key}
	mediaType := response.Header.Get("Content-Type")
	if content, _ := d.find(append(place, "content", mediaType)...); content == nil {
		d.t.Errorf("%s answers with %s, which is not described", route, mediaType)
	}
	if mediaType == "application/json" {
		d.validate(text, place...)
		// An answer that is a list has neither member.
		_ = json.Unmarshal(text, &answer)
	}
	return answer
}

func (d *described) ok(route, id string, body any) string {
	d.t.Helper()
	return d.call(http.StatusOK, route, id, body).ID
}

func (d *described) check(request any, want verdict.Decision) string {
	d.t.Helper()
	answer := d.call(http.StatusOK, "POST /v1/check", "", request)
	if answer.Decision != string(want) {
		d.t.Fatalf("%s is %s, want %s", gt.JSON(d.t, request), answer.Decision, want)
	}
	return answer.ID
}

func TestRealAnswersFitTheOpenAPIDescription(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{ChainID: 1})
	const config = `chains: {ethereum: {rpc: [%q], poll: 24h, safe_api: "off"}}
wallets: [{name: agent, address: %q, limits: [{asset: native, per_request: "1"}]}]
trusted: [{address: %q}]`
	text := gt.Config(config, node.URL, devnet.Wallet.Address, devnet.At("Proxy"))
	d := describe(t, gt.Start(t, text))
	gt.WriteConfig(t, d.guard.ConfigPath(), text)

	d.sendExamples()
	d.decideReviews()
	d.pauseAndAcknowledge()
	d.delegate()
	d.manageAgents()
	d.changeConfig()
	d.validateOldRecords()
	d.acceptAnUpgrade(node)
	for _, route := range []string{"GET /v1/status", "GET /v1/audit", "GET /v1/backup", "POST /v1/proceed", "GET " + api.OpenAPIPath} {
		d.ok(route, "", nil)
	}
	d.call(http.StatusNotFound, "GET /v1/verdicts/{id}", "unknown", nil)
	d.call(http.StatusBadRequest, "POST /v1/check", "", object{})

	id := d.check(pay(1), verdict.Safe)
	for path, operations := range d.document["paths"].(object) {
		d.sendQueries(path, id)
		for method := range operations.(object) {
			if route := strings.ToUpper(method) + " " + path; !d.answered[route] {
				t.Errorf("no answer of %s was validated", route)
			}
		}
	}
}

// sendExamples also checks that each member of a request is in some example, and so is known to be read.
func (d *described) sendExamples() {
	examples, _ := d.find("paths", "/v1/check", "post", "requestBody", "content", "application/json", "examples")
	isSent := map[string]bool{}
	for _, example := range examples {
		request := example.(object)["value"].(object)
		d.ok("POST /v1/check", "", request)
		for name := range request {
			isSent[name] = true
		}
	}
	members, _ := d.find("components", "schemas", "CheckRequest", "properties")
	for name := range members {
		if !isSent[name] {
			d.t.Errorf("no example has the member %s", name)
		}
	}
}

// sendQueries reads a route with each of its query parameters in turn. The daemon refuses one that it does not know.
func (d *described) sendQueries(path, id string) {
	operation, _ := d.find("paths", path, "get")
	parameters, _ := operation["parameters"].([]any)
	for _, entry := range parameters {
		parameter := entry.(object)
		if target, isReference := parameter["$ref"].(string); isReference {
			parameter, _ = d.find(strings.Split(target, "/")[1:]...)
		}
		if parameter["in"] == "query" {
			d.ok(fmt.Sprintf("GET %s?%s=%v", path, parameter["name"], parameter["example"]), id, nil)
		}
	}
}

func pay(wei int64) object {
	return object{"to": common.Address{0xf1, 1}, "value": fmt.Sprint(wei)}
}

func (d *described) pauseAndAcknowledge() {
	d.ok("POST /v1/pause", "", object{})
	d.ok("POST /v1/resume", "", object{"wallet": "agent"})
	d.ok("GET /v1/status", "", nil)
	d.ok("POST /v1/resume", "", object{})
	listed, err := d.guard.Client(d.t, home.Operator).Get(d.t.Context(), "/v1/alerts", nil)
	gt.Must(d.t, err)
	var alerts verdict.Page[verdict.Alert]
	gt.Must(d.t, json.Unmarshal(listed, &alerts))
	d.ok("POST /v1/alerts/ack", "", object{"ids": []string{alerts.Items[0].ID}})
}

func (d *described) decideReviews() {
	const overLimit = 2e18
	d.ok("POST /v1/verdicts/{id}/deny", d.check(pay(overLimit), verdict.Review), nil)
	approval := d.ok("POST /v1/verdicts/{id}/approve", d.check(pay(overLimit), verdict.Review), nil)
	d.call(http.StatusConflict, "POST /v1/verdicts/{id}/approve", approval, nil)
	d.ok("POST /v1/verdicts/{id}/revoke", approval, nil)
}

// callTool calls a protected tool as the agent, and returns the id of the request for consent, if that raises one.
func (d *described) callTool(name string, address common.Address) string {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"address":%q}}}`
	body, err := d.guard.Client(d.t, home.Agent).MCP(d.t.Context(), fmt.Appendf(nil, call, name, address))
	gt.Must(d.t, err)
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	gt.Must(d.t, json.Unmarshal(body, &reply))
	var refusal struct{ ResumeToken string }
	gt.Must(d.t, json.Unmarshal([]byte(reply.Result.Content[0].Text), &refusal))
	return refusal.ResumeToken
}

func (d *described) delegate() {
	watched := common.Address{0xf2, 1}
	d.ok("GET /v1/delegations", "", nil)
	d.ok("POST /v1/delegations", "", object{"request": d.callTool("watch_address", watched), "lifetimeSeconds": 600})
	d.callTool("watch_address", watched)
	d.ok("GET /v1/status", "", nil)
	d.ok("POST /v1/delegations/{id}/deny", d.callTool("unwatch_address", watched), nil)
	grant := d.ok("POST /v1/delegations", "", object{"holder": kyaostest.New("agent").DID, "scopes": []string{"watch:add"}})
	d.ok("POST /v1/delegations/{id}/revoke", grant, nil)
	d.ok("GET /v1/delegations", "", nil)
	d.ok("POST /v1/delegations/unwatch", "", object{"address": watched, "chainId": 1})
}

func (d *described) manageAgents() {
	added := object{"name": "trader", "wallets": []string{"agent"}}
	d.ok("POST /v1/agents", "", added)
	d.call(http.StatusConflict, "POST /v1/agents", "", added)
	d.ok("POST /v1/agents/{name}/rotate", "trader", nil)
	d.ok("POST /v1/agents/{name}/revoke", "trader", nil)
	d.ok("GET /v1/agents", "", nil)
}

func (d *described) acceptAnUpgrade(node gt.Node) {
	proxy := devnet.At("Proxy")
	for _, implementation := range []string{"Token", "Wrapped"} {
		node.Do(d.t, proxy, "point(bytes32,address)", chain.ImplementationSlot, devnet.At(implementation))
		d.ok("POST /v1/metadata/reverify", "", nil)
	}
	d.ok("POST /v1/metadata/accept", "", object{"address": proxy})
}

// validateOldRecords is there because a schema is made from today's types, and so could demand a member that an older verdict lacks.
func (d *described) validateOldRecords() {
	for file, signer := range map[string]string{
		"format1.db.gz": "did:key:z6MkgfCh81QVNckt9WogXCE1Ss5UBATE7od2Ud8ZwENiRe6B",
		"format2.db.gz": "did:key:z6MkujU4yduUZZ3rsfQGKa1wW5hxzVYuDTMAqhoTtVqbXG9Q",
	} {
		backup, err := os.Open(filepath.Join("../../store/testdata", file))
		gt.Must(d.t, err)
		path := filepath.Join(d.t.TempDir(), "db")
		_, err = store.Restore(d.t.Context(), path, signer, backup)
		gt.Must(d.t, errors.Join(err, backup.Close()))
		db, err := store.Open(path, signer)
		gt.Must(d.t, err)
		all := verdict.Paging{Limit: 200}
		verdicts, verdictsErr := db.List(verdict.Filter{Paging: all}, time.Now())
		alerts, alertsErr := db.Alerts(verdict.AlertFilter{Paging: all})
		gt.Must(d.t, errors.Join(verdictsErr, alertsErr, db.Close()))
		if len(verdicts.Items) == 0 || len(alerts.Items) == 0 {
			d.t.Fatalf("%s has %d verdicts and %d alerts", file, len(verdicts.Items), len(alerts.Items))
		}
		d.validate(gt.JSON(d.t, verdicts), "paths", "/v1/verdicts", "get", "responses", "200")
		d.validate(gt.JSON(d.t, alerts), "paths", "/v1/alerts", "get", "responses", "200")
	}
}

func (d *described) changeConfig() {
	stranger := common.Address{0xf3, 1}
	d.ok("POST /v1/config/trust", "", object{"address": stranger, "name": "supplier"})
	d.ok("POST /v1/config/block", "", object{"address": stranger})
	d.ok("POST /v1/config/limit", "", object{"wallet": "agent", "asset": "native", "amount": "50"})
	d.ok("POST /v1/config/reload", "", nil)
	review := d.check(gt.Call(devnet.At("Token"), "approve(address,uint256)", devnet.At("Gadget"), 1), verdict.Review)
	d.ok("GET /v1/reviews", "", nil)
	d.ok("GET /v1/verdicts/{id}/remember", review, nil)
	d.ok("POST /v1/verdicts/{id}/remember", review, nil)
}
