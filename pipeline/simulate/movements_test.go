package simulate

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	alice    = common.Address{0xa1}
	bob      = common.Address{0xb0}
	carol    = common.Address{0xca}
	contract = common.Address{0xc0}
	nobody   = common.Address{}

	names = map[common.Address]string{alice: "alice", bob: "bob", carol: "carol", nobody: "nobody"}
)

func wordOf(address common.Address) common.Hash { return common.BytesToHash(address[:]) }

func words(numbers ...int64) []byte {
	var data []byte
	for _, number := range numbers {
		data = append(data, common.BigToHash(big.NewInt(number)).Bytes()...)
	}
	return data
}

func logOf(event string, data []byte, indexed ...common.Hash) eventLog {
	topics := append([]common.Hash{crypto.Keccak256Hash([]byte(event))}, indexed...)
	return eventLog{Address: contract, Topics: topics, Data: data}
}

func (l eventLog) by(address common.Address) eventLog {
	l.Address = address
	return l
}

// inWords lists transfers as "alice>bob 5", with the id after the amount of an item.
func inWords(transfers []verdict.Transfer) string {
	var parts []string
	for _, transfer := range transfers {
		part := fmt.Sprintf("%s>%s %s", names[transfer.From], names[transfer.To], transfer.Amount)
		if transfer.TokenID != nil {
			part += " #" + transfer.TokenID.String()
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

const transferEvent = "Transfer(address,address,uint256)"

func TestMovementsFromLogs(t *testing.T) {
	const (
		singleEvent = "TransferSingle(address,address,address,uint256,uint256)"
		batchEvent  = "TransferBatch(address,address,address,uint256[],uint256[])"
	)
	network := chain.Known().ByID(1)
	weth := common.HexToAddress("0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2")
	from := wordOf(alice)
	to := wordOf(bob)
	operator := wordOf(carol)
	batchOf := func(data []byte) eventLog { return logOf(batchEvent, data, operator, from, to) }
	// The lists of this batch overlap, and hold more values than package abi would read.
	longBatch := slices.Concat(words(64, 64, 70_000, 9), make([]byte, 69_999*wordSize))

	for name, tc := range map[string]struct {
		log  eventLog
		want string
	}{
		"ERC-20":                    {logOf(transferEvent, words(5), from, to), "alice>bob 5"},
		"ERC-20 with more data":     {logOf(transferEvent, words(5, 6), from, to), "alice>bob 5"},
		"ERC-20 with no amount":     {logOf(transferEvent, nil, from, to), ""},
		"a transfer of nothing":     {logOf(transferEvent, words(0), from, to), ""},
		"the coin, as a token":      {logOf(transferEvent, words(5), from, to).by(chain.CoinLogger), ""},
		"ERC-721":                   {logOf(transferEvent, nil, from, to, common.Hash(words(7))), "alice>bob 1 #7"},
		"ERC-1155":                  {logOf(singleEvent, words(7, 3), operator, from, to), "alice>bob 3 #7"},
		"ERC-1155 that is cut off":  {logOf(singleEvent, words(7), operator, from, to), ""},
		"a batch":                   {batchOf(words(64, 160, 2, 7, 8, 2, 3, 4)), "alice>bob 3 #7, alice>bob 4 #8"},
		"a batch with an odd id":    {batchOf(words(64, 160, 2, 7, 8, 1, 3)), "alice>bob 3 #7"},
		"a batch that is cut off":   {batchOf(words(64, 160, 2, 7, 8, 2, 3)), ""},
		"a batch with a far offset": {batchOf(words(64, 1<<62, 1, 7)), ""},
		"a very long batch":         {batchOf(longBatch), "alice>bob 9 #9"},
		"a wrap":                    {logOf("Deposit(address,uint256)", words(5), from).by(weth), "nobody>alice 5"},
		"an unwrap":                 {logOf("Withdrawal(address,uint256)", words(5), from).by(weth), "alice>nobody 5"},
		"another's deposit":         {logOf("Deposit(address,uint256)", words(5), from), ""},
		"no topics":                 {eventLog{Address: contract}, ""},
	} {
		r := run{logs: []eventLog{tc.log}}
		if got := inWords(transfersOf(r.movements(network))); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
