//go:build interop

package interop

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

const codeStopped = -32003

// bundling is a guard whose gate relays to a stand-in bundler.
type bundling struct {
	*mainnet
	bundler *bundler
	watch   watch
	gateURL string
}

// startBundling gives each wallet a budget of 100 USDC a day.
func (m *mainnet) startBundling() bundling { return m.startBundlingAtPace("50ms") }

func (m *mainnet) startBundlingAtPace(poll string) bundling {
	b := bundling{mainnet: m, bundler: m.startBundler()}
	for _, wallet := range m.wallets {
		wallet["limits"] = list{object{"asset": "USDC", "per_day": "100"}}
	}
	m.hasGate = true
	b.watch = m.watchThrough(betweenBlocks(m.t), fmt.Sprintf("poll: %s, bundler: %q", poll, b.bundler.url))
	b.gateURL = strings.Replace(m.guard.URL, "://", "://agent:"+m.guard.Token(m.t, home.Agent)+"@", 1) + "/rpc/ethereum"
	return b
}

// run runs a subtest with the same guard.
func (b bundling) run(name string, test func(b bundling)) {
	b.t.(*testing.T).Run(name, func(t *testing.T) {
		m := *b.mainnet
		m.t = t
		b.mainnet = &m
		b.watch.t = t
		b.bundler.hold(false)
		b.bundler.take("")
		test(b)
	})
}

// signedOperation is what eth_sendUserOperation takes.
type signedOperation struct {
	members    object
	entryPoint common.Address
}

func (a smartAccount) signed(op userOperation) signedOperation {
	members := maps.Clone(op.unsigned)
	members["signature"] = op.signed[len(op.signed)-1]
	return signedOperation{members, a.entryPoint.address}
}

// signedUntil returns the Safe's next operation as its owner is asked about it, and as it is sent.
func (s modularSafe) signedUntil(deadline uint64, tx gt.Tx) (proposal, signedOperation) {
	p, _ := s.proposeUntil(deadline, tx)
	return p, signedOperation{entryPoint: entryPoint07.address, members: object{
		"sender": s.address, "nonce": quantity(s.nextNonce()),
		"callData":     calldata("executeUserOp(address,uint256,bytes,uint8)", tx.To, tx.Value, tx.Data, 0),
		"callGasLimit": quantity(400_000), "verificationGasLimit": quantity(400_000), "preVerificationGas": quantity(50_000),
		"maxFeePerGas": quantity(gasPrice), "maxPriorityFeePerGas": quantity(gasPrice),
		"signature": slices.Concat(make(hexutil.Bytes, 6), encode("uint256", deadline)[26:], sign(s.owner.Account, p.digest)),
	}}
}

func (b bundling) ask(result any, method string, op signedOperation) error {
	gate := must(rpc.Dial(b.gateURL))
	defer gate.Close()
	return gate.CallContext(b.t.Context(), result, method, op.members, op.entryPoint)
}

func (b bundling) expectRelayed(op signedOperation) (hash common.Hash) {
	b.t.Helper()
	gt.Must(b.t, b.ask(&hash, "eth_sendUserOperation", op))
	if sent := b.bundler.take("eth_sendUserOperation"); len(sent) != 1 {
		b.t.Errorf("the bundler was sent %d operations", len(sent))
	}
	return hash
}

func (b bundling) expectError(op signedOperation, code int, words string) {
	b.t.Helper()
	err := b.ask(nil, "eth_sendUserOperation", op)
	failure, ok := errors.AsType[rpc.Error](err)
	if !ok || failure.ErrorCode() != code || !strings.Contains(err.Error(), words) {
		b.t.Fatalf("got %v, want error %d with %q", err, code, words)
	}
	sent := b.bundler.take("eth_sendUserOperation")
	if isFromGate := strings.HasPrefix(err.Error(), "clearwatch:"); isFromGate && len(sent) > 0 {
		b.t.Errorf("the bundler was sent %s", sent[0].Params)
	}
}

// verdictsOf returns those on a wallet that came from a source, newest first.
func (b bundling) verdictsOf(wallet common.Address, source verdict.Source) []verdict.Verdict {
	query := url.Values{"wallet": {wallet.Hex()}, "source": {string(source)}}
	return fetch[verdict.Page[verdict.Verdict]](b.watch, "/v1/verdicts", query).Items
}

func (b bundling) expectGateVerdicts(wallet common.Address, want int) {
	b.t.Helper()
	if got := b.verdictsOf(wallet, verdict.ByGate); len(got) != want {
		b.t.Errorf("the gate gave %d verdicts of its own, want %d", len(got), want)
	}
}

func (b bundling) expectAuthorisation(id, want string) {
	b.t.Helper()
	status := fetch[verdict.Status](b.watch, "/v1/verdicts/"+id, url.Values{"state": {"true"}})
	if status.Authorisation != want || status.Authorises {
		b.t.Errorf("the verdict's status is %+v, want it %s", status, want)
	}
}

// expectRoom wants exactly so many dollars to be left of an account's budget. A request that names no nonce has no rival.
func (b bundling) expectRoom(account common.Address, left int64) {
	b.t.Helper()
	for amount, want := range map[*big.Int]verdict.Decision{dollars(left): verdict.Safe, cents(100*left + 1): verdict.Review} {
		tx := transfer(usdc, friend, amount)
		v := b.guard.Check(b.t, object{"chainId": 1, "from": account, "to": tx.To, "data": tx.Data, "dryRun": true})
		if v.Decision != want {
			b.t.Errorf("%s: got %s %+v, want %s", v.Summary, v.Decision, v.Findings, want)
		}
	}
}

// expectNoAlarm catches up, and wants every mined operation of a wallet to have been covered by a verdict.
func (b bundling) expectNoAlarm(wallet common.Address) {
	b.t.Helper()
	b.watch.catchUp()
	for _, v := range b.verdictsOf(wallet, verdict.FromBlock) {
		if v.Decision != verdict.Safe {
			b.t.Errorf("once mined, %s is %s: %+v", v.Summary, v.Decision, v.Findings)
		}
	}
}

func (b bundling) settle(id string, approve bool) {
	b.t.Helper()
	_, err := b.guard.Client(b.t, home.Operator).Settle(b.t.Context(), id, approve)
	gt.Must(b.t, err)
}

func payFriendDollars(n int64) gt.Tx { return transfer(usdc, friend, dollars(n)) }

func TestOperationsAtTheGate(t *testing.T) {
	m := onMainnet(t)
	asked := m.newSmartAccount(entryPoint06)
	bumped := m.newSmartAccount(entryPoint07)
	bumped.propose().execute()
	approved := m.newSmartAccount(entryPoint08)
	_, delegated := m.newDelegatedKey()
	expired := m.newSmartAccount(entryPoint07)
	safe := m.newModularSafe()
	b := m.startBundling()

	b.run("an earlier verdict is used up, and a resend gets the bundler's answer", func(b bundling) {
		op := asked.next(payFriendDollars(60))
		v := b.allowed(asked.proposeOperation(op))
		b.bundler.hold(true)
		for range 2 {
			if hash := b.expectRelayed(asked.signed(op)); hash != op.hash || *v.UserOpHash != op.hash {
				b.t.Errorf("the bundler has the hash %s and the verdict %s, want %s", hash, v.UserOpHash, op.hash)
			}
		}
		b.expectAuthorisation(v.ID, "sent")
		b.bundler.hold(false)
		b.expectRelayed(asked.signed(op))
		b.expectError(asked.signed(op), codeByEntryPoint, "AA10")
		b.expectNoAlarm(asked.address)
		b.expectAuthorisation(v.ID, "mined")
		b.expectError(asked.signed(op), codeByEntryPoint, "AA10")
		b.expectGateVerdicts(asked.address, 0)
		b.expectRoom(asked.address, 40)
	})
	b.run("a fee bump is judged, and counts once", func(b bundling) {
		pay := payFriendDollars(60)
		b.bundler.hold(true)
		b.expectRelayed(bumped.signed(bumped.next(pay)))
		b.expectError(bumped.signed(bumped.nextWith(0, 50_000, 1000*gasPrice, pay)), codeStopped, "fee-excessive")
		b.expectError(bumped.signed(bumped.next(payFriendDollars(101))), codeStopped, "spend-limit")
		b.expectError(bumped.signed(bumped.nextWith(1, 50_000, gasPrice, pay).deployed()), codeStopped, "spend-limit")
		b.expectRelayed(bumped.signed(bumped.nextWith(0, 50_000, 2*gasPrice, pay)))
		b.expectRoom(bumped.address, 40)

		b.bundler.hold(false)
		b.expectRelayed(bumped.signed(bumped.next()))
		b.expectNoAlarm(bumped.address)
		b.expectRoom(bumped.address, 100)
	})
	b.run("an approved operation is relayed", func(b bundling) {
		op := approved.signed(approved.next(payFriendDollars(150)))
		b.expectError(op, codeStopped, "spend-limit")
		b.settle(b.verdictsOf(approved.address, verdict.ByGate)[0].ID, true)
		b.expectError(approved.signed(approved.next(payFriendDollars(250))), codeStopped, "spend-limit")
		b.expectRelayed(op)
		b.expectNoAlarm(approved.address)
	})
	b.run("an authorisation that is added after the verdict is judged", func(b bundling) {
		op := delegated.nextWith(1, 50_000, gasPrice, payFriendDollars(1))
		b.allowed(delegated.proposeOperation(op))
		carrying := func(signer devnet.Account, delegate common.Address) signedOperation {
			signed := delegated.signed(op)
			// Its nonce lies ahead, so no run shows what it does.
			authorization := types.SetCodeAuthorization{ChainID: *uint256.NewInt(1), Address: delegate, Nonce: 99}
			signed.members["eip7702Auth"] = must(types.SignSetCode(signer.Key, authorization))
			return signed
		}
		b.expectError(carrying(asked.owner, simple7702), codeInvalidFields, "not signed by the operation's sender")
		b.expectRelayed(carrying(delegated.owner, simple7702))
		b.expectGateVerdicts(delegated.address, 1)
		b.expectError(carrying(delegated.owner, stranger), codeStopped, "delegation-untrusted")
	})
	b.run("a SafeOp's verdict speaks for its operation", func(b bundling) {
		deadline := b.after(time.Hour)
		p, unmeant := safe.signedUntil(deadline, payFriendDollars(50))
		p.request["expect"] = object{"out": list{object{"asset": "USDC", "max": "5"}}}
		b.expectFinding(b.check(p), verdict.Reject, "intent-mismatch")
		b.expectError(unmeant, codeStopped, "intent-mismatch")

		p, denied := safe.signedUntil(deadline, payFriendDollars(900))
		b.settle(b.check(p).ID, false)
		b.expectError(denied, codeStopped, "is reject")

		p, meant := safe.signedUntil(deadline, payFriendDollars(60))
		asOperation := object{"chainId": 1, "entryPoint": meant.entryPoint, "userOperation": meant.members}
		b.expectSafe(b.guard.Check(b.t, asOperation))
		v := b.allowed(p)
		b.expectRoom(safe.address, 40)
		if hash := b.expectRelayed(meant); hash != *v.UserOpHash {
			b.t.Errorf("the verdict names the operation %s, and the EntryPoint %s", v.UserOpHash, hash)
		}

		p, large := safe.signedUntil(deadline, payFriendDollars(150))
		b.settle(b.check(p).ID, true)
		b.expectRelayed(large)
		// Only the two that it stopped needed a verdict of the gate's own.
		b.expectGateVerdicts(safe.address, 2)
		b.expectNoAlarm(safe.address)
	})
	b.run("an estimate works without the real signature", func(b bundling) {
		_, safesOperation := safe.signedUntil(0, payFriendDollars(1000))
		for _, op := range []signedOperation{safesOperation, expired.signed(expired.next(payFriendDollars(1000)))} {
			var limits struct{ CallGasLimit hexutil.Uint }
			gt.Must(b.t, b.ask(&limits, "eth_estimateUserOperationGas", op))
			signature := op.members["signature"].(hexutil.Bytes)
			r := common.Bytes2Hex(signature[len(signature)-65:][:32])
			got := b.bundler.take("eth_estimateUserOperationGas")[0].Params[0]
			if limits.CallGasLimit == 0 || strings.Contains(string(got), r) {
				b.t.Errorf("the bundler got %s, and the limits are %+v", got, limits)
			}
		}
	})
	b.run("an approval that has expired covers nothing", func(b bundling) {
		op := expired.next(payFriendDollars(150))
		b.settle(b.check(expired.proposeOperation(op)).ID, true)
		b.guard.Clock.Advance(verdict.Lifetime + time.Second)
		b.expectError(expired.signed(op), codeStopped, "spend-limit")
	})
}

// deployed drops the factory, which the first operation under each nonce key is given. The signature is then wrong.
func (op userOperation) deployed() userOperation {
	delete(op.unsigned, "factory")
	delete(op.unsigned, "factoryData")
	return op
}

func TestAnOperationAtTheGateUsesTheVerdictOnItsCall(t *testing.T) {
	m := onMainnet(t)
	account := m.newSmartAccount(entryPoint07)
	account.propose().execute()
	b := m.startBundling()
	payment := payFriendDollars(60)
	v := b.allowed(account.asCalls(payment))
	b.expectRelayed(account.signed(account.next(payment)))
	b.expectNoAlarm(account.address)
	b.expectAuthorisation(v.ID, "mined")
	b.expectGateVerdicts(account.address, 1)
	b.expectRoom(account.address, 40)
}

// The first operation goes through another bundler, and the second reaches the gate before the block watcher has polled again.
func TestTheGateTakesNoVerdictWhoseOperationIsMinedElsewhere(t *testing.T) {
	m := onMainnet(t)
	account := m.newSmartAccount(entryPoint07)
	account.propose().execute()
	b := m.startBundlingAtPace("3s")
	payment := payFriendDollars(60)
	b.allowed(account.asCalls(payment))
	account.propose(payment).execute()
	err := b.ask(nil, "eth_sendUserOperation", account.signed(account.next(payment)))
	if sent := b.bundler.take("eth_sendUserOperation"); err == nil || len(sent) > 0 {
		t.Errorf("a second 60 USDC were relayed under a budget of 100: %v", err)
	}
}
