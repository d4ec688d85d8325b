//go:build interop

package interop

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

var (
	safe4337Module  = named("Safe4337Module", "0x75cf11467937ce3F2f357CE24ffc3DBF8fD5c226")
	safeModuleSetup = standIn("SafeModuleSetup")
)

// modularSafe is a Safe of one owner that sends user operations through Safe's ERC-4337 module.
type modularSafe struct {
	address common.Address
	owner   eoa
}

func (m *mainnet) newModularSafe() modularSafe {
	m.construct(safe4337Module, m.hardhat("@safe-global/safe-4337/build", "Safe4337Module"), entryPoint07.address)
	m.construct(safeModuleSetup, m.hardhat("@safe-global/safe-4337/build", "SafeModuleSetup"))
	owner := m.newWallet()
	setup := calldata("setup(address[],uint256,address,bytes,address,address,uint256,address)",
		list{owner.Address}, 1, safeModuleSetup, calldata("enableModules(address[])", list{safe4337Module}), safe4337Module, nil, 0, nil)
	create := call(safe141.factory, "createProxyWithNonce(address,bytes,uint256)", safe141.singleton, setup, 0)
	account := m.address(create)
	m.send(relayer, create)
	m.fund(account)
	m.configure(&m.wallets, "account", account)
	m.trust("Module", safe4337Module)
	return modularSafe{account, owner}
}

func (s modularSafe) nextNonce() uint64 {
	return s.owner.m.number(call(entryPoint07.address, "getNonce(address,uint192)", s.address, 0)).Uint64()
}

// proposeUntil asks to sign the next operation, and returns the call that submits it. A deadline of zero is none.
func (s modularSafe) proposeUntil(deadline uint64, tx gt.Tx) (proposal, gt.Tx) {
	const (
		gas                = 400_000
		preVerificationGas = 50_000
	)
	nonce := s.nextNonce()
	data := calldata("executeUserOp(address,uint256,bytes,uint8)", tx.To, tx.Value, tx.Data, 0)
	submit := func(signature hexutil.Bytes) gt.Tx {
		bounded := slices.Concat(make([]byte, 6), encode("uint256", deadline)[26:], signature)
		op := list{s.address, nonce, nil, data, halves(gas, gas), preVerificationGas, halves(gasPrice, gasPrice), nil, bounded}
		return entryPoint07.handleOps(op)
	}
	p := s.owner.proposeSigning(typedData(object{"chainId": 1, "verifyingContract": safe4337Module}, object{
		"safe": s.address, "nonce": nonce, "initCode": "0x", "callData": data, "verificationGasLimit": gas, "callGasLimit": gas,
		"preVerificationGas": preVerificationGas, "maxPriorityFeePerGas": gasPrice, "maxFeePerGas": gasPrice,
		"paymasterAndData": "0x", "validAfter": 0, "validUntil": deadline, "entryPoint": entryPoint07.address,
	}, "SafeOp(address safe,uint256 nonce,bytes initCode,bytes callData,uint128 verificationGasLimit,uint128 callGasLimit,"+
		"uint256 preVerificationGas,uint128 maxPriorityFeePerGas,uint128 maxFeePerGas,bytes paymasterAndData,"+
		"uint48 validAfter,uint48 validUntil,address entryPoint)"), submit)
	p.wallet = s.address
	return p, submit(sign(s.owner.Account, p.digest))
}
