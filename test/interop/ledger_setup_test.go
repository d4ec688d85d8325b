//go:build interop

package interop

import (
	"fmt"
	"maps"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"pgregory.net/rapid"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// machine is one run of TestLedger: a wallet under a guard of its own, and the model of both.
type machine struct {
	*mainnet
	wallet    machineWallet
	asset     machineAsset
	heartbeat devnet.Account
	seen      map[string]int // how often each event happened, over all runs

	home   home.Home
	clock  *clock.Clock
	config string
	watch  watch

	start       checkpoint
	checkpoints []checkpoint // that a reorganisation can go back to
	serial      int64
	willRetry   bool // the next request says so

	permissions []*permission
	outflows    []outflow
}

// checkpoint is the chain, and the model's list of outflows, before a transaction.
type checkpoint struct {
	snapshot hexutil.Big
	block    uint64
	outflows int
}

func startMachine(t *testing.T, newWallet func(*machine) machineWallet, draws *rapid.T, seen map[string]int) *machine {
	s := &machine{mainnet: onMainnet(t), seen: seen, home: home.Home(t.TempDir()), clock: new(clock.Clock)}
	s.deployProtocols()
	s.start = s.snapshot()
	s.wallet = newWallet(s)
	s.asset = s.token()
	if !s.wallet.needsToken && rapid.Bool().Draw(draws, "pays in the coin") {
		s.asset = s.coin()
	}
	seen["runs in "+s.asset.symbol]++
	for _, entry := range append(s.wallets, s.safes...) {
		if entry["address"] == s.wallet.address {
			entry["limits"] = list{object{"asset": s.asset.inConfig, "hard_cap": hardCap}}
		}
	}
	s.heartbeat = s.newKey("heartbeat")
	s.send(relayer, gt.Tx{To: s.heartbeat.Address, Value: ether(1)})
	s.wallets = append(s.wallets, object{"name": "heartbeat", "address": s.heartbeat.Address, "require_check": false})
	s.policy = object{"fees": list{object{"per_day": 100}}}
	s.trust("Settler", relayer.Address)
	keys := fmt.Sprintf("poll: 50ms, ws: %q", "ws"+strings.TrimPrefix(shared.url, "http"))
	s.config = s.configText(betweenBlocks(t), keys) + "\ngate: {enabled: true}"
	s.pass(0)
	s.startGuard()
	return s
}

func (s *machine) startGuard() {
	s.guard = gt.StartAt(s.t, s.home, s.clock, s.config)
	s.watch = watch{s.t, s.guard.Client(s.t, home.Operator), func() common.Hash { return s.mine(s.nextBeat()) }}
	s.watch.awaitWatchers(watchers.Watching)
	s.catchUp()
}

// stop puts the chain and its clock back for the other tests.
func (s *machine) stop() {
	gt.Must(s.t, s.guard.Stop())
	s.rpc(nil, "evm_revert", &s.start.snapshot)
}

// nextBeat differs from every earlier one, even after a reorganisation.
func (s *machine) nextBeat() *types.Transaction {
	s.serial++
	return signedBy(s.heartbeat, s.nonce(s.heartbeat.Address), gt.Tx{To: s.heartbeat.Address, Value: big.NewInt(s.serial)})
}

// catchUp also keeps the guard's clock in step with the chain's, which gains a second with each block.
func (s *machine) catchUp() {
	s.watch.catchUp()
	s.clock.Advance(max(time.Unix(int64(s.after(0)), 0).Sub(s.clock.Now()), 0))
}

// pass puts both clocks forward.
func (s *machine) pass(d time.Duration) {
	s.clock.Advance(d)
	s.rpc(nil, "evm_setNextBlockTimestamp", max(s.after(time.Second), uint64(s.clock.Now().Unix())))
	s.mineEmpty(1)
}

func (s *machine) mineEmpty(blocks uint64) {
	mining.Lock()
	defer mining.Unlock()
	s.rpc(nil, "anvil_mine", blocks)
}

func (s *machine) snapshot() checkpoint {
	c := checkpoint{block: must(shared.eth.BlockNumber(s.t.Context())), outflows: len(s.outflows)}
	s.rpc(&c.snapshot, "evm_snapshot")
	return c
}

func (s *machine) checkpoint() { s.checkpoints = append(s.checkpoints, s.snapshot()) }

// replaceBlocksSince puts as many empty blocks in their place, and one more.
func (s *machine) replaceBlocksSince(c checkpoint) {
	depth := must(shared.eth.BlockNumber(s.t.Context())) - c.block
	mining.Lock()
	defer mining.Unlock()
	s.rpc(nil, "evm_revert", &c.snapshot)
	s.rpc(nil, "evm_setNextBlockTimestamp", max(s.after(time.Second), uint64(s.clock.Now().Unix())))
	s.rpc(nil, "anvil_mine", depth+1)
}

func signedBy(key devnet.Account, nonce uint64, tx gt.Tx) *types.Transaction {
	return types.MustSignNewTx(key.Key, types.LatestSignerForChainID(common.Big1), &types.LegacyTx{
		Nonce: nonce, To: &tx.To, Value: tx.Value, Data: tx.Data, Gas: 2e6, GasPrice: big.NewInt(gasPrice),
	})
}

// mine does not mind if the transaction fails.
func (s *machine) mine(tx *types.Transaction) common.Hash {
	mining.Lock()
	defer mining.Unlock()
	gt.Must(s.t, shared.eth.SendTransaction(s.t.Context(), tx))
	return awaitReceipt(s.t, shared.eth, tx.Hash()).TxHash
}

// unmined has the node drop whatever send gives it.
func (s *machine) unmined(send func()) {
	s.rpc(nil, "evm_setAutomine", false)
	send()
	s.rpc(nil, "anvil_dropAllTransactions")
	s.rpc(nil, "evm_setAutomine", true)
}

// showPending returns once the guard has seen a transaction that came after this one.
func (s *machine) showPending(tx *types.Transaction) {
	s.unmined(func() {
		gt.Must(s.t, shared.eth.SendTransaction(s.t.Context(), tx))
		for range 2 {
			beat := s.nextBeat()
			gt.Must(s.t, shared.eth.SendTransaction(s.t.Context(), beat))
			s.watch.until("a pending transaction", func() bool { return len(s.watch.verdictsOn(beat.Hash(), verdict.FromMempool)) > 0 })
			s.rpc(nil, "anvil_dropTransaction", beat.Hash())
		}
	})
}

// throughGate reports whether the gate relays a transaction.
func (s *machine) throughGate(tx *types.Transaction) (isRelayed bool) {
	s.unmined(func() {
		raw := hexutil.Bytes(must(tx.MarshalBinary()))
		request := object{"jsonrpc": "2.0", "id": 1, "method": "eth_sendRawTransaction", "params": list{raw}}
		answer := must(s.guard.Client(s.t, home.Agent).Post(s.t.Context(), "/rpc/ethereum", gt.JSON(s.t, request)))
		isRelayed = strings.Contains(string(answer), `"result"`)
	})
	return isRelayed
}

// requestOf asks about a call of the wallet's, with further members.
func (s *machine) requestOf(tx gt.Tx, more object) object {
	request := object{"chainId": 1, "from": s.wallet.address, "to": tx.To, "data": tx.Data, "value": quantity(tx.Value)}
	maps.Copy(request, more)
	return request
}
