package demo

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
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

// call is a transaction, and the story's words for it.
type call struct {
	To    common.Address
	Data  hexutil.Bytes
	Event string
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
		{Event: "Pay the supplier's invoice", To: usdc, Data: transfer(supplier, dollars(900))},
		{Event: "Pay again, to the address in the wallet's history", To: usdc, Data: transfer(lookAlike, dollars(100))},
		{Event: "A web page says to verify the wallet", To: usdc, Data: devnet.Calldata("approve(address,uint256)", thief, abi.MaxUint256)},
		{Event: "Claim a free airdrop", To: drainer, Data: devnet.Calldata("claimAirdrop()")},
		{Event: "Pay one more invoice today", To: usdc, Data: transfer(supplier, dollars(400))},
	}
}

func (env *environment) play(ctx context.Context) error {
	fmt.Fprintln(env.out, "A wallet holds 5000 USDC on a local geth node. Its agent has no key, only the URL of clearwatch-signer.")
	requests := agentRequests()
	for _, c := range requests {
		if err := env.send(ctx, c); err != nil {
			return err
		}
	}
	if err := env.approveAndRetry(ctx, requests[len(requests)-1]); err != nil {
		return err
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

// send has the agent send a transaction as it would to any wallet, and tells what the guard made of it.
func (env *environment) send(ctx context.Context, c call) error {
	var hash common.Hash
	err := env.agent.CallContext(ctx, &hash, "eth_sendTransaction", map[string]any{"to": c.To, "data": c.Data})
	refusal, isRefused := errors.AsType[rpc.Error](err)
	isStopped := isRefused && refusal.ErrorCode() == jsonrpc.Rejected
	if err != nil && !isStopped {
		return err
	}
	if !isStopped {
		env.node.Mine()
	}
	v, err := env.newestVerdict(ctx)
	if err != nil {
		return err
	}
	env.narrate(c.Event, strings.ToUpper(string(v.Decision)), v)
	return nil
}

// approveAndRetry has the operator approve the request that was last stopped, which the agent then sends again.
func (env *environment) approveAndRetry(ctx context.Context, stopped call) error {
	review, err := env.newestVerdict(ctx)
	if err != nil {
		return err
	}
	if _, err := env.operator.Settle(ctx, review.ID, true); err != nil {
		return err
	}
	stopped.Event = "The operator approves that, and the agent tries again"
	return env.send(ctx, stopped)
}

// newestVerdict returns the verdict on the signer's last question.
func (env *environment) newestVerdict(ctx context.Context) (*verdict.Verdict, error) {
	query := url.Values{"source": {string(verdict.Intent)}, "limit": {"1"}}
	page, err := fetch[verdict.Page[verdict.Verdict]](ctx, env, "/v1/verdicts", query)
	if err != nil {
		return nil, err
	}
	if len(page.Items) == 0 {
		return nil, errors.New("the signer has asked about nothing")
	}
	return &page.Items[0], nil
}

// A verdict gives every address in full. Here they are cut to fit the screen.
var longAddress = regexp.MustCompile(`(0x[0-9a-fA-F]{6})[0-9a-fA-F]{28}([0-9a-fA-F]{6})`)

var endOfClause = regexp.MustCompile(`;|\.( |$)`)

func (env *environment) narrate(event, outcome string, v *verdict.Verdict) {
	const indent = "\n          "
	story := fmt.Sprintf("\n> %s\n  %-8s%s", event, outcome, v.Summary)
	if v.Decision != verdict.Safe && len(v.Findings) > 0 {
		// The first clause says what would happen. The story leaves out the rest.
		story += indent + endOfClause.Split(v.Findings[0].Message, 2)[0] + "."
	}
	fmt.Fprintln(env.out, longAddress.ReplaceAllString(story, "$1…$2"))
}
