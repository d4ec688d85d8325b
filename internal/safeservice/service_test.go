package safeservice_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/safeservice"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	safe  = common.HexToAddress("0xabcdef")
	queue = "/v2/safes/" + safe.Hex() + "/multisig-transactions/"
)

// filled has an executed transaction, its rival, a signed one and an unsigned one.
func filled(options safeservice.Options) *safeservice.Service {
	s := safeservice.New(options)
	key := crypto.ToECDSAUnsafe(crypto.Keccak256(nil))
	for i, nonce := range []uint64{0, 0, 1} {
		s.Propose(&verdict.SafeTx{Safe: safe, Nonce: verdict.AmountOf(nonce)}, common.Hash{byte(i)}, key)
	}
	s.Propose(&verdict.SafeTx{Safe: safe, Nonce: verdict.AmountOf(2)}, common.Hash{3})
	s.Executed(common.Hash{0}, common.Hash{9}, true)
	s.ProposeMessage(safe, []byte(`"hello"`), common.Hash{4}, time.Now(), key)
	s.Index(safe, safeservice.Info{Threshold: 2, Version: "1.4.1"})
	return s
}

func get(s *safeservice.Service, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/api"+path, nil))
	return answer
}

func TestAnswers(t *testing.T) {
	s := filled(safeservice.Options{})
	s.Ban(common.Address{19: 1})
	s.Index(common.Address{19: 2}, safeservice.Info{Unreadable: true})
	of := func(n byte) string { return "/v1/safes/" + common.Address{19: n}.Hex() + "/" }
	for path, want := range map[string]struct {
		status int
		text   string
	}{
		queue:                                        {200, `"count":3,"countUniqueNonce":2,"next":null`},
		queue + "?trusted=false":                     {200, `"count":4`},
		queue + "?executed=false":                    {200, `"count":2`},
		queue + "?executed=false&nonce__gte=1":       {200, `"count":1`},
		queue + "?modified__lt=2020-01-01T00:00:00Z": {200, `"count":0`},
		queue + "?limit=1":                           {200, `offset=1","previous":null`},
		queue + "?nonce=1":                           {200, `"nonce":"1"`},
		"/v1" + queue[3:] + "?nonce=1":               {200, `"nonce":1,`},
		queue + "?nonce=one":                         {400, "nonce"},
		strings.ToLower(queue):                       {422, `"code":1`},
		of(1) + "messages/":                          {451, ""},
		of(2):                                        {422, `"code":50`},
		of(3):                                        {404, ""},
		of(3) + "multisig-transactions/":             {200, `"results":[]`},
		"/v2/multisig-transactions/" + common.Hash{7}.Hex() + "/": {404, "detail"},
	} {
		if got := get(s, path); got.Code != want.status || !strings.Contains(got.Body.String(), want.text) {
			t.Errorf("%s gives %d %s", path, got.Code, got.Body)
		}
	}
}

func TestQuota(t *testing.T) {
	s := filled(safeservice.Options{Quota: 1})
	first := get(s, queue)
	if first.Code != 200 || first.Header().Get("X-RateLimit-Remaining") != "0" || first.Header().Get("X-RateLimit-Limit") != "1" {
		t.Errorf("the first answer is %d %v", first.Code, first.Header())
	}
	if second := get(s, queue); second.Code != 429 || second.Body.String() != `{"detail":"Monthly quota exceeded."}` {
		t.Errorf("the second answer is %d %s", second.Code, second.Body)
	}
}

// shape maps each member's path to its JSON type.
func shape(path string, value any) map[string]string {
	found := map[string]string{}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			maps.Copy(found, shape(path+"."+name, member))
		}
	case []any:
		found[path] = "array"
		if len(value) > 0 {
			if first, isObject := value[0].(map[string]any); isObject {
				maps.Copy(found, shape(path, first))
			}
		}
	case nil:
		found[path] = "null"
	case string:
		found[path] = "string"
	default:
		found[path] = "number or boolean"
	}
	return found
}

func TestShapesAreThoseRecorded(t *testing.T) {
	s := filled(safeservice.Options{})
	for name, path := range map[string]string{
		"sepolia-multisig-list":   "/v1" + queue[3:] + "?executed=true",
		"sepolia-multisig-queued": "/v1/multisig-transactions/" + common.Hash{2}.Hex() + "/",
		"sepolia-messages":        "/v1/safes/" + safe.Hex() + "/messages/",
		"sepolia-safe-info":       "/v1/safes/" + safe.Hex() + "/",
	} {
		var recorded, ours any
		recordedErr := json.Unmarshal(reference.Read(t, "safe/"+name+"-v1.json"), &recorded)
		oursErr := json.Unmarshal(get(s, path).Body.Bytes(), &ours)
		if recordedErr != nil || oursErr != nil {
			t.Fatalf("%s is not JSON", name)
		}
		served := shape("", ours)
		for member, want := range shape("", recorded) {
			sinceChanged := name == "sepolia-safe-info" && member == ".nonce"
			if got := served[member]; got != want && got != "null" && !sinceChanged {
				t.Errorf("%s%s is %q, want %s", name, member, got, want)
			}
		}
	}
}
