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
	json "github.com/go-json-experiment/json/v1"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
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

// newPermissionlessAccounts funds and guards an account of each kind. The owner is a key, or only an address.
func (m *mainnet) newPermissionlessAccounts(agent permissionless, owner object) (accounts []permissionlessAccount) {
	for _, name := range []string{"SimpleAccount 0.6", "SimpleAccount 0.7", "SimpleAccount 0.8", "Safe 0.7"} {
		kind, version, _ := strings.Cut(name, " ")
		task := object{"kind": kind, "version": version}
		maps.Copy(task, owner)
		found := agent.do(m.t, task, object{"url": shared.url})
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

func TestPermissionless(t *testing.T) {
	agent := startPermissionless(t)
	m := onMainnet(t)
	m.construct(safe4337Module, m.hardhat("@safe-global/safe-4337/build", "Safe4337Module"), entryPoint07.address)
	m.construct(usualModuleSetup, m.hardhat("@safe-global/safe-4337/build", "SafeModuleSetup"))
	localKey := hexutil.Encode(crypto.FromECDSA(m.newKey("owner").Key))
	withKey := m.newPermissionlessAccounts(agent, object{"key": localKey})
	b := m.startBundling()

	for _, account := range withKey {
		b.run("at the gate/"+account.name, func(b bundling) {
			b.expectNormalWork(account, b.gateURL, "not sent")
			b.expectGateVerdicts(account.address, 4)
		})
	}
}
