package submit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// trialGas is ample for a reveal, which asks the oracle a question.
const trialGas = 5_000_000

// notPlain is kept out of a symbol, which is printed among lines that are pasted into a shell.
var notPlain = regexp.MustCompile(`\W`)

// terms are what the registry asks of a submission.
type terms struct {
	token    verdict.Token
	bond     verdict.Amount
	oracle   common.Address
	siblings []common.Hash // of the target's slot, in a sparse tree
}

// confirm makes sure that the submission can be taken to its end before any of it is paid for.
func (r *run) confirm(ctx context.Context) (t terms, err error) {
	registry := r.plan.Registry
	token, oracle, bond := chain.NewQuery(registry, "bondToken()"), chain.NewQuery(registry, "realityETH()"), chain.NewQuery(registry, "minBond()")
	answers, err := r.state.Ask(ctx, token, oracle, bond)
	if err != nil {
		return t, err
	}
	least, hasBond := answers[bond].Number()
	asset := verdict.Asset(answers[token].Address())
	t.bond, t.oracle = verdict.NewAmount(least), answers[oracle].Address()
	if !hasBond || asset == verdict.Native || t.oracle == (common.Address{}) {
		return t, unconfirmed(registry, "it does not name its bond token, least bond and oracle")
	}
	tokens, err := r.state.Tokens(ctx, asset)
	if err != nil {
		return t, err
	}
	t.token = tokens[asset].Token
	t.token.Symbol = notPlain.ReplaceAllString(t.token.Symbol, "")

	for _, c := range []call{r.commitCall(common.Hash{}), r.revealCall(), r.finalizeCall(nil)} {
		if err := r.confirmFunction(ctx, c); err != nil {
			return t, err
		}
	}
	if !r.sparse() {
		return t, nil
	}
	var leaf common.Hash
	if leaf, t.siblings, err = r.Registry.Proof(ctx, r.state, r.Target); leaf != (common.Hash{}) {
		return t, errors.New("the registry attests another descriptor for this contract, and holds only one: that must be revoked first")
	}
	return t, err
}

func unconfirmed(contract common.Address, why string) error {
	return fmt.Errorf("the submission calls of %s cannot be confirmed, so nothing is prepared: %s", contract, why)
}

// confirmFunction looks for a function in a contract's code, or in that behind its proxy.
func (r *run) confirmFunction(ctx context.Context, c call) error {
	found, err := r.state.Identify(ctx, c.to)
	if err != nil {
		return err
	}
	holder := c.to
	if found.Proxy != nil {
		holder = found.Proxy.Implementation
	}
	account, err := r.state.Account(ctx, holder)
	if err == nil && !bytes.Contains(account.Code, append([]byte{byte(vm.PUSH4)}, chain.Selector(c.signature())...)) {
		return unconfirmed(c.to, "it has no function "+c.signature())
	}
	return err
}

// confirmCommit tries a commit. Its id shows that the contract reads the arguments as they are meant.
func (r *run) confirmCommit(ctx context.Context) error {
	commit := r.commitCall(r.MetadataHash)
	id, err := r.try(ctx, commit)
	switch {
	case err != nil:
		return err
	case id == nil:
		return unconfirmed(commit.to, "it turns down a commit; it may be paused")
	case !bytes.Equal(id, r.commitmentID(r.MetadataHash, uint64(r.state.Head.Time)).Bytes()):
		return unconfirmed(commit.to, "it answers a commit with an id of an unknown form")
	case !r.sponsored():
		return nil
	}
	// A sponsor does not say which registry it serves, but cannot commit once that one is broken.
	broken := chain.Overrides{r.plan.Registry: {Code: &hexutil.Bytes{byte(vm.INVALID)}}}
	trial := &chain.Call{Method: "eth_call", Params: []any{r.trial(commit).Args(), r.state.Param(), broken}, Result: new(hexutil.Bytes), Executes: true}
	if err = r.state.Batch(ctx, trial); err == nil && trial.Failed == nil {
		return unconfirmed(r.Sponsor, "it is the sponsor of another registry")
	}
	return err
}

func (r *run) trial(c call) chain.Query {
	return chain.QueryOf(c.to, c.data()).From(r.From).WithGas(trialGas)
}

// try runs a call without sending it. The answer is nil if it fails.
func (r *run) try(ctx context.Context, c call) (chain.Answer, error) {
	answers, err := r.state.Ask(ctx, r.trial(c))
	return answers[r.trial(c)], err
}

func (r *run) amount(ctx context.Context, query chain.Query) (verdict.Amount, error) {
	answers, err := r.state.Ask(ctx, query)
	n, _ := answers[query].Number()
	return verdict.NewAmount(n), err
}

func (r *run) balance(ctx context.Context, holder common.Address) (verdict.Amount, error) {
	return r.amount(ctx, chain.NewQuery(r.terms.token.Asset.Address(), "balanceOf(address)", chain.AddressWord(holder)))
}

func (r *run) canPay(ctx context.Context) error {
	held, err := r.balance(ctx, r.attester())
	if err != nil || held.Cmp(r.terms.bond) >= 0 {
		return err
	}
	fix := "get the token, or use --sponsored"
	if r.sponsored() {
		fix = "try later, or pay the bond yourself"
	}
	token := r.terms.token
	return fmt.Errorf("the bond is %s (token %s), and %s has %s: %s", token.Quantity(r.terms.bond), token.Asset.Address(), r.attester(), token.Quantity(held), fix)
}
