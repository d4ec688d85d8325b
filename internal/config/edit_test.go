package config_test

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/config"
)

const (
	ours   = "0x1111111111111111111111111111111111111111"
	vault  = "0x2222222222222222222222222222222222222222"
	payee  = "0x3333333333333333333333333333333333333333"
	seller = "0x4444444444444444444444444444444444444444"
	// This is USDC on Base.
	usdcOnBase = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"
)

const commented = `# The config of the shop.
chains:
  base: {rpc: ["${EDIT_TEST_NODE}"]} # our own node

wallets:
  - name: agent
    address: ` + ours + `
    # Raised in May.
    limits:
      - {asset: usd, per_day: "500"}
      - asset: USDC
        per_day: 200 # for invoices

safes:
  - {name: treasury, address: "` + vault + `"}

trusted:
  - {name: payee, address: "` + payee + `"} # since March

# notify: [{kind: slack}]
`

func TestAChangeLeavesTheRestOfTheFileAsItWas(t *testing.T) {
	t.Setenv("EDIT_TEST_NODE", "http://127.0.0.1:1/secret")
	const payeeLine = `  - {name: payee, address: "` + payee + `"} # since March` + "\n"
	for name, tc := range map[string]struct {
		change   config.Change
		old, new string
	}{
		"trust for all": {
			config.Trust{Address: seller, Name: "a: #shop"},
			payeeLine, payeeLine + `  - {name: "a: #shop", address: "` + seller + `"}` + "\n",
		},
		"trust for one wallet on one chain": {
			config.Trust{Address: seller, Wallet: "Agent", Chain: "8453"},
			"# for invoices\n", "# for invoices\n    trusted:\n" + `      - {address: "` + seller + `", chains: [base]}` + "\n",
		},
		"trust for a Safe on one line": {
			config.Trust{Address: seller, Wallet: vault},
			vault + `"}`, vault + `", trusted: [{address: "` + seller + `"}]}`,
		},
		"trust again":  {config.Trust{Address: payee, Chain: "base"}, "", ""},
		"a new name":   {config.Trust{Address: payee, Name: "payroll"}, "name: payee", `name: "payroll"`},
		"a new amount": {config.Limit{Wallet: "agent", Asset: "USD", Amount: "50"}, `"500"`, `"50"`},
		"an asset by another name": {
			config.Limit{Wallet: ours, Asset: usdcOnBase, Amount: "0.5"}, "200 # for invoices", `"0.5" # for invoices`,
		},
		"a further bound": {
			config.Limit{Wallet: "agent", Asset: "usd", Amount: "900", Bound: "per_week"}, `"500"}`, `"500", per_week: "900"}`,
		},
		"a first limit": {
			config.Limit{Wallet: "treasury", Asset: "native", Amount: "1"},
			vault + `"}`, vault + `", limits: [{asset: "native", per_day: "1"}]}`,
		},
		"block": {config.Block{Address: seller}, "slack}]\n", "slack}]\nblocked:\n" + `  - "` + seller + `"` + "\n"},
	} {
		onWindows := "\ufeff" + strings.ReplaceAll(commented, "\n", "\r\n")
		for layout, saved := range map[string]string{"plain": commented, "Windows": onWindows} {
			edited, err := config.Edit([]byte(saved), tc.change)
			if err != nil {
				t.Fatalf("%s, %s: %v", name, layout, err)
			}
			want := strings.Replace(commented, tc.old, tc.new, 1)
			if string(edited.Content) != want || (len(edited.Changes) == 0) != (want == commented) {
				t.Errorf("%s, %s: %q gives\n%s\nwant\n%s", name, layout, edited.Changes, edited.Content, want)
			}
		}
	}
}

func TestBlockingEndsAllTrust(t *testing.T) {
	t.Setenv("EDIT_TEST_NODE", "http://127.0.0.1:1")
	trusting, err := config.Edit([]byte(commented), config.Trust{Address: payee, Wallet: "agent"})
	if err != nil {
		t.Fatal(err)
	}
	blocking, err := config.Edit(trusting.Content, config.Block{Address: payee})
	if err != nil {
		t.Fatal(err)
	}
	after := blocking.Config.Policy
	if len(after.TrustedByAny()) != 0 || len(after.Blocked) != 1 || !strings.Contains(string(blocking.Content), "# notify") {
		t.Errorf("got\n%s", blocking.Content)
	}
	unblocking, err := config.Edit(blocking.Content, config.Block{Address: payee, Remove: true})
	if err != nil || len(unblocking.Config.Policy.Blocked) != 0 {
		t.Errorf("%v, with\n%s", err, unblocking.Content)
	}
}

func TestAChangeToAFileThatHasLittle(t *testing.T) {
	for _, saved := range []string{"", "# Mine.", "---\n# Mine.\n", "{}", "blocked:\n", "blocked: []\n", "blocked: " + payee + " # Mine."} {
		edited, err := config.Edit([]byte(saved), config.Block{Address: seller})
		if err != nil {
			t.Errorf("%q: %v", saved, err)
			continue
		}
		isCommentKept := strings.Count(string(edited.Content), "# Mine.") == strings.Count(saved, "# Mine.")
		if len(edited.Config.Policy.Blocked) != 1+strings.Count(saved, payee) || !isCommentKept {
			t.Errorf("%q gives %q", saved, edited.Content)
		}
	}
}

func TestAChangeThatIsRefused(t *testing.T) {
	t.Setenv("EDIT_TEST_NODE", "http://127.0.0.1:1")
	shared := "wallets:\n  - {name: a, address: " + ours + ", limits: &same [{asset: usd, per_day: 5}]}\n" +
		"  - {name: b, address: " + vault + ", limits: *same}\n"
	merged := "wallets:\n  - &a {name: a, address: " + ours + ", limits: [{asset: usd, per_day: 5}]}\n" +
		"  - {<<: *a, name: b, address: " + vault + "}\n"
	const secretEntry = `{domain: "${EDIT_TEST_NODE}", type: "Vote"}`
	secretMessage := config.MessageTrust{Entry: secretEntry, Wallet: common.HexToAddress(ours), ChainID: 1}
	for _, tc := range []struct {
		saved  string
		change config.Change
		says   string
	}{
		{commented, config.Trust{Address: "0x12"}, "address: "},
		{commented, config.Trust{Address: seller, Wallet: "nobody"}, "neither the name nor the address"},
		{commented, config.Trust{Address: seller, Chain: "moon"}, "not among the chains"},
		{commented, config.Trust{Address: seller, Name: "${EDIT_TEST_NODE}"}, "environment variable"},
		{commented, secretMessage, "environment variable"},
		{commented, config.Trust{Address: payee, Wallet: "agent", Remove: true}, "every wallet trusts"},
		{"blocked: " + seller, config.Trust{Address: seller}, "is blocked"},
		{commented, config.Block{Address: vault}, "pause it"},
		{commented, config.Limit{Wallet: "agent", Asset: "usd", Amount: "1,000"}, "amount: "},
		{commented, config.Limit{Wallet: "agent", Asset: "DOGE", Amount: "1"}, "none of the wallet's chains"},
		{commented, config.Limit{Wallet: "agent", Asset: "USDC", Amount: "1", Bound: "per_week"}, "only a limit in usd"},
		{strings.Replace(commented, "treasury", "agent", 1), config.Limit{Wallet: "agent", Asset: "usd", Amount: "1"}, "several are named"},
		{shared, config.Limit{Wallet: "a", Asset: "usd", Amount: "9"}, "YAML anchor"},
		{shared, config.Limit{Wallet: "b", Asset: "usd", Amount: "9"}, "YAML anchor"},
		{merged, config.Limit{Wallet: "a", Asset: "usd", Amount: "9"}, "YAML anchor"},
		{merged, config.Limit{Wallet: "b", Asset: "native", Amount: "9"}, "YAML anchor"},
		{"walets: []", config.Block{Address: seller}, "mend the config first"},
	} {
		_, err := config.Edit([]byte(tc.saved), tc.change)
		if err == nil || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%+v: got %v, want %q", tc.change, err, tc.says)
		}
	}
}
