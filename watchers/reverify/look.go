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
	// recent is how long a request keeps its contracts on the list.
	recent   = 7 * 24 * time.Hour
	lookTime = 15 * time.Second
	// hangTime tells a registry that hangs from one that fails at once.
	hangTime = 5 * time.Second
)

// sighting is a site as it is now.
type sighting struct {
	job.Dependency
	account     verdict.Account
	descriptors []*metadata.Descriptor // of the Files, in their order
	gone        []store.User           // who rely on it no more
}

// configured lists the trusted addresses and the tokens with limits.
func (v *Verifier) configured(chainID uint64) (addresses []common.Address) {
	current := v.Policy.Load()
	for _, party := range current.Trusted {
		if slices.Contains(party.Chains, chainID) || len(party.Chains) == 0 && slices.Contains(v.InUse, chainID) {
			addresses = append(addresses, party.Address)
		}
	}
	for _, limit := range current.Limits {
		if limit.ChainID == chainID && limit.Asset != verdict.Native && slices.Contains(v.InUse, chainID) {
			addresses = append(addresses, limit.Asset.Address())
		}
	}
	return addresses
}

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

func (v *Verifier) look(ctx context.Context, state *chain.State, known store.Reliance, hurried bool) (s sighting, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	s.Contract, s.Selector = known.Contract, known.Selector
	if s.gone, err = lapsed(ctx, state, known); err != nil {
		return s, err
	}
	if known.Selector != [4]byte{} {
		query := chain.FacetQuery(known.Contract, known.Selector)
		answers, err := state.Ask(ctx, query)
		s.Code.Implementation = answers[query].Address()
		return s, err
	}
	if known.Contract != (common.Address{}) {
		if s.account, err = state.Identify(ctx, known.Contract); err != nil {
			return s, err
		}
		s.Code = s.account.Code()
	}
	for _, q := range v.questions(state.Network.ID, s.account, known.Files) {
		q.State, q.Hurried = state, hurried
		if q.Contract, err = throughFacet(ctx, state, s.account, q.Descriptor); err != nil {
			return s, err
		}
		if was := find(known.Files, q.Descriptor.ID).Attestation; was.By == verdict.KaiSign && was.UID != (common.Hash{}) {
			q.Known = []common.Hash{was.UID}
		}
		s.Files, s.descriptors = append(s.Files, v.Attester.Check(ctx, q)), append(s.descriptors, q.Descriptor)
	}
	return s, nil
}

// throughFacet makes a diamond a proxy of the facet that a file names, as it is for a request.
func throughFacet(ctx context.Context, state *chain.State, account verdict.Account, d *metadata.Descriptor) (verdict.Account, error) {
	names := func(address common.Address) bool {
		return slices.Contains(d.Deployments, metadata.Deployment{ChainID: state.Network.ID, Address: address})
	}
	if account.Proxy != nil || names(account.Address) {
		return account, nil
	}
	var queries []chain.Query
	for _, format := range d.Formats {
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
	add(false, slices.Concat(local.Contract(chainID, account.Address), registry.Contract(chainID, account.Address))...)
	if proxy := account.Proxy; proxy != nil {
		add(!v.Policy.Load().Lists(chainID, account.Address), slices.Concat(local.Contract(chainID, proxy.Implementation), registry.Contract(chainID, proxy.Implementation))...)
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

// lapsed returns the users whose last request is long past, and who have no allowance left with the contract.
func lapsed(ctx context.Context, state *chain.State, known store.Reliance) (gone []store.User, _ error) {
	for _, user := range known.Users {
		if time.Since(user.At) < recent {
			continue
		}
		var queries []chain.Query
		for _, right := range user.Rights {
			queries = append(queries, chain.RightQuery(user.Wallet, verdict.Approval{Token: verdict.Token{Asset: right.Asset}, Kind: right.Kind, Spender: known.Contract}))
		}
		answers, err := state.Ask(ctx, queries...)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(queries, func(q chain.Query) bool { amount, _ := answers[q].Number(); return amount.Sign() > 0 }) {
			gone = append(gone, user)
		}
	}
	return gone, nil
}

// find gives an empty descriptor if there is none.
func find(files []verdict.Descriptor, id string) verdict.Descriptor {
	if i := slices.IndexFunc(files, func(file verdict.Descriptor) bool { return file.ID == id }); i >= 0 {
		return files[i]
	}
	return verdict.Descriptor{}
}
