package decode

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"pgregory.net/rapid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests read with no block, and so ask no chain.

var (
	ethereum  = chain.Networks{protocols.AddTo(chain.Known()[0])}
	wallet    = common.Address{0xaa}
	usdc      = common.HexToAddress("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48")
	router    = common.HexToAddress("0x66a9893cC07D91D95644AEDD05D03f95e1dBA8Af")
	multiSend = common.HexToAddress("0x38869bf66a61cF6bDB996A6aE40D5853Fd43B526")
	transfer  = []byte(devnet.Calldata("transfer(address,uint256)", common.Address{0xbb}, 5_000_000))
)

func read(subject verdict.Subject, files *catalog.Catalog) (*job.Job, error) {
	current := new(policy.Current)
	current.Store(new(policy.Policy))
	j := &job.Job{Request: verdict.Request{Subject: subject}}
	return j, Stage{Chains: chain.NewClients(ethereum), Policy: current, Catalog: files}.Run(context.Background(), j)
}

func readCall(to common.Address, data []byte) (*job.Job, error) {
	tx := &verdict.Tx{BatchCall: verdict.BatchCall{To: &to, Data: data}}
	return read(verdict.Subject{Kind: verdict.Transaction, ChainID: 1, From: &wallet, Tx: tx}, nil)
}

func callTree(calls []verdict.Call) string {
	var parts []string
	for _, c := range calls {
		name, _, _ := strings.Cut(c.Function, "(")
		if len(c.Calls) > 0 {
			name += "[" + callTree(c.Calls) + "]"
		}
		parts = append(parts, name)
	}
	return strings.Join(parts, " ")
}

func sample(t testing.TB) verdict.Subject {
	t.Helper()
	input := reference.Read(t, "kaisign/sample-handleops-tx.json")
	parsed, err := request.Parse(input, request.Context{Chains: ethereum, Policy: new(policy.Policy)})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Subject
}

func TestSampleIsReadToItsLastCall(t *testing.T) {
	files, err := catalog.Open(catalog.Options{Dirs: []string{reference.Path(t, "erc7730-registry/registry/lifi")}})
	if err != nil {
		t.Fatal(err)
	}
	j, err := read(sample(t), files)
	const want = "handleOps[UserOperation[executeBatch[approve swapTokensSingleV3ERC20ToERC20 transfer]]]"
	if got := callTree(j.Calls); err != nil || got != want {
		t.Errorf("got %s, %v\n%s", got, err, j.Summary)
	}
	if slices.ContainsFunc(j.Meaning.Readings, func(r job.Reading) bool { return r.Trust == verdict.TrustNone }) {
		t.Errorf("some call was not read: %+v", j.Meaning.Readings)
	}
}

// asAccount has the wallet make a call.
func asAccount(to common.Address, data []byte) []byte {
	return devnet.Calldata("execute(address,uint256,bytes)", to, 0, data)
}

func TestSmartAccounts(t *testing.T) {
	mode := func(kind byte) common.Hash { return common.Hash{kind} }
	const modular = "execute(bytes32,bytes)"
	// One call in an array of (address,uint256,bytes) is laid out as an array of one bytes would be, up to the tuple.
	word := func(n int64) []byte { return common.BigToHash(big.NewInt(n)).Bytes() }
	batch := slices.Concat(word(32), word(1), word(32), asAccount(usdc, transfer)[4:])
	for name, tc := range map[string]struct {
		data []byte
		says string
	}{
		"LightAccount batch": {
			devnet.Calldata("executeBatch(address[],bytes[])", []common.Address{usdc, usdc}, [][]byte{transfer, transfer}),
			"2 steps: Send 5 USDC",
		},
		"ERC-7579 single":   {devnet.Calldata(modular, mode(0), slices.Concat(usdc[:], word(0), transfer)), "Send 5 USDC"},
		"ERC-7579 batch":    {devnet.Calldata(modular, mode(1), batch), "Send 5 USDC"},
		"ERC-7579 delegate": {devnet.Calldata(modular, mode(0xff), slices.Concat(usdc[:], transfer)), "Run the code of USDC"},
	} {
		if j, err := readCall(wallet, tc.data); err != nil || !strings.HasPrefix(j.Summary, tc.says) {
			t.Errorf("%s: got %q, %v", name, j.Summary, err)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) []byte {
		data := asAccount(usdc, transfer)
		for range depth - 2 {
			data = asAccount(wallet, data)
		}
		return data
	}
	wide := func(n int, inner []byte) []byte {
		return devnet.Calldata("multicall(bytes[])", slices.Repeat([][]byte{inner}, n))
	}
	// Every offset of these arrays points at the same item, so that a few KiB stand for 50^5 calls.
	bomb := transfer
	for range 5 {
		one := wide(1, bomb)
		offset := common.BigToHash(big.NewInt(50 * 32)).Bytes()
		bomb = slices.Concat(one[:36], common.BigToHash(big.NewInt(50)).Bytes(), bytes.Repeat(offset, 50), one[100:])
	}
	for name, tc := range map[string]struct {
		to      common.Address
		data    []byte
		refused bool
	}{
		"as deep as allowed": {wallet, nested(request.MaxDepth), false},
		"one deeper":         {wallet, nested(request.MaxDepth + 1), true},
		"as many as allowed": {usdc, wide(request.MaxCalls, transfer), false},
		"too many":           {usdc, wide(2*request.MaxCalls, transfer), true},
		"a bomb":             {usdc, bomb, true},
		"a huge length":      {usdc, append(wide(1, transfer)[:36], bytes.Repeat([]byte{0x7f}, 64)...), true},
	} {
		var j *job.Job
		var err error
		// Each call that is read allocates, so this count bounds the work, whatever the machine's speed.
		allocations := testing.AllocsPerRun(1, func() { j, err = readCall(tc.to, tc.data) })
		malformed := slices.ContainsFunc(j.Meaning.Readings, func(r job.Reading) bool { return r.Malformed != "" })
		refused := err != nil || malformed
		if refused != tc.refused || allocations > 1e6 {
			t.Errorf("%s: after %.0f allocations, malformed = %t and the error is %v", name, allocations, malformed, err)
		}
	}
}

func seeds(t testing.TB) map[common.Address][]byte {
	t.Helper()
	path := slices.Concat(usdc[:], []byte{0, 1, 0xf4}, wallet[:])
	swap := devnet.Calldata("f(address,uint256,uint256,bytes,bool)", common.Address{19: 2}, 1000, 1, path, true)[4:]
	payOut := devnet.Calldata("f(address,address,uint256)", wallet, common.Address{19: 1}, 25)[4:]
	settle := devnet.Calldata("f(address,uint256,bool)", usdc, 5, true)[4:]
	v4 := devnet.Calldata("f(bytes,bytes[])", []byte{0x0b, 0x0e}, [][]byte{settle, payOut})[4:]
	step := slices.Concat([]byte{0}, usdc[:], make([]byte, 63), []byte{byte(len(transfer))}, transfer)
	none := common.Address{}
	handleOps := sample(t)
	return map[common.Address][]byte{
		*handleOps.To: handleOps.Data,
		router:        devnet.Calldata("execute(bytes,bytes[])", []byte{0x00, 0x06, 0x10, 0x04}, [][]byte{swap, payOut, v4, payOut}),
		wallet: devnet.Calldata("execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
			multiSend, 0, []byte(devnet.Calldata("multiSend(bytes)", bytes.Repeat(step, 2))), uint8(1), 0, 0, 1, none, none, []byte{}),
	}
}

// problemWith wants a reading of every call that is shown, so that the rules see all that a reader does.
func problemWith(to common.Address, data []byte) string {
	j, _ := readCall(to, data)
	var count func([]verdict.Call) int
	count = func(calls []verdict.Call) int {
		n := len(calls)
		for _, c := range calls {
			n += count(c.Calls)
		}
		return n
	}
	if count(j.Calls) != len(j.Meaning.Readings) || j.Summary == "" {
		return fmt.Sprintf("%q shows %d calls, and has %d readings", j.Summary, count(j.Calls), len(j.Meaning.Readings))
	}
	return ""
}

func TestDamagedCalls(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	for to, seed := range seeds(t) {
		rapid.Check(t, func(t *rapid.T) {
			data := bytes.Clone(seed)
			for range rapid.IntRange(1, 4).Draw(t, "edits") {
				// The low bytes of a word are where lengths, offsets and commands are.
				word := rapid.IntRange(0, len(data)/32-1).Draw(t, "word")
				data[(word*32+rapid.SampledFrom([]int{35, 34, 4, 7}).Draw(t, "byte"))%len(data)] = rapid.Byte().Draw(t, "value")
			}
			if problem := problemWith(to, data[:len(data)-rapid.SampledFrom([]int{0, 0, 1, 64}).Draw(t, "cut")]); problem != "" {
				t.Fatal(problem)
			}
		})
	}
}

func FuzzCall(f *testing.F) {
	for to, seed := range seeds(f) {
		f.Add(to[:], seed)
	}
	f.Fuzz(func(t *testing.T, to, data []byte) {
		if problem := problemWith(common.BytesToAddress(to), data); problem != "" {
			t.Fatal(problem)
		}
	})
}
