//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// parsed lists the functions whose arguments the guard takes apart.
var parsed = []string{
	transfer,
	"approve(address,uint256)",
	"multicall(bytes[])",
	"multiSend(bytes)",
	"execute(bytes,bytes[],uint256)",
	"execute(bytes32,bytes)",
	"execute(address,uint256,bytes)",
	"aggregate3((address,bool,bytes)[])",
	"safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)",
	"execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
	"handleOps((address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)[],address)",
}

// unruly is code that is run as a deployment: an endless loop, a megabyte of revert data, one log after another, an invalid opcode.
var unruly = []string{"0x5b5f56", "0x621000005ffd", "0x5b5f5f5f5f5fa35f56", "0xfe"}

// TestHostileRequests sends what the parser takes, and the stages may choke on. A crash in the log fails it.
func TestHostileRequests(t *testing.T) {
	t.Parallel()
	r := loaded(t, t.TempDir(), "")
	judge := func(kind string, request any) {
		t.Helper()
		if _, err := r.ask(t.Context(), r.overHTTP, r.newNote(kind), request); err != nil {
			t.Fatalf("%.300s: %v", gt.JSON(t, request), err)
		}
	}
	targets := []common.Address{
		capped(0), wallet, devnet.At("Gadget"), devnet.At("LiarToken"), devnet.At("Editions"), chain.Permit2, {19: 5},
	}
	for range sized(100, 2000) {
		odd := gt.Tx{To: targets[r.random.IntN(len(targets))], Data: oddCalldata(r.random, 3)}
		batch := map[string]any{"dryRun": true, "calls": []gt.Tx{odd, harmful[0].tx}}
		judge(bad, batch)
	}
	for _, code := range unruly {
		judge("any", fmt.Sprintf(`{"dryRun":true,"data":%q}`, code))
	}
	nested := gt.Call(outlaw, transfer, outlaw, 1)
	for range 200 {
		nested = gt.Call(wallet, "execute(address,uint256,bytes)", nested.To, 0, []byte(nested.Data))
	}
	judge(bad, nested)
	judge(bad, map[string]any{"dryRun": true, "calls": slices.Repeat([]gt.Tx{harmful[0].tx}, 1000)})
	text, _ := json.Marshal(strings.Repeat("\u202e\x00\n<b>", 20_000))
	judge("any", fmt.Sprintf(`{"dryRun":true,"message":%s}`, text))
	r.check("hostile requests", time.Now())
}

// oddCalldata has a known selector, and words that make likely offsets, lengths and extremes.
func oddCalldata(random *rand.Rand, depth int) []byte {
	data := crypto.Keccak256([]byte(parsed[random.IntN(len(parsed))]))[:4]
	for range random.IntN(24) {
		var word common.Hash
		switch random.IntN(10) {
		case 0:
			word = common.MaxHash
		case 1:
			word[random.IntN(32)] = 0x80
		case 2:
			copy(word[12:], wallet[:])
		case 3, 4:
			word[31] = byte(random.IntN(4))
		case 5:
			if depth > 0 {
				inner := oddCalldata(random, depth-1)
				word[30] = byte(len(inner) >> 8)
				word[31] = byte(len(inner))
				data = slices.Concat(data, word[:], inner, make([]byte, -len(inner)&31))
				continue
			}
		default:
			word[31] = byte(32 * random.IntN(8))
		}
		data = append(data, word[:]...)
	}
	return data
}
