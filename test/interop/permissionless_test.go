//go:build interop

package interop

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// usualModuleSetup is where permissionless expects Safe's contract that enables modules.
var usualModuleSetup = named("SafeModuleSetup", "0x2dd68b007B46fBe91B9A7c3EDa5A7a1063cB5b47")

// permissionless is a running permissionless.mjs.
type permissionless struct {
	tasks    io.Writer
	outcomes *json.Decoder
}

type taskOutcome struct {
	Account common.Address
	Hash    common.Hash
	Success bool
	Code    int
	Error   string
}

func startPermissionless(t *testing.T) permissionless {
	cmd := exec.CommandContext(t.Context(), "node", "permissionless.mjs")
	cmd.Env = []string{}
	cmd.Stderr = t.Output()
	tasks, inErr := cmd.StdinPipe()
	outcomes, outErr := cmd.StdoutPipe()
	gt.Must(t, errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() })
	return permissionless{tasks, json.NewDecoder(outcomes)}
}

// do runs the task that has the members of all the objects.
func (p permissionless) do(t testing.TB, parts ...object) (outcome taskOutcome) {
	t.Helper()
	task := object{}
	for _, part := range parts {
		maps.Copy(task, part)
	}
	_, err := fmt.Fprintf(p.tasks, "%s\n", gt.JSON(t, task))
	gt.Must(t, errors.Join(err, p.outcomes.Decode(&outcome)))
	return outcome
}

// permissionlessAccount is an account that does not exist yet, and the agent that will use it.
type permissionlessAccount struct {
	agent   permissionless
	name    string
	address common.Address
	task    object
}

// newPermissionlessAccounts funds and guards an account of each kind. Unless the agent has the key, it gets only the owner's address.
func (m *mainnet) newPermissionlessAccounts(agent permissionless, owner devnet.Account, hasKey bool) (accounts []permissionlessAccount) {
	key := hexutil.Encode(crypto.FromECDSA(owner.Key))
	for _, name := range []string{"SimpleAccount 0.6", "SimpleAccount 0.7", "SimpleAccount 0.8", "Safe 0.7"} {
		kind, version, _ := strings.Cut(name, " ")
		task := object{"kind": kind, "version": version, "owner": owner.Address}
		if hasKey {
			task["key"] = key
		}
		found := agent.do(m.t, task, object{"url": shared.url, "key": key})
		if found.Error != "" {
			m.t.Fatal(found.Error)
		}
		m.fund(found.Account)
		m.configure(&m.wallets, "account", found.Account)
		accounts = append(accounts, permissionlessAccount{agent, name, found.Account, task})
	}
	return accounts
}

func (a permissionlessAccount) send(t testing.TB, options object, calls ...gt.Tx) taskOutcome {
	t.Helper()
	return a.agent.do(t, a.task, options, object{"calls": calls})
}

// expectNormalWork has an account deploy itself with a payment, pay in a batch, and then try to pass its budget and to be drained.
func (b bundling) expectNormalWork(a permissionlessAccount, url, stopWords string) {
	at := object{"url": url}
	sponsored := object{"url": url, "sponsored": a.task["version"] == "0.7"}
	for _, outcome := range []taskOutcome{
		a.send(b.t, at, payFriendDollars(30)),
		a.send(b.t, sponsored, payFriendDollars(20), payFriendDollars(10)),
	} {
		if !outcome.Success {
			b.t.Fatalf("got %+v", outcome)
		}
	}
	b.bundler.take("")
	for code, tx := range map[string]gt.Tx{
		"spend-limit":     payFriendDollars(41),
		"approval-to-eoa": approve(dai, stranger, ether(1e6)),
	} {
		got := a.send(b.t, at, tx)
		if got.Code != codeStopped || !strings.Contains(got.Error, code) || !strings.Contains(got.Error, stopWords) {
			b.t.Errorf("got %+v, want it %s for %s", got, stopWords, code)
		}
	}
	if sent := b.bundler.take("eth_sendUserOperation"); len(sent) > 0 {
		b.t.Errorf("the bundler was sent %s", sent[0].Params)
	}
	if left := b.number(call(usdc, "balanceOf(address)", a.address)); left.Cmp(dollars(1e6-60)) != 0 {
		b.t.Errorf("the account has %s left", left)
	}
	b.expectNoAlarm(a.address)
	b.expectRoom(a.address, 40)
}

// expectApprovalCoversOneRetry has the operator approve a payment. permissionless gives each try a new nonce, and so a new hash.
func (b bundling) expectApprovalCoversOneRetry(a permissionlessAccount, url string, source verdict.Source) {
	pay := func() taskOutcome { return a.send(b.t, object{"url": url}, payFriendDollars(500)) }
	if got := pay(); got.Code != codeStopped {
		b.t.Fatalf("got %+v, want it stopped", got)
	}
	b.settle(b.verdictsOf(a.address, source)[0].ID, true)
	if got := pay(); !got.Success {
		b.t.Errorf("the retry gets %+v", got)
	}
	if got := pay(); got.Code != codeStopped {
		b.t.Errorf("a second retry gets %+v", got)
	}
	b.expectNoAlarm(a.address)
}

func TestPermissionless(t *testing.T) {
	agent := startPermissionless(t)
	m := onMainnet(t)
	m.construct(safe4337Module, m.hardhat("@safe-global/safe-4337/build", "Safe4337Module"), entryPoint07.address)
	m.construct(usualModuleSetup, m.hardhat("@safe-global/safe-4337/build", "SafeModuleSetup"))
	withKey := m.newPermissionlessAccounts(agent, m.newKey("owner"), true)
	// The config lists the accounts, and neither of their owners.
	owner := m.newKey("owner")
	m.fund(owner.Address)
	withoutKey := m.newPermissionlessAccounts(agent, owner, false)
	b := m.startBundling()
	daemon := guarded{url: m.guard.URL, token: m.guard.Token(t, home.Agent), did: m.guard.DID}
	signerURL := strings.TrimSuffix(daemon.signerFor(t, owner, "--hold", "0"), "local") + "ethereum"

	for _, account := range withKey {
		b.run("at the gate/"+account.name, func(b bundling) {
			b.expectNormalWork(account, b.gateURL, "not sent")
			b.expectGateVerdicts(account.address, 4)
			b.expectApprovalCoversOneRetry(account, b.gateURL, verdict.ByGate)
		})
	}
	for _, account := range withoutKey {
		b.run("through the signer/"+account.name, func(b bundling) {
			b.expectNormalWork(account, signerURL, "not signed")
			b.expectApprovalCoversOneRetry(account, signerURL, verdict.Intent)
			b.expectGateVerdicts(account.address, 0)
		})
	}

	simple := withoutKey[1]
	b.run("a hash is signed only once its operation is known", func(b bundling) {
		// With all of its limits given, permissionless asks for no estimate.
		unestimated := object{"url": signerURL, "gas": 300_000}
		pay := transfer(dai, friend, ether(1))
		got := simple.send(b.t, unestimated, pay)
		if got.Code != codeStopped || !strings.Contains(got.Error, "first call eth_estimateUserOperationGas") {
			b.t.Errorf("got %+v", got)
		}
		unestimated["estimateFirst"] = true
		if got := simple.send(b.t, unestimated, pay); !got.Success {
			b.t.Errorf("got %+v", got)
		}
	})
	b.run("the owner signs nothing for an account of its that is not listed", func(b bundling) {
		another := object{"url": signerURL, "index": 1}
		b.fund(agent.do(b.t, simple.task, another).Account)
		got := simple.send(b.t, another, payFriendDollars(1))
		if got.Code != codeStopped || !strings.Contains(got.Error, "not signed") || !strings.Contains(got.Error, "sender-unknown") {
			b.t.Errorf("got %+v", got)
		}
	})
	b.run("the owner's own call counts against the account's budget", func(b bundling) {
		signer := must(rpc.Dial(signerURL))
		defer signer.Close()
		tx := object{"from": owner.Address, "to": simple.address, "data": entryPoint07.execute(payFriendDollars(1))}
		err := signer.CallContext(b.t.Context(), nil, "eth_sendTransaction", tx)
		if err == nil || !strings.Contains(err.Error(), "spend-limit") || !strings.Contains(err.Error(), simple.address.Hex()) {
			b.t.Errorf("got %v", err)
		}
	})
}
