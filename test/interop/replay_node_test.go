//go:build interop

package interop

import (
	"bytes"
	"compress/gzip"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"
	json "github.com/go-json-experiment/json/v1"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// recordedBlock is one file of the reference data: a real block of Ethereum, with the state that it read.
type recordedBlock struct {
	Number, Timestamp, BaseFee uint64
	Coinbase                   common.Address
	Alloc                      json.RawMessage
	Txs                        []recordedTx
}

// recordedTx has no signature and no nonce.
type recordedTx struct {
	From                 common.Address  `json:"from"`
	To                   *common.Address `json:"to,omitempty"`
	Value                hexutil.Big     `json:"value"`
	Data                 hexutil.Bytes   `json:"data"`
	Gas                  hexutil.Uint64  `json:"gas"`
	GasPrice             *hexutil.Big    `json:"gasPrice,omitempty"`
	MaxFeePerGas         *hexutil.Big    `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas *hexutil.Big    `json:"maxPriorityFeePerGas,omitempty"`
	AuthorizationList    json.RawMessage `json:"authorizationList,omitempty"`
	// SpenderMissing marks an approval whose spender's code was not recorded, so that it would pass for a key.
	SpenderMissing bool `json:"spenderMissing,omitempty"`
}

func readRecordedBlock(t testing.TB, path string) recordedBlock {
	t.Helper()
	packed, err := os.ReadFile(path)
	gt.Must(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	gt.Must(t, err)
	var block recordedBlock
	gt.Must(t, json.NewDecoder(unpacked).Decode(&block))
	return block
}

// replayNode is an anvil that holds the state before a recorded block.
type replayNode struct {
	t      testing.TB
	url    string
	client *ethclient.Client
	block  recordedBlock
}

func startReplayNode(t testing.TB, block recordedBlock) replayNode {
	t.Helper()
	genesis := filepath.Join(t.TempDir(), "genesis.json")
	gt.Must(t, os.WriteFile(genesis, gt.JSON(t, object{
		"config":        object{"chainId": 1},
		"number":        hexutil.Uint64(block.Number - 1),
		"timestamp":     hexutil.Uint64(block.Timestamp),
		"baseFeePerGas": hexutil.Uint64(block.BaseFee),
		"coinbase":      block.Coinbase,
		"gasLimit":      hexutil.Uint64(36_000_000),
		"difficulty":    "0x0",
		"alloc":         block.Alloc,
	}), 0o600))
	cmd := exec.CommandContext(t.Context(), foundry("anvil"), "--host", "127.0.0.1", "--port", "0", "--chain-id", "1",
		"--init", genesis, "--auto-impersonate", "--no-mining", "--prune-history", "4")
	line := awaitLine(t, cmd, "Listening on")
	url := "http://" + line[strings.LastIndex(line, " ")+1:]
	client, err := ethclient.Dial(url)
	gt.Must(t, err)
	t.Cleanup(client.Close)
	return replayNode{t: t, url: url, client: client, block: block}
}

func (n replayNode) rpc(result any, method string, params ...any) {
	n.t.Helper()
	gt.Must(n.t, n.client.Client().CallContext(n.t.Context(), result, method, params...))
}

// holdStill gives the next block the recorded time and base fee.
func (n replayNode) holdStill() {
	n.t.Helper()
	n.rpc(nil, "evm_setNextBlockTimestamp", n.block.Timestamp)
	n.rpc(nil, "anvil_setNextBlockBaseFeePerGas", hexutil.Uint64(n.block.BaseFee))
}

func (n replayNode) mineEmpty() {
	n.t.Helper()
	n.holdStill()
	n.rpc(nil, "evm_mine")
}

// mine puts a transaction alone in a block. It returns nil if the node refuses it.
func (n replayNode) mine(tx recordedTx) *types.Receipt {
	n.t.Helper()
	n.holdStill()
	tx.SpenderMissing = false
	var hash common.Hash
	if err := n.client.Client().CallContext(n.t.Context(), &hash, "eth_sendTransaction", tx); err != nil {
		return nil
	}
	n.rpc(nil, "evm_mine")
	var receipt *types.Receipt
	n.rpc(&receipt, "eth_getTransactionReceipt", hash)
	if receipt == nil {
		// Calldata costs more today than when the block was made, so a few gas limits are too low.
		n.rpc(nil, "anvil_dropAllTransactions")
	}
	return receipt
}

// changesOf asks the node what a mined transaction did to its sender's coin, to the tokens that its logs name, and to
// some further tokens. The fee is left out, and so is a token that tells no balance.
func (n replayNode) changesOf(sender common.Address, receipt *types.Receipt, further []common.Address) map[common.Address]*big.Int {
	n.t.Helper()
	tokens := slices.Clone(further)
	for _, log := range receipt.Logs {
		if slices.Contains(log.Topics, common.BytesToHash(sender[:])) {
			tokens = append(tokens, log.Address)
		}
	}
	blockBefore := new(big.Int).Sub(receipt.BlockNumber, common.Big1)
	changes := map[common.Address]*big.Int{}
	for _, token := range append(tokens, common.Address{}) {
		before := n.balance(token, sender, blockBefore)
		after := n.balance(token, sender, receipt.BlockNumber)
		if before != nil && after != nil {
			changes[token] = after.Sub(after, before)
		}
	}
	coin := changes[common.Address{}]
	coin.Add(coin, new(big.Int).Mul(receipt.EffectiveGasPrice, new(big.Int).SetUint64(receipt.GasUsed)))
	return changes
}

// balance takes the zero address for the coin.
func (n replayNode) balance(token, holder common.Address, block *big.Int) *big.Int {
	n.t.Helper()
	if token == (common.Address{}) {
		balance, err := n.client.BalanceAt(n.t.Context(), holder, block)
		gt.Must(n.t, err)
		return balance
	}
	question := ethereum.CallMsg{To: &token, Data: calldata("balanceOf(address)", holder)}
	answer, err := n.client.CallContract(n.t.Context(), question, block)
	if err != nil || len(answer) < common.HashLength {
		return nil
	}
	return new(big.Int).SetBytes(answer[:common.HashLength])
}
