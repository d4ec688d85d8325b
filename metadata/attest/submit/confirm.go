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

// notPlain matches what is kept out of a token's symbol, which is printed among lines that are pasted into a shell.
var notPlain = regexp.MustCompile(`\W`)

// terms are what the registry asks of a submission.
type terms struct {
	token    verdict.Token
	bond     verdict.Amount
	oracle   common.Address
	siblings []common.Hash // of the target's slot, in a sparse tree
}

// confirm makes sure that the submission can be taken to its end before any of it is paid for.
func (p *planner) confirm(ctx context.Context) (terms, error) {
	asked, err := p.readTerms(ctx)
	if err != nil {
		return asked, err
	}
	for _, needed := range []call{p.commitCall(common.Hash{}), p.revealCall(), p.finalizeCall(nil)} {
		if err := p.confirmFunction(ctx, needed); err != nil {
			return asked, err
		}
	}
	if !p.hasSparseTree() {
		return asked, nil
	}
	leaf, siblings, err := p.Registry.Proof(ctx, p.state, p.Target)
	asked.siblings = siblings
	if leaf != (common.Hash{}) {
		return asked, errors.New("the registry attests another descriptor for this contract, and holds only one: " +
			"that must be revoked first")
	}
	return asked, err
}

// readTerms asks the registry for its bond, the bond's token and its oracle.
func (p *planner) readTerms(ctx context.Context) (terms, error) {
	registry := p.plan.Registry
	token := chain.NewQuery(registry, "bondToken()")
	oracle := chain.NewQuery(registry, "realityETH()")
	bond := chain.NewQuery(registry, "minBond()")
	answers, err := p.state.Ask(ctx, token, oracle, bond)
	if err != nil {
		return terms{}, err
	}
	minBond, hasBond := answers[bond].Number()
	asset := verdict.Asset(answers[token].Address())
	asked := terms{bond: verdict.NewAmount(minBond), oracle: answers[oracle].Address()}
	if !hasBond || asset == verdict.Native || asked.oracle == (common.Address{}) {
		return asked, unconfirmed(registry, "it does not name its bond token, least bond and oracle")
	}
	tokens, err := p.state.Tokens(ctx, asset)
	if err != nil {
		return asked, err
	}
	asked.token = tokens[asset].Token
	asked.token.Symbol = notPlain.ReplaceAllString(asked.token.Symbol, "")
	return asked, nil
}

func unconfirmed(contract common.Address, why string) error {
	return fmt.Errorf("the submission calls of %s cannot be confirmed, so nothing is prepared: %s", contract, why)
}

// confirmFunction looks for a function in a contract's code, or in that behind its proxy.
func (p *planner) confirmFunction(ctx context.Context, needed call) error {
	found, err := p.state.Identify(ctx, needed.to)
	if err != nil {
		return err
	}
	holder := needed.to
	if found.Proxy != nil {
		holder = found.Proxy.Implementation
	}
	account, err := p.state.Account(ctx, holder)
	if err != nil {
		return err
	}
	// A dispatcher pushes the selector of each of its functions.
	pushSelector := append([]byte{byte(vm.PUSH4)}, chain.Selector(needed.signature())...)
	if !bytes.Contains(account.Code, pushSelector) {
		return unconfirmed(needed.to, "it has no function "+needed.signature())
	}
	return nil
}

// confirmCommit tries a commit. Its id shows that the contract reads the arguments as they are meant.
func (p *planner) confirmCommit(ctx context.Context) error {
	commit := p.commitCall(p.MetadataHash)
	id, err := p.try(ctx, commit)
	switch {
	case err != nil:
		return err
	case id == nil:
		return unconfirmed(commit.to, "it turns down a commit; it may be paused")
	case !bytes.Equal(id, p.commitmentID(p.MetadataHash, uint64(p.state.Head.Time)).Bytes()):
		return unconfirmed(commit.to, "it answers a commit with an id of an unknown form")
	case !p.isSponsored():
		return nil
	}
	return p.confirmSponsor(ctx, commit)
}

// confirmSponsor checks that the sponsor serves this registry. A sponsor does
// not say which one it serves, but it cannot commit once that one is broken.
func (p *planner) confirmSponsor(ctx context.Context, commit call) error {
	broken := chain.Overrides{p.plan.Registry: {Code: &hexutil.Bytes{byte(vm.INVALID)}}}
	trial := &chain.Call{
		Method:   "eth_call",
		Params:   []any{p.trial(commit).Args(), p.state.Param(), broken},
		Result:   new(hexutil.Bytes),
		Executes: true,
	}
	if err := p.state.Batch(ctx, trial); err != nil {
		return err
	}
	if trial.Failed == nil {
		return unconfirmed(p.Sponsor, "it is the sponsor of another registry")
	}
	return nil
}

func (p *planner) trial(c call) chain.Query {
	return chain.QueryOf(c.to, c.data()).From(p.From).WithGas(trialGas)
}

// try runs a call without sending it. The answer is nil if it fails.
func (p *planner) try(ctx context.Context, c call) (chain.Answer, error) {
	answers, err := p.state.Ask(ctx, p.trial(c))
	return answers[p.trial(c)], err
}
