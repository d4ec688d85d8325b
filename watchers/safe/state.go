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

// safeState is what the chain says of a Safe at one block.
type safeState struct {
	state   *chain.State
	version safe.Version
	nonce   verdict.Amount // the next nonce
	owners  []common.Address
	signers []common.Address // as many owners as the threshold asks for
}

var errNoCode = fmt.Errorf("it has no code, so %w", safe.ErrNoSafe)

func readNewest(ctx context.Context, client *chain.Client, address common.Address) (safeState, error) {
	head, err := client.Head(ctx)
	if err != nil {
		return safeState{}, err
	}
	return readSafeState(ctx, client.At(head), address)
}

func readSafeState(ctx context.Context, state *chain.State, address common.Address) (safeState, error) {
	version := chain.NewQuery(address, "VERSION()")
	values, err := state.Read(ctx, chain.Reads{Accounts: []common.Address{address}, Queries: []chain.Query{version}})
	switch {
	case err != nil:
		return safeState{}, err
	case len(values.Accounts[address].Code) == 0:
		return safeState{}, errNoCode
	case values.Answers[version].Text() == "":
		return safeState{}, safe.ErrNoSafe
	}
	setup, err := safe.ReadSetup(ctx, state, address)
	return safeState{
		state:   state,
		version: safe.Version(values.Answers[version].Text()),
		nonce:   verdict.NewAmount(setup.Nonce.Big()),
		owners:  setup.Owners,
		signers: setup.Signers,
	}, err
}

// meetsThreshold reports whether enough of the present owners are among those who confirmed.
func (s safeState) meetsThreshold(confirmed []common.Address) bool {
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
	if w.supervisor.Chains[0].Network != w.Network {
		return false
	}
	isUnsure := false
	for _, other := range w.supervisor.Chains[1:] {
		_, err := readNewest(ctx, other.Client, w.address)
		if err == nil {
			return false
		}
		isUnsure = isUnsure || !errors.Is(err, safe.ErrNoSafe)
	}
	return !isUnsure || w.nowhere
}
