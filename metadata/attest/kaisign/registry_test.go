package kaisign_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// The hashes in this file are test values worked out apart from this package.
var (
	document = common.HexToHash("0xd3ff5ea17a4dde6f501959c478f7a1b16ba4734d4127ab5add7dc24c61d80385")
	other    = common.Hash{7}
	permit2  = devnet.SeedEntry{
		ChainID: 1, Target: chain.Permit2,
		MetadataHash: common.HexToHash("0x1a51d19acdd72ff1f21683283ee0c058f84291ed04c056979baf7cda641500a0"),
	}
	wbtc = devnet.SeedEntry{
		ChainID: 1, Target: common.HexToAddress("0x2260fac5e5542a773aa44fbcfedf7c193bc2c599"),
		MetadataHash: common.HexToHash("0x3177a1b85786474c059e7ebd47085116f7109ddd425f67a4d98437bb8bf3b072"),
	}
	target = kaisign.Target{ChainID: 1, Address: chain.Permit2, CodeHash: crypto.Keccak256Hash([]byte{0})}
)

type fixture struct {
	gt.Node
	relay  *relay.Relay
	client *chain.Client
}

func start(t *testing.T) fixture {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{ChainID: 1337})
	proxy := relay.Start(t, node.URL)
	network := &chain.Network{Name: "local", ID: 1337, Endpoints: []chain.Endpoint{{Label: "rpc", URL: proxy.URL}}}
	return fixture{Node: node, relay: proxy, client: chain.NewClient(network)}
}

func (w fixture) state(t *testing.T) *chain.State {
	t.Helper()
	head, err := w.client.Head(t.Context())
	gt.Must(t, err)
	return w.client.At(head)
}

// expect checks the states of the entries, each of which must cover the hash and no other.
func (w fixture) expect(
	t *testing.T, r *kaisign.Registry, about kaisign.Target, hash common.Hash, want string, known ...common.Hash,
) []kaisign.Entry {
	t.Helper()
	entries, err := r.Lookup(t.Context(), w.state(t), about, known)
	gt.Must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, string(e.State))
		if !e.Covers(hash) || e.Covers(other) {
			t.Errorf("%+v is not about %s alone", e, hash)
		}
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	return entries
}

func (w fixture) refuses(t *testing.T, r *kaisign.Registry, want string) {
	t.Helper()
	if entries, err := r.Lookup(t.Context(), w.state(t), target, nil); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v and %v, want an error with %q", entries, err, want)
	}
}

func (w fixture) ask(t *testing.T, to common.Address, signature string, arguments ...any) string {
	t.Helper()
	output, err := w.CallContract(t.Context(), ethereum.CallMsg{To: &to, Data: devnet.Calldata(signature, arguments...)}, nil)
	gt.Must(t, err)
	return fmt.Sprintf("%#x", output)
}

func (w fixture) expectHashesOfB(t *testing.T, registry common.Address, uid common.Hash) {
	t.Helper()
	const (
		wantRoot        = "0xe6512ee5aa9dd9783572eeef60d897a30cea5e03d3a258185ae56e9b6afacaef"
		wantRevokedLeaf = "0xc47a236b9a5a75ba7ece417bbae3ca57d8bc6a29734d32f5942ce10d33eaaa5f"
	)
	root := w.ask(t, registry, "merkleRoot()")
	revokedLeaf := w.ask(t, registry, "computeAttestationLeaf(bytes32,bool)", uid, true)
	if root != wantRoot || revokedLeaf != wantRevokedLeaf {
		t.Error("the test contract does not hash as generation B does")
	}
}

func TestLifeOfAnEntry(t *testing.T) {
	w := start(t)
	for name, want := range map[string]struct {
		generation kaisign.Generation
		hash       common.Hash
		leaf       string
	}{
		"A1": {kaisign.A, document, "0xd130090e5668c51d6371f539fd2e3e51ae43d162b58ed57dcf4bc411e9ba0220"},
		"A":  {kaisign.A, document, "0xd130090e5668c51d6371f539fd2e3e51ae43d162b58ed57dcf4bc411e9ba0220"},
		"B":  {kaisign.B, document, "0x66483590f2b260796a2f668dd8ca54214ee79223862025938ead491886a8e746"},
		"C0": {kaisign.C0, document, "0x360517c21b337dbffebc0363391ae2beb07adca6e6058b92b396b5184ef2a006"},
		"C":  {kaisign.C, permit2.MetadataHash, "0x640f4144d336b9c152eeafc308eff643ff8b2b2db7a01282bd43d0dcc5645162"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			contract := w.Registry(name)
			reader := kaisign.New(contract.Address, nil)
			rejected, err := contract.Propose(ctx, devnet.Subject(target), want.hash)
			gt.Must(t, err)
			w.expect(t, reader, target, want.hash, "")
			w.expect(t, reader, target, want.hash, "pending", rejected, other)
			gt.Must(t, contract.Decide(ctx, rejected, false))
			w.expect(t, reader, target, want.hash, "", rejected)

			uid, err := contract.Attest(ctx, devnet.Subject(target), want.hash)
			gt.Must(t, err)
			e := w.expect(t, reader, target, want.hash, "approved", uid)[0]
			if e.Generation != want.generation || e.UID != uid || e.Leaf.Hex() != want.leaf || e.Seeded || e.Challenged {
				t.Errorf("got %+v", e)
			}
			if name == "B" {
				w.expectHashesOfB(t, contract.Address, uid)
			}
			w.expect(t, reader, kaisign.Target{ChainID: 10, Address: target.Address, CodeHash: target.CodeHash}, want.hash, "", uid)
			w.expect(t, reader, kaisign.Target{ChainID: 1, Address: wbtc.Target, CodeHash: other}, want.hash, "", uid)
			w.expect(t, reader, kaisign.Target{ChainID: 1}, want.hash, "", uid)

			gt.Must(t, contract.Revoke(ctx, uid))
			w.expect(t, reader, target, want.hash, "revoked", uid)
			w.expect(t, kaisign.New(contract.Address, nil), target, want.hash, "revoked")

			elsewhere := kaisign.Target{ChainID: 5, Address: target.Address, CodeHash: target.CodeHash}
			uid, err = contract.Attest(ctx, devnet.Subject(elsewhere), want.hash)
			gt.Must(t, err)
			gt.Must(t, contract.Challenge(ctx, uid))
			if !w.expect(t, reader, elsewhere, want.hash, "approved")[0].Challenged {
				t.Error("the challenge went unseen")
			}
		})
	}
}

func TestWhatIsNoRegistry(t *testing.T) {
	w := start(t)
	w.refuses(t, kaisign.New(common.Address{9, 9, 9}, nil), "has no contract at")
	w.refuses(t, kaisign.New(devnet.At("Token"), nil), "no KaiSign registry")
}

func TestAProxyChangesGeneration(t *testing.T) {
	w := start(t)
	r := kaisign.New(devnet.At("Proxy"), nil)
	for _, want := range []kaisign.Generation{kaisign.B, kaisign.C0, kaisign.C} {
		w.Do(t, devnet.At("Proxy"), "point(bytes32,address)", chain.ImplementationSlot, devnet.At("Registry"+string(want)))
		if got, err := r.Generation(t.Context(), w.state(t)); got != want {
			t.Errorf("got %q and %v, want %s", got, err, want)
		}
	}
}

func load(t *testing.T, file string) (*kaisign.Seed, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "seed.json")
	gt.Must(t, os.WriteFile(path, []byte(file), 0o600))
	return kaisign.LoadSeed(path)
}

func (w fixture) seeded(t *testing.T) (*devnet.Registry, *kaisign.Seed, string) {
	t.Helper()
	contract := w.Registry("C")
	file, err := contract.Seed(t.Context(), permit2, wbtc)
	gt.Must(t, err)
	seed, err := load(t, "\ufeff"+string(file))
	gt.Must(t, err)
	return contract, seed, string(file)
}

func TestSeed(t *testing.T) {
	w := start(t)
	ctx := t.Context()
	contract, seed, file := w.seeded(t)
	if !strings.Contains(file, "0x98e977484821d732e5d44d245b6be98ff0c86fcbe42583e5f7700e5d1ac48715") {
		t.Errorf("the seed has another root: %s", file)
	}
	if _, err := load(t, strings.Replace(file, "0x1a51", "0x1a52", 1)); err == nil {
		t.Error("a seed with a changed leaf was taken")
	}
	reader := kaisign.New(contract.Address, seed)
	w.expect(t, kaisign.New(contract.Address, nil), target, permit2.MetadataHash, "")
	if e := w.expect(t, reader, target, permit2.MetadataHash, "approved")[0]; !e.Seeded || e.MetadataHash != permit2.MetadataHash {
		t.Errorf("got %+v", e)
	}

	// A revocation counts in its own block, not in those before, and not once it is reorganised away.
	before := w.state(t)
	bitcoin := kaisign.Target{ChainID: 1, Address: wbtc.Target}
	gt.Must(t, contract.RevokeSeeded(ctx, wbtc))
	w.expect(t, reader, bitcoin, wbtc.MetadataHash, "revoked")
	if root := w.ask(t, contract.Address, "smtRoot()"); root != "0xba6bcd03cfc8aaf963e1837b1587d4fe194ab87e281c9b125c1d7d582dc795a7" {
		t.Errorf("the root of Permit2 alone is %s", root)
	}
	if entries, err := reader.Lookup(ctx, before, bitcoin, nil); len(entries) != 1 || entries[0].State != kaisign.Approved {
		t.Errorf("got %v and %v at the block before", entries, err)
	}
	gt.Must(t, w.Rewind(uint64(before.Head.Number)))
	gt.Must(t, contract.RevokeSeeded(ctx, permit2))
	w.expect(t, reader, target, permit2.MetadataHash, "revoked")
	w.expect(t, reader, bitcoin, wbtc.MetadataHash, "approved")

	_, err := contract.Attest(ctx, devnet.Subject(target), permit2.MetadataHash)
	gt.Must(t, err)
	if e := w.expect(t, reader, target, permit2.MetadataHash, "approved")[0]; e.Seeded || e.OnChainLeaf != e.Leaf {
		t.Errorf("got %+v", e)
	}

	foreign, err := load(t, strings.Replace(file, `"registryChainId":1337`, `"registryChainId":1`, 1))
	gt.Must(t, err)
	w.refuses(t, kaisign.New(contract.Address, foreign), "the seed is for")
	_, err = contract.Seed(ctx, devnet.SeedEntry{ChainID: 10, Target: wbtc.Target, MetadataHash: other})
	gt.Must(t, err)
	w.refuses(t, reader, "get a newer seed")
}

func TestAnEndedContextIsNoAnswer(t *testing.T) {
	w := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := kaisign.New(devnet.At("RegistryB"), nil).Lookup(ctx, w.state(t), target, nil); err == nil {
		t.Error("got no error")
	}
}

func TestDomainKey(t *testing.T) {
	for _, tc := range []struct{ descriptor, binding string }{
		{
			`{"context": {"eip712": {"primaryType": "P", "domain": {"name": "<é>", "chainId": 10}}}}`,
			`{"chainId":10,"domain":{"chainId":10,"name":"<é>"},"kaisignBinding":"eip712-domain-v1","primaryType":"P"}`,
		},
		{
			`{"context": {"eip712": {}}}`,
			`{"chainId":0,"domain":{},"kaisignBinding":"eip712-domain-v1","primaryType":null}`,
		},
	} {
		id, key, ok := kaisign.DomainKey([]byte(tc.descriptor))
		if !ok || key != crypto.Keccak256Hash([]byte(tc.binding)) || !strings.HasPrefix(tc.binding, fmt.Sprintf(`{"chainId":%d,`, id)) {
			t.Errorf("%s gives %d, %s, %t", tc.descriptor, id, key, ok)
		}
	}
	if _, _, ok := kaisign.DomainKey([]byte(`{"context": {"contract": {}}}`)); ok {
		t.Error("a contract's descriptor has a domain key")
	}
}

func TestRoundTrips(t *testing.T) {
	w := start(t)
	for name, most := range map[string]int{"B": 2, "C": 3} {
		_, err := w.Registry(name).Attest(t.Context(), devnet.Subject(target), document)
		gt.Must(t, err)
		r := kaisign.New(w.Registry(name).Address, nil)
		state := w.state(t)
		for _, want := range []int{most, 0} {
			w.relay.Take()
			_, err := r.Lookup(t.Context(), state, target, nil)
			if got := len(w.relay.Take()); err != nil || got != want {
				t.Errorf("%s: got %d requests and %v, want %d", name, got, err, want)
			}
		}
	}
}

func TestAnswersThatDoNotHold(t *testing.T) {
	w := start(t)
	contract := w.Registry("B")
	uid, err := contract.Attest(t.Context(), devnet.Subject(target), document)
	gt.Must(t, err)
	record := w.ask(t, contract.Address, "getAttestation(bytes32)", uid)
	w.relay.WithoutOverrides()
	const list, get = "getSpecsForBytecode(uint256,bytes32)", "getAttestation(bytes32)"
	for _, tc := range []struct{ function, answer, want string }{
		{get, record[:2+64*11], "has 11 words"},
		{get, strings.Replace(record, fmt.Sprintf("%064x", 1), fmt.Sprintf("%064x", 10), 1), "names another"},
		{get, strings.Replace(record, document.Hex()[2:], other.Hex()[2:], 1), "does not follow"},
		{"computeAttestationLeaf(bytes32,bool)", "0x", "does not follow"},
		{list, "0x", "does not list"},
		{list, fmt.Sprintf("0x%064x%064x", 32, 257), "more than 256"},
	} {
		w.relay.OnCall(func(call *relay.Call) string {
			if call.Method == "eth_call" && strings.Contains(string(call.Params[0]), fmt.Sprintf("%#x", chain.Selector(tc.function))) {
				return relay.Result(`"` + tc.answer + `"`)
			}
			return ""
		})
		w.Mine()
		w.refuses(t, kaisign.New(contract.Address, nil), tc.want)
	}
}

func TestANodeThatLimitsEvents(t *testing.T) {
	w := start(t)
	contract, seed, _ := w.seeded(t)
	fresh := kaisign.Target{ChainID: 10, Address: target.Address}
	uid, err := contract.Attest(t.Context(), devnet.Subject(fresh), document)
	gt.Must(t, err)
	gt.Must(t, contract.Revoke(t.Context(), uid))
	for range 10 {
		w.Mine()
	}
	limited := func(call *relay.Call) string {
		if call.Span() > 5 {
			return relay.Error(-32602, "block range is too wide")
		}
		return ""
	}
	w.relay.OnCall(limited)
	w.expect(t, kaisign.New(contract.Address, nil), fresh, document, "revoked")
	w.expect(t, kaisign.New(contract.Address, seed), fresh, document, "revoked")

	for _, answer := range []string{relay.Throttles["Alchemy"], relay.Error(-32601, "the method eth_getLogs does not exist")} {
		w.relay.OnCall(func(call *relay.Call) string {
			if call.Method == "eth_getLogs" {
				return answer
			}
			return ""
		})
		r := kaisign.New(contract.Address, nil)
		entries, err := r.Lookup(t.Context(), w.state(t), fresh, []common.Hash{uid})
		if err == nil || len(entries) != 1 || entries[0].State != kaisign.Revoked {
			t.Errorf("got %v and %v, want the record that is known to be revoked, and an error", entries, err)
		}
		w.relay.OnCall(limited)
		w.expect(t, r, fresh, document, "revoked")
	}
}

func TestTheHistoryIsReadOnceForAllTargets(t *testing.T) {
	w := start(t)
	r := kaisign.New(w.Registry("C").Address, nil)
	w.expect(t, r, target, document, "")
	w.relay.Without("eth_getLogs")
	w.expect(t, r, kaisign.Target{ChainID: 1, Address: wbtc.Target}, document, "")
}
