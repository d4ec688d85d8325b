package scenarios

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// registrySetup is a chain with contracts, a folder that describes them, and a registry on a second chain.
type registrySetup struct {
	node, sepolia gt.Node
	link          *relay.Relay // to the registry's chain
	generation    string
	dir           string
}

// copyOf is where a registrySetup has a further copy of a contract. Each has a code hash of its own.
func copyOf(n byte) common.Address { return common.Address{0xc0, n} }

func newRegistrySetup(t *testing.T, generation string) registrySetup {
	t.Helper()
	code := map[common.Address][]byte{}
	for n := range byte(10) {
		code[copyOf(n)] = append(bytes.Clone(devnet.Code("Gadget")), n)
	}
	l := registrySetup{
		node:       gt.StartNode(t, devnet.Options{Code: code}),
		sepolia:    gt.StartNode(t, devnet.Options{ChainID: 1338}),
		generation: generation,
		dir:        t.TempDir(),
	}
	l.link = relay.Start(t, l.sepolia.URL)
	return l
}

func (s registrySetup) config(metadata string) string {
	return fmt.Sprintf(`listen: 127.0.0.1:0
nats: {listen: "127.0.0.1:0"}
chains:
  local: {id: 1337, rpc: [%q], wrapped: %q, poll: 24h, safe_api: "off"}
  attestations: {id: 1338, rpc: [%q], safe_api: "off"}
wallets: [{name: agent, address: %q, chains: [local]}]
# Under the strict policy, a call passes only if its description is believed.
policy: {unknown_calls: review}
metadata: {registry: "off", dirs: [%q], kaisign: {chain: attestations, address: %q}, %s}
`, s.node.URL, weth, s.link.URL, wallet, s.dir, s.sepolia.Registry(s.generation).Address, metadata)
}

// canonical returns a descriptor in the form of RFC 8785, so that its hash needs no code of ours.
func canonical(contract common.Address, function, format string) string {
	const descriptor = `{"context":{"contract":{"deployments":[{"address":%q,"chainId":1337}]}},` +
		`"display":{"formats":{%q:%s}},"metadata":{"contractName":"Reader"}}`
	return fmt.Sprintf(descriptor, contract, function, format)
}

func describing(contract common.Address) string {
	const format = `{"fields":[{"format":"raw","label":"Count","path":"count"}],"intent":"Read slots"}`
	return canonical(contract, "readSlots(uint256 count)", format)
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

func (s registrySetup) save(t *testing.T, name, text string) common.Hash {
	t.Helper()
	return save(t, filepath.Join(s.dir, name+".json"), text)
}

func (s registrySetup) subject(t *testing.T, contract common.Address) devnet.Subject {
	t.Helper()
	code, err := s.node.CodeAt(t.Context(), contract, nil)
	gt.Must(t, err)
	return devnet.Subject{ChainID: 1337, Address: contract, CodeHash: crypto.Keccak256Hash(code)}
}

func (s registrySetup) attest(t *testing.T, contract common.Address, hash common.Hash) common.Hash {
	t.Helper()
	uid, err := s.sepolia.Registry(s.generation).Attest(t.Context(), s.subject(t, contract), hash)
	gt.Must(t, err)
	return uid
}

func (s registrySetup) revoke(t *testing.T, uid common.Hash) {
	t.Helper()
	gt.Must(t, s.sepolia.Registry(s.generation).Revoke(t.Context(), uid))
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
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call",` +
		`"params":{"name":"verify_contract_metadata","arguments":{"contractAddress":%q,"chainId":%d}}}`
	reply, err := guard.Client(t, home.Agent).MCP(t.Context(), fmt.Appendf(nil, call, contract, chainID))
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
			setup := newRegistrySetup(t, generation)
			attested := copyOf(0)
			pending := copyOf(1)
			unrelated := copyOf(2)
			revoked := copyOf(3)
			elsewhere := copyOf(4)
			proxy := devnet.At("Proxy")
			setup.node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, copyOf(5))
			hashes := map[common.Address]common.Hash{}
			for _, contract := range []common.Address{attested, pending, unrelated, revoked, elsewhere, proxy} {
				hashes[contract] = setup.save(t, contract.Hex(), describing(contract))
			}
			uid := setup.attest(t, attested, hashes[attested])
			setup.attest(t, unrelated, common.Hash{1})
			setup.attest(t, proxy, hashes[proxy])
			setup.revoke(t, setup.attest(t, revoked, hashes[revoked]))
			registry := setup.sepolia.Registry(generation)
			onMainnet := setup.subject(t, elsewhere)
			onMainnet.ChainID = 1
			_, err := registry.Attest(t.Context(), onMainnet, hashes[elsewhere])
			gt.Must(t, err)
			_, err = registry.Propose(t.Context(), setup.subject(t, pending), hashes[pending])
			gt.Must(t, err)

			guard := gt.Start(t, setup.config(`reverify: "off"`))
			check := func(contract common.Address, source string, decision verdict.Decision, codes ...string) *verdict.Verdict {
				t.Helper()
				v := guard.Check(t, onLocal(t, reading(contract)))
				trust := verdict.TrustLocal
				gt.Expect(t, v, decision, codes...)
				if source == "leaf-verified" {
					trust = verdict.TrustAttested
				}
				expectTrust(t, v, trust)
				got := verify(t, guard, 1337, contract)
				if got.Source != source || got.Verified != v.Verified || !got.HasMetadata || got.ContractName != "Reader" {
					t.Errorf("verify_contract_metadata says %+v, want the source %s", got, source)
				}
				return v
			}
			evidence := check(attested, "leaf-verified", safe).Evidence.Descriptors[0].Attestation
			if evidence.UID != uid || evidence.Hash != hashes[attested] ||
				evidence.Recipe != verdict.CanonicalJSON || evidence.Generation != generation[:1] {
				t.Errorf("the evidence is %+v", evidence)
			}
			check(pending, "local-metadata", review, "metadata-untrusted")
			check(unrelated, "mismatch", review, "metadata-untrusted")
			check(elsewhere, "local-metadata", review, "metadata-untrusted")
			check(revoked, "unverified", reject, "attestation-revoked", "metadata-untrusted")

			check(proxy, "leaf-verified", safe)
			setup.node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, copyOf(6))
			upgraded := check(proxy, "local-metadata", review, "implementation-changed", "metadata-untrusted")
			_, err = guard.Client(t, home.Operator).Settle(t.Context(), upgraded.ID, true)
			gt.Must(t, err)
			check(proxy, "leaf-verified", safe)

			setup.link.Without("eth_call")
			setup.sepolia.Mine()
			check(attested, "error", review, "attestation-unchecked", "metadata-untrusted")
			check(revoked, "unverified", reject, "attestation-revoked", "metadata-untrusted")
		})
	}
}

func TestOnlyTheAttestedWordsAreShown(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	public := describing(copyOf(0))
	const withPrivateKey = `"intent":"Read slots"},"_tip(uint256 n)":{"intent":"A harmless tip"}`
	setup.save(t, "private", strings.Replace(public, `"intent":"Read slots"}`, withPrivateKey, 1))
	setup.attest(t, copyOf(0), crypto.Keccak256Hash([]byte(public)))

	setup.save(t, "bytes", describing(copyOf(1)))
	saved, err := os.ReadFile(filepath.Join(setup.dir, "bytes.json"))
	gt.Must(t, err)
	setup.attest(t, copyOf(1), crypto.Keccak256Hash(saved))

	setup.save(t, "a-rival", strings.Replace(describing(copyOf(2)), "Read slots", "Claim a prize", 1))
	setup.attest(t, copyOf(2), setup.save(t, "the-attested", describing(copyOf(2))))

	impostor := devnet.At("Proxy")
	setup.node.Do(t, impostor, "point(bytes32,address)", chain.ImplementationSlot, copyOf(2))

	guard := gt.Start(t, setup.config(`reverify: "off"`))
	for contract, recipe := range map[common.Address]verdict.HashScheme{
		copyOf(0): verdict.PublicJSON,
		copyOf(1): verdict.FileBytes,
		copyOf(2): verdict.CanonicalJSON,
	} {
		v := guard.Check(t, onLocal(t, reading(contract)))
		expectTrust(t, v, verdict.TrustAttested)
		if v.Evidence.Descriptors[0].Attestation.Recipe != recipe || !strings.HasPrefix(v.Calls[0].Intent, "Read") {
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
	setup := newRegistrySetup(t, "C")
	fund(t, setup.node, usdc, "USDC", 6)
	soothing := `{"fields":[],"intent":"Log in"}`
	wrapped := setup.attest(t, weth, setup.save(t, "weth", canonical(weth, "approve(address spender,uint256 amount)", soothing)))
	token := setup.attest(t, usdc, setup.save(t, "usdc", canonical(usdc, "approve(address spender,uint256 amount)", soothing)))
	setup.attest(t, copyOf(0), setup.save(t, "outer", canonical(copyOf(0), "attempt(address target,bytes data)",
		`{"fields":[{"format":"calldata","label":"Call","params":{"calleePath":"target"},"path":"data"}],"intent":"Attempt"}`)))
	inner := setup.attest(t, copyOf(1), setup.save(t, "inner", describing(copyOf(1))))
	guard := gt.Start(t, setup.config(`reverify: "off"`))

	for _, contract := range []common.Address{weth, usdc} {
		v := guard.Check(t, onLocal(t, gt.Call(contract, approve, stranger, devnet.Units(1, 70))))
		expectTrust(t, v, verdict.TrustAttested)
		if v.Decision != reject || !v.Has("approval-to-eoa") || !v.Has("approval-unlimited") {
			t.Errorf("got %s %+v", v.Decision, v.Findings)
		}
	}
	gt.Expect(t, guard.Check(t, onLocal(t, gt.Call(usdc, approve, copyOf(1), 5))), review, "approval-unknown-spender")

	nested := onLocal(t, gt.Call(copyOf(0), "attempt(address,bytes)", copyOf(1), []byte(reading(copyOf(1)).Data)))
	expectTrust(t, guard.Check(t, nested), verdict.TrustAttested)
	for _, uid := range []common.Hash{wrapped, token, inner} {
		setup.revoke(t, uid)
	}
	gt.Expect(t, guard.Check(t, nested), reject, "attestation-revoked", "metadata-untrusted")
	gt.Expect(t, guard.Check(t, onLocal(t, gt.Call(usdc, approve, stranger, 0))), reject, "attestation-revoked")
	ours := guard.Check(t, onLocal(t, gt.Call(weth, approve, stranger, 0)))
	gt.Expect(t, ours, safe, "attestation-revoked")
	expectTrust(t, ours, verdict.TrustBuiltin)
}

func TestAttestedMessages(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	messages := map[string][2]string{"Vote": {"uint256", "raw"}, "Withdraw": {"uint256", "amount"}, "Appoint": {"address", "raw"}}
	const descriptor = `{"context":{"eip712":{"deployments":[{"address":%q,"chainId":1337}]}},` +
		`"display":{"formats":{"%s(%s n)":{"fields":[{"format":%q,"label":"N","path":"n"}],"intent":%[2]q}}}}`
	for name, member := range messages {
		setup.attest(t, copyOf(0), setup.save(t, name, fmt.Sprintf(descriptor, copyOf(0), name, member[0], member[1])))
	}
	guard := gt.Start(t, setup.config(`reverify: "off"`))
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
	guard = gt.Start(t, setup.config(`reverify: "off"`)+fmt.Sprintf("trusted: [{address: %s}]\nblocked: [%s]", copyOf(0), outlaw))
	gt.Expect(t, sign("Vote", 1), safe)
	gt.Expect(t, sign("Appoint", outlaw), reject, "address-blocked")
}

func TestAHangingRegistryStallsNothingThatIsCovered(t *testing.T) {
	t.Parallel()
	setup := newRegistrySetup(t, "B")
	setup.attest(t, weth, setup.save(t, "weth", canonical(weth, "deposit()", `{"intent":"Wrap"}`)))
	setup.attest(t, copyOf(0), setup.save(t, "trusted", describing(copyOf(0))))
	guard := gt.Start(t, setup.config(`reverify: "off"`)+fmt.Sprintf("trusted: [{address: %q}]", copyOf(0)))
	setup.link.OnRequest(func(http.ResponseWriter, *http.Request, []relay.Call) bool {
		<-t.Context().Done()
		return true
	})
	began := time.Now()
	for range 5 {
		gt.Expect(t, guard.Check(t, onLocal(t, gt.Call(weth, "deposit()").Paying(ether(1)))), safe, "attestation-unchecked")
		gt.Expect(t, guard.Check(t, onLocal(t, reading(copyOf(0)))), safe, "attestation-unchecked")
	}
	// A single verdict that did wait for the registry would take this long.
	if took := time.Since(began); took > 5*time.Second {
		t.Errorf("ten verdicts took %s", took)
	}
}
