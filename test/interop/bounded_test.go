//go:build interop

package interop

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests call contracts that nothing describes, and that nobody trusts.

func (m *mainnet) newContract(name string) common.Address {
	address := m.newKey(name).Address
	m.construct(address, shared.ours[name])
	return address
}

// expectBounded wants a call to pass with the note that says why.
func (m *mainnet) expectBounded(p proposal) *verdict.Verdict {
	m.t.Helper()
	v := m.check(p)
	m.expectFinding(v, verdict.Safe, "call-undescribed")
	return v
}

// expectUnbounded wants a call to stop, for a reason that has these words.
func (m *mainnet) expectUnbounded(p proposal, reason string) {
	m.t.Helper()
	v := m.check(p)
	saysWhy := func(f verdict.Finding) bool {
		return f.Code == "metadata-untrusted" && strings.Contains(f.Message, reason)
	}
	if v.Decision == verdict.Safe || !slices.ContainsFunc(v.Findings, saysWhy) {
		m.t.Errorf("%s: got %s %+v, want a stop because %s", v.Summary, v.Decision, v.Findings, reason)
	}
}

func TestAnUndescribedCallCountsAllThatItCanTake(t *testing.T) {
	start := func(m *mainnet, taken int64) (w eoa, bazaar common.Address, barter gt.Tx) {
		bazaar = m.newContract("Bazaar")
		m.fund(bazaar)
		m.send(relayer, call(bazaar, "setTerms(uint256,uint256)", dollars(taken), ether(5)))
		return m.newCappedWallet(200), bazaar, call(bazaar, "barter(address,address)", usdc, dai)
	}
	m := onMainnet(t)
	m.run("a purchase with coin, which is then mined", func(m *mainnet) {
		w, bazaar, _ := start(m, 0)
		watch := m.startWatching(overWebSocket)
		purchase := w.propose(call(bazaar, "buy(address)", dai).Paying(milliether(700)))
		v := m.expectBounded(purchase)
		if want := "Pay 0.7 ETH and get 5 DAI at " + bazaar.Hex(); !strings.HasPrefix(withoutDollars(v.Summary), want) {
			m.t.Errorf("the summary is %q, want it to start with %q", v.Summary, want)
		}
		purchase.execute()
		watch.expectQuiet(v)
	})
	m.run("an old allowance counts whole", func(m *mainnet) {
		w, bazaar, barter := start(m, 5)
		m.send(w.Account, approve(usdc, bazaar, dollars(150)))
		m.expectBounded(w.propose(barter))
		m.expectOverCap(w.propose(transfer(usdc, friend, dollars(51))))
		m.allowed(w.propose(transfer(usdc, friend, dollars(50))))
	})
	m.run("an unlimited one counts as the balance", func(m *mainnet) {
		w, bazaar, barter := start(m, 5)
		m.send(w.Account, approve(usdc, bazaar, abi.MaxUint256))
		m.expectOverCap(w.propose(barter))
	})
	m.run("so does one that this run leaves alone", func(m *mainnet) {
		w, bazaar, barter := start(m, 0)
		m.send(w.Account, approve(usdc, bazaar, abi.MaxUint256))
		m.expectOverCap(w.propose(barter))
	})
	m.run("at a trusted contract, what the run takes counts", func(m *mainnet) {
		w, bazaar, barter := start(m, 5)
		m.trust("Bazaar", bazaar)
		m.send(w.Account, approve(usdc, bazaar, abi.MaxUint256))
		m.allowed(w.propose(barter))
	})
	m.run("a refund can be switched off", func(m *mainnet) {
		w, bazaar, _ := start(m, 0)
		m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
		m.expectOverCap(w.propose(call(bazaar, "buyWithRefund()").Paying(ether(2))))
	})
	m.run("a right over a collection", func(m *mainnet) {
		w, bazaar, _ := start(m, 0)
		trinkets := m.newContract("Trinkets")
		m.send(w.Account, call(trinkets, "mint(address,uint256)", w.Address, 1),
			call(trinkets, "setApprovalForAll(address,bool)", bazaar, true))
		pawning := w.propose(call(bazaar, "pawn(address,uint256)", trinkets, 1))
		if v := m.check(pawning); !v.Has("call-undescribed") {
			m.t.Errorf("with no other item, got %+v", v.Findings)
		}
		m.send(relayer, call(trinkets, "mint(address,uint256)", w.Address, 2))
		m.expectUnbounded(pawning, "other items")
	})
	m.run("from a Safe", func(m *mainnet) {
		_, bazaar, barter := start(m, 5)
		s := m.newSafe(safe141)
		m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
		s.propose(approve(usdc, bazaar, dollars(201))).execute()
		m.expectOverCap(s.propose(barter))
		s.propose(approve(usdc, bazaar, dollars(200))).execute()
		m.expectBounded(s.propose(barter))
	})
	for name, policy := range map[string]object{"unknown_calls": {"unknown_calls": "review"}, "min_trust": {"min_trust": "standard"}} {
		m.run("a policy that sets "+name, func(m *mainnet) {
			w, bazaar, _ := start(m, 0)
			m.policy = policy
			m.expectUnbounded(w.propose(call(bazaar, "buy(address)", dai).Paying(milliether(1))), "only its effects are known")
		})
	}
	m.run("a run by the node", func(m *mainnet) {
		w, bazaar, _ := start(m, 0)
		m.expectUnbounded(w.propose(m.handOver(), call(bazaar, "buy(address)", dai).Paying(milliether(1))), "only by the node")
	})
}

var dollarsInBrackets = regexp.MustCompile(` \([^)]*\$[^)]*\)`)

func withoutDollars(summary string) string { return dollarsInBrackets.ReplaceAllString(summary, "") }

func TestAnUndescribedCallPutsNoDepositAtStake(t *testing.T) {
	m := onMainnet(t)
	bank := m.newContract("Bank")
	w := m.newCappedWallet(200)
	m.send(w.Account, approve(usdc, bank, dollars(10_100)), call(bank, "stash(address,uint256)", usdc, dollars(10_000)))
	masked := m.read(call(bank, "mask(address)", stranger))[0].Big()
	high := new(big.Int).SetBytes(stranger[:10])
	low := new(big.Int).SetBytes(stranger[10:])
	// The amount is within the budget, so that only the bound can stop these.
	little := dollars(10)

	for reason, harms := range map[string][]gt.Tx{
		"it pays " + stranger.Hex(): {call(bank, "unstashMasked(address,uint256,uint256)", usdc, little, masked)},
		"record " + stranger.Hex(): {
			call(bank, "giveMasked(address,uint256,uint256)", usdc, little, masked),
			call(bank, "appointInHalves(uint80,uint80)", high, low),
			call(bank, "appointUnlessPaused(address)", stranger),
		},
		"could stand for an address": {
			call(bank, "nameHeir(uint256)", masked),
			call(bank, "pledge(bytes32)", crypto.Keccak256Hash([]byte("an order"))),
		},
		"does not come to the wallet": {
			call(bank, "giveToNumber(address,uint256,uint256)", usdc, little, 7),
			call(bank, "forfeit(address)", usdc),
		},
	} {
		for _, harm := range harms {
			m.expectUnbounded(w.propose(harm), reason)
		}
	}

	m.expectBounded(w.propose(call(bank, "unstash(address,uint256)", usdc, dollars(10_000))))
	m.expectBounded(w.propose(call(bank, "stash(address,uint256)", usdc, dollars(100))))

	// While it is paused the call does nothing, and the pause can end before the call is mined.
	m.send(relayer, call(bank, "setPaused(bool)", true))
	m.expectUnbounded(w.propose(call(bank, "appointUnlessPaused(address)", stranger)), "changes nothing")
}

func TestAnUndescribedCallHandsOverNoRole(t *testing.T) {
	m := onMainnet(t)
	for name, isHidden := range map[string]bool{"kept plainly": false, "kept in disguise": true} {
		m.run(name, func(m *mainnet) {
			club := m.newContract("Club")
			w := m.newWallet()
			m.send(relayer, call(club, "found(address,bool)", w.Address, isHidden))
			hire := call(club, "hire(uint80,uint80)", new(big.Int).SetBytes(stranger[:10]), new(big.Int).SetBytes(stranger[10:]))
			m.expectUnbounded(w.propose(hire), "record "+stranger.Hex())
			m.expectBounded(w.propose(call(club, "setDues(uint256)", 5)))
		})
	}
}

func TestAnUndescribedCallHidesNoHandover(t *testing.T) {
	// About one key in 100,000 has an address with four zero bytes.
	sparse := common.HexToAddress("0x5a17c3e9b2d40061007f00a800c5d3917be4f6a2")
	batch := func(bank common.Address, mustSucceed bool, calls ...gt.Tx) gt.Tx {
		var steps list
		for _, step := range calls {
			steps = append(steps, step.Data)
		}
		return call(bank, "batch(bytes[],bool)", steps, mustSucceed)
	}
	start := func(m *mainnet) (w eoa, bank common.Address) {
		bank = m.newContract("Bank")
		w = m.newCappedWallet(200)
		m.send(w.Account, approve(usdc, bank, dollars(20_000)), call(bank, "stash(address,uint256)", usdc, dollars(10_000)),
			call(bank, "stashUnder(address,uint256,uint256)", usdc, dollars(10_000), 3))
		return w, bank
	}
	// The thief's contract is a token, of which the bank keeps a little for the wallet.
	newPoser := func(m *mainnet, w eoa, bank common.Address) (poser common.Address, withdrawal gt.Tx) {
		poser = m.newContract("BillingToken")
		m.send(w.Account, call(poser, "mint(address,uint256)", w.Address, 100), approve(poser, bank, big.NewInt(100)),
			call(bank, "stash(address,uint256)", poser, 100))
		return poser, call(bank, "unstash(address,uint256)", poser, 100)
	}
	m := onMainnet(t)
	m.run("from one numbered account to another", func(m *mainnet) {
		w, bank := start(m)
		m.expectUnbounded(w.propose(call(bank, "merge(uint256,uint256)", 3, 7)), "does not come to the wallet")
		m.expectBounded(w.propose(call(bank, "unstashFrom(address,uint256,uint256)", usdc, dollars(10_000), 3)))
	})
	m.run("behind a write that is undone", func(m *mainnet) {
		w, bank := start(m)
		undone := batch(bank, true, call(bank, "setAgent(address,bool)", stranger, false), call(bank, "missing()"))
		appointment := call(bank, "setAgent(address,bool)", stranger, true)
		m.expectUnbounded(w.propose(batch(bank, false, appointment, undone)), "record "+stranger.Hex())
	})
	m.run("to an address with zero bytes, in a packed slot", func(m *mainnet) {
		w, bank := start(m)
		depute := call(bank, "depute(address)", sparse)
		m.expectUnbounded(w.propose(depute), "record "+sparse.Hex())
		m.expectUnbounded(w.propose(batch(bank, true, depute)), "record "+sparse.Hex())
	})
	m.run("as an allowance of a contract that the wallet owns", func(m *mainnet) {
		club := m.newContract("Club")
		m.fund(club)
		w := m.newWallet()
		m.send(relayer, call(club, "found(address,bool)", w.Address, false))
		approval := approve(usdc, sparse, dollars(1e6))
		m.expectUnbounded(w.propose(call(club, "execute(address,bytes)", usdc, approval.Data)), sparse.Hex())
	})
	m.run("to a thief that poses as a token", func(m *mainnet) {
		w, bank := start(m)
		poser, withdrawal := newPoser(m, w, bank)
		gift := call(bank, "give(address,uint256,address)", usdc, dollars(10_000), poser)
		m.expectUnbounded(w.propose(batch(bank, true, withdrawal, gift)), "does not come to the wallet")
		appointment := call(bank, "setAgent(address,bool)", poser, true)
		m.expectUnbounded(w.propose(batch(bank, true, withdrawal, appointment)), "record "+poser.Hex())
		m.expectBounded(w.propose(withdrawal))
	})
	m.run("in a slot that an earlier call has hashed", func(m *mainnet) {
		w, bank := start(m)
		hasher := m.newContract("Hasher")
		const promisesSlot = 3
		order := crypto.Keccak256Hash([]byte("an order"))
		promises := crypto.Keccak256Hash(encode("address,uint256", w.Address, promisesSlot))
		m.send(relayer, call(hasher, "setWords(uint256,uint256)", order.Big(), promises.Big()))
		m.expectUnbounded(w.propose(call(hasher, "hashWords()"), call(bank, "pledge(bytes32)", order)), "could stand for an address")
	})
}

func TestAnUndescribedCallCannotWaitToTakeTheBalance(t *testing.T) {
	m := onMainnet(t)
	m.run("a token's own function", func(m *mainnet) {
		token := m.newContract("BillingToken")
		w := m.newWallet()
		m.wallets[0]["limits"] = list{object{"asset": token, "hard_cap": 200}}
		m.send(relayer, call(token, "mint(address,uint256)", w.Address, ether(10_000)), call(token, "bill(uint256)", ether(5)))
		m.expectUnbounded(w.propose(call(token, "payBill()")), "record "+relayer.Address.Hex())
		m.send(relayer, call(token, "bill(uint256)", 0))
		m.expectUnbounded(w.propose(call(token, "payBill()")), "changes nothing")
	})
	m.run("a trusted spender that has no allowance yet", func(m *mainnet) {
		collector := m.newContract("Collector")
		m.trust("Collector", collector)
		w := m.newCappedWallet(200)
		m.expectOverCap(w.propose(m.opaquely(call(collector, "collect(address)", usdc))))
	})
}

func TestAPlainApprovalNeedsNoRecognisedToken(t *testing.T) {
	m := onMainnet(t)
	w := m.newCappedWallet(200)
	coupons := m.newContract("Coupons")
	m.expectBounded(w.propose(approve(coupons, permit2, abi.MaxUint256)))
	m.expectUnbounded(w.propose(approve(coupons, m.newContract("Bazaar"), dollars(1))), "beside the wallet")
	m.send(relayer, call(coupons, "sneakIn(address)", stranger))
	m.expectUnbounded(w.propose(approve(coupons, permit2, abi.MaxUint256)), stranger.Hex())
}
