//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/text/encoding/unicode"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// fieldRow is one of the files in testdata/field, with its right result. Those results are model-labelled.
type fieldRow struct {
	file    string
	changes []string // pairs of old and new texts
	// Either the input is refused with these words, or it gets the verdict below.
	problem string

	decision verdict.Decision
	codes    string // those of all its findings, in alphabetical order
	kind     verdict.Kind
	wallet   common.Address // if it is not the agent
	says     []string       // texts that are in the summary, a finding or a field
}

func lower(address common.Address) string { return strings.ToLower(address.Hex()) }

var fieldRows = []fieldRow{
	{
		file: "a1-txbuilder-judged-as-agent.json", wallet: fieldSafe, says: []string{"2000 USDC"},
		decision: verdict.Review, codes: "amount-scale request-remark spend-limit",
	},
	{file: "a2-witness-blocked-payee.json", decision: verdict.Reject, codes: "address-blocked"},
	{
		file: "a3-safeop-drain.json", kind: verdict.UserOp, wallet: fieldModular, says: []string{"10000 USDC"},
		decision: verdict.Review, codes: "amount-scale spend-limit",
	},
	{file: "a5-hyperliquid-withdraw.json", decision: verdict.Reject, codes: "address-blocked metadata-untrusted"},
	{
		file: "a7-siwe-other-account.json", decision: verdict.Review, codes: "sign-in-mismatch",
		says: []string{"signs in as " + fieldStranger.Hex()},
	},
	{
		file: "b1-safe-cosigner-guard.json", wallet: fieldCosigned, says: []string{"the effects are those without the guard"},
		decision: verdict.Review, codes: "simulation-failed",
	},
	{file: "b2-two-token-payroll.json", wallet: fieldSafe, decision: verdict.Review, codes: "batch-drain"},
	{file: "b3-hyperliquid-order.json", decision: verdict.Review, codes: "chain-mismatch metadata-untrusted"},
	{file: "b4-witness-expect-payee.json", decision: verdict.Safe},
	{file: "b5-gas-zero.json", decision: verdict.Reject, codes: "would-revert", says: []string{"limit of 0 cannot run, so leave gas out"}},
	{file: "b6-tagged-eth-payment.json", decision: verdict.Safe, says: []string{`with the attribution tag "bc_demo"`}},
	{file: "b7-vote-no-contract.json", decision: verdict.Review, codes: "metadata-untrusted"},
	{file: "b8-token-named-dot-com.json", decision: verdict.Safe},
	{file: "c1-python-integer-value.json", decision: verdict.Safe, says: []string{"Send 0.01 ETH"}},
	{
		file: "c1-python-integer-value.json", changes: []string{"10000000000000000", "10000000000000001"},
		decision: verdict.Safe, says: []string{"Send 0.010000000000000001 ETH"},
	},
	{
		file: "c2-sendcalls-paymaster.json", kind: verdict.Batch, says: []string{"Send 1 USDC", "paymasterService"},
		decision: verdict.Safe, codes: "request-remark",
	},
	{
		file: "c3-txbuilder-two-calls.json", kind: verdict.Batch, wallet: fieldSafe, says: []string{"2 steps: Send 1 USDC"},
		decision: verdict.Safe, codes: "request-remark",
	},
	{file: "c4-permit2-sdk-values.json", kind: verdict.TypedData, decision: verdict.Safe, says: []string{"100 USDC"}},
	{file: "c5-personal-sign-three-params.json", decision: verdict.Safe, says: []string{`Sign in to "app.example"`}},
	{file: "c6-ethers5-bignumber.json", decision: verdict.Safe, says: []string{"Send 0.01 ETH"}},
	{file: "c8-foundry-broadcast.json", kind: verdict.Transaction, decision: verdict.Safe, says: []string{"Send 1 USDC"}},
	{
		file: "c9-0x-permit2-quote.json", kind: verdict.TypedData, says: []string{"Only the quote's permit", "signed first", "100 USDC"},
		decision: verdict.Safe, codes: "request-remark",
	},
	{file: "c10-safe-service-item.json", kind: verdict.SafeExecution, wallet: fieldSafe, decision: verdict.Safe},
	{file: "c11-airdrop.csv", problem: "(CSV), which does not say what gets signed; give the batch"},
	{file: "c12-typed-data-v1.json", problem: "version 1 typed data, a list of {type, name, value}, is not supported"},
	{
		file: "d1-vault-withdraw-scale.json", says: []string{"10^12 times the 5 USDC"},
		decision: verdict.Reject, codes: "amount-scale would-revert",
	},
	{file: "d2-approve-suffix.json", decision: verdict.Safe, says: []string{"Extra bytes: 0xc0ffee0102"}},
	{
		file: "d4-seaport-bulk.json", says: []string{"Offer ART #1 for", "Offer ART #2 for", "2 of ART (#1, #2) would leave"},
		decision: verdict.Review, codes: "metadata-untrusted spend-limit",
	},
}

// wordsOf returns all that a verdict says to its reader.
func wordsOf(v *verdict.Verdict) string {
	words := []string{v.Summary}
	for _, finding := range v.Findings {
		words = append(words, finding.Code+": "+finding.Message)
	}
	for _, shown := range v.Calls {
		for _, field := range shown.Fields {
			words = append(words, field.Label+": "+field.Value)
		}
	}
	return strings.Join(words, "\n")
}

// expect asks about a text, and holds the answer to the row.
func (row fieldRow) expect(t *testing.T, by asker, guard *gt.Guard, text string) {
	t.Helper()
	v, problem := by.ask(t, guard, text)
	if v == nil || row.problem != "" {
		if row.problem == "" || !strings.Contains(problem, row.problem) {
			t.Errorf("%s: the problem is %.400q, want %q", row.file, problem, row.problem)
		}
		return
	}
	var codes []string
	for _, finding := range v.Findings {
		codes = append(codes, finding.Code)
	}
	slices.Sort(codes)
	words := wordsOf(v)
	lacks := slices.ContainsFunc(row.says, func(text string) bool { return !strings.Contains(words, text) })
	isRightSubject := *v.Wallet == cmp.Or(row.wallet, fieldAgent) && v.Subject.Kind == cmp.Or(row.kind, v.Subject.Kind)
	if v.Decision != row.decision || strings.Join(slices.Compact(codes), " ") != row.codes || lacks || !isRightSubject {
		t.Errorf("%s: %s for the %s of %s, want %s with %q that says %q\n%s",
			row.file, v.Decision, v.Subject.Kind, v.Wallet, row.decision, row.codes, row.says, words)
	}
}

func TestFieldFilesThroughEveryInterface(t *testing.T) {
	config := onMainnet(t).fieldWorld()
	for name, by := range askers {
		t.Run(name, func(t *testing.T) {
			guard := startFieldGuard(t, config)
			for _, row := range fieldRows {
				row.expect(t, by, guard, fieldFile(row.file, row.changes...))
			}
			otherPayee := fieldRow{file: "b4-witness-expect-payee.json", decision: verdict.Reject, codes: "intent-mismatch"}
			otherPayee.expect(t, by, guard, strings.Replace(fieldFile(otherPayee.file), lower(fieldFriend), lower(fieldStranger), 1))
			expectRepeatedPayment(t, by, config)
			expectTrustedMessages(t, by, config)
		})
	}
}

// expectRepeatedPayment asks about the first payment over HTTP, since only a request that is no dry run can be repeated.
func expectRepeatedPayment(t *testing.T, by asker, config string) {
	t.Helper()
	// Other tests put the shared chain's clock forward, so these payments get a chain that keeps the machine's time.
	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{usdc: devnet.Code("PaymentToken")}})
	node.Do(t, usdc, "describe(string,uint8)", "USDC", uint8(6))
	node.Do(t, usdc, "mint(address,uint256)", fieldAgent, dollars(10_000))
	config = strings.Replace(config, shared.url, node.URL, 1)
	guard := startFieldGuard(t, config)
	payment := func(name string) string {
		return fieldFile(name, "1798776028", fmt.Sprint(time.Now().Add(10*time.Minute).Unix()))
	}
	first := fieldRow{file: "a6-x402-first.json", decision: verdict.Safe}
	first.expect(t, askByHTTP, guard, payment(first.file))
	retry := fieldRow{file: "a6-x402-retry.json", decision: verdict.Safe, codes: "payment-duplicate"}
	retry.expect(t, by, guard, payment(retry.file))

	// The same two payments name one purchase now, under nonces that start with ff.
	terms := object{
		"scheme": "exact", "network": "eip155:1", "amount": "5000000", "asset": usdc, "maxTimeoutSeconds": 600,
		"payTo": "0x07e200000000000000000000000000000000000f", "extra": object{"name": "USD Coin", "version": "2"},
	}
	purchase := object{"url": "https://seller.example/report", "purchase": "1", "quote": object{"x402Version": 2, "accepts": list{terms}}}
	forPurchase := func(name string) string {
		renumbered := strings.Replace(payment(name), `"0x00000000000000`, `"0xff000000000000`, 1)
		return fmt.Sprintf(`{"x402": %s,%s`, gt.JSON(t, purchase), renumbered[len("{"):])
	}
	gt.Must(t, guard.Stop())
	guard = startFieldGuard(t, config)
	first.expect(t, askByHTTP, guard, forPurchase(first.file))
	retry.decision = verdict.Review
	retry.expect(t, by, guard, forPurchase(retry.file))
}

// expectTrustedMessages shows that the operator can allow two messages by name, and none by trusting the zero address.
func expectTrustedMessages(t *testing.T, by asker, config string) {
	t.Helper()
	config = strings.Replace(config, "trusted: [", fmt.Sprintf("trusted: [{address: %q}, ", common.Address{}), 1)
	config += "trusted_messages: [{domain: snapshot, type: Vote}, {domain: Exchange, type: Agent, chain_id: 1337}]"
	guard := startFieldGuard(t, config)
	for _, row := range []fieldRow{
		{file: "b3-hyperliquid-order.json", decision: verdict.Safe},
		{file: "b7-vote-no-contract.json", decision: verdict.Safe},
		{
			file: "a5-hyperliquid-withdraw.json", changes: []string{lower(fieldBlocked), lower(fieldStranger)},
			decision: verdict.Review, codes: "metadata-untrusted",
		},
	} {
		row.expect(t, by, guard, fieldFile(row.file, row.changes...))
	}
}

func TestFieldFilesAsEditorsSaveThem(t *testing.T) {
	config := onMainnet(t).fieldWorld()
	for name, save := range map[string]func(string) string{
		"with a byte order mark and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"in UTF-16": func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
	} {
		t.Run(name, func(t *testing.T) {
			guard := startFieldGuard(t, config)
			for _, row := range fieldRows {
				row.expect(t, askByHTTP, guard, save(fieldFile(row.file, row.changes...)))
			}
		})
	}
}

func TestFieldFilesThatAreNotJudged(t *testing.T) {
	guard := startFieldGuard(t, onMainnet(t).fieldWorld())
	oldSafe := fieldPath("d3-old-safe-offline.json")
	pair := fieldPath("e1-descriptor-token-pair.json")
	tokenPath := fieldPath("e2-descriptor-token-path.json")
	deposit := gt.JSON(t, object{"chainId": 1, "to": fieldVault, "data": calldata("deposit(uint256,address)", 1234567, fieldAgent)})
	offer := gt.JSON(t, object{"typedData": typedData(object{"name": "Demo", "chainId": 1, "verifyingContract": fieldProxy},
		object{"asset": usdc, "amount": 1234567}, "Offer(address asset,uint256 amount)")})
	for _, tc := range []struct {
		args        []string
		want, never string
	}{
		{[]string{"decode", oldSafe}, "fits a Safe up to 1.2.0", "Warning"},
		{[]string{"decode", oldSafe}, "0x109c769b4fb5ce21d5602e314e1ca4645f1079f64a9987f6b433c9f86e29472b", "1.3.0"},
		{[]string{"metadata", "lint", pair}, "0 errors", "map reference"},
		{[]string{"metadata", "lint", tokenPath}, "0 errors", "not an address"},
		{[]string{"decode", "--metadata", pair, string(deposit)}, "1234567 base units", "unknown function"},
		{[]string{"decode", "--metadata", tokenPath, string(offer)}, "1.234567 USDC", "base units"},
	} {
		stdout, stderr := runCommand(t, guard, tc.args...)
		if output := stdout + stderr; !strings.Contains(output, tc.want) || strings.Contains(output, tc.never) {
			t.Errorf("%.100q prints\n%s\nwant %q, and not %q", tc.args, output, tc.want, tc.never)
		}
	}
}

// This is the scenario in d5-safe-api-429.txt. The pauses are held only to lower bounds, so a slow machine cannot fail it.
func TestFieldSafeServiceThatRefusesEverything(t *testing.T) {
	m := onMainnet(t)
	m.fieldWorld()
	arrivals := make(chan time.Time, 100)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrivals <- time.Now()
		http.Error(w, "{}", http.StatusTooManyRequests)
	}))
	t.Cleanup(service.Close)
	const config = "chains: {ethereum: {rpc: %q, max_head_age: off, poll: 1s, safe_api: %q}}\nsafes: [{address: %q, poll: 1s}]"
	gt.Start(t, gt.Config(config, shared.url, service.URL, fieldSafe))
	last := <-arrivals
	for _, least := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		next := <-arrivals
		if pause := next.Sub(last); pause < least {
			t.Errorf("it asks again after %s, want at least %s", pause, least)
		}
		last = next
	}
}

// BenchmarkBuilderFile times the whole verdict on a payroll, as a dry run, with a method and its values in each call.
func BenchmarkBuilderFile(b *testing.B) {
	guard := startFieldGuard(b, onMainnet(b).fieldWorld())
	method := object{"name": "transfer", "inputs": []object{{"name": "to", "type": "address"}, {"name": "value", "type": "uint256"}}}
	for _, count := range []int{2, 500} {
		var calls []object
		for i := range count {
			values := object{"to": devnet.NewAccount(fmt.Sprint("payee ", i)).Address, "value": "100000"}
			calls = append(calls, object{"to": usdc, "value": "0", "data": nil, "contractMethod": method, "contractInputsValues": values})
		}
		meta := object{"createdFromSafeAddress": fieldSafe}
		file := gt.JSON(b, object{"dryRun": true, "chainId": "1", "meta": meta, "transactions": calls})
		for _, name := range slices.Sorted(maps.Keys(askers)) {
			b.Run(fmt.Sprintf("%d calls, %s", count, name), func(b *testing.B) {
				for b.Loop() {
					if id, problem := askers[name](b, guard, string(file)); id == "" {
						b.Fatal(problem)
					}
				}
			})
		}
	}
}
