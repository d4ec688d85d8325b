package decode

import (
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/outline"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// In these tests a request is first asked at firstAsked, and retried ten minutes later.
const (
	firstAsked = 1_800_000_000
	retried    = firstAsked + 600
)

var (
	v2Router = common.HexToAddress("0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D")
	dai      = common.HexToAddress("0x6B175474E89094C44Da98b954EedeAC495271d0F")
	payee    = common.Address{0xbb}
	thief    = common.Address{0xcc}
)

func termsOf(t *testing.T, members string, at int64) outline.Terms {
	t.Helper()
	input := fmt.Appendf(nil, `{"chainId": 1, "from": %q, "willRetry": true, %s}`, wallet, members)
	parsed, err := request.Parse(input, request.Context{Chains: ethereum, Policy: new(policy.Policy)})
	if err != nil {
		t.Fatal(err)
	}
	current := new(policy.Current)
	current.Store(new(policy.Policy))
	j := &job.Job{Request: parsed, Versions: request.Versions{EntryPoint: userop.V07}}
	if err := (Stage{Chains: chain.NewClients(ethereum), Policy: current}).Run(t.Context(), j); err != nil {
		t.Fatal(err)
	}
	return outline.Terms{Outline: *j.Outline, AskedAt: time.Unix(at, 0)}
}

// retryCase is a retry, and whether an approval of the first request may cover it.
type retryCase struct {
	members   string
	isCovered bool
}

func expectRetries(t *testing.T, first string, retries map[string]retryCase) {
	t.Helper()
	shown := termsOf(t, first, firstAsked)
	for name, retry := range retries {
		worse := termsOf(t, retry.members, retried).WorseThan(shown)
		if (worse == "") != retry.isCovered {
			t.Errorf("%s: want covered = %t, got %q", name, retry.isCovered, worse)
		}
	}
}

// swapTerms are those of a swap of USDC for DAI.
type swapTerms struct {
	in, out, deadline int
	to                common.Address
}

func inV2(function string, first, second int, s swapTerms) []byte {
	signature := function + "(uint256,uint256,address[],address,uint256)"
	return devnet.Calldata(signature, first, second, []common.Address{usdc, dai}, s.to, s.deadline)
}

// inUniversalRouter leaves the minimum to a last step, whose argument is only called amount.
func inUniversalRouter(s swapTerms) []byte {
	const swapExactIn, sweep = 0x08, 0x04
	theRouter := common.BigToAddress(big.NewInt(2))
	swap := devnet.Calldata("f(address,uint256,uint256,address[],bool)", theRouter, s.in, 0, []common.Address{usdc, dai}, true)
	payOut := devnet.Calldata("f(address,address,uint256)", dai, s.to, s.out)
	return devnet.Calldata("execute(bytes,bytes[],uint256)", []byte{swapExactIn, sweep}, [][]byte{swap[4:], payOut[4:]}, s.deadline)
}

func inSafeBatch(to common.Address, data []byte, nonce int) string {
	length := common.BigToHash(big.NewInt(int64(len(data))))
	step := slices.Concat([]byte{0}, to[:], make([]byte, common.HashLength), length[:], data)
	const format = `"safe": %q, "safeTx": {"to": %q, "value": "0", "data": %q, "operation": 1, "nonce": "%d"}`
	return fmt.Sprintf(format, wallet, multiSend, devnet.Calldata("multiSend(bytes)", step), nonce)
}

func inOperation(to common.Address, data []byte, nonce int) string {
	const format = `"entryPoint": "0x0000000071727De22E5E9d8BAf0edAc6f37da032", "userOperation": {"sender": %q, "nonce": "%d",
		"callData": "%#x", "callGasLimit": "%[2]d", "verificationGasLimit": "1", "preVerificationGas": "1",
		"maxFeePerGas": "%[2]d", "maxPriorityFeePerGas": "1"}`
	return fmt.Sprintf(format, wallet, nonce, asAccount(to, data))
}

func inTransaction(to common.Address, data []byte, nonce int) string {
	return fmt.Sprintf(`"to": %q, "data": "%#x", "nonce": %d, "gasPrice": %[3]d`, to, data, nonce)
}

func inBatch(to common.Address, data []byte, _ int) string {
	return fmt.Sprintf(`"calls": [{"to": %q, "data": "%#x"}]`, to, data)
}

func TestRetriesOfASwap(t *testing.T) {
	forms := map[string]func(common.Address, []byte, int) string{
		"a transaction": inTransaction, "a batch": inBatch, "a Safe's batch": inSafeBatch, "a user operation": inOperation,
	}
	routers := map[common.Address]func(swapTerms) []byte{
		v2Router: func(s swapTerms) []byte { return inV2("swapExactTokensForTokens", s.in, s.out, s) },
		router:   inUniversalRouter,
	}
	for name, form := range forms {
		for address, encode := range routers {
			t.Run(name+" at "+address.Hex(), func(t *testing.T) {
				retry := func(in, out, deadline int, to common.Address) string {
					return form(address, encode(swapTerms{in: in, out: out, deadline: deadline, to: to}), 8)
				}
				first := form(address, encode(swapTerms{in: 1000, out: 1000, deadline: firstAsked + 60, to: wallet}), 7)
				expectRetries(t, first, map[string]retryCase{
					"a fresh deadline, nonce and fee": {retry(1000, 1000, retried+60, wallet), true},
					"a minimum 1% lower":              {retry(1000, 990, retried+60, wallet), true},
					"a minimum 4% higher":             {retry(1000, 1040, retried+60, wallet), true},
					"a minimum 2% lower":              {retry(1000, 980, retried+60, wallet), false},
					"a larger input":                  {retry(1001, 1000, retried+60, wallet), false},
					"a deadline an hour longer":       {retry(1000, 1000, retried+3660, wallet), false},
					"another recipient":               {retry(1000, 1000, retried+60, thief), false},
				})
			})
		}
	}
}

func TestRetriesOfASwapForAnExactOutput(t *testing.T) {
	swap := func(most, out int) string {
		return inTransaction(v2Router, inV2("swapTokensForExactTokens", out, most, swapTerms{to: wallet, deadline: retried}), 1)
	}
	expectRetries(t, swap(1000, 1000), map[string]retryCase{
		"a maximum 1% higher": {swap(1010, 1000), true},
		"a maximum 20% lower": {swap(800, 1000), true},
		"a maximum 2% higher": {swap(1020, 1000), false},
		"a smaller output":    {swap(1000, 999), false},
	})
}

func TestRetriesOfAPayment(t *testing.T) {
	pay := func(to common.Address, amount int, suffix ...byte) string {
		return inTransaction(usdc, append(devnet.Calldata("transfer(address,uint256)", to, amount), suffix...), 1)
	}
	expectRetries(t, pay(payee, firstAsked), map[string]retryCase{
		"less":                               {pay(payee, 5), true},
		"more, as if the amount were a time": {pay(payee, firstAsked+1), false},
		"another payee":                      {pay(thief, firstAsked), false},
		"bytes after the arguments":          {pay(payee, firstAsked, 1), false},
		"with coin":                          {pay(payee, firstAsked) + `, "value": "1"`, false},
	})
}

func TestRetriesOfALoan(t *testing.T) {
	aave := common.HexToAddress("0x87870Bca3F3fD6335C3F4ce8392D69350B4fA4E2")
	supply := func(amount int) string {
		return inTransaction(aave, devnet.Calldata("supply(address,uint256,address,uint16)", usdc, amount, wallet, uint16(0)), 1)
	}
	expectRetries(t, supply(1000), map[string]retryCase{"the same": {supply(1000), true}, "less collateral": {supply(999), false}})
}

func TestRetriesOfASignedTransfer(t *testing.T) {
	transfer := func(amount, nonce, deadline, owed, validAfter int) string {
		return fmt.Sprintf(`"typedData": {"domain": {"name": "Permit2", "chainId": 1, "verifyingContract": %q},
			"primaryType": "PermitWitnessTransferFrom", "types": {
				"PermitWitnessTransferFrom": [{"name": "permitted", "type": "TokenPermissions"}, {"name": "spender", "type": "address"},
					{"name": "nonce", "type": "uint256"}, {"name": "deadline", "type": "uint256"}, {"name": "terms", "type": "Terms"}],
				"TokenPermissions": [{"name": "token", "type": "address"}, {"name": "amount", "type": "uint256"}],
				"Terms": [{"name": "amount", "type": "uint256"}, {"name": "validAfter", "type": "uint256"}]},
			"message": {"permitted": {"token": %q, "amount": %d}, "spender": %q, "nonce": %d, "deadline": %d,
				"terms": {"amount": %d, "validAfter": %d}}}`, chain.Permit2, usdc, amount, payee, nonce, deadline, owed, validAfter)
	}
	expectRetries(t, transfer(1000, 1, firstAsked+60, 500, firstAsked-600), map[string]retryCase{
		"a fresh nonce and times":         {transfer(1000, 2, retried+60, 500, retried-600), true},
		"less":                            {transfer(900, 2, retried+60, 500, retried-600), true},
		"more":                            {transfer(1001, 2, retried+60, 500, retried-600), false},
		"a deadline of zero":              {transfer(1000, 2, 0, 500, retried-600), false},
		"a smaller amount in the witness": {transfer(1000, 2, retried+60, 1, retried-600), false},
	})
	expectRetries(t, transfer(1000, 1, firstAsked+9000, 500, firstAsked+8000), map[string]retryCase{
		"valid at once, not later": {transfer(1000, 2, firstAsked+9000, 500, 0), false},
	})
}
