package verify_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/verify"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

const chainID = 1337

var (
	wallet = devnet.Wallet.Address
	friend = devnet.NewAccount("friend").Address
	token  = devnet.At("Token")
)

// run verifies a job through a client that has nothing cached.
func run(t *testing.T, url string, j *job.Job) error {
	t.Helper()
	cfg, err := config.Parse([]byte(gt.LocalConfig(url)))
	gt.Must(t, err)
	gt.Must(t, gt.OnlyLoopback(cfg))
	return verify.Stage{Chains: chain.NewClients(cfg.Chains)}.Run(t.Context(), j)
}

func jobOf(source verdict.Source, subject verdict.Subject) *job.Job {
	subject.ChainID = chainID
	return &job.Job{Source: source, Request: verdict.Request{Subject: subject}}
}

func call(to common.Address, data []byte) verdict.Subject {
	return verdict.Subject{Kind: verdict.Transaction, From: &wallet, Tx: &verdict.Tx{BatchCall: verdict.BatchCall{To: &to, Data: data}}}
}

func execution(tx *verdict.SafeTx) verdict.Subject {
	return verdict.Subject{Kind: verdict.SafeExecution, SafeTx: tx}
}

// minedAs returns a transaction's block and receipt, as the node tells them.
func minedAs(t *testing.T, node gt.Node, receipt *types.Receipt) *job.Sent {
	t.Helper()
	mined := new(job.Mined)
	rpc := node.Client.Client()
	gt.Must(t, rpc.CallContext(t.Context(), &mined.Block, "eth_getBlockByHash", receipt.BlockHash, false))
	gt.Must(t, rpc.CallContext(t.Context(), &mined.Receipt, "eth_getTransactionReceipt", receipt.TxHash))
	return &job.Sent{Hash: receipt.TxHash, Mined: mined}
}

// withoutStateOf returns the URL of a relay that answers as if the node had pruned the state of a block.
func withoutStateOf(t *testing.T, node gt.Node, block common.Hash) string {
	t.Helper()
	endpoint := relay.Start(t, node.URL)
	endpoint.OnCall(func(asked *relay.Call) string {
		if asked.Method != "eth_getBlockByHash" && strings.Contains(string(gt.JSON(t, asked.Params)), block.Hex()) {
			return relay.Error(-32000, "missing trie node")
		}
		return ""
	})
	return endpoint.URL
}

func newestBlock(t *testing.T, node gt.Node) common.Hash {
	t.Helper()
	head, err := node.HeaderByNumber(t.Context(), nil)
	gt.Must(t, err)
	return head.Hash()
}

func TestTheNewestBlockIsPinnedAndThePartiesAreIdentified(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	proxy := devnet.At("Proxy")
	node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, token)
	j := jobOf(verdict.Intent, call(proxy, devnet.Calldata("transfer(address,uint256)", friend, 1)))
	gt.Must(t, run(t, node.URL, j))

	if j.Block.Hash != newestBlock(t, node) {
		t.Errorf("block %d is pinned", j.Block.Number)
	}
	if len(j.Accounts) != 2 || j.Accounts[wallet].Kind != verdict.EOA {
		t.Errorf("the accounts are %+v", j.Accounts)
	}
	target := j.Accounts[proxy]
	if target.Kind != verdict.Contract || target.Proxy == nil || target.Proxy.Implementation != token {
		t.Errorf("the target is %+v", target)
	}
}

func TestAMinedTransactionIsPinnedBeforeItsBlock(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	parent := newestBlock(t, node)
	sent := minedAs(t, node, node.Mined(t, gt.Tx{To: friend}))
	node.Mine()
	for url, want := range map[string]common.Hash{
		node.URL:                        parent,
		withoutStateOf(t, node, parent): newestBlock(t, node),
	} {
		j := jobOf(verdict.FromBlock, call(friend, nil))
		j.Sent = sent
		gt.Must(t, run(t, url, j))
		if j.Block.Hash != want {
			t.Errorf("block %s is pinned, want %s", j.Block.Hash, want)
		}
	}
}

func TestAUsedNonceOvertakesWhatAWatcherSaw(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	node.Mined(t, gt.Tx{To: friend})
	multisig, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	_, err = multisig.Execute(t.Context(), multisig.Tx(0, friend, nil, nil))
	gt.Must(t, err)

	// The wallet and the Safe have each used nonce 0.
	for nonce, want := range map[uint64]bool{0: true, 1: false, 2: false} {
		pending := jobOf(verdict.FromMempool, call(friend, nil))
		pending.Sent = &job.Sent{From: wallet, Nonce: nonce}
		proposed := jobOf(verdict.FromSafe, execution(multisig.Tx(nonce, friend, nil, nil)))
		for _, j := range []*job.Job{pending, proposed} {
			gt.Must(t, run(t, node.URL, j))
			if j.Overtaken != want {
				t.Errorf("nonce %d from %s: overtaken is %t", nonce, j.Source, j.Overtaken)
			}
		}
	}
}

func TestTheVersionAndTheNonceOfASafe(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	multisig, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	payment := func(nonce uint64) *verdict.SafeTx { return multisig.Tx(nonce, friend, big.NewInt(5), nil) }
	var sent []*job.Sent
	for nonce := range uint64(3) {
		receipt, err := multisig.Execute(t.Context(), payment(nonce))
		gt.Must(t, err)
		sent = append(sent, minedAs(t, node, receipt))
	}
	// With the block of the first execution, the second looks as if both had been in one block.
	sameBlock := &job.Sent{Mined: &job.Mined{Block: sent[0].Mined.Block, Receipt: sent[1].Mined.Receipt}}

	for name, tc := range map[string]struct {
		url  string
		sent *job.Sent
		want string
	}{
		"pending":                      {node.URL, new(job.Sent), "3"},
		"mined":                        {node.URL, sent[1], "1"},
		"mined after another":          {node.URL, sameBlock, "1"},
		"mined, and its state is gone": {withoutStateOf(t, node, sent[1].Mined.Block.ParentHash), sent[1], "1"},
	} {
		j := jobOf(verdict.FromBlock, execution(payment(0)))
		j.Sent = tc.sent
		gt.Must(t, run(t, tc.url, j))
		if got := j.Subject.SafeTx.Nonce.String(); got != tc.want || j.Versions.Safe != "1.4.1" {
			t.Errorf("%s: the nonce is %s, want %s, and the version %q", name, got, tc.want, j.Versions.Safe)
		}
	}

	err = run(t, node.URL, jobOf(verdict.Intent, execution(&verdict.SafeTx{Safe: token})))
	if !errors.Is(err, safe.ErrNoSafe) {
		t.Errorf("a token as a Safe gives the error %v", err)
	}
}

func TestAnUnknownEntryPointIsToldByItsHash(t *testing.T) {
	t.Parallel()
	operationAt := func(entryPoint common.Address) *verdict.UserOperation {
		return &verdict.UserOperation{EntryPoint: entryPoint, Sender: friend}
	}
	// Each of these EntryPoints answers any call with the hash that one version gives the operation.
	entryPoints := map[chain.Role]common.Address{userop.V06: {0xe6}, userop.V07: {0xe7}, userop.V08: {0xe8}}
	code := map[common.Address][]byte{}
	for version, address := range entryPoints {
		hash := userop.Op{UserOperation: operationAt(address), Version: version}.Hash(chainID)
		code[address] = program.New().ReturnData(hash[:]).Bytes()
	}
	node := gt.StartNode(t, devnet.Options{Code: code})

	for want, address := range entryPoints {
		j := jobOf(verdict.Intent, verdict.Subject{Kind: verdict.UserOp, UserOperation: operationAt(address)})
		gt.Must(t, run(t, node.URL, j))
		if j.Versions.EntryPoint != want {
			t.Errorf("the version is %q, want %q", j.Versions.EntryPoint, want)
		}
	}
	err := run(t, node.URL, jobOf(verdict.Intent, verdict.Subject{Kind: verdict.UserOp, UserOperation: operationAt(token)}))
	if !strings.Contains(fmt.Sprint(err), "does not answer as EntryPoint") {
		t.Errorf("a token as an EntryPoint gives the error %v", err)
	}
}
