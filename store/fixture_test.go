package store_test

import (
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// A daemon wrote testdata/format1.db.gz in scenarios.TestFixture. Neither that file nor
// the values here may ever change: a release that cannot read them needs a migration.
// The block cursor in it is read by a test of watchers/blocks.
const (
	signer = "did:key:z6MkgfCh81QVNckt9WogXCE1Ss5UBATE7od2Ud8ZwENiRe6B"
	// The webhook only names its outbox, and is not dialled.
	webhook = "http://127.0.0.1:45633"

	paid     = "d0014be1-f35f-8111-b6a7-e77b7064a884" // 10 USDC, mined
	reviewed = "0e41a4d4-373a-8553-b74a-83a153a60784" // an allowance of 20
	approved = "2db818b2-d3e5-88e8-a207-8dbd3470f06f"
	stolen   = "01a2ce3e-d3a1-7e7b-a3e6-9eafbaaa8968" // 5, sent unasked
	waiting  = "2a4d2ecd-0f0c-8ec1-9cf0-fde0917f7ba4" // 7, pending
)

var (
	written = time.Date(2026, 12, 31, 22, 36, 0, 0, time.UTC)
	wallet  = common.HexToAddress("0x51fe4004836ba4789744919b87a0715de41435fe")
	friend  = common.HexToAddress("0x01dc2a9fb192ca61ce1c40a1284ce5514f31bea2")
	gadget  = common.HexToAddress("0x4d7cb5efd6326ffba4def314273f1670dff020aa")
	token   = common.HexToAddress("0x54824bb394eae8b9ed158f5e0a1fae2c91bee723")
	usdc    = ledger.Budget{Account: wallet, ChainID: 1337, Asset: verdict.Asset(token)}
	quiet   = slog.New(slog.DiscardHandler)
)

type fixture struct {
	*store.Store
	t *testing.T
}

func openFixture(t *testing.T) fixture { return restore(t, "testdata/format1.db.gz", signer) }

func restore(t *testing.T, file, signer string) fixture {
	path := filepath.Join(t.TempDir(), "db")
	backup := ok(os.Open(file))
	defer backup.Close()
	ok(store.Restore(t.Context(), path, signer, backup))
	f := fixture{ok(store.Open(path, signer)), t}
	t.Cleanup(func() { f.same("closing", f.Close(), nil) })
	return f
}

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// same compares values as they print.
func (f fixture) same(what string, got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func list(values ...any) []any { return values }

func decoded[T any](record json.RawMessage) (value T) {
	return *ok(&value, json.Unmarshal(record, &value))
}

func (f fixture) update(change func(store.Tx) error) {
	f.t.Helper()
	f.same("committing", f.Update(change), nil)
}

func TestFixtureLogs(t *testing.T) {
	f := openFixture(t)
	page := verdict.Paging{Limit: 100}
	const head = "sha256:560ccf88d91d388ecc0383d64b84467b80a8c3f20437bc41d8c03fbaaa9f1f09"
	f.same("the audit", ok(f.Audit(t.Context(), signer)), store.Audit{Valid: true, Verdicts: 8, Signer: signer, Head: head})
	verdicts := func(filter verdict.Filter) (found []string) {
		for v, err := range f.AllVerdicts(filter) {
			found = append(found, fmt.Sprint(ok(v, err).Seq, " ", v.Source, " ", v.Decision))
		}
		return found
	}
	f.same("verdicts", verdicts(verdict.Filter{}),
		"[8 intent safe 7 intent safe 6 block safe 5 block reject 4 mempool reject 3 operator safe 2 intent review 1 intent safe]")
	byTerms := verdict.Filter{Wallet: &wallet, ChainID: 1337, Source: verdict.FromBlock, Finding: "unchecked-transaction"}
	f.same("by terms", verdicts(byTerms), "[5 block reject]")
	f.same("by time", verdicts(verdict.Filter{Since: written.Add(-6100 * time.Millisecond)}), "[8 intent safe]")
	v := decoded[verdict.Verdict](ok(f.Verdict(paid)))
	f.same("a payment", list(v.Summary, v.Authorises, v.Effects.Assets[0].Delta), list("Send 10 USDC to "+friend.Hex(), true, -10_000_000))
	f.same("a successor", decoded[verdict.Verdict](ok(f.Successor(reviewed))).ID, approved)
	f.ledger(written, func(book *ledger.Ledger) {
		covers := slices.Collect(book.ByDigest(v.Digest))
		f.same("by digest", list(len(covers), covers[0].ID, len(covers[0].Uses), covers[0].State), list(1, paid, 1, "mined"))
	})

	alerts := func(filter verdict.AlertFilter) (found []string) {
		for _, record := range ok(f.Alerts(filter)).Items {
			alert := decoded[verdict.Alert](record)
			found = append(found, string(alert.Code)+" "+string(alert.Severity))
		}
		return found
	}
	f.same("alerts", alerts(verdict.AlertFilter{Paging: page}),
		"[watcher-blind critical unchecked-transaction critical approval-unknown-spender warning]")
	f.same("by terms", alerts(verdict.AlertFilter{Wallet: &wallet, Severity: verdict.Critical, Paging: page}),
		"[unchecked-transaction critical]")
	f.same("a repeated alert", f.Raise(verdict.Alert{ID: "71cd7341-a373-50c3-877d-a64795379936"}), nil)
	f.same("alerts", ok(f.Len(store.Alerts)), 3)
}

// ledger tries events, and applies none of them.
func (f fixture) ledger(now time.Time, try func(*ledger.Ledger)) {
	f.t.Helper()
	f.same("reading the ledger", f.View(func(view store.View) error {
		book := view.Ledger(now)
		try(book)
		return book.Err()
	}), nil)
}

// Format 1 counted 42 USDC: 10 and 5 had left, and 20 and 7 were reserved.
func TestFixtureLedger(t *testing.T) {
	f := openFixture(t)
	usage := ok(f.Budgets(wallet, written))[0]
	f.same("the budget", list(usage.Budget, usage.Spent, usage.Reserved, usage.Base, usage.Token.Symbol),
		list(usdc, 15_000_000, 27_000_000, 1000_000_000, "USDC"))
	f.ledger(written, func(book *ledger.Ledger) {
		claim := book.Claims(usdc, gadget, written)[0]
		f.same("a claim", list(claim.VerdictID, claim.Amount, claim.Allowance, claim.Counted), list(approved, 20_000_000, true, true))
		f.same("usable", list(book.Authorisation(approved).Usable(written), book.Authorisation(paid).Usable(written)), "[true false]")

		pending := ledger.Outcome{ChainID: 1337, Nonces: []chain.Nonce{chain.NonceOfKey(wallet, 4)}}
		book.Mine(pending)
		f.same("with the pending payment replaced", book.Usage(usdc).Counted(), 35_000_000)
	})
	f.same("payees", f.payees(), list(friend))

	// The wallet's next nonce was 3 when the allowance was approved.
	for next, want := range map[int64]int{3: 7_000_000, 4: 27_000_000} {
		later := written.Add(time.Hour)
		f.ledger(later, func(book *ledger.Ledger) {
			evidence := ledger.Evidence{ChainID: 1337, Block: 9, Time: later, Answers: chain.UseAnswers{}}
			for _, r := range book.Endable(1337, wallet, 10) {
				evidence.Reservations = append(evidence.Reservations, r.Key)
				evidence.Answers[r.Checks[0].Question()] = chain.Answer(chain.NumberWord(big.NewInt(next)))
			}
			book.Observe(evidence)
			f.same(fmt.Sprint("reserved an hour later, with the next nonce ", next), book.Usage(usdc).Reserved, want)
		})
	}
	f.same("spent a day later", ok(f.Budgets(wallet, written.Add(ledger.Day)))[0].Spent, 0)
}

func (f fixture) payees() (found []common.Address) {
	f.same("reading payees", f.View(func(view store.View) error {
		for _, payee := range view.PayeesLike(wallet, friend) {
			found = append(found, payee.Address)
		}
		return nil
	}), nil)
	return found
}

func TestFixtureTransactions(t *testing.T) {
	f := openFixture(t)
	states := func() (found []verdict.State) {
		for _, id := range []string{paid, approved, stolen, waiting} {
			found = append(found, ok(f.Status(id, written)).State)
		}
		return found
	}
	f.same("states", states(), "[mined unseen mined pending]")
	progress := ok(f.Status(paid, written))
	f.same("a payment", list(progress.TxHash, progress.Block.Number),
		list("0x68d57010a8b6c742b61dca9f9e264bedbbd43d1b25bcaabfa7ace1eee5419a84", 5))
	ahead := ok(f.Waiting(1337, wallet, 5))
	f.same("waiting", list(len(ahead), *ahead[0].Nonce, ahead[0].To), list(1, 4, usdc.Asset.Address()))
	f.update(func(tx store.Tx) error { return tx.Unmine(1337, 6) })
	f.same("after a reorganisation", states(), "[mined unseen reorged pending]")
}

func TestFixtureReliances(t *testing.T) {
	f := openFixture(t)
	local := ok(f.Reliances(1337))
	f.same("contracts", list(len(local), local[0].Contract, local[1].Contract), list(2, gadget, usdc.Asset.Address()))
	f.same("a user", list(local[0].Users[0].Wallet, local[0].Users[0].Rights),
		list(wallet, []store.Right{{Asset: usdc.Asset, Kind: "allowance"}}))
	attested := ok(f.Reliances(1))[0]
	f.same("accepted code", attested.Accepted.Hash, "0x4577b23596d577e5f5a71392d10a1f00ee9b7eed1bc74ebff310ec474cb272a1")
	file := attested.Files[0]
	f.same("a file", list(file.ID, file.Trust, file.Attestation.Unsigned),
		"[local/1-descriptors/gadget.json attested [local/1-descriptors/common.json]]")
	f.update(func(tx store.Tx) error {
		f.same("its includes", tx.PinnedIncludes(file.Attestation.Hash),
			"sha256:c41b49eb4bc6e81dbcd5547aff3b3e1e4580862c2e6a808b310e60a16a18d63c")
		return nil
	})
}

func TestFixtureCursorsAndTasks(t *testing.T) {
	f := openFixture(t)
	outbox := ok(notify.Open(f.Store, []notify.Target{{Kind: notify.Webhook, URL: webhook}}, nil, "", quiet))
	f.same("alerts that the webhook is owed", ok(outbox.Statuses())[0].Behind, 2)
	verified := ok((&reverify.Verifier{Store: f.Store}).Status())
	f.same("the last re-verification", verified.Last, "2026-12-31 22:35:53.978 +0000 UTC")
	health := &watchers.Health{Store: f.Store, Log: quiet}
	health.ReportWatching(&chain.Network{ID: 1}, watchers.Pending, "")
	f.same("the end of an open alert", decoded[verdict.Alert](ok(f.After(store.Alerts, 3))[0].JSON).Code, "watcher-recovered")

	tasks := ok(f.Tasks())
	f.same("tasks", list(len(tasks), tasks[0].ID, tasks[0].State), "[1 01a2ce3e-d421-7a06-88c3-6981b06bdc60 TASK_STATE_COMPLETED]")
	task := decoded[a2a.Task](ok(f.Task(tasks[0].ID)).Body)
	f.same("a task", list(task.ContextID, task.Artifacts[0].Name), "[01a2ce3e-d421-7a95-8553-f288f2c699f6 preview-result]")
}

func TestFixtureDelegations(t *testing.T) {
	f := openFixture(t)
	identity := proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	a := &authority.Authority{Store: f.Store, Identity: identity, Now: func() time.Time { return written }}
	book := ok(a.List())
	f.same("the book", list(len(book.Requests), len(book.Grants), book.Issued), "[1 2 1]")
	f.same("a request", list(book.Requests[0].Scope, book.Requests[0].Tool), "[watch:remove unwatch_address]")
	keyless := book.Grants[0]
	revoked := book.Grants[1]
	f.same("a grant", list(keyless.Scopes, keyless.Only.Tool, keyless.Revoked), "[[watch:add] watch_address false]")
	namesSigner := strings.Contains(string(revoked.Credential), signer)
	f.same("a revocation", list(revoked.Holder, revoked.Scopes, revoked.Revoked, revoked.Index, namesSigner),
		"[did:key:z6MkfPrYZY6XexWm92vk83vEiyrdPMxASVREnv3DxNi3tMyr [cache:clear] true 1 true]")
	f.same("the session", ok(a.Session("")), "kyaos_ca317ee0-843a-4cbe-b494-3727f59359cf")
	_, err := a.OpenSession(authority.Handshake{Nonce: "n", Audience: identity.DID(), Timestamp: written.Unix()})
	f.same("a used nonce", strings.Contains(fmt.Sprint(err), "used before"), true)

	var current policy.Current
	ok(authority.OpenWatchlist(f.Store, chain.Networks{{ID: 1337}}, &current, new(policy.Policy)))
	f.same("added addresses", current.Load().Watched, policy.Parties{{Name: "friend", Address: friend, Chains: []uint64{1337}}})
}
