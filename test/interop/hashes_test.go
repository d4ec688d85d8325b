//go:build interop

package interop

import (
	"testing"
	"time"

	safes "github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/verdict"
)

// A SimpleAccount takes its owner's signature on the userOpHash, which has no deadline. A SafeOp's reservation ends with its own.
func TestASafeOpDoesNotPassItsUserOpHash(t *testing.T) {
	m := onMainnet(t)
	owner := m.newWallet()
	account := m.newSmartAccount(entryPoint07)
	account.propose().execute()
	data := typedData(object{"chainId": 1, "verifyingContract": safe4337Module}, object{
		"safe": account.address, "nonce": 1, "initCode": "0x", "callData": entryPoint07.execute(payFriendDollars(50)),
		"verificationGasLimit": 400_000, "callGasLimit": 400_000, "preVerificationGas": 50_000,
		"maxPriorityFeePerGas": gasPrice, "maxFeePerGas": gasPrice, "paymasterAndData": "0x",
		"validAfter": 0, "validUntil": m.after(time.Minute), "entryPoint": entryPoint07.address,
	}, safes.OperationTypes[1])
	v := m.allowed(proposal{wallet: account.address, request: object{"from": owner.Address, "typedData": data}})

	m.expectSafe(m.guard.Check(t, object{"chainId": 1, "from": owner.Address, "message": v.Digest}))
	bare := m.guard.Check(t, object{"chainId": 1, "from": owner.Address, "message": v.UserOpHash})
	m.expectFinding(bare, verdict.Reject, "blind-hash")
}
