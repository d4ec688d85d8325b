package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const address = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"

func parse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func urls(n *chain.Network) (list []string) {
	for _, e := range n.Endpoints {
		list = append(list, e.URL)
	}
	return list
}

func TestDefaults(t *testing.T) {
	t.Setenv("BASE_RPC_URL", "http://127.0.0.1:1")
	t.Setenv("OPTIMISM_RPC_URL", "")
	config := parse(t, "")
	if config.Listen != "127.0.0.1:7730" || config.NATSListen != "127.0.0.1:4222" {
		t.Errorf("listens on %s and %s", config.Listen, config.NATSListen)
	}
	const want = "arbitrum (42161), base (8453), ethereum (1), monad (143), monad-testnet (10143), optimism (10), sepolia (11155111)"
	if got := config.Chains.String(); got != want {
		t.Errorf("chains = %s", got)
	}
	if got := urls(config.Chains.Find("base")); !reflect.DeepEqual(got, []string{"http://127.0.0.1:1"}) {
		t.Errorf("base uses %v, want only the environment's", got)
	}
	publicNodes := []string{"https://mainnet.optimism.io", "https://optimism-rpc.publicnode.com"}
	if got := urls(config.Chains.Find("optimism")); !reflect.DeepEqual(got, publicNodes) {
		t.Errorf("optimism uses %v", got)
	}
}

func TestChains(t *testing.T) {
	t.Setenv("BASE_RPC_URL", "http://127.0.0.1:1")
	t.Setenv("KEY", "secret")
	chains := parse(t, `
chains:
  base: {rpc: ["http://127.0.0.1:2/${KEY}"], ws: "ws://127.0.0.1:2", safe_api: off}
  sepolia:
  fork: {id: 143, rpc: "http://127.0.0.1:3", max_head_age: off}
  own: {id: 31337, rpc: "http://127.0.0.1:4", coin: XYZ, stack: optimism, fork: prague, max_head_age: 2m, batch: 5}
`).Chains
	if got := chains.String(); got != "base (8453), fork (143), own (31337), sepolia (11155111)" {
		t.Errorf("chains = %s", got)
	}
	if got := urls(chains.Find("base")); !reflect.DeepEqual(got, []string{"http://127.0.0.1:2/secret"}) {
		t.Errorf("base uses %v, want only the file's", got)
	}
	if fork := chains.Find("fork"); fork.Stack.Name != "monad" || fork.MaxHeadAge != 0 || len(fork.Endpoints) != 1 {
		t.Errorf("fork = %+v", fork)
	}
	own := chains.Find("own")
	if own.Coin != "XYZ" || own.Stack.Name != "optimism" || own.Fork != "prague" {
		t.Errorf("own = %+v", own)
	}
	if own.MaxHeadAge != 2*time.Minute || own.Endpoints[0].Batch != 5 {
		t.Errorf("own = %+v", own)
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	const clean = "chains: {base: {}}\n" +
		"wallets: [{name: a, address: \"" + address + "\", chains: [base]}]\n" +
		"blocked: [\"0x0000000000000000000000000000000000000010\"]\n"
	want := parse(t, clean)
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"---\n" + strings.ReplaceAll(clean, `"`, "") + "---\n",
		strings.ReplaceAll(clean, "base", "BASE"),
		strings.Replace(clean, "[base]", "8453", 1),
	} {
		if got := parse(t, text); !reflect.DeepEqual(got.Policy, want.Policy) || !reflect.DeepEqual(got.Chains, want.Chains) {
			t.Errorf("%q gives %+v", text, got.Policy)
		}
	}
}

func TestMistakes(t *testing.T) {
	limit := func(keys string) string { return "wallets: [{address: " + address + ", limits: [{" + keys + "}]}]" }
	for text, want := range map[string]string{
		"\nwalets: []":                              `line 2: unknown key "walets"`,
		"chains: {base: {rcp: x}}":                  `unknown key "rcp"`,
		"trusted: []\ntrusted: []":                  "already defined",
		"wallets: " + address:                       "line 1: expected a list",
		"listen: 7730":                              "host and port",
		"rate_limit: 0":                             "rate_limit",
		"chains: {}":                                "it is empty",
		"chains: {mine: {rpc: 'http://127.0.0.1'}}": "needs an id",
		"chains: {mine: {id: 5}}":                   "chains.mine.rpc: it is missing",
		"chains: {fork: {id: 1}}":                   "chains.fork.rpc: it is missing",
		"chains: {base: {rpc: []}}":                 "rpc: it is empty",
		"chains:\n  base:\n    rpc:\n":              "line 3: rpc: it is empty",
		"chains:\n":                                 "it is empty",
		"chains: {base: {id: 1}}":                   "base is chain 8453",
		"chains: {base: {}, b: {id: 8453, rpc: 'http://127.0.0.1'}}":            "the same chain",
		"chains: {base: {rpc: 'wss://127.0.0.1/secret'}}":                       "chains.base.rpc[0]: it must be a URL",
		"chains: {base: 'https://127.0.0.1/secret'}":                            "expected keys with values",
		"chains: {base: {rpc: '${CLEARWATCH_UNSET}'}}":                          "CLEARWATCH_UNSET is not set",
		"wallets: [{name: a}]":                                                  "wallets[0].address: it is missing",
		"trusted: [{address: " + strings.Replace(address, "aA", "Aa", 1) + "}]": "checksum",
		"trusted: [{address: " + address + ", chains: [bsae]}]":                 `"bsae" is not among the chains`,
		"trusted: [{address: " + address + ", chains: []}]":                     "it is empty",
		"trusted: [{address: " + address + ", chains: }]":                       "it is empty",
		"wallets:\n":      "line 1: wallets: it is empty",
		"blocked:\n  -\n": "line 2: an item of the list is empty",
		"blocked: [" + address + "]\ntrusted: [{address: " + address + "}]": "take it off one of the lists",
		limit("asset: USDC"):                                                         "it needs an asset, and per_request",
		limit("asset: USDC, per_day: 5, hard_cap: "):                                 "hard_cap: it is empty",
		limit("asset: PEPE, per_day: 5"):                                             `"PEPE" is not a listed symbol`,
		limit("asset: USDC, per_day: '1,000'"):                                       "limits[0].per_day",
		limit("asset: USDC, per_day: -5"):                                            "limits[0].per_day",
		limit("asset: native, per_day: 5}, {asset: native, per_day: 6"):              "already has a limit",
		"policy: {min_trust: none}":                                                  "policy.min_trust",
		"policy: {severity: {spend_limit: note}}":                                    "is not the code of a finding",
		"policy: {severity: {spend-limit: off}}":                                     "must be one of",
		"policy: {severity: {simulation-failed: note}}":                              "cannot be a note",
		"policy: {fees: [{hard_cap: 1}]}":                                            "policy.fees[0].max: it is missing",
		"trusted_messages: [{type: Vote}]":                                           "it needs a type, and a domain or a contract",
		"trusted_messages: [{domain: App, type: 'Vote(uint8 choice)'}]":              "only the name of the primary type",
		"trusted_messages: [{type: Vote, contract: " + common.Address{}.Hex() + "}]": "the zero address is no contract",
		"trusted_messages: [{domain: App, type: Vote, chain_id: base}]":              "chain_id: it must be a number",
		"trusted_messages: [{domain: App, type: Vote, wallets: [nobody]}]":           "neither the name nor the address",
		"trusted_messages: [{domain: App, type: Vote, wallets: []}]":                 "it is empty",
		"policy: {fees: [{per_day: lots}]}":                                          "policy.fees[0].per_day",
		"policy: {token_fees: [{token: " + address + ", percent: 101}]}":             "from 0 to 100",
		"listen: 127.0.0.1:1\n---\nblocked: [" + address + "]":                       "would be ignored",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}
