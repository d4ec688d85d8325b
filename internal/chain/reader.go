package chain

import (
	"crypto/rand"
	_ "embed"
	"math/big"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"
)

//go:generate node ../../test/interop/compile.mjs contracts contracts.json

//go:embed contracts.json
var compiledContracts []byte

// ownCode has the code of the contracts in the folder contracts.
var ownCode = sync.OnceValue(func() (code struct{ Reader, Probe, Census, NonceProbe hexutil.Bytes }) {
	// The file is made by the compiler, so it can be read.
	_ = json.Unmarshal(compiledContracts, &code)
	return code
})

// readerCall calls one of the reader's functions. Each of the probed contracts gets the probe's code.
// unpack takes the output apart. It reports whether that was the reader's, and had at least one result.
func (s *State) readerCall(function string, items []byte, probed []common.Address, unpack func(*packed) bool) *Call {
	var output hexutil.Bytes
	validate := func() error {
		results := &packed{rest: output}
		if len(output) == 0 || !unpack(results) || results.isCutShort || !results.isEmpty() {
			return errMalformed
		}
		return nil
	}
	code := ownCode()
	probes := Overrides{}
	for _, contract := range probed {
		probes[contract] = Override{Code: &code.Probe}
	}
	call := s.bulkCall(s.Head.Hash, code.Reader, Calldata(function+"(bytes)", BytesOf(items)), probes)
	call.Result = &output
	call.validate = validate
	return call
}

// bulkCall runs some code of ours at a block. It adds that code to the overrides.
func (c *Client) bulkCall(block common.Hash, code hexutil.Bytes, data []byte, overrides Overrides) *Call {
	// A contract that is queried sees this address. It is used only once, so that none can find our code there later.
	address := common.BytesToAddress(crypto.Keccak256([]byte(rand.Text())))
	overrides[address] = Override{Code: &code}
	// The code calls itself, since some price feeds answer only the sender of the transaction.
	args := CallArgs{From: address, To: &address, Gas: hexutil.Uint64(c.Network.Stack.CallGas()), Data: data}
	return &Call{Method: "eth_call", Params: []any{args, BlockParam{Hash: block}, overrides}, isBulk: true}
}

// packed is the reader's output, which is taken from the front.
type packed struct {
	rest       []byte
	isCutShort bool
}

func (p *packed) isEmpty() bool { return len(p.rest) == 0 }

func (p *packed) take(size uint64) []byte {
	if size > uint64(len(p.rest)) {
		p.isCutShort = true
		size = uint64(len(p.rest))
	}
	taken := p.rest[:size]
	p.rest = p.rest[size:]
	return taken
}

func (p *packed) word() common.Hash { return common.BytesToHash(p.take(wordSize)) }

func (p *packed) number() *big.Int { return p.word().Big() }

// sized takes a size, and then that many bytes.
func (p *packed) sized() []byte { return p.take(p.number().Uint64()) }
