//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestX402(t *testing.T) {
	b := openBazaar(t)
	b.payManySmallPrices()
	b.settleForLessThanTheMaximum()
	b.buyThroughTheSigner(t)
}

func randomNonce() common.Hash { return crypto.Keccak256Hash([]byte(rand.Text())) }

// authorise asks about a signature of the buyer's, which must need no human.
func (b *bazaar) authorise(request object) *verdict.Verdict {
	b.t.Helper()
	v := b.guard.Check(b.t, request)
	if !v.Authorises {
		b.t.Fatalf("%s: got %s %+v", v.Summary, v.Decision, v.Findings)
	}
	return v
}

// payManySmallPrices pays a cent 200 times. Every other request carries its quote, and the facilitator settles 20 at a time.
func (b *bazaar) payManySmallPrices() {
	offer := object{"scheme": "exact", "network": "eip155:1", "asset": usdc, "amount": "10000", "payTo": seller, "maxTimeoutSeconds": 600}
	var (
		verdicts    []*verdict.Verdict
		settlements []gt.Tx
	)
	for i := range 200 {
		deadline := uint64(time.Now().Add(10 * time.Minute).Unix())
		data, settle := eoa{Account: buyer}.signedPayment(seller, cents(1), 0, deadline, randomNonce())
		request := object{"typedData": data}
		if i%2 == 0 {
			quote := object{"x402Version": 2, "accepts": list{offer}}
			request["x402"] = object{"url": "https://seller.example/weather", "quote": quote, "purchase": fmt.Sprint(i)}
		}
		v := b.authorise(request)
		verdicts = append(verdicts, v)
		settlements = append(settlements, settle(sign(buyer, v.Digest)))
		if len(settlements) == 20 {
			b.mine(settlements...)
			settlements = nil
		}
	}
	b.expectSettled(verdicts...)
	if got := b.balance(seller); got.Cmp(dollars(2)) != 0 {
		b.t.Errorf("the seller has got %s", got)
	}
}

// settleForLessThanTheMaximum has two payments with one maximum settled in the other order than they were signed.
func (b *bazaar) settleForLessThanTheMaximum() {
	const settle = "settleWithPermit((uint256,uint256,bytes32,bytes32,uint8),((address,uint256),uint256,uint256),uint256,address," +
		"(address,address,uint256),bytes)"
	most := dollars(100)
	deadline := uint64(time.Now().Add(10 * time.Minute).Unix())
	nonces := []common.Hash{randomNonce(), randomNonce()}
	var payments []*verdict.Verdict
	for i, nonce := range nonces {
		payments = append(payments, b.authorise(object{"typedData": uptoPayment(seller, facilitator, most, nonce, deadline+uint64(i))}))
	}
	if !b.counts(new(big.Int).Add(b.balance(seller), dollars(200))) {
		b.t.Error("two payments of up to 100 USDC do not reserve 200")
	}
	for permitNonce, i := range []int{1, 0} {
		permit, _ := eoa{Account: buyer}.signedPermit(permit2, most, big.NewInt(int64(permitNonce)), deadline)
		s := sign(buyer, b.authorise(object{"typedData": permit}).Digest)
		hash := b.mine(call(uptoProxy, settle,
			list{most, deadline, s[:32], s[32:64], s[64]}, list{list{usdc, most}, nonces[i].Big(), deadline + uint64(i)},
			dollars(3), buyer.Address, list{seller, facilitator, 0}, sign(buyer, payments[i].Digest)))[0]
		b.until("the verdict to name its settlement", func() bool {
			seen := b.progress(payments[i].ID)
			return seen.State == verdict.Mined && *seen.TxHash == hash
		})
	}
	b.expectSettled(payments...)
}
