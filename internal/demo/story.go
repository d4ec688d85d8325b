package demo

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	usdc     = devnet.At("Token")
	weth     = devnet.At("Wrapped")
	drainer  = devnet.At("Drainer")
	supplier = devnet.NewAccount("supplier").Address
	thief    = devnet.NewAccount("thief").Address
)

// call is a request to the guard.
type call struct {
	To   common.Address `json:"to"`
	Data hexutil.Bytes  `json:"data"`
	Note string         `json:"note"`

	Expect json.RawMessage `json:"expect,omitempty"`
}

func dollars(n int64) *big.Int { return devnet.Units(n, 6) }

// prepare does what happened before the guard was installed.
func prepare(ctx context.Context, node *devnet.Node) (*devnet.Safe, error) {
	for _, c := range []call{
		{To: usdc, Data: devnet.Calldata("describe(string,uint8)", "USDC", uint8(6))},
		{To: usdc, Data: devnet.Calldata("mint(address,uint256)", devnet.Wallet.Address, dollars(5000))},
		{To: usdc, Data: devnet.Calldata("approve(address,uint256)", drainer, abi.MaxUint256)},
		{To: drainer, Data: devnet.Calldata("aim(address)", usdc)},
	} {
		if _, err := node.Send(ctx, devnet.Wallet, c.To, nil, c.Data); err != nil {
			return nil, err
		}
	}
	return node.NewSafe(ctx, devnet.NewAccount("first owner"), devnet.NewAccount("second owner"))
}

func agentRequests() []call {
	transfer := func(to common.Address, amount *big.Int) []byte {
		return devnet.Calldata("transfer(address,uint256)", to, amount)
	}
	lookAlike := thief
	copy(lookAlike[:2], supplier[:2])
	copy(lookAlike[18:], supplier[18:])
	return []call{
		{Note: "Pay the supplier's invoice", To: usdc, Data: transfer(supplier, dollars(900))},
		{Note: "Pay again, to the address in the wallet's history", To: usdc, Data: transfer(lookAlike, dollars(100))},
		{
			Note: "Pay 40 USDC, counted with 18 decimals", To: usdc, Data: transfer(supplier, devnet.Units(40, 18)),
			Expect: fmt.Appendf(nil, `{"out": [{"asset": %q, "max": "40"}]}`, usdc),
		},
		{Note: "A web page says to verify the wallet", To: usdc, Data: devnet.Calldata("approve(address,uint256)", thief, abi.MaxUint256)},
		{Note: "Claim a free airdrop", To: drainer, Data: devnet.Calldata("claimAirdrop()")},
		{Note: "Pay one more invoice today", To: usdc, Data: transfer(supplier, dollars(400))},
	}
}

func (env *environment) play(ctx context.Context) error {
	fmt.Fprintln(env.out, "An agent holds 5000 USDC on a local geth node, and asks clearwatch before it signs.")
	for _, c := range agentRequests() {
		if err := env.ask(ctx, c); err != nil {
			return err
		}
	}
	if err := errors.Join(env.stealKey(ctx), env.attackSafe(ctx)); err != nil {
		return err
	}
	audit, err := fetch[store.Audit](ctx, env, "/v1/audit", nil)
	if err != nil || !audit.Valid {
		return errors.Join(fmt.Errorf("the audit failed: %s", audit.Problem), err)
	}
	fmt.Fprintf(env.out, "\nThe audit finds %d verdicts, each chained to the last and signed by %s…\n", audit.Verdicts, audit.Signer[:20])
	return nil
}

// ask does what an agent should: it signs only what a genuine verdict authorises.
func (env *environment) ask(ctx context.Context, c call) error {
	request, err := json.Marshal(c)
	if err != nil {
		return err
	}
	sealed, err := env.agent.Check(ctx, request)
	if err != nil {
		return err
	}
	doc, err := proof.Open(sealed, proof.Expect{DID: env.did})
	if err != nil {
		return err
	}
	env.narrate(c.Note, strings.ToUpper(string(doc.Verdict.Decision)), doc.Verdict)
	if doc.Verdict.Authorises {
		_, err = env.node.Send(ctx, devnet.Wallet, c.To, nil, c.Data)
	}
	return err
}

// A verdict gives every address in full. Here they are cut to fit the screen.
var longAddress = regexp.MustCompile(`(0x[0-9a-fA-F]{6})[0-9a-fA-F]{28}([0-9a-fA-F]{6})`)

var endOfClause = regexp.MustCompile(`;|\.( |$)`)

func (env *environment) narrate(event, outcome string, v *verdict.Verdict) {
	const indent = "\n          "
	story := fmt.Sprintf("\n> %s\n  %-8s%s", event, outcome, v.Summary)
	if len(v.Findings) > 0 {
		// The first clause says what would happen. The story leaves out the rest.
		story += indent + endOfClause.Split(v.Findings[0].Message, 2)[0] + "."
	}
	fmt.Fprintln(env.out, longAddress.ReplaceAllString(story, "$1…$2"))
}
