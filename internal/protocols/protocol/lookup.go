package protocol

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxTargets bounds the contracts that one request can make us look up.
const maxTargets = 250

// Lookup answers questions about the block that a request is judged on. After its first failure
// it asks the chain nothing more and gives empty answers, so that a verdict can still show what it has.
type Lookup struct {
	Context context.Context
	Network *chain.Network
	Policy  *policy.Policy
	State   *chain.State // nil when there is no chain to ask
	// Job is told of each contract that is identified.
	Job *job.Job

	err        error
	identified map[common.Address]verdict.Account
}

// Fail notes an error that makes the reading incomplete. It does nothing for nil.
func (l *Lookup) Fail(err error) {
	if err != nil && l.err == nil {
		l.err = err
		l.State = nil
	}
}

// Err returns the first failure.
func (l *Lookup) Err() error { return l.err }

// Fetch reads from the chain in one round trip.
func (l *Lookup) Fetch(reads chain.Reads) chain.Values {
	if l.State == nil {
		return chain.Values{}
	}
	values, err := l.State.Read(l.Context, reads)
	l.Fail(err)
	return values
}

// Ask calls a view function.
func (l *Lookup) Ask(contract common.Address, signature string, arguments ...chain.Argument) chain.Answer {
	return l.Answer(chain.NewQuery(contract, signature, arguments...))
}

// Answer puts a query to its contract.
func (l *Lookup) Answer(query chain.Query) chain.Answer {
	return l.Fetch(chain.Reads{Queries: []chain.Query{query}}).Answers[query]
}

// Identify says what an address is. It gives an account of no kind when there is no chain to ask.
func (l *Lookup) Identify(address common.Address) verdict.Account {
	if account, isKnown := l.identified[address]; isKnown {
		return account
	}
	if len(l.identified) >= maxTargets {
		l.Fail(fmt.Errorf("it calls more than the limit of %d different contracts", maxTargets))
	}
	if l.State == nil {
		return verdict.Account{Address: address}
	}
	account, err := l.State.Identify(l.Context, address)
	if err != nil {
		l.Fail(err)
		return verdict.Account{Address: address}
	}
	if l.identified == nil {
		l.identified = map[common.Address]verdict.Account{}
	}
	l.identified[address] = account
	l.Job.Identify(account)
	return account
}

// Token describes the token at an address. The zero address is the coin.
func (l *Lookup) Token(address common.Address) verdict.Token { return l.tokenInfo(address).Token }

func (l *Lookup) tokenInfo(address common.Address) chain.TokenInfo {
	asset := verdict.Asset(address)
	if l.State != nil {
		described, err := l.State.Tokens(l.Context, asset)
		if err == nil {
			return described[asset]
		}
		l.Fail(err)
	}
	if asset == verdict.Native {
		return chain.TokenInfo{Token: l.Network.NativeToken()}
	}
	listed := l.Network.Canonical(address)
	return chain.TokenInfo{Token: verdict.Token{Asset: asset, Symbol: listed.Symbol, Decimals: listed.Decimals}}
}

// IsUnlisted reports whether a token's code could be anyone's.
func (l *Lookup) IsUnlisted(asset verdict.Asset) bool {
	return asset.IsToken() && !l.Network.IsListedToken(asset) && !l.Policy.IsListed(l.Network.ID, asset.Address())
}

// IsWallet reports whether an address is one of the operator's wallets or Safes.
func (l *Lookup) IsWallet(address common.Address) bool {
	return l.Policy.HasWallet(l.Network.ID, address)
}

// IsTrusted reports whether the operator has listed an address as trusted.
func (l *Lookup) IsTrusted(address common.Address) bool {
	return l.Policy.Trusted.Has(l.Network.ID, address)
}

// Name shows an address in full, after its name if it has one that no stranger chose.
func (l *Lookup) Name(address common.Address) string {
	return verdict.Named(l.Policy.Name(l.Network, address), address)
}

// Coins puts an amount of the chain's coin into words.
func (l *Lookup) Coins(amount verdict.Amount) string { return l.Network.NativeToken().Quantity(amount) }
