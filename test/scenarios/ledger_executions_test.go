package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"

	safes "github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// watchedSafe is a Safe that may spend 100 USDC in a day, and asks about its calls with no nonce. Its owner is not guarded.
type watchedSafe struct {
	*watched
	treasury *devnet.Safe
	owner    devnet.Account
}

func watchSafeOfOthers(t *testing.T) watchedSafe {
	node := funded(t)
	owner := devnet.NewAccount("owner")
	_, err := node.Send(t.Context(), devnet.Faucet, owner.Address, ether(1), nil)
	gt.Must(t, err)
	treasury, err := node.NewSafe(t.Context(), owner)
	gt.Must(t, err)
	node.Do(t, usdc, mint, treasury.Address, dollars(1000))
	const lists = "safes: [{address: %s, limits: [%s]}]\ntrusted: [{address: %[1]s}]"
	config := fmt.Sprintf(lists, treasury.Address, limitOn(usdc, "per_day: 100"))
	return watchedSafe{watched: watch(t, node, "", config), treasury: treasury, owner: owner}
}

func (s watchedSafe) payment(amount int64) gt.Tx {
	tx := pay(amount)
	tx.From = s.treasury.Address
	return tx
}

func (s watchedSafe) ask(amount int64) *verdict.Verdict { return s.guard.Check(s.t, s.payment(amount)) }

func (s watchedSafe) hasRoomFor(amount int64) bool {
	tx := s.payment(amount)
	tx.DryRun = true
	return !s.guard.Check(s.t, tx).Has("spend-limit")
}

func (s watchedSafe) execution(nonce uint64, amount int64) gt.Tx {
	data, err := s.treasury.Execution(s.t.Context(), s.treasury.Tx(nonce, usdc, nil, pay(amount).Data))
	gt.Must(s.t, err)
	return gt.Tx{To: s.treasury.Address, Data: data}
}

func (s watchedSafe) postAsOwner(tx gt.Tx, nonce uint64) common.Hash {
	tx.Nonce = &nonce
	return s.postAs(s.owner, tx, 1)
}

func (s watchedSafe) awaitSeen(hash common.Hash) {
	s.until("the execution to be seen", func() bool { return len(s.verdictsOn(hash, verdict.FromMempool)) > 0 })
}

// expectSpent waits for exactly so much to count, and wants no more to have left.
func (s watchedSafe) expectSpent(amount int64) {
	s.t.Helper()
	question := ethereum.CallMsg{To: &usdc, Data: devnet.Calldata("balanceOf(address)", s.treasury.Address)}
	answer, err := s.node.CallContract(s.t.Context(), question, nil)
	gt.Must(s.t, err)
	if left := common.BytesToHash(answer).Big(); left.Cmp(dollars(1000-amount)) != 0 {
		s.t.Fatalf("the Safe has %d units left of 1000 USDC, under a budget of 100", left)
	}
	s.until("the rest of the budget to be free", func() bool { return s.hasRoomFor(100 - amount) })
	if s.hasRoomFor(101 - amount) {
		s.t.Errorf("less than %d USDC counts", amount)
	}
}

// The payment is sent in time, but cannot go through until the Safe's transaction before it has.
func TestAnExecutionBehindAnotherStaysReserved(t *testing.T) {
	t.Parallel()
	s := watchSafeOfOthers(t)
	// This node cannot skip time while something waits, so the chain's clock moves first.
	gt.Must(t, s.node.MineAfter(expired))
	gt.Expect(t, s.ask(90), safe)
	gt.Expect(t, s.ask(1), safe)
	s.postAsOwner(s.execution(1, 90), 0)
	// This one is sent later and pays more for its gas, so it is seen second and mined first.
	s.awaitSeen(s.postAs(devnet.Faucet, s.execution(0, 1), 2))
	s.guard.Clock.Advance(expired)

	isSafe := s.ask(89).Authorises
	s.catchUp()
	if isSafe {
		s.byOther(s.execution(2, 89))
		s.catchUp()
	}
	s.expectSpent(91)
}

// The payment is sent in time and reverts, which leaves its signature on the chain for anyone to submit.
func TestAnExecutionThatRevertedStaysReserved(t *testing.T) {
	t.Parallel()
	s := watchSafeOfOthers(t)
	gt.Expect(t, s.ask(90), safe)
	payment := s.execution(1, 90)
	s.postAsOwner(payment, 0)
	s.catchUp()
	s.pass(expired)
	s.catchUp()

	filling := int64(89)
	if !s.ask(filling).Authorises {
		filling = 1
		gt.Expect(t, s.ask(filling), safe)
	}
	s.byOther(s.execution(0, filling))
	s.byOther(payment)
	s.pass(expired)
	s.catchUp()
	s.expectSpent(91)
}

func TestAForgedExecutionKeepsNothingReserved(t *testing.T) {
	t.Parallel()
	s := watchSafeOfOthers(t)
	gt.Expect(t, s.ask(90), safe)
	s.treasury.Owners = []devnet.Account{devnet.Faucet}
	s.postAs(devnet.Faucet, s.execution(1, 90), 1)
	s.catchUp()
	s.pass(expired)
	s.catchUp()
	s.expectSpent(0)
}

// An owner's own approval is good for any nonce of the Safe's, so two such executions are no rivals.
func TestExecutionsThatTheirSenderApprovesAddUp(t *testing.T) {
	t.Parallel()
	s := watchSafeOfOthers(t)
	approved := func(amount int64) gt.Tx {
		tx := s.treasury.Tx(0, usdc, nil, pay(amount).Data)
		return gt.Tx{To: s.treasury.Address, Data: safes.Execution(tx, []common.Address{s.owner.Address})}
	}
	gt.Must(t, s.node.MineAfter(expired))
	gt.Expect(t, s.ask(45), safe)
	gt.Expect(t, s.ask(44), safe)
	s.awaitSeen(s.postAsOwner(approved(45), 0))
	s.awaitSeen(s.postAsOwner(approved(44), 1))
	s.guard.Clock.Advance(expired)
	if s.ask(55).Authorises {
		s.postAsOwner(approved(55), 2)
	}
	s.catchUp()
	s.expectSpent(89)
}
