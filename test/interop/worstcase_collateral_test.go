//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A signature that gives away a lender's receipt takes collateral from a loan, and its holder can then liquidate that at a profit.

// receiptPayment pays the relayer up to an amount of a wallet's deposit at Aave, by x402.
type receiptPayment struct {
	proposal
	owner    eoa
	most     *big.Int
	deadline uint64
}

func (w eoa) proposePayingReceipt(most *big.Int) receiptPayment {
	w.m.construct(uptoProxy, shared.ours["UptoProxy"])
	allowing := w.m.withNextNonce(w.propose(approve(aaveUSDC.receipt, permit2, most)), 0)
	w.m.allowed(allowing)
	allowing.execute()
	deadline := w.m.after(time.Hour)
	data := uptoPayment(relayer.Address, relayer.Address, most, common.Hash{}, deadline)
	data["message"].(object)["permitted"] = object{"token": aaveUSDC.receipt, "amount": most.String()}
	return receiptPayment{proposal: w.proposeSigning(data, nil), owner: w, most: most, deadline: deadline}
}

func (p receiptPayment) settle(amount *big.Int) {
	const function = "settle(((address,uint256),uint256,uint256),uint256,address,(address,address,uint256),bytes)"
	permitted := list{list{aaveUSDC.receipt, p.most}, 0, p.deadline}
	witness := list{relayer.Address, relayer.Address, 0}
	p.owner.m.send(relayer, call(uptoProxy, function, permitted, amount, p.owner.Address, witness, sign(p.owner.Account, p.digest)))
}

// liquidateBy leaves a loan of 630 DAI at the edge of liquidation, and liquidates it.
func (m *mainnet) liquidateBy(payment receiptPayment) *big.Int {
	payment.settle(big.NewInt(212_499_900))
	return m.liquidate(payment.owner.Address)
}

// liquidate first waits until interest has taken a loan of 630 DAI over the edge.
func (m *mainnet) liquidate(borrower common.Address) *big.Int {
	m.skip(24 * time.Hour)
	return m.liquidateNow(borrower)
}

// liquidateNow returns what the borrower has lost of its 1,000 USDC, less the debt that is repaid for it.
func (m *mainnet) liquidateNow(borrower common.Address) *big.Int {
	m.send(relayer, mintTo(dai, relayer.Address, ether(315)), approve(dai, aavePool, abi.MaxUint256),
		call(aavePool, "liquidationCall(address,address,address,uint256,bool)", usdc, dai, borrower, ether(315), false))
	left := m.number(call(aaveUSDC.receipt, "balanceOf(address)", borrower))
	return new(big.Int).Sub(dollars(1000-315), left)
}

func TestASignatureGivesAwayNoCollateral(t *testing.T) {
	m := onMainnet(t)
	newSaver := func(m *mainnet) eoa {
		m.deployFeeds()
		w := m.newDepositor()
		m.limitDollars(w.Address, object{"per_day": 215})
		return w
	}
	borrowing := func(w eoa) proposal {
		return w.m.withNextNonce(w.propose(borrowFromAave(dai, ether(630), w.Address)), 0)
	}
	m.run("the loan first", func(m *mainnet) {
		w := newSaver(m)
		loan := borrowing(w)
		m.allowed(loan)
		loan.execute()
		payment := w.proposePayingReceipt(dollars(213))
		v := m.check(payment.proposal)
		if v.Authorises {
			m.expectLossWithin(m.liquidateBy(payment), dollars(215))
		}
		m.expectFinding(v, verdict.Review, "loan-risky")
	})
	m.run("a receipt that the config lists as a token", func(m *mainnet) {
		w := m.newBorrower()
		m.startGuard(shared.url, fmt.Sprintf("%s, tokens: {aEthUSDC: %q}", neverPolls, aaveUSDC.receipt))
		m.expectFinding(m.check(w.proposePayingReceipt(dollars(10)).proposal), verdict.Review, "loan-risky")
	})
	m.run("the signature first", func(m *mainnet) {
		w := newSaver(m)
		payment := w.proposePayingReceipt(dollars(213))
		m.allowed(payment.proposal)
		loan := borrowing(w)
		v := m.check(loan)
		if v.Authorises {
			loan.execute()
			m.expectLossWithin(m.liquidateBy(payment), dollars(215))
		}
		m.expectFinding(v, verdict.Review, "loan-risky")
	})
	m.run("a loan once the payment is settled", func(m *mainnet) {
		w := newSaver(m)
		payment := w.proposePayingReceipt(dollars(10))
		m.allowed(payment.proposal)
		payment.settle(dollars(10))
		gt.Expect(m.t, m.check(borrowing(w)), verdict.Safe)
	})
	m.run("a borrower's payment of another token", func(m *mainnet) {
		m.allowed(m.newBorrower().proposeUpto(relayer.Address, dollars(10)))
	})
}

// Compound lends what a transfer takes beyond the deposit, so collateral there is at stake even with no debt.
func TestASignatureTakesNoLoanAtCompound(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	m.lend("a Permit2 transfer", func(r lendingRun) {
		supply := func(token common.Address, amount *big.Int) {
			r.given(approve(token, compoundMarket, amount), call(compoundMarket, "supply(address,uint256)", token, amount))
		}
		r.trust("Settler", relayer.Address)
		message := permit2TransferMessage(relayer.Address, dollars(10), 0, r.after(time.Hour))
		message["permitted"] = object{"token": compoundMarket, "amount": dollars(10).String()}
		signing := r.sender.(eoa).proposeSigning(typedData(permit2Domain, message,
			"PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline)", tokenPermissionsStruct), nil)
		supply(usdc, dollars(1000))
		gt.Expect(r.t, r.dryRun(signing), verdict.Safe)
		supply(weth, ether(1))
		r.expectFinding(r.check(signing), verdict.Review, "loan-risky")
	})
}
