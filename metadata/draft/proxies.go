package draft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// maxContracts leaves room for a diamond, which has a few dozen facets.
	maxContracts = 64
	chainTime    = 15 * time.Second

	chainUnasked = "Only the explorer was asked whether the address is a proxy, and it may be out of date"
)

var errNoCode = errors.New("there is no contract at that address; check it and the chain")

// FromExplorer drafts a descriptor of a verified contract. For a proxy it has the
// implementations' functions too, and still binds the proxy. The node may be nil.
func FromExplorer(ctx context.Context, subject Subject, explorer Explorer, node *chain.Client) (*Draft, error) {
	s := search{Draft: new(Draft), chainID: subject.ChainID, explorer: explorer, node: node}
	if node == nil {
		s.addCheck(chainUnasked, "its chain is not configured")
	}
	if err := s.visit(ctx, subject.Address); err != nil {
		return nil, err
	}
	if len(s.found) == 0 {
		return nil, fmt.Errorf("look up %s on %s: %w", subject.Address, explorer.name, errNotVerified)
	}
	return s.Draft, s.write(subject, s.found)
}

// search gathers the ABIs behind one address.
type search struct {
	*Draft
	chainID  uint64
	explorer Explorer
	node     *chain.Client

	seen  []common.Address
	found []Contract // implementations before their proxies
}

func (s *search) visit(ctx context.Context, address common.Address) error {
	if slices.Contains(s.seen, address) {
		return nil
	}
	s.seen = append(s.seen, address)
	if len(s.seen) > maxContracts {
		return fmt.Errorf("it leads to more than %d contracts", maxContracts)
	}
	proxy, err := s.onChain(ctx, address)
	if err != nil {
		return fmt.Errorf("%s on chain %d: %w", address, s.chainID, err)
	}
	contract, err := s.explorer.contract(ctx, s.chainID, address)
	behind := s.implementations(proxy, contract.implementations)
	unverifiedProxy := errors.Is(err, errNotVerified) && len(behind) > 0
	if err != nil && !unverifiedProxy {
		return fmt.Errorf("look up %s on %s: %w", address, s.explorer.name, err)
	}
	if contract.unresolved && len(behind) == 0 {
		s.addCheck("The explorer could not tell whether this is a proxy", address.Hex())
	}
	for _, implementation := range behind {
		if !slices.Contains(s.seen, implementation) {
			s.addCheck(isProxy, implementation.Hex())
		}
		if err := s.visit(ctx, implementation); err != nil {
			return fmt.Errorf("%s is a proxy: %w", address, err)
		}
	}
	if unverifiedProxy {
		s.addCheck("This proxy is not verified, so any functions of its own are left out", address.Hex())
	} else {
		s.found = append(s.found, contract)
	}
	return nil
}

// implementations returns those that the explorer names, unless the chain names another.
func (s *search) implementations(onChain *verdict.Proxy, named []common.Address) []common.Address {
	if onChain == nil || onChain.Implementation == (common.Address{}) || slices.Contains(named, onChain.Implementation) {
		return named
	}
	for _, stale := range named {
		s.addCheck("The explorer names another implementation than the chain, whose word was taken. It named", stale.Hex())
	}
	return []common.Address{onChain.Implementation}
}

// onChain returns what the chain says an address is a proxy of. A node that
// fails is reported, and not asked again.
func (s *search) onChain(ctx context.Context, address common.Address) (*verdict.Proxy, error) {
	if s.node == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, chainTime)
	defer cancel()
	var account verdict.Account
	head, err := s.node.Head(ctx)
	if err == nil {
		account, err = s.node.At(head).Identify(ctx, address)
	}
	switch {
	case err != nil:
		s.node = nil
		s.addCheck(chainUnasked, err.Error())
	case account.Kind == verdict.EOA:
		return nil, errNoCode
	}
	return account.Proxy, nil
}
