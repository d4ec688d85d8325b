package submit

import (
	"bytes"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

var (
	wallet  = devnet.Wallet.Address
	bonds   = devnet.At("BondToken")
	oracle  = devnet.At("Oracle")
	sponsor = devnet.At("Sponsor")
)

type fixture struct {
	gt.Node
	client *chain.Client
}

func start(t *testing.T) fixture {
	t.Helper()
	node := gt.StartNode(t, devnet.Options{ChainID: 1337})
	network := &chain.Network{Name: "local", ID: 1337, Endpoints: []chain.Endpoint{{Label: "rpc", URL: node.URL}}}
	return fixture{Node: node, client: chain.NewClient(network)}
}

func submission(t *testing.T, registry common.Address, target byte) Submission {
	return Submission{
		Text:         []byte("{}"),
		MetadataHash: crypto.Keccak256Hash([]byte("{}")),
		From:         wallet,
		Dir:          t.TempDir(),
		Target:       kaisign.Target{ChainID: 10, Address: common.Address{target}, CodeHash: common.Hash{target}},
		Registry:     kaisign.New(registry, nil),
	}
}

func (w fixture) state(t *testing.T) *chain.State {
	t.Helper()
	head, err := w.client.Head(t.Context())
	gt.Must(t, err)
	return w.client.At(head)
}

// step expects a stage, and sends its calls.
func (w fixture) step(t *testing.T, s Submission, want Stage) Plan {
	t.Helper()
	w.Mine()
	plan, err := s.Next(t.Context(), w.state(t))
	if err != nil || plan.Stage != want {
		t.Fatalf("got %q (%s) and %v, want %s", plan.Stage, plan.Note, err, want)
	}
	for _, step := range plan.Steps {
		if want != PostBlob {
			w.Mined(t, gt.Tx{To: step.Transaction.To, Data: step.Transaction.Data})
		}
	}
	return plan
}

func (w fixture) refuses(t *testing.T, s Submission, want string) {
	t.Helper()
	if plan, err := s.Next(t.Context(), w.state(t)); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %q and %v, want an error with %q", plan.Stage, err, want)
	}
}

// postBlob returns the hash of the blob's transaction.
func (w fixture) postBlob(t *testing.T, s Submission) common.Hash {
	t.Helper()
	signing := w.step(t, s, PostBlob).Steps[0].SigningHash
	foreign, err := crypto.Sign(signing[:], devnet.Faucet.Key)
	gt.Must(t, err)
	if _, err := s.SignedBlob(foreign); err == nil {
		t.Error("another wallet's signature was taken")
	}
	signature, err := crypto.Sign(signing[:], devnet.Wallet.Key)
	gt.Must(t, err)
	raw, err := s.SignedBlob(signature)
	gt.Must(t, err)
	var tx types.Transaction
	gt.Must(t, tx.UnmarshalBinary(raw))
	gt.Must(t, w.SendTransaction(t.Context(), &tx))
	if plan, err := s.Next(t.Context(), w.state(t)); plan.Stage != Wait {
		t.Errorf("got %q and %v while the blob is pending", plan.Stage, err)
	}
	w.Mine()
	return tx.Hash()
}

// seed fills the tree of generation C, so that a proof has several siblings.
func (w fixture) seed(t *testing.T) *kaisign.Seed {
	t.Helper()
	var entries []devnet.SeedEntry
	for i := range byte(12) {
		entries = append(entries, devnet.SeedEntry{ChainID: 1, Target: common.Address{1, i}, MetadataHash: common.Hash{1, i}})
	}
	file, err := w.Registry("C").Seed(t.Context(), entries...)
	path := filepath.Join(t.TempDir(), "seed.json")
	gt.Must(t, errors.Join(err, os.WriteFile(path, file, 0o600)))
	seed, err := kaisign.LoadSeed(path)
	gt.Must(t, err)
	return seed
}

func TestASubmissionEndsApproved(t *testing.T) {
	w := start(t)
	w.Do(t, bonds, "mint(address,uint256)", wallet, devnet.Units(10, 18))
	w.Do(t, bonds, "mint(address,uint256)", sponsor, devnet.Units(10, 18))
	w.Do(t, devnet.At("Proxy"), "point(bytes32,address)", chain.ImplementationSlot, devnet.At("RegistryC"))
	// The blob is posted only once, since its proofs are slow.
	blob := w.postBlob(t, submission(t, devnet.At("RegistryB"), 1))

	for _, name := range []string{"RegistryA", "RegistryB", "RegistryC0", "RegistryC", "Proxy"} {
		t.Run(name, func(t *testing.T) {
			w.Do(t, sponsor, "serve(address)", devnet.At(name))
			registry := kaisign.New(devnet.At(name), nil)
			if name == "RegistryC" {
				registry = kaisign.New(devnet.At(name), w.seed(t))
			}
			for i, payer := range []common.Address{{}, sponsor} {
				s := submission(t, devnet.At(name), byte(1+i))
				s.Sponsor = payer
				s.Registry = registry
				gt.Must(t, s.NoteBlob(t.Context(), w.state(t), blob))
				w.step(t, s, Commit)
				w.step(t, s, Reveal)
				w.step(t, s, Vote)
				question := w.step(t, s, Wait).QuestionID
				w.Do(t, oracle, "settle(bytes32,bytes32)", question, common.Hash{31: 1})
				w.step(t, s, Finalize)
				uid := w.step(t, s, Done).UID
				entries, err := s.Registry.Lookup(t.Context(), w.state(t), s.Target, nil)
				isApproved := len(entries) == 1 && entries[0].State == kaisign.Approved
				if !isApproved || entries[0].UID != uid || entries[0].MetadataHash != s.MetadataHash {
					t.Errorf("got %+v and %v", entries, err)
				}
			}
		})
	}

	t.Run("disputed and lost", func(t *testing.T) {
		s := submission(t, devnet.At("RegistryB"), 3)
		if s.NoteBlob(t.Context(), w.state(t), common.Hash{1}) == nil {
			t.Error("an unknown transaction passed for the blob's")
		}
		gt.Must(t, s.NoteBlob(t.Context(), w.state(t), blob))
		w.step(t, s, Commit)
		w.step(t, s, Reveal)
		question := w.step(t, s, Vote).QuestionID
		w.Do(t, bonds, "approve(address,uint256)", oracle, big.NewInt(2e17))
		w.Do(t, oracle, "submitAnswerERC20(bytes32,bytes32,uint256,uint256)", question, common.Hash{}, 0, big.NewInt(2e17))
		if steps := w.step(t, s, Vote).Steps; !strings.HasSuffix(steps[1].Cast, " 200000000000000000 400000000000000000") {
			t.Errorf("the answer is %s", steps[1].Cast)
		}
		w.Do(t, oracle, "settle(bytes32,bytes32)", question, common.Hash{})
		w.refuses(t, s, "turned the submission")
	})
}

func TestRefusals(t *testing.T) {
	w := start(t)
	w.refuses(t, submission(t, devnet.At("Token"), 1), "no KaiSign registry")
	w.refuses(t, submission(t, devnet.At("RegistryA1"), 1), "it has no function revealSpec(")

	s := submission(t, devnet.At("RegistryB"), 1)
	w.refuses(t, s, "the bond is 0.1 BOND")
	s.Sponsor = DefaultSponsor
	w.refuses(t, s, "it has no function sponsoredCommit(")
	s.Sponsor = sponsor
	w.Do(t, sponsor, "serve(address)", devnet.At("RegistryA"))
	w.refuses(t, s, "sponsor of another registry")
	s.Text = bytes.Repeat([]byte(" "), 126977)
	w.refuses(t, s, "a blob holds 126976")

	s = submission(t, devnet.At("RegistryC"), 1)
	_, err := w.Registry("C").Attest(t.Context(), devnet.Subject(s.Target), common.Hash{7})
	gt.Must(t, err)
	w.refuses(t, s, "must be revoked first")
	_, err = w.Registry("C").Seed(t.Context(), devnet.SeedEntry{ChainID: 1, Target: wallet, MetadataHash: common.Hash{7}})
	gt.Must(t, err)
	w.refuses(t, submission(t, devnet.At("RegistryC"), 2), "metadata.kaisign.seed is not set")
}

func TestBlobLayout(t *testing.T) {
	const marker = "\n\n/* ERC7730_BLOB_PADDING_START */\n"
	fill := strings.Repeat
	for text, want := range map[string]string{
		"\ufeff{}":                     "{}" + marker + fill("0", 24576-2-len(marker)),
		"é😀":                           "é😀" + marker + fill("0", 24576-3-len(marker)),
		fill("x", 24576-len(marker)-1): fill("x", 24576-len(marker)-1) + marker + "0",
		fill("x", 24576-len(marker)):   fill("x", 24576-len(marker)),
		fill("x", 126976):              fill("x", 126976),
	} {
		blob, err := encodeBlob([]byte(text))
		gt.Must(t, err)
		var got []byte
		for i := 0; i < len(blob); i += 32 {
			got = append(got, blob[i+1:i+32]...)
			if blob[i] != 0 {
				t.Fatalf("element %d does not start with zero", i/32)
			}
		}
		if string(bytes.TrimRight(got, "\x00")) != want {
			t.Errorf("a text of %d bytes is laid out wrongly", len(text))
		}
	}
}

func TestCommitment(t *testing.T) {
	r := planner{record: &record{BlobHash: common.Hash{1}, Nonce: common.Hash{31: 1}}}
	if got := r.commitment().Hex(); got != "0x479405233a6ec90a1f9044ac9597ab3dc68c58831067759d089edf557df31b0f" {
		t.Errorf("got %s", got)
	}
}
