package simulate

import (
	"bytes"
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Some messages, such as Permit2's and CoW's, do not name their owner. A smart account that checks its key's signature
// of the hash as it is, and does not bind that to its own address, is then held by all that the key signs for anyone.

const isValidSignature = "isValidSignature(bytes32,bytes)"

var (
	ecrecoverAddress = common.Address{19: 1}
	// probeHash stands for any message's hash.
	probeHash = common.Hash{0: 0x12, 31: 0x71}
	// probeSignature is well formed, so that an account gets as far as recovering its signer.
	probeSignature = append(bytes.Repeat([]byte{1}, 64), 27)
)

// accountsSharingSignature returns the operator's other accounts for which the wallet's signature of a message would be good too.
func accountsSharingSignature(ctx context.Context, f *facts, meter *meter) ([]common.Address, error) {
	var candidates []common.Address
	for _, party := range f.policy.Wallets {
		// A Safe has its owners sign a message of its own.
		if party.On(f.state.Network.ID) && !party.Safe {
			candidates = append(candidates, party.Address)
		}
	}
	if len(candidates) < 2 || !slices.Contains(candidates, f.wallet) {
		return nil, nil
	}
	ownerQuery := chain.NewQuery(f.wallet, "owner()")
	values, err := f.state.Read(ctx, chain.Reads{Accounts: candidates, Queries: []chain.Query{ownerQuery}})
	if err != nil {
		return nil, err
	}
	contracts := slices.DeleteFunc(slices.Clone(candidates), func(address common.Address) bool {
		return f.state.Network.Classify(address, values.Accounts[address]).Kind != verdict.Contract
	})
	key := f.wallet
	if slices.Contains(contracts, f.wallet) {
		key = values.Answers[ownerQuery].Address()
	}
	takers, err := contractsAccepting(ctx, f, meter, key, contracts)
	if slices.Contains(candidates, key) {
		takers = append(takers, key)
	}
	if err != nil || !slices.Contains(takers, f.wallet) {
		return nil, err
	}
	return slices.DeleteFunc(takers, func(address common.Address) bool { return address == f.wallet }), nil
}

// contractsAccepting returns the contracts that accept a key's signature of a bare hash, by ERC-1271.
func contractsAccepting(
	ctx context.Context, f *facts, meter *meter, key common.Address, contracts []common.Address,
) ([]common.Address, error) {
	if len(contracts) == 0 {
		return nil, nil
	}
	var queries []chain.Query
	for _, contract := range contracts {
		queries = append(queries, chain.NewQuery(contract, isValidSignature, chain.HashWord(probeHash), chain.BytesOf(probeSignature)))
	}
	p := plan{prices: prices{base: nextBaseFee(f.state), shown: new(big.Int)}}
	l := newLocal(f, meter, p, f.nextBlock(p))
	l.reader = newReader(ctx, f.state, meter)
	l.precompiles = vm.PrecompiledContracts{ecrecoverAddress: pretendedSigner{key: key}}
	db, err := l.startingState()
	if err != nil {
		return nil, err
	}
	answers, err := l.ask(ctx, db, queries)
	var takers []common.Address
	for _, query := range queries {
		if bytes.HasPrefix(answers[query], chain.Selector(isValidSignature)) {
			takers = append(takers, query.To)
		}
	}
	return takers, err
}

// pretendedSigner takes the place of ecrecover, since we hold no key. It says that the key has signed probeHash, and nothing else.
type pretendedSigner struct{ key common.Address }

func (pretendedSigner) Name() string { return "PRETENDED_SIGNER" }

func (pretendedSigner) RequiredGas([]byte) uint64 { return params.EcrecoverGas }

func (s pretendedSigner) Run(input []byte) ([]byte, error) {
	if !bytes.HasPrefix(input, probeHash[:]) {
		return nil, nil
	}
	return common.LeftPadBytes(s.key[:], wordSize), nil
}
