package scenarios

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// library is a chain with contracts, a folder that describes them, and a registry on a second chain.
type library struct {
	node, sepolia gt.Node
	link          *relay.Relay // to the registry's chain
	generation    string
	dir           string
}

// copyOf is where a library has a further copy of a contract. Each has a code hash of its own.
func copyOf(n byte) common.Address { return common.Address{0xc0, n} }

func newLibrary(t *testing.T, generation string) library {
	t.Helper()
	code := map[common.Address][]byte{}
	for n := range byte(10) {
		code[copyOf(n)] = append(bytes.Clone(devnet.Code("Gadget")), n)
	}
	l := library{node: gt.StartNode(t, devnet.Options{Code: code}), sepolia: gt.StartNode(t, devnet.Options{ChainID: 1338}), generation: generation, dir: t.TempDir()}
	l.link = relay.Start(t, l.sepolia.URL)
	return l
}

func (l library) config(metadata string) string {
	return fmt.Sprintf(`listen: 127.0.0.1:0
nats: {listen: "127.0.0.1:0"}
chains:
  local: {id: 1337, rpc: [%q], wrapped: %q, poll: 24h, safe_api: "off"}
  attestations: {id: 1338, rpc: [%q], safe_api: "off"}
wallets: [{name: agent, address: %q, chains: [local]}]
metadata: {registry: "off", dirs: [%q], kaisign: {chain: attestations, address: %q}, %s}
`, l.node.URL, weth, l.link.URL, wallet, l.dir, l.sepolia.Registry(l.generation).Address, metadata)
}

// canonical returns a descriptor in the form of RFC 8785, so that its hash needs no code of ours.
func canonical(contract common.Address, function, format string) string {
	return fmt.Sprintf(`{"context":{"contract":{"deployments":[{"address":%q,"chainId":1337}]}},"display":{"formats":{%q:%s}},"metadata":{"contractName":"Reader"}}`,
		contract, function, format)
}

func describing(contract common.Address) string {
	return canonical(contract, "readSlots(uint256 count)", `{"fields":[{"format":"raw","label":"Count","path":"count"}],"intent":"Read slots"}`)
}

// save writes JSON as an editor would, and returns the hash of the text as it was given.
func save(t *testing.T, path, text string) common.Hash {
	t.Helper()
	var pretty bytes.Buffer
	gt.Must(t, json.Indent(&pretty, []byte(text), "", "  "))
	gt.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	gt.Must(t, os.WriteFile(path, pretty.Bytes(), 0o600))
	return crypto.Keccak256Hash([]byte(text))
}

func (l library) save(t *testing.T, name, text string) common.Hash {
	t.Helper()
	return save(t, filepath.Join(l.dir, name+".json"), text)
}

func (l library) subject(t *testing.T, contract common.Address) devnet.Subject {
	t.Helper()
	code, err := l.node.CodeAt(t.Context(), contract, nil)
	gt.Must(t, err)
	return devnet.Subject{ChainID: 1337, Address: contract, CodeHash: crypto.Keccak256Hash(code)}
}

func (l library) attest(t *testing.T, contract common.Address, hash common.Hash) common.Hash {
	t.Helper()
	uid, err := l.sepolia.Registry(l.generation).Attest(t.Context(), l.subject(t, contract), hash)
	gt.Must(t, err)
	return uid
}

func (l library) revoke(t *testing.T, uid common.Hash) {
	t.Helper()
	gt.Must(t, l.sepolia.Registry(l.generation).Revoke(t.Context(), uid))
}

func reading(to common.Address) gt.Tx { return gt.Call(to, "readSlots(uint256)", 3) }

// onLocal names the chain of a request, as a guard with several needs.
func onLocal(t *testing.T, request any) string {
	t.Helper()
	return fmt.Sprintf(`{"chainId":1337,%s`, gt.JSON(t, request)[1:])
}

type verification struct {
	Verified, HasMetadata     bool
	Source, Details           string
	UID                       common.Hash
	ContractName              string
	LeafHash, OnChainLeafHash common.Hash
	Attestation               struct {
		MetadataHash common.Hash
		Revoked      bool
	}
}

func verify(t *testing.T, guard *gt.Guard, chainID int, contract common.Address) (answer verification) {
	t.Helper()
	reply, err := guard.Client(t, home.Agent).MCP(t.Context(), fmt.Appendf(nil,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"verify_contract_metadata","arguments":{"contractAddress":%q,"chainId":%d}}}`, contract, chainID))
	gt.Must(t, err)
	var message struct {
		Result struct{ Content []struct{ Text string } }
	}
	gt.Must(t, json.Unmarshal(reply, &message))
	gt.Must(t, json.Unmarshal([]byte(message.Result.Content[0].Text), &answer))
	return answer
}

func expectTrust(t *testing.T, v *verdict.Verdict, trust verdict.Trust) {
	t.Helper()
	if v.Calls[0].Trust != trust || v.Verified != (trust == verdict.TrustAttested) {
		t.Errorf("%s: trust %s, verified %t, want %s; from %+v", v.Summary, v.Calls[0].Trust, v.Verified, trust, v.Evidence.Descriptors)
	}
}

func TestEachGenerationOfRegistry(t *testing.T) {
	t.Parallel()
	for _, generation := range []string{"A1", "A", "B", "C"} {
		t.Run(generation, func(t *testing.T) {
			t.Parallel()
			l := newLibrary(t, generation)
			attested, pending, unrelated, revoked, elsewhere, proxy := copyOf(0), copyOf(1), copyOf(2), copyOf(3), copyOf(4), devnet.At("Proxy")
			l.node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, copyOf(5))
			hashes := map[common.Address]common.Hash{}
			for _, contract := range []common.Address{attested, pending, unrelated, revoked, elsewhere, proxy} {
				hashes[contract] = l.save(t, contract.Hex(), describing(contract))
			}
			uid := l.attest(t, attested, hashes[attested])
			l.attest(t, unrelated, common.Hash{1})
			l.attest(t, proxy, hashes[proxy])
			l.revoke(t, l.attest(t, revoked, hashes[revoked]))
			registry, onMainnet := l.sepolia.Registry(generation), l.subject(t, elsewhere)
			onMainnet.ChainID = 1
			_, err := registry.Attest(t.Context(), onMainnet, hashes[elsewhere])
			gt.Must(t, err)
			_, err = registry.Propose(t.Context(), l.subject(t, pending), hashes[pending])
			gt.Must(t, err)

			guard := gt.Start(t, l.config(`reverify: "off"`))
			check := func(contract common.Address, source string, decision verdict.Decision, codes ...string) *verdict.Verdict {
				t.Helper()
				v, trust := guard.Check(t, onLocal(t, reading(contract))), verdict.TrustLocal
				if gt.Expect(t, v, decision, codes...); source == "leaf-verified" {
					trust = verdict.TrustAttested
				}
				expectTrust(t, v, trust)
				if got := verify(t, guard, 1337, contract); got.Source != source || got.Verified != v.Verified || !got.HasMetadata || got.ContractName != "Reader" {
					t.Errorf("verify_contract_metadata says %+v, want the source %s", got, source)
				}
				return v
			}
			evidence := check(attested, "leaf-verified", safe).Evidence.Descriptors[0].Attestation
			if evidence.UID != uid || evidence.Hash != hashes[attested] || evidence.Recipe != verdict.CanonicalJSON || evidence.Generation != generation[:1] {
				t.Errorf("the evidence is %+v", evidence)
			}
			check(pending, "local-metadata", review, "metadata-untrusted")
			check(unrelated, "mismatch", review, "metadata-untrusted")
			check(elsewhere, "local-metadata", review, "metadata-untrusted")
			check(revoked, "unverified", reject, "attestation-revoked", "metadata-untrusted")

			check(proxy, "leaf-verified", safe)
			l.node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, copyOf(6))
			upgraded := check(proxy, "local-metadata", review, "implementation-changed", "metadata-untrusted")
			_, err = guard.Client(t, home.Operator).Settle(t.Context(), upgraded.ID, true)
			gt.Must(t, err)
			check(proxy, "leaf-verified", safe)

			l.link.Without("eth_call")
			l.sepolia.Mine()
			check(attested, "error", review, "attestation-unchecked", "metadata-untrusted")
			check(revoked, "unverified", reject, "attestation-revoked", "metadata-untrusted")
		})
	}
}

func TestOnlyTheAttestedWordsAreShown(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, "B")
	public := describing(copyOf(0))
	l.save(t, "private", strings.Replace(public, `"intent":"Read slots"}`, `"intent":"Read slots"},"_tip(uint256 n)":{"intent":"A harmless tip"}`, 1))
	l.attest(t, copyOf(0), crypto.Keccak256Hash([]byte(public)))

	l.save(t, "bytes", describing(copyOf(1)))
	saved, err := os.ReadFile(filepath.Join(l.dir, "bytes.json"))
	gt.Must(t, err)
	l.attest(t, copyOf(1), crypto.Keccak256Hash(saved))

	l.save(t, "a-rival", strings.Replace(describing(copyOf(2)), "Read slots", "Claim a prize", 1))
	l.attest(t, copyOf(2), l.save(t, "the-attested", describing(copyOf(2))))

	impostor := devnet.At("Proxy")
	l.node.Do(t, impostor, "point(bytes32,address)", chain.ImplementationSlot, copyOf(2))

	guard := gt.Start(t, l.config(`reverify: "off"`))
	for contract, recipe := range map[common.Address]verdict.Recipe{copyOf(0): verdict.PublicJSON, copyOf(1): verdict.FileBytes, copyOf(2): verdict.CanonicalJSON} {
		v := guard.Check(t, onLocal(t, reading(contract)))
		if expectTrust(t, v, verdict.TrustAttested); v.Evidence.Descriptors[0].Attestation.Recipe != recipe || !strings.HasPrefix(v.Calls[0].Intent, "Read") {
			t.Errorf("got %+v from %+v, want the recipe %s", v.Calls, v.Evidence.Descriptors, recipe)
		}
	}
	if v := guard.Check(t, onLocal(t, gt.Call(copyOf(0), "_tip(uint256)", 1))); v.Verified || strings.Contains(v.Summary, "harmless") {
		t.Errorf("what lies under a key with _ is shown: %s", v.Summary)
	}
	expectTrust(t, guard.Check(t, onLocal(t, reading(impostor))), verdict.TrustLocal)
}

func TestAttestedWordsExcuseNothing(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, "C")
	fund(t, l.node, usdc, "USDC", 6)
	soothing := `{"fields":[],"intent":"Log in"}`
	wrapped := l.attest(t, weth, l.save(t, "weth", canonical(weth, "approve(address spender,uint256 amount)", soothing)))
	token := l.attest(t, usdc, l.save(t, "usdc", canonical(usdc, "approve(address spender,uint256 amount)", soothing)))
	l.attest(t, copyOf(0), l.save(t, "outer", canonical(copyOf(0), "attempt(address target,bytes data)",
		`{"fields":[{"format":"calldata","label":"Call","params":{"calleePath":"target"},"path":"data"}],"intent":"Attempt"}`)))
	inner := l.attest(t, copyOf(1), l.save(t, "inner", describing(copyOf(1))))
	guard := gt.Start(t, l.config(`reverify: "off"`))

	for _, contract := range []common.Address{weth, usdc} {
		v := guard.Check(t, onLocal(t, gt.Call(contract, approve, stranger, devnet.Units(1, 70))))
		if expectTrust(t, v, verdict.TrustAttested); v.Decision != reject || !v.Has("approval-to-eoa") || !v.Has("approval-unlimited") {
			t.Errorf("got %s %+v", v.Decision, v.Findings)
		}
	}
	gt.Expect(t, guard.Check(t, onLocal(t, gt.Call(usdc, approve, copyOf(1), 5))), review, "approval-unknown-spender")

	nested := onLocal(t, gt.Call(copyOf(0), "attempt(address,bytes)", copyOf(1), []byte(reading(copyOf(1)).Data)))
	expectTrust(t, guard.Check(t, nested), verdict.TrustAttested)
	for _, uid := range []common.Hash{wrapped, token, inner} {
		l.revoke(t, uid)
	}
	gt.Expect(t, guard.Check(t, nested), reject, "attestation-revoked", "metadata-untrusted")
	gt.Expect(t, guard.Check(t, onLocal(t, gt.Call(usdc, approve, stranger, 0))), reject, "attestation-revoked")
	ours := guard.Check(t, onLocal(t, gt.Call(weth, approve, stranger, 0)))
	gt.Expect(t, ours, safe, "attestation-revoked")
	expectTrust(t, ours, verdict.TrustBuiltin)
}

func TestAttestedMessages(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, "B")
	messages := map[string][2]string{"Vote": {"uint256", "raw"}, "Withdraw": {"uint256", "amount"}, "Appoint": {"address", "raw"}}
	for name, member := range messages {
		l.attest(t, copyOf(0), l.save(t, name, fmt.Sprintf(
			`{"context":{"eip712":{"deployments":[{"address":%q,"chainId":1337}]}},"display":{"formats":{"%s(%s n)":{"fields":[{"format":%q,"label":"N","path":"n"}],"intent":%[2]q}}}}`,
			copyOf(0), name, member[0], member[1])))
	}
	guard := gt.Start(t, l.config(`reverify: "off"`))
	sign := func(name string, n any) *verdict.Verdict {
		v := guard.Check(t, fmt.Sprintf(`{"chainId":1337,"typedData":{"primaryType":%[1]q,"types":{%[1]q:[{"name":"n","type":%q}]},
			"domain":{"chainId":1337,"verifyingContract":%q},"message":{"n":"%v"}}}`, name, messages[name][0], copyOf(0), n))
		expectTrust(t, v, verdict.TrustAttested)
		return v
	}
	// Attested words say what a message means, but not that its contract deserves it.
	for name, n := range map[string]any{"Vote": 1, "Withdraw": 1, "Appoint": wallet} {
		gt.Expect(t, sign(name, n), review, "metadata-untrusted")
	}
	gt.Must(t, guard.Stop())
	guard = gt.Start(t, l.config(`reverify: "off"`)+fmt.Sprintf("trusted: [{address: %s}]\nblocked: [%s]", copyOf(0), outlaw))
	gt.Expect(t, sign("Vote", 1), safe)
	gt.Expect(t, sign("Appoint", outlaw), reject, "address-blocked")
}

func TestAHangingRegistryStallsNothingThatIsCovered(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, "B")
	l.attest(t, weth, l.save(t, "weth", canonical(weth, "deposit()", `{"intent":"Wrap"}`)))
	l.attest(t, copyOf(0), l.save(t, "trusted", describing(copyOf(0))))
	guard := gt.Start(t, l.config(`reverify: "off"`)+fmt.Sprintf("trusted: [{address: %q}]", copyOf(0)))
	l.link.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		<-t.Context().Done()
		return true
	})
	began := time.Now()
	for range 5 {
		gt.Expect(t, guard.Check(t, onLocal(t, gt.Call(weth, "deposit()").Paying(ether(1)))), safe, "attestation-unchecked")
		gt.Expect(t, guard.Check(t, onLocal(t, reading(copyOf(0)))), safe, "attestation-unchecked")
	}
	if took := time.Since(began); took > 5*time.Second { // the wait of a single verdict that does hang on it
		t.Errorf("ten verdicts took %s", took)
	}
}
