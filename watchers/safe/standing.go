package safe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/verdict"
)

// standing is what the chain says of a Safe at one block.
type standing struct {
	state   *chain.State
	version safe.Version
	nonce   verdict.Amount // the next
	owners  []common.Address
	signers []common.Address // as many owners as the threshold asks for
}

var errNoCode = fmt.Errorf("it has no code, so %w", safe.ErrNoSafe)

func readNewest(ctx context.Context, client *chain.Client, address common.Address) (standing, error) {
	head, err := client.Head(ctx)
	if err != nil {
		return standing{}, err
	}
	return readStanding(ctx, client.At(head), address)
}

func readStanding(ctx context.Context, state *chain.State, address common.Address) (standing, error) {
	version := chain.NewQuery(address, "VERSION()")
	values, err := state.Read(ctx, chain.Reads{Accounts: []common.Address{address}, Queries: []chain.Query{version}})
	switch {
	case err != nil:
		return standing{}, err
	case len(values.Accounts[address].Code) == 0:
		return standing{}, errNoCode
	case values.Answers[version].Text() == "":
		return standing{}, safe.ErrNoSafe
	}
	setup, err := safe.ReadSetup(ctx, state, address)
	return standing{
		state:   state,
		version: safe.Version(values.Answers[version].Text()),
		nonce:   verdict.NewAmount(setup.Nonce.Big()),
		owners:  setup.Owners,
		signers: setup.Signers,
	}, err
}

// meetsThreshold reports whether enough of the present owners are among those who confirmed.
func (s standing) meetsThreshold(confirmed []common.Address) bool {
	count := 0
	for _, owner := range s.owners {
		if slices.Contains(confirmed, owner) {
			count++
		}
	}
	return count >= len(s.signers)
}

// isNowhere reports whether an address with no code here has none on the other
// chains either. Only the watch on the first chain asks, so that one mistake is one alert.
func (w *watch) isNowhere(ctx context.Context) bool {
	if w.fleet.Chains[0].Network != w.Network {
		return false
	}
	unsure := false
	for _, other := range w.fleet.Chains[1:] {
		_, err := readNewest(ctx, other.Client, w.address)
		if err == nil {
			return false
		}
		unsure = unsure || !errors.Is(err, safe.ErrNoSafe)
	}
	return !unsure || w.nowhere
}
