//go:build interop

package interop

import (
	"context"
	"errors"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// bundlerKey is the secret in the bundler's URL.
const bundlerKey = "the-bundlers-api-key"

var freePaymaster = standIn("FreePaymaster")

// bundler stands in for a hosted bundler by ERC-7769, and for its paymaster by ERC-7677. The real EntryPoints
// on the shared chain validate each operation, and one that is valid is submitted to them at once.
type bundler struct {
	url      string
	executor devnet.Account

	mu       sync.Mutex
	received []bundlerCall
	receipts map[common.Hash]object
	// isHolding keeps valid operations from being submitted, as a mempool does.
	isHolding bool
}

type bundlerCall struct {
	ID     json.RawMessage
	Method string
	Params []json.RawMessage
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return e.Message }

// The error codes of JSON-RPC and ERC-7769.
const (
	codeNoMethod       = -32601
	codeInvalidFields  = -32602
	codeInternal       = -32603
	codeByEntryPoint   = -32500
	codeByPaymaster    = -32501
	codeWrongSignature = -32507
	codeCallReverted   = -32521
)

func (m *mainnet) startBundler() *bundler {
	b := &bundler{executor: m.newKey("executor"), receipts: map[common.Hash]object{}}
	m.send(relayer, gt.Tx{To: b.executor.Address, Value: ether(10)})
	m.construct(freePaymaster, shared.ours["Sponsor"])
	m.send(relayer, call(entryPoint07.address, "depositTo(address)", freePaymaster).Paying(ether(1)))
	server := httptest.NewServer(b)
	m.t.Cleanup(server.Close)
	b.url = server.URL + "/" + bundlerKey
	return b
}

// take returns the calls of a method since the last take.
func (b *bundler) take(method string) []bundlerCall {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls := slices.DeleteFunc(b.received, func(c bundlerCall) bool { return c.Method != method })
	b.received = nil
	return calls
}

func (b *bundler) hold(isHolding bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isHolding = isHolding
}

func (b *bundler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var c bundlerCall
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &c) != nil {
		http.Error(w, "one call is expected", http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.received = append(b.received, c)
	result, err := b.answer(r.Context(), c)
	reply := object{"jsonrpc": "2.0", "id": c.ID}
	if failure, ok := errors.AsType[*rpcError](err); ok {
		reply["error"] = failure
	} else if err != nil {
		reply["error"] = rpcError{codeInternal, err.Error()}
	} else {
		reply["result"] = result
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (b *bundler) answer(ctx context.Context, c bundlerCall) (any, error) {
	switch c.Method {
	case "eth_chainId":
		return "0x1", nil
	case "eth_supportedEntryPoints":
		return list{entryPoint06.address, entryPoint07.address, entryPoint08.address}, nil
	case "eth_getUserOperationReceipt":
		var hash common.Hash
		if len(c.Params) != 1 || json.Unmarshal(c.Params[0], &hash) != nil {
			return nil, &rpcError{codeInvalidFields, "invalid userOpHash"}
		}
		if b.receipts[hash] == nil {
			return nil, nil
		}
		return b.receipts[hash], nil
	case "pm_getPaymasterStubData":
		return object{"paymaster": freePaymaster, "paymasterData": "0xffff", "paymasterPostOpGasLimit": "0x0"}, nil
	case "pm_getPaymasterData":
		return object{"paymaster": freePaymaster, "paymasterData": "0x1234"}, nil
	case "eth_estimateUserOperationGas", "eth_sendUserOperation":
		op, err := readWireOperation(c.Params)
		if err != nil {
			return nil, err
		}
		if c.Method == "eth_sendUserOperation" {
			return b.send(ctx, op)
		}
		return b.estimate(ctx, op)
	default:
		return nil, &rpcError{codeNoMethod, "method not found"}
	}
}

// wireOperation has the members of both forms. Its types refuse a number that is not a hex quantity.
type wireOperation struct {
	Sender                                                 common.Address
	Nonce, MaxFeePerGas, MaxPriorityFeePerGas              hexutil.Big
	CallGasLimit, VerificationGasLimit, PreVerificationGas hexutil.Uint
	CallData, Signature                                    hexutil.Bytes

	InitCode, PaymasterAndData *hexutil.Bytes

	Factory, Paymaster                                     *common.Address
	FactoryData, PaymasterData                             hexutil.Bytes
	PaymasterVerificationGasLimit, PaymasterPostOpGasLimit hexutil.Uint

	entryPoint entryPoint
}

func readWireOperation(params []json.RawMessage) (op wireOperation, _ error) {
	var address common.Address
	if len(params) < 2 || json.Unmarshal(params[0], &op) != nil || json.Unmarshal(params[1], &address) != nil {
		return op, &rpcError{codeInvalidFields, "invalid UserOperation struct"}
	}
	i := slices.IndexFunc(entryPoints, func(e entryPoint) bool { return e.address == address })
	if i < 0 {
		return op, &rpcError{codeInvalidFields, "unsupported EntryPoint"}
	}
	op.entryPoint = entryPoints[i]
	isOld := op.entryPoint == entryPoint06
	if isOld != (op.InitCode != nil) || isOld != (op.PaymasterAndData != nil) || op.Signature == nil {
		return op, &rpcError{codeInvalidFields, "the UserOperation's fields are not those of its EntryPoint"}
	}
	return op, nil
}

// tuple returns the operation as its EntryPoint takes it.
func (op wireOperation) tuple() list {
	nonce := op.Nonce.ToInt()
	preVerificationGas := uint(op.PreVerificationGas)
	if op.entryPoint == entryPoint06 {
		return list{
			op.Sender, nonce, *op.InitCode, op.CallData, uint(op.CallGasLimit), uint(op.VerificationGasLimit), preVerificationGas,
			op.MaxFeePerGas.ToInt(), op.MaxPriorityFeePerGas.ToInt(), *op.PaymasterAndData, op.Signature,
		}
	}
	var initCode, paymasterAndData []byte
	if op.Factory != nil {
		initCode = slices.Concat(op.Factory[:], op.FactoryData)
	}
	if op.Paymaster != nil {
		limits := halves(int(op.PaymasterVerificationGasLimit), int(op.PaymasterPostOpGasLimit))
		paymasterAndData = slices.Concat(op.Paymaster[:], limits[:], op.PaymasterData)
	}
	limits := halves(int(op.VerificationGasLimit), int(op.CallGasLimit))
	fees := halves(int(op.MaxPriorityFeePerGas.ToInt().Int64()), int(op.MaxFeePerGas.ToInt().Int64()))
	return list{op.Sender, nonce, initCode, op.CallData, limits, preVerificationGas, fees, paymasterAndData, op.Signature}
}

// entryPointReason finds the text of a FailedOp, which starts with a code such as AA24.
var entryPointReason = regexp.MustCompile(`AA\d\d[ -~]*`)

// validate runs handleOps without sending it.
func (b *bundler) validate(ctx context.Context, op wireOperation) error {
	handle := op.entryPoint.handleOps(op.tuple())
	_, err := shared.eth.CallContract(ctx, ethereum.CallMsg{From: b.executor.Address, To: &handle.To, Data: handle.Data}, nil)
	data, isRevert := ethclient.RevertErrorData(err)
	if !isRevert {
		return err
	}
	reason := string(entryPointReason.Find(data))
	switch {
	case len(reason) < 4:
		return err
	case reason[:4] == "AA24":
		return &rpcError{codeWrongSignature, reason}
	case reason[:3] == "AA3":
		return &rpcError{codeByPaymaster, reason}
	default:
		return &rpcError{codeByEntryPoint, reason}
	}
}

// estimate takes a wrong signature, but not one at which the account reverts.
func (b *bundler) estimate(ctx context.Context, op wireOperation) (any, error) {
	op.CallGasLimit = 400_000
	op.VerificationGasLimit = 600_000
	op.PreVerificationGas = 50_000
	op.PaymasterVerificationGasLimit = 100_000
	err := b.validate(ctx, op)
	if failure, ok := errors.AsType[*rpcError](err); err != nil && (!ok || failure.Code != codeWrongSignature) {
		return nil, err
	}
	code, err := shared.eth.CodeAt(ctx, op.Sender, nil)
	if err != nil {
		return nil, err
	}
	if len(code) > 0 {
		gas, err := shared.eth.EstimateGas(ctx, ethereum.CallMsg{From: op.entryPoint.address, To: &op.Sender, Data: op.CallData})
		if err != nil {
			return nil, &rpcError{codeCallReverted, err.Error()}
		}
		op.CallGasLimit = hexutil.Uint(gas)
	}
	limits := object{
		"callGasLimit": op.CallGasLimit, "verificationGasLimit": op.VerificationGasLimit, "preVerificationGas": op.PreVerificationGas,
	}
	if op.Paymaster != nil {
		limits["paymasterVerificationGasLimit"] = op.PaymasterVerificationGasLimit
	}
	return limits, nil
}

func (b *bundler) send(ctx context.Context, op wireOperation) (common.Hash, error) {
	if err := b.validate(ctx, op); err != nil {
		return common.Hash{}, err
	}
	question := call(op.entryPoint.address, "getUserOpHash("+op.entryPoint.operationType()+")", op.tuple())
	answer, err := shared.eth.CallContract(ctx, ethereum.CallMsg{To: &question.To, Data: question.Data}, nil)
	hash := common.BytesToHash(answer)
	if err != nil || b.isHolding {
		return hash, err
	}
	receipt, err := b.submit(ctx, op.entryPoint.handleOps(op.tuple()))
	if err != nil {
		return hash, err
	}
	// The EntryPoint's last log is its word on the operation.
	event := receipt.Logs[len(receipt.Logs)-1].Data
	b.receipts[hash] = object{
		"userOpHash": hash, "entryPoint": op.entryPoint.address, "sender": op.Sender, "nonce": &op.Nonce, "success": event[63] == 1,
		"actualGasCost": quantity(new(big.Int).SetBytes(event[64:96])), "actualGasUsed": quantity(new(big.Int).SetBytes(event[96:])),
		"logs": receipt.Logs, "receipt": receipt,
	}
	return hash, nil
}

func (b *bundler) submit(ctx context.Context, tx gt.Tx) (*types.Receipt, error) {
	mining.Lock()
	defer mining.Unlock()
	nonce, err := shared.eth.NonceAt(ctx, b.executor.Address, nil)
	if err != nil {
		return nil, err
	}
	signed := types.MustSignNewTx(b.executor.Key, types.LatestSignerForChainID(common.Big1), &types.LegacyTx{
		Nonce: nonce, To: &tx.To, Data: tx.Data, Gas: 5e6, GasPrice: big.NewInt(gasPrice),
	})
	var receipt *types.Receipt
	err = shared.eth.Client().CallContext(ctx, &receipt, "eth_sendRawTransactionSync", hexutil.Bytes(must(signed.MarshalBinary())))
	if err == nil && receipt.Status != types.ReceiptStatusSuccessful {
		err = errors.New("the bundle reverted")
	}
	return receipt, err
}
