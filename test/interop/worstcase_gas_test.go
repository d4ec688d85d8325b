//go:build interop

package interop

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// On EntryPoint 0.7 an account pays for a paymaster's gas limits too if that paymaster is the zero address.
// A tenth of the unused gas goes to the bundler.
func TestTheGasOfNoPaymasterCounts(t *testing.T) {
	m := onMainnet(t)
	account := m.newSmartAccount(entryPoint07)
	m.send(relayer, call(entryPoint07.factory, "createAccount(address,uint256)", account.owner.Address, 0))

	const verificationGas, postOpGas = 100_000, 10_000_000
	paymaster := hexutil.Bytes(slices.Concat(common.Address{}.Bytes(), halves(0, postOpGas).Bytes()))
	unsigned := object{
		"sender": account.address, "nonce": "0x0", "callData": "0x", "accountGasLimits": halves(verificationGas, 0),
		"preVerificationGas": "0x0", "gasFees": halves(gasPrice, gasPrice), "paymasterAndData": paymaster,
	}
	request := object{"chainId": 1, "entryPoint": entryPoint07.address, "userOperation": unsigned}
	v := m.check(proposal{wallet: account.address, request: request})
	m.expectSafe(v)

	signature := sign(account.owner, common.Hash(accounts.TextHash(v.Digest[:])))
	signed := list{account.address, 0, nil, nil, halves(verificationGas, 0), 0, halves(gasPrice, gasPrice), paymaster, signature}
	handle := func(common.Address) gt.Tx { return entryPoint07.handleOps(signed) }
	paid := account.proposeOperation(userOperation{handle: handle}).execute()
	if paid.Cmp(v.Effects.Fee.Max.Big()) > 0 {
		t.Errorf("the account has paid %s wei, and %s were reserved", paid, v.Effects.Fee.Max)
	}
}
