//go:build interop

package interop

import (
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestMCPClientsShareAHome(t *testing.T) {
	in := install(t, gt.LocalConfig(startAnvil(t).url))
	var last *verdict.Verdict
	ask := func(a agent) {
		t.Helper()
		v := a.check(t, gt.Tx{To: friend, Value: ether(1)})
		if !v.Authorises || last != nil && (v.Prev != last.Proof.Meta.ResponseHash || v.Proof.Meta.DID != last.Proof.Meta.DID) {
			t.Errorf("verdict %d does not continue the log: %+v", v.Seq, v.Findings)
		}
		last = v
	}
	first := in.agent(t, "stdio", binary, "mcp")
	ask(first)
	second := in.agent(t, "stdio", binary, "mcp")
	ask(second)
	first.quit(t)
	ask(second)

	daemon, _, _ := in.run(t)
	ask(second)
	gt.Must(t, daemon.Process.Signal(syscall.SIGKILL))
	ask(second)
	second.quit(t)
}

func TestThePolicyFollowsItsFile(t *testing.T) {
	config := gt.LocalConfig(startAnvil(t).url)
	in := install(t, config)
	path := filepath.Join(t.TempDir(), "strict.yaml")
	save := func(more string) { gt.WriteConfig(t, path, config+more) }
	decision := func() verdict.Decision {
		return in.check(t, gt.Tx{To: friend, DryRun: true, Value: big.NewInt(1)}).Decision
	}
	save("")
	daemon := in.command(t, binary, "run", "--config", path)
	awaitLine(t, daemon, "is running")
	if got := decision(); got != verdict.Safe {
		t.Fatalf("got %s", got)
	}

	save(fmt.Sprintf("blocked: [%s]", friend))
	gt.Must(t, daemon.Process.Signal(syscall.SIGHUP))
	if !gt.Eventually(10*time.Second, func() bool { return decision() == verdict.Reject }) {
		t.Fatal("SIGHUP did not reload the policy")
	}
	if err := in.command(t, binary, "status", "--config", filepath.Join(string(in.home), "clearwatch.yaml")).Run(); err == nil {
		t.Error("a command with another config than the daemon's was answered")
	}

	gt.Must(t, errors.Join(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()))
	if got := decision(); got != verdict.Reject {
		t.Errorf("a command that takes over from the daemon gives %s", got)
	}
}

func TestAnAgentWaitsForTheOperator(t *testing.T) {
	in := install(t, gt.Config("chains: {local: {id: 1337, rpc: %q}}\npolicy: {unknown_calls: review}", startAnvil(t).url))
	a := in.agent(t, "stdio", binary, "mcp", "--wallet", devnet.Wallet.Address.Hex())
	open := a.check(t, gt.Call(usdc, "totalSupply()"))
	if open.Decision != verdict.Review || *open.Wallet != devnet.Wallet.Address {
		t.Fatalf("got %+v", open)
	}
	approve := in.command(t, binary, "approve", open.ID)
	gt.Must(t, approve.Start())
	var outcome verdict.Verdict
	a.call(t, "get_verdict", object{"id": open.ID, "wait": 30}, &outcome)
	if !outcome.Authorises || outcome.Supersedes != open.ID {
		t.Errorf("got %+v", outcome)
	}
	gt.Must(t, approve.Wait())
	a.quit(t)
}
