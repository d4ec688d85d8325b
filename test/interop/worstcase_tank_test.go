//go:build interop

package interop

import (
	"maps"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The fee goes to the bundler, who may be a thief, and comes out of what the account has paid in to the paymaster.
func TestFeesThroughAnUntrustedPaymasterCount(t *testing.T) {
	const (
		preVerificationGas = 45_000_000
		paymastersGas      = 100_000
	)
	m := onMainnet(t)
	account := m.newSmartAccount(entryPoint07)
	entry := entryPoint07.address
	tank := m.newContract("GasTank")
	m.send(relayer, call(tank, "fill(address)", account.address).Paying(ether(100)),
		call(entry, "depositTo(address)", tank).Paying(ether(100)))

	watch := m.startWatching(overWebSocket)
	for range 20 {
		op := account.nextPaying(preVerificationGas, gt.Tx{To: account.address})
		maps.Copy(op.unsigned, object{
			"paymaster": tank, "paymasterVerificationGasLimit": quantity(paymastersGas), "paymasterPostOpGasLimit": quantity(paymastersGas),
		})
		limits := halves(paymastersGas, paymastersGas)
		const paymasterField, signatureField = 7, 8
		op.signed[paymasterField] = slices.Concat(tank[:], limits[:])
		op.hash = m.read(call(entry, "getUserOpHash("+entryPoint07.operationType()+")", op.signed))[0]
		op.signed[signatureField] = sign(account.owner, common.Hash(accounts.TextHash(op.hash[:])))
		if m.check(account.proposeOperation(op)).Decision != verdict.Safe {
			break
		}
		m.send(relayer, op.handle(relayer.Address))
		watch.catchUp()
	}
	lost := ether(100)
	lost.Sub(lost, m.number(call(tank, "credit(address)", account.address)))
	if lost.Sign() == 0 || lost.Cmp(milliether(100)) > 0 {
		t.Errorf("the account lost %s wei, and the default budget is 0.1 ETH", lost)
	}
}
