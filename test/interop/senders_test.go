//go:build interop

package interop

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// proposal is a request to the guard, and the means to carry it out.
type proposal struct {
	wallet  common.Address
	request object
	digest  common.Hash     // by the contract or by viem; zero where the digest is our own
	execute func() *big.Int // returns what the wallet paid in fees
}

// asRPC is the proposal as a wallet's own JSON-RPC request.
func (p proposal) asRPC(method string, params ...any) proposal {
	p.request = object{"method": method, "params": params}
	return p
}

// sender is a funded account that the guard is told about. It makes the calls
// in one request, in the way of its kind.
type sender interface {
	propose(calls ...gt.Tx) proposal
}

func feeOf(r *types.Receipt) *big.Int {
	fee := new(big.Int).Mul(r.EffectiveGasPrice, integer(r.GasUsed))
	return fee.Add(fee, new(big.Int).Mul(integer(r.BlobGasPrice), integer(r.BlobGasUsed)))
}

// relayed executes calls at no cost to the wallet.
func (m *mainnet) relayed(calls ...gt.Tx) *big.Int {
	m.t.Helper()
	m.send(relayer, calls...)
	return new(big.Int)
}

// eoa is a wallet that is only a key.
type eoa struct {
	devnet.Account
	m *mainnet
}

func (m *mainnet) newWallet() eoa {
	w := eoa{m.newKey("wallet"), m}
	m.fund(w.Address)
	m.configure(&m.wallets, "agent", w.Address)
	return w
}

// propose makes a transaction of one call, and an EIP-5792 batch of more.
func (w eoa) propose(calls ...gt.Tx) proposal {
	var batch []object
	for _, tx := range calls {
		batch = append(batch, object{"to": tx.To, "data": tx.Data, "value": quantity(tx.Value)})
	}
	request := object{"calls": batch}
	if len(batch) == 1 {
		request = batch[0]
	}
	request["from"] = w.Address
	request["chainId"] = "0x1"
	return proposal{wallet: w.Address, request: request, execute: func() *big.Int {
		fee := new(big.Int)
		for _, tx := range calls {
			fee.Add(fee, feeOf(w.m.send(w.Account, tx)))
		}
		return fee
	}}
}

// safe is a Safe that needs two of its three owners.
type safe struct {
	safeRelease
	m       *mainnet
	address common.Address
	owners  []devnet.Account // in ascending order, as signatures must be
}

func (m *mainnet) newSafe(release safeRelease) safe {
	s := safe{safeRelease: release, m: m, owners: []devnet.Account{m.newKey("owner"), m.newKey("owner"), m.newKey("owner")}}
	slices.SortFunc(s.owners, func(a, b devnet.Account) int { return a.Address.Cmp(b.Address) })
	setup := calldata("setup(address[],uint256,address,bytes,address,address,uint256,address)",
		list{s.owners[0].Address, s.owners[1].Address, s.owners[2].Address}, 2, nil, nil, nil, nil, 0, nil)
	create := call(release.factory, "createProxyWithNonce(address,bytes,uint256)", release.singleton, setup, 0)
	s.address = m.address(create)
	m.send(relayer, create)
	m.fund(s.address)
	m.names[s.address] = "Safe"
	m.configure(&m.safes, "treasury", s.address)
	return s
}

// safeTx is the ten fields that owners sign.
type safeTx struct {
	gt.Tx
	operation, safeTxGas, baseGas, gasPrice int
	gasToken, refundReceiver                common.Address
	nonce                                   uint64
}

const (
	delegatecall = 1
	safeTxTypes  = "address,uint256,bytes,uint8,uint256,uint256,uint256,address,address"
)

func (tx safeTx) arguments(last any) list {
	return list{tx.To, tx.Value, tx.Data, tx.operation, tx.safeTxGas, tx.baseGas, tx.gasPrice, tx.gasToken, tx.refundReceiver, last}
}

func (tx safeTx) fields() object {
	return object{
		"to": tx.To, "value": integer(tx.Value).String(), "data": tx.Data, "operation": tx.operation,
		"safeTxGas": tx.safeTxGas, "baseGas": tx.baseGas, "gasPrice": integer(tx.gasPrice).String(),
		"gasToken": tx.gasToken, "refundReceiver": tx.refundReceiver, "nonce": tx.nonce,
	}
}

func multiSend(library common.Address, calls ...gt.Tx) gt.Tx {
	var packed []byte
	for _, tx := range calls {
		packed = slices.Concat(packed, []byte{0}, tx.To[:], encode("uint256,uint256", tx.Value, len(tx.Data)), tx.Data)
	}
	return call(library, "multiSend(bytes)", packed)
}

// next returns the Safe's next transaction. Several calls go through
// MultiSendCallOnly, or through MultiSend where the release has no other.
func (s safe) next(calls ...gt.Tx) safeTx {
	tx := safeTx{Tx: calls[0], nonce: s.m.number(call(s.address, "nonce()")).Uint64()}
	if len(calls) > 1 {
		tx.Tx = multiSend(cmp.Or(s.callOnly, s.multiSend), calls...)
		tx.operation = delegatecall
	}
	return tx
}

func (s safe) hash(tx safeTx) common.Hash {
	return s.m.read(call(s.address, "getTransactionHash("+safeTxTypes+",uint256)", tx.arguments(tx.nonce)...))[0]
}

// exec returns the execTransaction call, signed by two owners.
func (s safe) exec(tx safeTx) gt.Tx {
	hash := s.hash(tx)
	signatures := slices.Concat(sign(s.owners[0], hash), sign(s.owners[1], hash))
	return call(s.address, "execTransaction("+safeTxTypes+",bytes)", tx.arguments(signatures)...)
}

func (s safe) propose(calls ...gt.Tx) proposal { return s.proposeTx(s.next(calls...)) }

func (s safe) proposeTx(tx safeTx) proposal {
	return proposal{
		wallet:  s.address,
		request: object{"chainId": 1, "safe": s.address, "safeTx": tx.fields()},
		digest:  s.hash(tx),
		execute: func() *big.Int { return s.m.relayed(s.exec(tx)) },
	}
}

// proposeAsTypedData asks as an owner's wallet would be asked.
func (s safe) proposeAsTypedData(tx safeTx) proposal {
	domain := object{"chainId": 1, "verifyingContract": s.address}
	if s.safeRelease == safe111 {
		delete(domain, "chainId")
	}
	p := s.proposeTx(tx)
	p.request = object{"chainId": 1, "from": s.owners[0].Address, "typedData": typedData(domain, tx.fields(), safeTxStruct)}
	return p
}

// smartAccount is a SimpleAccount. Its first operation deploys it.
type smartAccount struct {
	m          *mainnet
	entryPoint entryPoint
	address    common.Address
	owner      devnet.Account
}

func (m *mainnet) newSmartAccount(e entryPoint) smartAccount {
	a := smartAccount{m: m, entryPoint: e, owner: m.newKey("owner")}
	a.address = m.address(call(e.factory, "getAddress(address,uint256)", a.owner.Address, 0))
	m.fund(a.address)
	m.names[a.address] = "account"
	m.configure(&m.wallets, "account", a.address)
	return a
}

// execute returns the account's calldata for the calls. In 0.6 a batch carries no value.
func (e entryPoint) execute(calls ...gt.Tx) hexutil.Bytes {
	var targets, values, data, tuples list
	for _, tx := range calls {
		targets = append(targets, tx.To)
		values = append(values, tx.Value)
		data = append(data, tx.Data)
		tuples = append(tuples, list{tx.To, tx.Value, tx.Data})
	}
	switch {
	case len(calls) == 1:
		return calldata("execute(address,uint256,bytes)", targets[0], values[0], data[0])
	case e == entryPoint06:
		return calldata("executeBatch(address[],bytes[])", targets, data)
	case e == entryPoint07:
		return calldata("executeBatch(address[],uint256[],bytes[])", targets, values, data)
	default:
		return calldata("executeBatch((address,uint256,bytes)[])", tuples)
	}
}

func (e entryPoint) operationType() string {
	if e == entryPoint06 {
		return "(address,uint256,bytes,bytes,uint256,uint256,uint256,uint256,uint256,bytes,bytes)"
	}
	return "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
}

// handleOps submits signed operations, and has their fees paid to the relayer.
func (e entryPoint) handleOps(operations ...any) gt.Tx {
	return call(e.address, "handleOps("+e.operationType()+"[],address)", operations, relayer.Address)
}

// userOperation is an operation in both of its forms.
type userOperation struct {
	unsigned object // as a bundler's RPC takes it
	hash     common.Hash
	signed   list
	handle   func(beneficiary common.Address) gt.Tx // handleOps, with the operation signed
}

// halves packs two numbers into one word, as EntryPoint 0.7 takes them.
func halves(high, low int) common.Hash {
	return common.BytesToHash(append(encode("uint256", high)[16:], encode("uint256", low)[16:]...))
}

func (a smartAccount) next(calls ...gt.Tx) userOperation { return a.nextPaying(50_000, calls...) }

// nextPaying takes the gas that the bundler is paid for whether or not it is used.
func (a smartAccount) nextPaying(preVerificationGas int, calls ...gt.Tx) userOperation {
	return a.nextWith(0, preVerificationGas, gasPrice, calls...)
}

// nextWith also takes the key of the nonce, and the most that a unit of gas may cost.
func (a smartAccount) nextWith(lane, preVerificationGas, maxFee int, calls ...gt.Tx) userOperation {
	const (
		callGas         = 800_000
		verificationGas = 600_000
		tip             = gasPrice / 2
	)
	e := a.entryPoint
	data := a.entryPoint.execute(calls...)
	nonce := a.m.number(call(e.address, "getNonce(address,uint192)", a.address, lane))
	unsigned := object{
		"sender": a.address, "nonce": quantity(nonce), "callData": data,
		"callGasLimit": quantity(callGas), "verificationGasLimit": quantity(verificationGas),
		"preVerificationGas": quantity(preVerificationGas), "maxFeePerGas": quantity(maxFee), "maxPriorityFeePerGas": quantity(tip),
	}
	var initCode hexutil.Bytes
	if nonce.Sign() == 0 {
		create := calldata("createAccount(address,uint256)", a.owner.Address, 0)
		initCode = slices.Concat(e.factory[:], create)
		if e != entryPoint06 {
			unsigned["factory"] = e.factory
			unsigned["factoryData"] = create
		}
	}

	tuple := e.operationType()
	fields := list{a.address, nonce, initCode, data, halves(verificationGas, callGas), preVerificationGas, halves(tip, maxFee), nil}
	if e == entryPoint06 {
		unsigned["initCode"] = initCode
		unsigned["paymasterAndData"] = "0x"
		fields = list{a.address, nonce, initCode, data, callGas, verificationGas, preVerificationGas, maxFee, tip, nil}
	}

	hash := a.m.read(call(e.address, "getUserOpHash("+tuple+")", append(fields, nil)))[0]
	signed := hash
	if e != entryPoint08 {
		signed = common.Hash(accounts.TextHash(hash[:]))
	}
	fields = append(fields, sign(a.owner, signed))
	return userOperation{unsigned: unsigned, hash: hash, signed: fields, handle: func(beneficiary common.Address) gt.Tx {
		return call(e.address, "handleOps("+tuple+"[],address)", list{fields}, beneficiary)
	}}
}

var userOperationEvent = crypto.Keccak256Hash([]byte("UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)"))

func (a smartAccount) propose(calls ...gt.Tx) proposal { return a.proposeOperation(a.next(calls...)) }

func (a smartAccount) proposeOperation(op userOperation) proposal {
	request := object{"chainId": 1, "entryPoint": a.entryPoint.address, "userOperation": op.unsigned}
	return proposal{wallet: a.address, request: request, digest: op.hash, execute: func() *big.Int {
		// The account pays for its limits, and what it does not use stays as a deposit.
		deposit := call(a.entryPoint.address, "balanceOf(address)", a.address)
		fee := new(big.Int).Neg(a.m.number(deposit))
		for _, log := range a.m.send(relayer, op.handle(relayer.Address)).Logs {
			if log.Topics[0] == userOperationEvent {
				fee.Add(fee, new(big.Int).SetBytes(log.Data[64:96]))
			}
		}
		return fee.Add(fee, a.m.number(deposit))
	}}
}
