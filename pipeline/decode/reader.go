package decode

import (
	"context"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxTargets bounds the contracts that one request can make us look up.
const maxTargets = 250

// reader reads one request. After its first failure it asks the chain nothing
// more and reads on without it, so that a verdict can still show what it has.
type reader struct {
	ctx context.Context
	err error
	job *job.Job
	*job.Meaning

	wallet   common.Address // zero when it is unknown
	network  *chain.Network
	state    *chain.State // nil when there is no chain to ask
	policy   *policy.Policy
	catalog  *catalog.Catalog
	attester *attest.Checker // nil where no attestation is read
	waited   time.Duration   // for attestations

	identified  map[common.Address]verdict.Account
	whole       frame     // the call that is being read, or the multicall or route of which that is a step
	leftovers   leftovers // of the multicall that is being read
	signedDepth int       // how many signed Safe transactions the call that is being read is inside
	count       int       // of the calls read
	depth       int
}

func (r *reader) fail(err error) {
	if err != nil && r.err == nil {
		r.err, r.state = err, nil
	}
}

// enter counts a call against the limits. If it is within them, leave must follow.
func (r *reader) enter() bool {
	// The wrappers are not among the calls that a request may have.
	if r.count++; r.count > request.MaxCalls+request.MaxDepth {
		r.fail(fmt.Errorf("it has more than the limit of %d calls", request.MaxCalls))
		return false
	}
	if r.depth >= request.MaxDepth {
		r.fail(fmt.Errorf("its calls are nested deeper than the limit of %d levels", request.MaxDepth))
		return false
	}
	r.depth++
	return true
}

func (r *reader) leave() { r.depth-- }

func (r *reader) read(reads chain.Reads) chain.Values {
	if r.state == nil {
		return chain.Values{}
	}
	values, err := r.state.Read(r.ctx, reads)
	r.fail(err)
	return values
}

func (r *reader) ask(contract common.Address, signature string, arguments ...chain.Argument) chain.Answer {
	return r.answer(chain.NewQuery(contract, signature, arguments...))
}

func (r *reader) answer(query chain.Query) chain.Answer {
	return r.read(chain.Reads{Queries: []chain.Query{query}}).Answers[query]
}

// identify gives an account of no kind when there is no chain to ask.
func (r *reader) identify(address common.Address) verdict.Account {
	account, ok := r.identified[address]
	if ok {
		return account
	}
	if len(r.identified) >= maxTargets {
		r.fail(fmt.Errorf("it calls more than the limit of %d different contracts", maxTargets))
	}
	if r.state == nil {
		return verdict.Account{Address: address}
	}
	account, err := r.state.Identify(r.ctx, address)
	if r.fail(err); err != nil {
		return verdict.Account{Address: address}
	}
	if r.job.Accounts == nil {
		r.job.Accounts = map[common.Address]verdict.Account{}
	}
	r.identified[address], r.job.Accounts[address] = account, account
	if account.CodeHash != nil {
		r.job.Depend(address, [4]byte{}).Code = account.Code()
	}
	return account
}

// token describes the token at an address. The zero address is the coin.
func (r *reader) token(address common.Address) chain.TokenInfo {
	asset := verdict.Asset(address)
	if r.state != nil {
		tokens, err := r.state.Tokens(r.ctx, asset)
		if r.fail(err); err == nil {
			return tokens[asset]
		}
	}
	if asset == verdict.Native {
		return chain.TokenInfo{Token: r.network.NativeToken()}
	}
	listed := r.network.Canonical(address)
	return chain.TokenInfo{Token: verdict.Token{Asset: asset, Symbol: listed.Symbol, Decimals: listed.Decimals}}
}

func (r *reader) coins(amount verdict.Amount) string { return r.network.NativeToken().Quantity(amount) }

func (r *reader) name(address common.Address) string {
	return verdict.Named(r.policy.Name(r.network, address), address)
}

func amountOf(v abi.Value) verdict.Amount { return verdict.NewAmount(v.Big()) }

func (r *reader) transfer(token verdict.Token, from, to common.Address, amount verdict.Amount) {
	r.Transfers = append(r.Transfers, verdict.Transfer{Token: token, From: from, To: to, Amount: amount})
}

// grant adds an approval, and returns it for the caller to mark.
func (r *reader) grant(kind verdict.ApprovalKind, owner common.Address, token verdict.Token, spender common.Address, amount verdict.Amount) *job.Grant {
	approval := verdict.Approval{Token: token, Kind: kind, Spender: spender, Amount: amount}
	approval.Unlimited = r.token(token.Asset.Address()).Unlimited(approval)
	r.Grants = append(r.Grants, job.Grant{Owner: owner, Approval: approval})
	return &r.Grants[len(r.Grants)-1]
}

func (r *reader) credit(payer, to common.Address) {
	r.Credits = append(r.Credits, job.Credit{Payer: payer, To: to})
}
