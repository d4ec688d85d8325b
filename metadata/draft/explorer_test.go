package draft

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

const apiKey = "SECRETKEY"

// listing is what an explorer knows of a contract. One without an ABI is not verified.
type listing struct {
	name, abi string
	behind    common.Address
}

// explorers stands in for both services on chain 1337. The first request meets the rate limit, if limited.
func explorers(t *testing.T, listings map[common.Address]listing, limited *atomic.Bool) (sourcify, etherscan Explorer) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /server/v2/contract/{chain}/{address}", func(w http.ResponseWriter, r *http.Request) {
		listed := listings[common.HexToAddress(r.PathValue("address"))]
		implementations := ""
		if listed.behind != (common.Address{}) {
			implementations = fmt.Sprintf(`{"address": %q}`, listed.behind)
		}
		switch {
		case limited.Swap(false):
			w.WriteHeader(http.StatusTooManyRequests)
		case r.PathValue("chain") != "1337":
			http.Error(w, `{"customCode": "unsupported_chain", "message": "Chain not found", "errorId": "1"}`, http.StatusBadRequest)
		case r.FormValue("fields") != "abi,compilation.name,proxyResolution":
			http.Error(w, `{"customCode": "invalid_parameter", "message": "Bad field selector", "errorId": "2"}`, http.StatusBadRequest)
		case listed.abi == "":
			const unverified = `{"match": null, "creationMatch": null, "runtimeMatch": null, "chainId": "1337", "address": %q}`
			http.Error(w, fmt.Sprintf(unverified, r.PathValue("address")), http.StatusNotFound)
		default:
			fmt.Fprintf(w, `{"match": "match", "abi": %s, "compilation": {"name": %q},
				"proxyResolution": {"isProxy": %t, "implementations": [%s]}}`,
				listed.abi, listed.name, implementations != "", implementations)
		}
	})
	mux.HandleFunc("GET /v2/api", func(w http.ResponseWriter, r *http.Request) {
		refuse := func(reason string) { fmt.Fprintf(w, `{"status": "0", "message": "NOTOK", "result": %q}`, reason) }
		listed := listings[common.HexToAddress(r.FormValue("address"))]
		proxy := "0"
		implementation := ""
		if listed.behind != (common.Address{}) {
			proxy = "1"
			implementation = strings.ToLower(listed.behind.Hex())
		}
		switch {
		case r.FormValue("apikey") != apiKey:
			refuse("Invalid API Key " + r.FormValue("apikey"))
		case limited.Swap(false):
			refuse("Max calls per sec rate limit reached (3/sec)")
		case r.FormValue("chainid") != "1337":
			refuse("Missing or unsupported chainid parameter (required for v2 api)")
		case r.FormValue("module") != "contract" || r.FormValue("action") != "getsourcecode":
			refuse("Error! Missing Or invalid Action name")
		default:
			fmt.Fprintf(w, `{"status": "1", "message": "OK", "result": [
				{"SourceCode": "", "ABI": %q, "ContractName": %q, "Proxy": %q, "Implementation": %q}]}`,
				cmp.Or(listed.abi, "Contract source code not verified"), listed.name, proxy, implementation)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Sourcify(server.URL + "/server/"), Etherscan(server.URL+"/v2/api", apiKey)
}

func clientOf(url string) *chain.Client {
	return chain.NewClient(&chain.Network{Name: "local", ID: 1337, Endpoints: []chain.Endpoint{{Label: "rpc", URL: url}}})
}

func TestProxies(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	proxy := devnet.At("Proxy")
	current := devnet.At("Token")
	former := common.Address{9}
	node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, current)
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer refusing.Close()
	live := clientOf(node.URL)
	own := abiOf("upgrade(address)")

	for name, tc := range map[string]struct {
		proxy        listing
		node         *chain.Client
		want, checks string
	}{
		"by the explorer":        {listing{"Proxy", own, former}, nil, "Former: old() upgrade(address)", "not configured"},
		"by the chain":           {listing{"Proxy", own, common.Address{}}, live, "Current: fresh() upgrade(address)", current.Hex()},
		"the explorer is behind": {listing{"Proxy", own, former}, live, "Current: fresh() upgrade(address)", former.Hex()},
		"it is not verified":     {listing{}, live, "Current: fresh()", "not verified"},
		"the node refuses":       {listing{"Proxy", own, former}, clientOf(refusing.URL), "Former: old() upgrade(address)", chainUnasked},
		"a proxy of itself":      {listing{"Proxy", own, proxy}, nil, "Proxy: upgrade(address)", ""},
	} {
		sourcify, etherscan := explorers(t, map[common.Address]listing{
			proxy: tc.proxy, current: {name: "Current", abi: abiOf("fresh()")}, former: {name: "Former", abi: abiOf("old()")},
		}, new(atomic.Bool))
		for _, explorer := range []Explorer{sourcify, etherscan} {
			t.Run(name+" on "+explorer.name, func(t *testing.T) {
				d := must(FromExplorer(t.Context(), Subject{ChainID: 1337, Address: proxy}, explorer, tc.node))
				described := compiled(d)
				checks := fmt.Sprint(d.Checks)
				got := described.ContractName + ": " + signatures(d)
				if got != tc.want || !strings.Contains(checks, tc.checks) || strings.Contains(checks, "127.0.0.1") {
					t.Errorf("got %s, with %s", got, checks)
				}
				if len(described.Deployments) != 1 || described.Deployments[0].Address != proxy {
					t.Errorf("it binds %v", described.Deployments)
				}
			})
		}
	}

	sourcify, _ := explorers(t, map[common.Address]listing{proxy: {name: "Proxy", abi: own}}, new(atomic.Bool))
	for address, cause := range map[common.Address]string{
		proxy:  current.Hex() + " on Sourcify: its source code is not verified",
		former: "no contract",
	} {
		_, err := FromExplorer(t.Context(), Subject{ChainID: 1337, Address: address}, sourcify, live)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestExplorerErrors(t *testing.T) {
	var limited atomic.Bool
	sourcify, etherscan := explorers(t, map[common.Address]listing{subject.Address: {abi: abiOf("stake()")}}, &limited)
	for _, explorer := range []Explorer{sourcify, etherscan} {
		limited.Store(true)
		if _, err := FromExplorer(t.Context(), subject, explorer, nil); err != nil {
			t.Errorf("a passing rate limit: %v", err)
		}
	}
	moved := httptest.NewServer(http.RedirectHandler(etherscan.base, http.StatusFound))
	defer moved.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	unknown := Subject{ChainID: 1337}
	elsewhere := Subject{ChainID: 7, Address: subject.Address}
	for _, tc := range []struct {
		explorer Explorer
		subject  Subject
		cause    string
	}{
		{sourcify, unknown, "not verified"},
		{etherscan, unknown, "not verified"},
		{sourcify, elsewhere, "Chain not found"},
		{etherscan, elsewhere, "unsupported chainid"},
		{Etherscan(etherscan.base, "SECRETTYPO"), subject, "Invalid API Key"},
		{Sourcify(sourcify.base + "wrong"), subject, "404"},
		{Etherscan(moved.URL, apiKey), subject, "302"},
		{Etherscan(closed.URL, apiKey), subject, "refused"},
		{Sourcify(""), subject, "must start with http"},
	} {
		_, err := FromExplorer(t.Context(), tc.subject, tc.explorer, nil)
		text := fmt.Sprint(err)
		if !strings.Contains(text, tc.cause) || strings.Contains(text, "SECRET") || strings.Contains(text, "127.0.0.1") {
			t.Errorf("%s: got %v, want %s", tc.explorer.name, err, tc.cause)
		}
	}
}
