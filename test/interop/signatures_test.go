//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	usdcDomain    = object{"name": "USD Coin", "version": "2", "chainId": 1, "verifyingContract": usdc}
	daiDomain     = object{"name": "Dai Stablecoin", "version": "1", "chainId": 1, "verifyingContract": dai}
	permit2Domain = object{"name": "Permit2", "chainId": 1, "verifyingContract": permit2}
)

const (
	permitDetails    = "PermitDetails(address token,uint160 amount,uint48 expiration,uint48 nonce)"
	permitSingleType = "((address,uint160,uint48,uint48),address,uint256)"
)

// permitSingle returns a wallet's first Permit2 permit, as typed data and as a tuple.
func permitSingle(token, spender common.Address, amount *big.Int, expiration, deadline uint64) (object, list) {
	details := object{"token": token, "amount": amount.String(), "expiration": expiration, "nonce": 0}
	data := typedData(permit2Domain, object{"details": details, "spender": spender, "sigDeadline": deadline},
		"PermitSingle(PermitDetails details,address spender,uint256 sigDeadline)", permitDetails)
	return data, list{list{token, amount, expiration, 0}, spender, deadline}
}

// withVRS returns a call whose last arguments are a signature's v, r and s.
func withVRS(to common.Address, signature string, arguments ...any) func(hexutil.Bytes) gt.Tx {
	return func(s hexutil.Bytes) gt.Tx { return call(to, signature, append(arguments, s[64], s[:32], s[32:64])...) }
}

// proposePermit asks for an ERC-2612 permit over USDC.
func (w eoa) proposePermit(spender common.Address, amount *big.Int) proposal {
	deadline := w.m.after(20 * time.Minute)
	nonce := w.m.number(call(usdc, "nonces(address)", w.Address))
	return w.proposeSigning(w.signedPermit(spender, amount, nonce, deadline))
}

// proposePayment asks for an EIP-3009 authorisation over USDC, as x402 does.
func (w eoa) proposePayment(to common.Address, amount *big.Int) proposal {
	before := w.m.after(time.Minute)
	// With the amount for a nonce, a wallet pays each amount once.
	return w.proposeSigning(w.signedPayment(to, amount, 0, before, common.BigToHash(amount)))
}

func TestTypedData(t *testing.T) {
	m := onMainnet(t)
	m.run("ERC-2612", func(m *mainnet) {
		w := m.newWallet()
		m.passes(w.proposePermit(vault, dollars(100)))
		p := w.proposePermit(vault, dollars(150))
		m.passes(p.asRPC("eth_signTypedData_v4", w.Address, string(gt.JSON(m.t, p.request["typedData"]))))
		m.flags(w.proposePermit(stranger, dollars(100)), verdict.Reject, "permit-untrusted")
	})
	m.run("DAI", func(m *mainnet) {
		w := m.newWallet()
		expiry := m.after(20 * time.Minute)
		for nonce, allowed := range []bool{true, false} {
			m.passes(w.proposeSigning(
				typedData(daiDomain, object{"holder": w.Address, "spender": permit2, "nonce": nonce, "expiry": expiry, "allowed": allowed},
					"Permit(address holder,address spender,uint256 nonce,uint256 expiry,bool allowed)"),
				withVRS(dai, "permit(address,address,uint256,uint256,bool,uint8,bytes32,bytes32)",
					w.Address, permit2, nonce, expiry, allowed)))
		}
	})
	m.run("EIP-3009", func(m *mainnet) { m.passes(m.newWallet().proposePayment(friend, cents(5))) })

	proposeSingle := func(m *mainnet, spender common.Address) proposal {
		w := m.newWallet()
		data, permit := permitSingle(usdc, spender, maxUint160, m.after(30*24*time.Hour), m.after(30*time.Minute))
		return w.proposeSigning(data, func(signature hexutil.Bytes) gt.Tx {
			return call(permit2, "permit(address,"+permitSingleType+",bytes)", w.Address, permit, signature)
		})
	}
	m.run("PermitSingle", func(m *mainnet) { m.passes(proposeSingle(m, universal2)) })
	m.run("PermitSingle for a stranger", func(m *mainnet) { m.flags(proposeSingle(m, stranger), verdict.Reject, "permit2-untrusted") })
	m.run("PermitBatch", func(m *mainnet) {
		w := m.newWallet()
		deadline := m.after(30 * time.Minute)
		details := []object{
			{"token": usdc, "amount": dollars(100).String(), "expiration": deadline, "nonce": 0},
			{"token": dai, "amount": ether(200).String(), "expiration": deadline, "nonce": 0},
		}
		data := typedData(permit2Domain, object{"details": details, "spender": universal1, "sigDeadline": deadline},
			"PermitBatch(PermitDetails[] details,address spender,uint256 sigDeadline)", permitDetails)
		m.passes(w.proposeSigning(data, func(signature hexutil.Bytes) gt.Tx {
			return call(permit2, "permit(address,((address,uint160,uint48,uint48)[],address,uint256),bytes)", w.Address,
				list{list{list{usdc, dollars(100), deadline, 0}, list{dai, ether(200), deadline, 0}}, universal1, deadline}, signature)
		}))
	})
	m.run("PermitTransferFrom", func(m *mainnet) {
		agent := m.newWallet()
		deadline := m.after(5 * time.Minute)
		m.trust("Settler", relayer.Address)
		m.send(agent.Account, approve(usdc, permit2, abi.MaxUint256))
		data := permit2Transfer(relayer.Address, dollars(100), 7, deadline)
		p := agent.proposeSigning(data, func(signature hexutil.Bytes) gt.Tx {
			return call(permit2, "permitTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes)",
				list{list{usdc, dollars(100)}, 7, deadline}, list{friend, dollars(100)}, agent.Address, signature)
		})
		v := m.check(p)
		m.expectSafe(v)
		m.expectReading(v)

		// This permit is spent as it is used, so what it allowed shows only in the balance.
		balance := call(usdc, "balanceOf(address)", agent.Address)
		taken := m.number(balance)
		p.execute()
		taken.Sub(taken, m.number(balance))
		approvals := v.Effects.Approvals
		isForSettler := len(approvals) == 1 && approvals[0].Asset.Address() == usdc && approvals[0].Spender == relayer.Address
		if !isForSettler || approvals[0].Amount.Big().Cmp(taken) != 0 {
			m.t.Errorf("the spender took %s, but the approvals are %+v", taken, approvals)
		}
	})
}

func TestMessages(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	const text = "I own this wallet, and say so to the café."
	p := proposal{
		wallet:  agent.Address,
		request: object{"from": agent.Address, "message": text},
		digest:  viem[common.Hash](m, "hashMessage", text),
	}
	for _, p := range []proposal{p, p.asRPC("personal_sign", hexutil.Bytes(text), agent.Address)} {
		v := m.check(p)
		m.expectSafe(v)
		m.expectReading(v)
	}
	hash := common.Hash{1, 31: 0xff}
	p.digest = viem[common.Hash](m, "hashMessage", object{"raw": hash})
	m.expectFinding(m.check(p.asRPC("personal_sign", hash, agent.Address)), verdict.Reject, "blind-hash")
}
