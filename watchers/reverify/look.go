package reverify

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// relianceLifetime is how long a request keeps its contracts on the list.
	relianceLifetime = 7 * 24 * time.Hour
	lookTimeout      = 15 * time.Second
	// hangThreshold tells a registry that hangs from one that fails at once.
	hangThreshold = 5 * time.Second
)

// observation is a site as it is now.
type observation struct {
	job.Dependency
	account verdict.Account
	// descriptors has the compiled form of each of the Files, in their order.
	descriptors []*metadata.Descriptor
	// gone has the users who rely on the site no more.
	gone []store.User
}

// hasLeft reports whether a user relies on the site no more. One that has made a request since the look has not left.
func (o observation) hasLeft(user store.User) bool {
	return slices.ContainsFunc(o.gone, func(gone store.User) bool { return gone.Wallet == user.Wallet && gone.At.Equal(user.At) })
}

// configured lists the trusted addresses and the tokens with limits.
func (v *Verifier) configured(chainID uint64) (addresses []common.Address) {
	current := v.Policy.Load()
	isInUse := slices.Contains(v.InUse, chainID)
	for _, party := range current.TrustedByAny() {
		namesNoChain := len(party.Chains) == 0
		if slices.Contains(party.Chains, chainID) || (namesNoChain && isInUse) {
			addresses = append(addresses, party.Address)
		}
	}
	for _, limit := range current.Limits {
		if limit.ChainID == chainID && limit.Asset != verdict.Native && isInUse {
			addresses = append(addresses, limit.Asset.Address())
		}
	}
	return addresses
}

// reliedOn returns the sites of a chain that have users, or that the config names.
func (v *Verifier) reliedOn(network *chain.Network) ([]store.Reliance, error) {
	list, err := v.Store.Reliances(network.ID)
	configured := v.configured(network.ID)
	list = slices.DeleteFunc(list, func(r store.Reliance) bool { return len(r.Users) == 0 && !slices.Contains(configured, r.Contract) })
	for _, address := range configured {
		site := store.Site{ChainID: network.ID, Contract: address}
		if !slices.ContainsFunc(list, func(r store.Reliance) bool { return r.Site == site }) {
			list = append(list, store.Reliance{Site: site})
		}
	}
	return list, err
}

// look reads a site's code and checks its descriptors. It is hurried if a registry has been found to hang.
func (v *Verifier) look(ctx context.Context, state *chain.State, known store.Reliance, hurried bool) (seen observation, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	seen.Contract = known.Contract
	seen.Selector = known.Selector
	seen.gone, err = lapsedUsers(ctx, state, known, v.Clock.Now())
	if err != nil {
		return seen, err
	}
	isDiamondFunction := known.Selector != [4]byte{}
	if isDiamondFunction {
		query := chain.FacetQuery(known.Contract, known.Selector)
		answers, err := state.Ask(ctx, query)
		seen.Code.Implementation = answers[query].Address()
		return seen, err
	}
	if known.Contract != (common.Address{}) {
		seen.account, err = state.Identify(ctx, known.Contract)
		if err != nil {
			return seen, err
		}
		seen.Code = seen.account.Code()
	}
	for _, question := range v.questions(state.Network.ID, seen.account, known.Files) {
		question.State = state
		question.BestEffort = hurried
		question.Contract, err = throughFacet(ctx, state, seen.account, question.Descriptor)
		if err != nil {
			return seen, err
		}
		earlier := findFile(known.Files, question.Descriptor.ID).Attestation
		if earlier.By == verdict.KaiSign && earlier.UID != (common.Hash{}) {
			question.Known = []common.Hash{earlier.UID}
		}
		seen.Files = append(seen.Files, v.Attester.Check(ctx, question))
		seen.descriptors = append(seen.descriptors, question.Descriptor)
	}
	return seen, nil
}

// throughFacet makes a diamond a proxy of the facet that a file names, as it is for a request.
func throughFacet(ctx context.Context, state *chain.State, account verdict.Account, file *metadata.Descriptor) (verdict.Account, error) {
	names := func(address common.Address) bool {
		return slices.Contains(file.Deployments, metadata.Deployment{ChainID: state.Network.ID, Address: address})
	}
	if account.Proxy != nil || names(account.Address) {
		return account, nil
	}
	var queries []chain.Query
	for _, format := range file.Formats {
		if format.Function != nil {
			queries = append(queries, chain.FacetQuery(account.Address, format.Function.Selector))
		}
	}
	answers, err := state.Ask(ctx, queries...)
	if i := slices.IndexFunc(queries, func(q chain.Query) bool { return names(answers[q].Address()) }); i >= 0 {
		account.Proxy = &verdict.Proxy{Pattern: verdict.Diamond, Implementation: answers[queries[i]].Address()}
	}
	return account, err
}

// questions are about the files that name a contract or its implementation, and those that a request found in another way.
func (v *Verifier) questions(chainID uint64, account verdict.Account, used []verdict.Descriptor) (list []attest.Question) {
	add := func(borrowed bool, descriptors ...*metadata.Descriptor) {
		for _, d := range descriptors {
			if !slices.ContainsFunc(list, func(q attest.Question) bool { return q.Descriptor == d }) {
				list = append(list, attest.Question{Descriptor: d, Borrowed: borrowed})
			}
		}
	}
	local, registry := v.Catalog.Libraries()
	naming := func(address common.Address) []*metadata.Descriptor {
		return slices.Concat(local.Contract(chainID, address), registry.Contract(chainID, address))
	}
	add(false, naming(account.Address)...)
	if proxy := account.Proxy; proxy != nil {
		current := v.Policy.Load()
		isBorrowed := !current.HasWallet(chainID, account.Address) && !current.TrustedByAny().Has(chainID, account.Address)
		add(isBorrowed, naming(proxy.Implementation)...)
	}
	for _, file := range used {
		for _, d := range slices.Concat(local.Descriptors(), registry.Descriptors()) {
			if d.ID == file.ID {
				add(file.Borrowed, d)
			}
		}
	}
	return list
}

// lapsedUsers returns the users whose last request is long past, and who have no allowance left with the contract.
func lapsedUsers(ctx context.Context, state *chain.State, known store.Reliance, now time.Time) (gone []store.User, _ error) {
	for _, user := range known.Users {
		if now.Sub(user.At) < relianceLifetime {
			continue
		}
		var queries []chain.Query
		for _, right := range user.Rights {
			approval := verdict.Approval{Token: verdict.Token{Asset: right.Asset}, Kind: right.Kind, Spender: known.Contract}
			queries = append(queries, chain.RightQuery(user.Wallet, approval))
		}
		answers, err := state.Ask(ctx, queries...)
		if err != nil {
			return nil, err
		}
		hasAllowance := slices.ContainsFunc(queries, func(query chain.Query) bool {
			amount, _ := answers[query].Number()
			return amount.Sign() > 0
		})
		if !hasAllowance {
			gone = append(gone, user)
		}
	}
	return gone, nil
}

// findFile gives an empty descriptor if there is none.
func findFile(files []verdict.Descriptor, id string) verdict.Descriptor {
	if i := slices.IndexFunc(files, func(file verdict.Descriptor) bool { return file.ID == id }); i >= 0 {
		return files[i]
	}
	return verdict.Descriptor{}
}
