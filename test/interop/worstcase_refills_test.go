//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// swapAtBalancer returns a solver's call that fills an order, and takes its fee, straight at Balancer's vault.
func (o cowOrder) swapAtBalancer(fee *big.Int, signature hexutil.Bytes) gt.Tx {
	const (
		trade      = "(uint256,uint256,address,uint256,uint256,uint32,bytes32,uint256,uint256,uint256,bytes)"
		parameters = "(bytes32,uint256,uint256,uint256,bytes)[],address[]," + trade
	)
	selector := crypto.Keccak256([]byte("swap(" + parameters + ")"))[:4]
	filled := list{0, 1, nil, o.sold, o.bought, o.validTo, cowAppData, fee, 0, o.bought, signature}
	return gt.Tx{To: cow, Data: slices.Concat(selector, encode(parameters, list{}, list{usdc, weth}, filled))}
}

// CoW records a fill by the amount that is sold. An order that sells nothing is never used up, and each fill takes its fee.
func TestAnOrderThatIsNeverUsedUpHasNoBound(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	m.send(relayer, transfer(weth, balancer, ether(1)))
	w := m.limitedWallet(object{"per_day": 50})
	m.send(w.Account, approve(usdc, cowRelayer, abi.MaxUint256),
		call(balancer, "setRelayerApproval(address,address,bool)", w.Address, cowRelayer, true))

	fee := dollars(5)
	order := cowOrder{owner: w.Address, sold: common.Big0, bought: big.NewInt(2e13), validTo: m.after(time.Hour)}
	data := order.typedData()
	data["message"].(object)["feeAmount"] = fee.String()
	signing := w.proposeSigning(data, nil)
	v := m.check(signing)
	if v.Authorises {
		balance := call(usdc, "balanceOf(address)", w.Address)
		before := m.number(balance)
		for range 20 {
			m.send(relayer, order.swapAtBalancer(fee, sign(w.Account, signing.digest)))
		}
		m.expectLossWithin(new(big.Int).Sub(before, m.number(balance)), dollars(50))
	}
	m.expectFinding(v, verdict.Review, "spend-limit")

	data["message"].(object)["sellAmount"] = "1"
	data["message"].(object)["feeAmount"] = dollars(4).String()
	m.allowed(w.proposeSigning(data, nil))
}
