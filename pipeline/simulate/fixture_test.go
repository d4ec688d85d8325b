package simulate_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/simulate"
	"github.com/clearwatch/clearwatch/pipeline/verify"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	chainID = 1337

	mint     = "mint(address,uint256)"
	transfer = "transfer(address,uint256)"
	approve  = "approve(address,uint256)"
)

var (
	wallet   = devnet.Wallet.Address
	friend   = devnet.NewAccount("friend").Address
	token    = devnet.At("Token")
	gadget   = devnet.At("Gadget")
	handover = devnet.At("Handover")
	// coin is the address under which the chain's coin is listed.
	coin = verdict.Native.Address()
)

// fixture is a node, and the stages up to simulate that read it.
type fixture struct {
	node   gt.Node
	chains chain.Clients
	policy *policy.Current
}

// startNode has code at the address that the Handover contract calls which the local EVM cannot run.
func startNode(t *testing.T) gt.Node {
	t.Helper()
	return gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{{0x57}: common.FromHex("0xeff00000")}})
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	node := startNode(t)
	return connect(t, node, node.URL, chain.Ethereum)
}

// connect reads a node through the given URL, and takes it for a chain of the given stack.
func connect(t *testing.T, node gt.Node, url string, stack chain.Stack) fixture {
	t.Helper()
	cfg, err := config.Parse([]byte(gt.LocalConfig(url)))
	gt.Must(t, err)
	gt.Must(t, gt.OnlyLoopback(cfg))
	cfg.Chains.ByID(chainID).Stack = stack
	current := new(policy.Current)
	current.Store(cfg.Policy)
	return fixture{node: node, chains: chain.NewClients(cfg.Chains), policy: current}
}

// try takes a job through verify and decode, and returns the error of simulate.
func (f fixture) try(t *testing.T, j *job.Job) error {
	t.Helper()
	gt.Must(t, verify.Stage{Chains: f.chains, Warm: simulate.Warm}.Run(t.Context(), j))
	gt.Must(t, decode.Stage{Chains: f.chains, Policy: f.policy}.Run(t.Context(), j))
	j.Done = []string{job.Verify, job.Decode}
	return simulate.Stage{Chains: f.chains, Policy: f.policy}.Run(t.Context(), j)
}

func (f fixture) run(t *testing.T, j *job.Job) *job.Simulation {
	t.Helper()
	gt.Must(t, f.try(t, j))
	return j.Simulation
}

func (f fixture) simulate(t *testing.T, tx gt.Tx) *job.Simulation {
	t.Helper()
	return f.run(t, jobOf(transaction(tx)))
}

// readReceipt has simulate read a transaction of the wallet that was alone in its block.
func (f fixture) readReceipt(t *testing.T, tx gt.Tx, receipt *types.Receipt) *job.Simulation {
	t.Helper()
	mined := &job.Mined{Alone: true}
	rpc := f.node.Client.Client()
	gt.Must(t, rpc.CallContext(t.Context(), &mined.Block, "eth_getBlockByHash", receipt.BlockHash, false))
	gt.Must(t, rpc.CallContext(t.Context(), &mined.Receipt, "eth_getTransactionReceipt", receipt.TxHash))
	j := jobOf(transaction(tx))
	j.Source = verdict.FromBlock
	j.Sent = &job.Sent{Hash: receipt.TxHash, From: wallet, Mined: mined}
	return f.run(t, j)
}

// balanceOf asks the node for a balance of an ERC-20.
func (f fixture) balanceOf(t *testing.T, contract, holder common.Address) *big.Int {
	t.Helper()
	call := ethereum.CallMsg{To: &contract, Data: devnet.Calldata("balanceOf(address)", holder)}
	output, err := f.node.CallContract(t.Context(), call, nil)
	gt.Must(t, err)
	return new(big.Int).SetBytes(output)
}

func jobOf(subject verdict.Subject) *job.Job {
	return &job.Job{Source: verdict.Intent, Request: verdict.Request{Subject: subject}}
}

func callOf(tx gt.Tx) verdict.BatchCall {
	call := verdict.BatchCall{To: &tx.To, Data: tx.Data}
	if tx.Value != nil {
		call.Value = verdict.NewAmount(tx.Value)
	}
	return call
}

// transaction returns a transaction of the wallet. It takes no prices from tx.
func transaction(tx gt.Tx) verdict.Subject {
	fields := &verdict.Tx{BatchCall: callOf(tx), Nonce: tx.Nonce}
	if tx.Gas > 0 {
		fields.Gas = &tx.Gas
	}
	return verdict.Subject{Kind: verdict.Transaction, ChainID: chainID, From: &wallet, Tx: fields}
}

func batch(txs ...gt.Tx) verdict.Subject {
	subject := verdict.Subject{Kind: verdict.Batch, ChainID: chainID, From: &wallet}
	for _, tx := range txs {
		subject.Calls = append(subject.Calls, callOf(tx))
	}
	return subject
}

func ether(whole int64) *big.Int { return devnet.Units(whole, 18) }

// change words a change of a balance. The amount is in base units.
func change(asset common.Address, amount any) string { return fmt.Sprint(amount, " of ", asset) }

func itemChange(asset common.Address, id, amount any) string {
	return fmt.Sprint(change(asset, amount), " #", id)
}

// expectChanges checks the changes of the wallet's balances, in any order.
func expectChanges(t *testing.T, result *job.Simulation, want ...string) {
	t.Helper()
	if !result.Succeeded() {
		t.Fatalf("it does not go through: %q, shortfall %v", result.Revert, result.Shortfall)
	}
	var got []string
	for _, asset := range result.Accounts[0].Assets {
		if asset.TokenID == nil {
			got = append(got, change(asset.Asset.Address(), asset.Delta))
		} else {
			got = append(got, itemChange(asset.Asset.Address(), asset.TokenID, asset.Delta))
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%s: the changes are %q, want %q", result.Engine, got, want)
	}
}

func expectAmount(t *testing.T, what string, got verdict.Amount, want *big.Int) {
	t.Helper()
	if got.Big().Cmp(want) != 0 {
		t.Errorf("%s is %s, want %s", what, got, want)
	}
}
