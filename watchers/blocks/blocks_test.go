package blocks

import (
	"errors"
	"math/big"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/watchers"
)

func TestReportsWhatConcernsAWatchedAddress(t *testing.T) {
	for _, how := range []string{"live", "after downtime", "whole blocks", "from receipts"} {
		t.Run(how, func(t *testing.T) {
			emitter := devnet.At("Factory")
			editions := devnet.At("Editions")
			collection := devnet.At("Collection")
			r := newRig(t, wallet.Address, till, emitter)
			// A payment before the first start is not reported.
			r.pay()
			switch how {
			case "whole blocks":
				r.network.Stack = chain.Ethereum
			case "from receipts":
				r.relay.OnCall(func(call *relay.Call) string {
					if call.Method == "eth_getLogs" {
						return relay.Error(-32701, "Please specify an address in your request")
					}
					return ""
				})
			}
			r.start()
			if how == "after downtime" {
				r.stop()
			}
			r.send(faucet, wallet.Address, 5, nil)
			r.send(faucet, till, 5, nil)
			r.call(faucet, token, "mint(address,uint256)", wallet.Address, 5)
			r.call(faucet, editions, "mint(address,uint256,uint256)", wallet.Address, 1, 5)
			one := []*big.Int{common.Big1}
			want := []string{
				r.pay(), r.pull(), r.drain(till),
				// This call reverts.
				r.call(wallet, collection, "ownerOf(uint256)", 1),
				r.call(wallet, editions, "setApprovalForAll(address,bool)", faucet.Address, true),
				r.call(faucet, editions, "safeTransferFrom(address,address,uint256,uint256,bytes)",
					wallet.Address, stranger, 1, 1, []byte{}),
				r.call(faucet, editions, "safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)",
					wallet.Address, stranger, one, one, []byte{}),
				r.call(faucet, emitter, "copy(address)", till),
				r.delegate(till), r.drain(wallet.Address), r.delegate(common.Address{}),
			}
			if how == "after downtime" {
				r.start()
			}
			r.expect(want...)
			if how == "from receipts" {
				r.reaches(watchers.Watching, "eth_getLogs is refused")
			}
		})
	}
}

func TestFiltersKnowEventsThatTheDevnetLacks(t *testing.T) {
	owner := common.BytesToHash(wallet.Address[:])
	other := common.Hash{1}
	for _, tc := range []struct {
		event string
		at    int
	}{
		{"0xda9fa7c1b00402c17d0161b249b1ab8bbec047c5a52207b9c112deffd817036b", 1}, // Permit2's Approval
		{"0xc6a377bfc4eb120024a8ac08eef205be16b817020812c73223e81d1bdb9708ec", 1}, // Permit2's Permit
		{"0x49628fd1471006c1482da88028e9ce4dbb080b815c9b0344d39e5a8e6ec1419f", 2}, // UserOperationEvent
	} {
		for at := 1; at <= 3; at++ {
			log := chain.Log{Topics: []common.Hash{common.HexToHash(tc.event), other, other, other}}
			log.Topics[at] = owner
			if matchesAny(filtersFor([]common.Address{wallet.Address}), log) != (at == tc.at) {
				t.Errorf("event %s with the wallet as topic %d", tc.event, at)
			}
		}
	}
}

func TestRevertedSafeExecutionOnEthereum(t *testing.T) {
	// The token stands in for a Safe, and reverts because it has no such function.
	r := newRig(t, token)
	r.network.Stack = chain.Ethereum
	r.start()
	r.expect(r.call(faucet, token, "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
		stranger, 1, []byte{}, uint8(0), 0, 0, 0, common.Address{}, common.Address{}, []byte{}))
}

func TestBackfillReadsFewBlocks(t *testing.T) {
	r := newRig(t, wallet.Address, till)
	r.send(faucet, till, 5, nil)
	r.down()
	r.mine(30)
	drained := r.drain(till)
	r.mine(30)
	// This is more than was taken.
	r.send(faucet, till, 100, nil)
	r.mine(30)
	paid := r.pay()
	r.mine(7)
	r.asked()
	r.start()
	r.expect(drained, paid)
	if _, _, methods := r.asked(); methods["full"] > 16 || methods["eth_getLogs"] != 3 {
		t.Errorf("asked %v", methods)
	}
}

func TestBlockIsOfferedUntilTheSinkTakesIt(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.refuse = errors.New("the disk is full")
	r.start()
	first := r.pay()
	second := r.pay()
	r.reaches(watchers.Failing, "the disk is full")
	r.stop()
	if slices.Contains(r.seen(), second) {
		t.Fatal("it went past a block that the sink refused")
	}
	r.refuse = nil
	r.events = nil
	r.start()
	r.expect(first, second)
}

func TestEmptyBlocksAreNotEachStored(t *testing.T) {
	r := newRig(t, wallet.Address)
	var passed atomic.Value
	r.chain.Passed = func(_ uint64, progress watchers.Progress) { passed.Store(progress.Hash) }
	r.start()
	start := r.height()
	r.mine(3)
	head, err := r.node.HeaderByNumber(t.Context(), nil)
	must(t, err)
	r.until("the step that reaches the head", func() bool { return passed.Load() == head.Hash() })
	var stored cursor
	must(t, stored.load(r.chain.Store, 1337))
	if stored.tip().Number != start {
		t.Errorf("the stored tip is %d, want %d", stored.tip().Number, start)
	}
}

func TestFollowsTheWatchedSet(t *testing.T) {
	r := newRig(t)
	r.start()
	r.reaches(watchers.Off, "no wallet")
	if requests, _, _ := r.asked(); requests > 0 {
		t.Errorf("it made %d requests with nothing to watch", requests)
	}
	r.watch(stranger)
	r.reaches(watchers.Watching, "polling")
	r.watch(stranger, wallet.Address)
	r.expect(r.pay())

	r.watch()
	r.reaches(watchers.Off, "no wallet")
	r.pay()
	r.watch(wallet.Address)
	r.reaches(watchers.Watching, "polling")
	r.expect(r.pay())
}

func TestAnAddressAddedWhileTheHeadIsFetched(t *testing.T) {
	r := newRig(t, stranger)
	r.start()
	r.reaches(watchers.Watching, "polling")
	var once sync.Once
	asked := make(chan struct{})
	paid := make(chan struct{})
	r.relay.OnCall(func(*relay.Call) string {
		once.Do(func() { close(asked) })
		<-paid
		return ""
	})
	<-asked
	r.watch(stranger, wallet.Address)
	payment := r.pay()
	close(paid)
	r.expect(payment)
}

func TestReorg(t *testing.T) {
	for _, how := range []string{"live", "during downtime", "without orphans"} {
		t.Run(how, func(t *testing.T) {
			r := newRig(t, wallet.Address)
			r.down()
			kept := r.pay()
			from := r.height() + 1
			r.mine(3)
			fork := r.height()
			r.mine(2)
			lost := r.pay()
			r.start()
			r.expect(kept, lost)
			if how != "live" {
				r.stop()
			}
			if how == "without orphans" {
				r.relay.Without("eth_getBlockByHash")
			} else {
				from = fork + 1
			}
			must(t, r.node.Rewind(fork))
			replacement := r.pull()
			r.mine(3)
			if how != "live" {
				r.start()
			}
			r.expect(reorged(from), replacement)
		})
	}
}

func TestReorgOfABlockThatTheSinkMayHaveTaken(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.refuse = errors.New("killed")
	r.start()
	fork := r.height()
	r.pay()
	r.reaches(watchers.Failing, "killed")
	r.stop()
	must(t, r.node.Rewind(fork))
	replacement := r.pull()
	r.refuse = nil
	r.events = nil
	r.start()
	r.expect(reorged(fork+1), replacement)
}

func TestRestartedDevChain(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.mine(1)
	r.start()
	r.mine(3)
	r.expect(r.pay())
	r.stop()
	// A chain that starts in a later second has another genesis block.
	stoppedAt := time.Now().Unix()
	r.until("the next second", func() bool { return time.Now().Unix() > stoppedAt })
	r.newNode()
	pulled := r.pull()
	r.start()
	r.expect(reorged(1), pulled)
	if gaps := r.gaps(); gaps != nil {
		t.Errorf("the new chain was read from its start, but: %q", gaps)
	}
}

func TestCursorKeepsItsOldestAndNewestMarks(t *testing.T) {
	var c cursor
	for number := range uint64(10_000) {
		c.pass(blockRef{Number: number, Hash: crypto.Keccak256Hash(new(big.Int).SetUint64(number).Bytes())})
	}
	if n := len(c.Passed); n > maxPassed || c.Passed[0].Number != 0 || c.Passed[n-maxPassed/2].Number != 10_000-maxPassed/2 {
		t.Errorf("marks: %v", c.Passed)
	}
}
