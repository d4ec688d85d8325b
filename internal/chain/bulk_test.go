package chain_test

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

var (
	token   = devnet.At("Token")
	counter = common.Address{0xc0, 1}
	burner  = common.Address{0xc0, 2}
	talker  = common.Address{0xc0, 3}
	snob    = common.Address{0xc0, 4}
	nobody  = common.Address{0xc0, 5}
)

// oddNode has contracts that answer queries in each way that could upset the reader.
func oddNode(t *testing.T) gt.Node {
	returnTop := func(p *program.Program) []byte { return p.Push(0).Op(vm.MSTORE).Return(0, 32).Bytes() }
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{
		counter: returnTop(program.New().Push(0).Op(vm.SLOAD).Push(1).Op(vm.ADD, vm.DUP1).Push(0).Op(vm.SSTORE)),
		burner:  {byte(vm.INVALID)},
		talker:  program.New().Return(0, 100_000).Bytes(),
		snob:    returnTop(program.New().Op(vm.CALLER, vm.ORIGIN, vm.EQ)),
	}})
	node.Do(t, token, "mint(address,uint256)", devnet.Wallet.Address, 1234)
	node.Do(t, counter, "count()")
	return node
}

func oddReads() chain.Reads {
	reads := chain.Reads{Accounts: []common.Address{devnet.Wallet.Address, token, counter, nobody, common.BytesToAddress([]byte{1})}}
	for _, contract := range []common.Address{token, counter, nobody} {
		for key := range int64(8) {
			reads.Slots = append(reads.Slots, chain.Slot{Address: contract, Key: common.BigToHash(big.NewInt(key))})
		}
	}
	for _, contract := range []common.Address{counter, burner, talker, snob, nobody, token} {
		reads.Queries = append(reads.Queries,
			chain.NewQuery(contract, "balanceOf(address)", chain.AddressWord(devnet.Wallet.Address)), chain.NewQuery(contract, "unknown()"))
	}
	return reads
}

// checkAgainstNode compares what was read with what go-ethereum's own client gets from the node.
func checkAgainstNode(t *testing.T, node gt.Node, reads chain.Reads, values chain.Values) {
	t.Helper()
	for _, address := range reads.Accounts {
		balance, _ := node.BalanceAt(t.Context(), address, nil)
		code, _ := node.CodeAt(t.Context(), address, nil)
		nonce, _ := node.NonceAt(t.Context(), address, nil)
		isEmpty := balance.Sign() == 0 && len(code) == 0 && nonce == 0
		got := values.Accounts[address]
		hasCode := bytes.Equal(got.Code, code) && got.CodeHash == crypto.Keccak256Hash(code)
		if got.Balance.Cmp(balance) != 0 || !hasCode || got.IsEmpty != isEmpty {
			t.Errorf("%s is %+v", address, got)
		}
	}
	for _, slot := range reads.Slots {
		want, _ := node.StorageAt(t.Context(), slot.Address, slot.Key, nil)
		if got, isRead := values.Slots[slot]; !isRead || got != common.Hash(want) {
			t.Errorf("%v is %s, want %x", slot, got, want)
		}
	}
	for _, query := range reads.Queries {
		args := query.Args()
		message := ethereum.CallMsg{From: args.From, To: args.To, Gas: uint64(args.Gas), Data: args.Data}
		want, _ := node.CallContract(t.Context(), message, nil)
		if got, isRead := values.Answers[query]; !isRead || !bytes.Equal(got, want[:min(len(want), 512)]) {
			t.Errorf("%s answers %x, want %.40x", query.To, got, want)
		}
	}
}

func TestThreeCallsReadWhatSingleCallsWould(t *testing.T) {
	node := oddNode(t)
	endpoint := relay.Start(t, node.URL)
	state := newest(t, clientOf(endpoint.URL))
	endpoint.Take()
	values, err := state.Read(t.Context(), oddReads())
	gt.Must(t, err)
	checkAgainstNode(t, node, oddReads(), values)
	if calls := slices.Concat(endpoint.Take()...); len(calls) != 3 {
		t.Errorf("it took %d calls", len(calls))
	}
}

func TestQueriesThatWasteTheReadersGasHideNoOther(t *testing.T) {
	node := oddNode(t)
	var reads chain.Reads
	for i := range 40 {
		reads.Queries = append(reads.Queries, chain.QueryOf(burner, []byte{byte(i)}))
	}
	reads = reads.And(oddReads())
	values, err := newest(t, clientOf(node.URL)).Read(t.Context(), reads)
	gt.Must(t, err)
	checkAgainstNode(t, node, reads, values)
}

func TestANodeThatCannotRunTheReaderIsReadSingly(t *testing.T) {
	node := oddNode(t)
	for name, tc := range map[string]struct {
		answer string
		// isRemembered is false for a failure that may pass.
		isRemembered bool
	}{
		"takes no third parameter":  {relay.Error(-32602, "too many arguments, want at most 2"), true},
		"speaks of state":           {relay.Error(-32000, "state override is not supported"), true},
		"ignores the overrides":     {relay.Result(`"0x"`), true},
		"refuses a sender":          {relay.Error(-32000, "sender not an eoa"), true},
		"answers with another size": {relay.Result(`"0x01"`), true},
		"is busy":                   {relay.Error(-32000, "request timed out"), false},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := relay.Start(t, node.URL)
			endpoint.OnCall(func(call *relay.Call) string {
				if call.HasOverrides() {
					return tc.answer
				}
				return ""
			})
			client := clientOf(endpoint.URL)
			values, err := newest(t, client).Read(t.Context(), oddReads())
			gt.Must(t, err)
			checkAgainstNode(t, node, oddReads(), values)
			if client.ReadsInBulk() == tc.isRemembered {
				t.Errorf("it would try the reader again: %t", client.ReadsInBulk())
			}
		})
	}
}

func TestCodeIsSentAgainOnlyWhenItChanges(t *testing.T) {
	node := oddNode(t)
	endpoint := relay.Start(t, node.URL)
	client := clientOf(endpoint.URL)
	// The wallet's next contract has no code on the first block, and has on the second.
	nonce, err := node.NonceAt(t.Context(), devnet.Wallet.Address, nil)
	gt.Must(t, err)
	reads := chain.Reads{Accounts: []common.Address{token, crypto.CreateAddress(devnet.Wallet.Address, nonce)}}
	_, err = newest(t, client).Read(t.Context(), reads)
	gt.Must(t, err)
	gt.Must(t, deploy(t, node, nonce))

	values, err := newest(t, client).Read(t.Context(), reads)
	gt.Must(t, err)
	checkAgainstNode(t, node, reads, values)
	if len(values.Accounts[reads.Accounts[1]].Code) == 0 {
		t.Error("the new contract has no code")
	}
	requests := endpoint.Take()
	asked := string(requests[len(requests)-1][0].Params[0])
	if !strings.Contains(asked, values.Accounts[token].CodeHash.Hex()[2:]) {
		t.Errorf("the node is not told that the token's code is known: %s", asked)
	}
}

func deploy(t *testing.T, node gt.Node, nonce uint64) error {
	defer node.Mine()
	creation := program.New().ReturnViaCodeCopy([]byte{byte(vm.STOP), byte(vm.STOP)}).Bytes()
	tx := &types.LegacyTx{Nonce: nonce, Gas: 1_000_000, GasPrice: big.NewInt(1e11), Data: creation}
	return node.SendTransaction(t.Context(), types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), tx))
}

// A token can show its caller to an agent, as its name or a balance. A contract could then be told to look at that account.
func TestTheReadersAccountIsReadAsTheChainHasIt(t *testing.T) {
	tellsCaller := common.Address{1}
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{tellsCaller: common.FromHex("335f5260205ff3")}})
	state := newest(t, clientOf(node.URL))
	name := chain.NewQuery(tellsCaller, "name()")
	answers, err := state.Ask(t.Context(), name, chain.NewQuery(tellsCaller, "symbol()"))
	gt.Must(t, err)
	reader := answers[name].Address()
	values, err := state.Read(t.Context(), chain.Reads{Accounts: []common.Address{reader, tellsCaller}})
	gt.Must(t, err)
	if account := values.Accounts[reader]; !account.IsEmpty {
		t.Errorf("%s is empty on the chain, and is read with %d bytes of code", reader, len(account.Code))
	}
}

func TestEachBlockHashIsTheChains(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	for range 260 {
		node.Mine()
	}
	state := newest(t, clientOf(node.URL))
	for age := uint64(1); age <= 255; age++ {
		number := uint64(state.Head.Number) - age
		header, err := node.HeaderByNumber(t.Context(), new(big.Int).SetUint64(number))
		gt.Must(t, err)
		if hash, err := state.BlockHash(t.Context(), number); err != nil || hash != header.Hash() {
			t.Errorf("block %d has the hash %s, want %s: %v", number, hash, header.Hash(), err)
		}
	}
}
