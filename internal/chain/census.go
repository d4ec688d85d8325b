package chain

import (
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
)

const (
	// CensusCallsPerRequest keeps a request of a census under 600 KB.
	CensusCallsPerRequest = 4
	// MinCensus is the fewest accounts for which a census is worth its gas.
	MinCensus = 8
	// censusAttempts is how many requests in a row may fail before a census gives up.
	censusAttempts = 2
	// noncesSearched is how far a nonce may have risen and still be found without a call of its own.
	noncesSearched = 256
)

// censusFunction is one of the functions of Census.sol.
type censusFunction struct {
	signature  string
	resultSize int
	// perCall is as many addresses as fit in one call at Ethereum's gas prices.
	perCall int
	// probesNonces is set if each address needs the code of NonceProbe.
	probesNonces bool
}

var (
	censusBalances      = censusFunction{signature: "balances(bytes)", resultSize: 2 * wordSize, perCall: 2000}
	censusNextCreations = censusFunction{signature: "nextCreations(bytes)", resultSize: wordSize, perCall: 400, probesNonces: true}
)

// Census reads thousands of accounts at one block, hundreds to a call. It bypasses the caches of [State], which they would flush.
//
// It is only a shortcut. An account is left out of its answer if there are few, if the node takes no state overrides,
// or if a call fails, and the caller must then read that account singly. Its only errors are a rate limit and those of Pace.
type Census struct {
	Client *Client
	Block  common.Hash
	// Pace, if set, is called before each request, and may hold it back.
	Pace func(context.Context) error
}

// Balance is what a census finds of an account's coin.
type Balance struct {
	Amount  *big.Int
	HasCode bool
}

// Balances reads the accounts' balances, and whether they have code.
func (c Census) Balances(ctx context.Context, addresses []common.Address) (map[common.Address]Balance, error) {
	results, err := c.run(ctx, censusBalances, addresses)
	balances := make(map[common.Address]Balance, len(results))
	for address, result := range results {
		words := packed{rest: result}
		amount := words.number()
		codeSize := words.number()
		balances[address] = Balance{Amount: amount, HasCode: codeSize.Sign() > 0}
	}
	return balances, err
}

// AllBalances reads every account's balance, with a call for each that the census leaves out. It does not tell which have code.
func (c *Client) AllBalances(ctx context.Context, block common.Hash, addresses []common.Address) (map[common.Address]*big.Int, error) {
	found, err := Census{Client: c, Block: block}.Balances(ctx, addresses)
	if err != nil {
		return nil, err
	}
	amounts := make(map[common.Address]*big.Int, len(addresses))
	var calls []*Call
	for _, address := range addresses {
		if balance, isFound := found[address]; isFound {
			amounts[address] = balance.Amount
			continue
		}
		amount := new(hexutil.Big)
		amounts[address] = amount.ToInt()
		calls = append(calls, &Call{Method: "eth_getBalance", Params: []any{address, BlockParam{Hash: block}}, Result: amount})
	}
	return amounts, c.Batch(ctx, calls...)
}

// Nonces reads the nonces of the accounts in atLeast, which has the lowest that each can be.
// It leaves out a nonce that is far above that, or below it.
func (c Census) Nonces(ctx context.Context, atLeast map[common.Address]uint64) (map[common.Address]uint64, error) {
	results, err := c.run(ctx, censusNextCreations, slices.Collect(maps.Keys(atLeast)))
	nonces := make(map[common.Address]uint64, len(results))
	for address, result := range results {
		created := common.BytesToAddress(result)
		for rise := range uint64(noncesSearched) {
			nonce := atLeast[address] + rise
			if crypto.CreateAddress(address, nonce) == created {
				nonces[address] = nonce
				break
			}
		}
	}
	return nonces, err
}

// run returns a function's result for each address that the node gives one for.
func (c Census) run(ctx context.Context, function censusFunction, addresses []common.Address) (map[common.Address][]byte, error) {
	results := map[common.Address][]byte{}
	if len(addresses) < MinCensus {
		return results, nil
	}
	perCall := function.perCall
	failures := 0
	for len(addresses) > 0 && failures < censusAttempts && c.Client.offers(function.signature) {
		asked := addresses[:min(len(addresses), perCall*CensusCallsPerRequest)]
		parts := slices.Collect(slices.Chunk(asked, perCall))
		outputs, err := c.ask(ctx, function, parts)
		if err != nil {
			return nil, err
		}
		addresses = addresses[len(asked):]
		failures++
		var unanswered []common.Address
		for i, part := range parts {
			count := len(outputs[i]) / function.resultSize
			for j, address := range part[:count] {
				results[address] = outputs[i][j*function.resultSize:][:function.resultSize]
				failures = 0
			}
			if count > 0 && count < len(part) {
				// The call ran out of gas, so later ones would too.
				perCall = min(perCall, count)
			}
			unanswered = append(unanswered, part[count:]...)
		}
		addresses = slices.Concat(unanswered, addresses)
	}
	return results, nil
}

// ask sends one request, with a call for each part. The output of a call that failed is empty.
func (c Census) ask(ctx context.Context, function censusFunction, parts [][]common.Address) ([]hexutil.Bytes, error) {
	if c.Pace != nil {
		if err := c.Pace(ctx); err != nil {
			return nil, err
		}
	}
	outputs := make([]hexutil.Bytes, len(parts))
	calls := make([]*Call, len(parts))
	for i, part := range parts {
		calls[i] = c.call(function, part, &outputs[i])
	}
	err := c.Client.tryInBulk(ctx, calls)
	if IsRateLimit(err) {
		return nil, err
	}
	for i, call := range calls {
		if !call.isAnswered() {
			outputs[i] = nil
		}
	}
	return outputs, nil
}

func (c Census) call(function censusFunction, addresses []common.Address, output *hexutil.Bytes) *Call {
	code := ownCode()
	overrides := Overrides{}
	var words []byte
	for _, address := range addresses {
		words = append(words, AddressWord(address)...)
		if function.probesNonces {
			overrides[address] = Override{Code: &code.NonceProbe}
		}
	}
	call := c.Client.bulkCall(c.Block, code.Census, Calldata(function.signature, BytesOf(words)), overrides)
	call.Result = output
	call.validate = func() error {
		size := len(*output)
		if size == 0 || size%function.resultSize != 0 || size/function.resultSize > len(addresses) {
			return errMalformed
		}
		return nil
	}
	// A node that refuses so large a call may still take the reader's, on which verdicts rely.
	call.ownFeature = function.signature
	return call
}
