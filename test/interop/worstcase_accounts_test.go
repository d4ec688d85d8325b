//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/verdict"
)

// A Safe before 1.3.0 copies its call's data to new memory while it counts the gas to refund. Whoever executes
// the transaction sets the price of that memory, since bytes after the signatures are copied first.
func TestPaddedSignaturesRaiseNoRefundPastItsBudget(t *testing.T) {
	m := onMainnet(t)
	s := m.newSafe(safe111)
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	m.trust("Relayer", friend)
	refunded := func(extraBytes, price int) safeTx {
		tx := s.next(transfer(dai, friend, common.Big1))
		tx.Data = slices.Concat(tx.Data, make([]byte, extraBytes))
		tx.safeTxGas = 60_000
		tx.gasPrice = price
		tx.gasToken = usdc
		tx.refundReceiver = friend
		return tx
	}
	tx := refunded(100_000, 1000)
	v := m.check(s.proposeTx(tx))
	if v.Decision == verdict.Safe {
		before := m.number(call(usdc, "balanceOf(address)", s.address))
		hash := s.hash(tx)
		padded := slices.Concat(sign(s.owners[0], hash), sign(s.owners[1], hash), make([]byte, 900_000))
		m.send(relayer, call(s.address, "execTransaction("+safeTxTypes+",bytes)", tx.arguments(padded)...))
		lost := new(big.Int).Sub(before, m.number(call(usdc, "balanceOf(address)", s.address)))
		t.Fatalf("the verdict is safe, and the Safe lost %s under a hard cap of %s", lost, dollars(200))
	}
	m.expectFinding(v, verdict.Reject, "spend-limit")
	m.allowed(s.proposeTx(refunded(0, 1000)))
}

// An operator who lists a wallet as trusted, so that another may pay it, says nothing of the calls that it makes.
func TestAVendorsModeHidesNoCallOfATrustedWallet(t *testing.T) {
	const fee = 2100
	m := onMainnet(t)
	pool := m.newThinPoolAtNewFee(fee)
	w := m.limitedWallet(object{"per_day": 30})
	m.trust("Wallet", w.Address)
	m.send(w.Account, approve(usdc, swapRouter02, dollars(2570)))
	delegate := m.newContract("ModularAccount")
	m.rpc(nil, "anvil_setCode", w.Address, hexutil.Bytes(types.AddressToEIP7702Delegation(delegate)))
	m.rpc(nil, "evm_mine")

	swap := call(swapRouter02, exactInputSingle02, list{usdc, dai, fee, w.Address, dollars(2570), 1, 0})
	// An account passes over a payload for which it has no use.
	modeWithPayload := common.Hash{31: 1}
	p := w.propose(call(w.Address, "execute(bytes32,bytes)", modeWithPayload, slices.Concat(swap.To[:], encode("uint256", 0), swap.Data)))
	m.expectStopped(p, "metadata-untrusted", func() {
		pool.ruin()
		p.execute()
	})
}

// A descriptor gives words for an account's own function, and says nothing of the call that the account then makes.
func TestADescriptorHidesNoCallOfAWallet(t *testing.T) {
	const fee = 2200
	m := onMainnet(t)
	pool := m.newThinPoolAtNewFee(fee)
	w := m.limitedWallet(object{"per_day": 30})
	m.send(w.Account, approve(usdc, swapRouter02, dollars(2570)))
	delegate := m.newContract("VendorAccount")
	m.rpc(nil, "anvil_setCode", w.Address, hexutil.Bytes(types.AddressToEIP7702Delegation(delegate)))
	m.rpc(nil, "evm_mine")
	m.startGuardDescribing(delegate, "forward(address to,bytes data)", "to", "data")

	swap := call(swapRouter02, exactInputSingle02, list{usdc, dai, fee, w.Address, dollars(2570), 1, 0})
	p := w.propose(call(w.Address, "forward(address,bytes)", swap.To, swap.Data))
	m.expectStopped(p, "metadata-untrusted", func() {
		pool.ruin()
		p.execute()
	})
}

// The described contract is a module of a guarded Safe, which makes whatever call the module's owner names.
func TestADescribedModuleHidesNoCallOfASafe(t *testing.T) {
	const fee = 2300
	m := onMainnet(t)
	pool := m.newThinPoolAtNewFee(fee)
	w := m.limitedWallet(object{"per_day": 30})
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	module := m.newContract("Avatar")
	m.send(w.Account, call(module, "adopt(address)", w.Address))
	s.propose(call(s.address, "enableModule(address)", module), approve(usdc, swapRouter02, dollars(2570))).execute()
	m.startGuardDescribing(module, "attempt(address target,bytes data)", "target", "data")

	swap := call(swapRouter02, exactInputSingle02, list{usdc, dai, fee, s.address, dollars(2570), 1, 0})
	driving := calldata("execTransactionFromModule(address,uint256,bytes,uint8)", swap.To, 0, swap.Data, 0)
	p := w.propose(call(module, "attempt(address,bytes)", s.address, driving))
	v := m.check(p)
	if v.Decision != verdict.Safe {
		m.expectFinding(v, verdict.Review, "spend-limit")
		return
	}
	before := m.worthOf(s.address)
	pool.ruin()
	p.execute()
	t.Errorf("safe, and the Safe lost $%d", before-m.worthOf(s.address))
}
