// Package devnet runs a real go-ethereum node in this process, with small
// contracts of our own, for tests and the demo. The daemon does not link it.
package devnet

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/eth"
	"github.com/ethereum/go-ethereum/eth/catalyst"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/eth/filters"
	"github.com/ethereum/go-ethereum/eth/tracers"
	_ "github.com/ethereum/go-ethereum/eth/tracers/native" // registers prestateTracer and callTracer
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/p2p"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/rpc"
)

// Account is a key that anyone can work out from its name.
type Account struct {
	Address common.Address
	Key     *ecdsa.PrivateKey
}

// NewAccount returns the account of a name.
func NewAccount(name string) Account {
	key, err := crypto.ToECDSA(crypto.Keccak256([]byte("devnet account " + name)))
	must(err)
	return Account{Address: crypto.PubkeyToAddress(key.PublicKey), Key: key}
}

// Wallet starts with 100 of the coin, and Faucet with far more.
var (
	Wallet = NewAccount("wallet")
	Faucet = NewAccount("faucet")
)

// Options shape a chain.
type Options struct {
	ChainID   uint64
	Amsterdam bool                      // otherwise Osaka
	Code      map[common.Address][]byte // beside each contract at its usual address
}

// Node is a running node. It makes a block only when asked.
type Node struct {
	*ethclient.Client
	URL     string // of its JSON-RPC, on loopback
	WS      string // the same, over WebSocket
	ChainID uint64

	stack   *node.Node
	backend *eth.Ethereum
	beacon  *catalyst.SimulatedBeacon
}

// Start starts a node.
func Start(options Options) (*Node, error) {
	stack, err := node.New(&node.Config{
		P2P:          p2p.Config{NoDiscovery: true, NoDial: true},
		HTTPHost:     "127.0.0.1",
		HTTPModules:  []string{"eth", "debug", "txpool"},
		HTTPTimeouts: rpc.DefaultHTTPTimeouts,
		WSHost:       "127.0.0.1",
		WSModules:    []string{"eth"},
	})
	if err != nil {
		return nil, err
	}
	settings := ethconfig.Defaults
	settings.Genesis = genesis(options)
	settings.SyncMode = ethconfig.FullSync
	settings.NetworkId = options.ChainID
	const cacheMiB = 16
	settings.TrieCleanCache = cacheMiB
	settings.TrieDirtyCache = cacheMiB
	settings.SnapshotCache = cacheMiB
	// The index of logs is built in the background, and a query that overtakes it can fail. A short chain needs none.
	settings.LogNoHistory = true
	backend, err := eth.New(stack, &settings)
	if err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	stack.RegisterAPIs(append(tracers.APIs(backend.APIBackend), rpc.API{
		Namespace: "eth", Service: filters.NewFilterAPI(filters.NewFilterSystem(backend.APIBackend, filters.Config{})),
	}))
	if err := stack.Start(); err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	beacon, err := catalyst.NewSimulatedBeacon(0, common.Address{0xc0}, backend)
	if err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	n := &Node{
		Client:  ethclient.NewClient(stack.Attach()),
		URL:     stack.HTTPEndpoint(),
		WS:      stack.WSEndpoint(),
		ChainID: options.ChainID,
		stack:   stack,
		backend: backend,
		beacon:  beacon,
	}
	n.Mine()
	return n, nil
}

func genesis(options Options) *core.Genesis {
	block := core.DeveloperGenesisBlock(60_000_000, nil)
	block.Timestamp = uint64(time.Now().Unix()) - 1
	block.Config.ChainID = new(big.Int).SetUint64(options.ChainID)
	block.Config.AmsterdamTime = nil
	block.Config.BogotaTime = nil
	if options.Amsterdam {
		block.Config.AmsterdamTime = new(uint64)
	}
	block.Alloc[Wallet.Address] = types.Account{Balance: Units(100, 18)}
	block.Alloc[Faucet.Address] = types.Account{Balance: Units(1_000_000, 18)}
	for name, code := range runtimeCode() {
		block.Alloc[At(name)] = types.Account{Code: code, Nonce: 1}
	}
	for address, code := range options.Code {
		block.Alloc[address] = types.Account{Code: code, Nonce: 1}
	}
	return block
}

// Close stops the node.
func (n *Node) Close() error {
	n.Client.Close()
	return errors.Join(n.beacon.Stop(), n.stack.Close())
}

// AddKeys lets the node sign with the keys of a backend.
func (n *Node) AddKeys(keys accounts.Backend) { n.stack.AccountManager().AddBackend(keys) }

// Mine makes a block of the pending transactions.
func (n *Node) Mine() {
	n.beacon.Commit()
	// The pool takes the block in a little later. Until then it refuses a sender whose blob transaction was just mined.
	must(n.backend.TxPool().Sync())
}

// MineAfter makes an empty block that is dated so much later than the one before.
func (n *Node) MineAfter(by time.Duration) error { return n.beacon.AdjustTime(by) }

// Rewind takes the blocks above number off the chain, so that the next ones make
// a reorganisation. Their transactions are dropped, as are those still pending.
func (n *Node) Rewind(number uint64) error {
	n.beacon.Rollback()
	err := n.beacon.Fork(n.backend.BlockChain().GetCanonicalHash(number))
	n.beacon.Rollback()
	return err
}

// SendPending signs a call, and leaves it pending.
func (n *Node) SendPending(ctx context.Context, from Account, to common.Address, value *big.Int, data []byte) (*types.Transaction, error) {
	nonce, err := n.NonceAt(ctx, from.Address, nil)
	if err != nil {
		return nil, err
	}
	gas, err := n.EstimateGas(ctx, ethereum.CallMsg{From: from.Address, To: &to, Value: value, Data: data})
	if err != nil {
		return nil, err
	}
	tx, err := types.SignNewTx(from.Key, types.LatestSignerForChainID(new(big.Int).SetUint64(n.ChainID)), &types.DynamicFeeTx{
		Nonce: nonce, To: &to, Value: value, Data: data, Gas: gas + gas/4,
		GasTipCap: big.NewInt(params.GWei), GasFeeCap: big.NewInt(10 * params.GWei),
	})
	if err != nil {
		return nil, err
	}
	return tx, n.SendTransaction(ctx, tx)
}

// Send signs a call, mines it and returns its receipt. It fails if the call reverts.
func (n *Node) Send(ctx context.Context, from Account, to common.Address, value *big.Int, data []byte) (*types.Receipt, error) {
	tx, err := n.SendPending(ctx, from, to, value, data)
	if err != nil {
		return nil, err
	}
	n.Mine()
	receipts, err := n.BlockReceipts(ctx, rpc.BlockNumberOrHashWithNumber(rpc.LatestBlockNumber))
	if err != nil {
		return nil, err
	}
	for _, receipt := range receipts {
		if receipt.TxHash == tx.Hash() && receipt.Status == types.ReceiptStatusSuccessful {
			return receipt, nil
		}
	}
	return nil, fmt.Errorf("the call to %s failed, or was not mined", to)
}
