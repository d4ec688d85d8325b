package simulate

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	transferSelector = chain.Selector("transfer(address,uint256)")

	// pullSelectors are those of the functions that move a token between the two addresses that they are given first.
	pullSelectors = [][]byte{
		chain.Selector("transferFrom(address,address,uint256)"),
		chain.Selector("safeTransferFrom(address,address,uint256)"),
		chain.Selector("safeTransferFrom(address,address,uint256,bytes)"),
		chain.Selector("safeTransferFrom(address,address,uint256,uint256,bytes)"),
		chain.Selector("safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)"),
	}
)

// addSeenCalls reads the calls that our accounts made, whatever wrapper made them do it.
// created has the contracts that the run creates.
func (m *measurement) addSeenCalls(ctx context.Context, created map[common.Address]bool) error {
	seen := &m.result.Seen
	for _, call := range m.run.calls {
		setsUpNewAccount := created[call.From] && call.isDelegatecall()
		if !m.watches(call.From) || call.creates() || setsUpNewAccount {
			continue
		}
		switch {
		case call.isDelegatecall():
			if err := m.addDelegatecall(ctx, call); err != nil {
				return err
			}
		case len(call.Input) == 0 && call.Value != nil:
			payment := verdict.Transfer{From: call.From, To: call.To, Amount: verdict.NewAmount(call.Value.ToInt())}
			seen.Transfers = append(seen.Transfers, payment)
		case bytes.HasPrefix(call.Input, transferSelector):
			seen.Transfers = append(seen.Transfers, orderedTransfer(call))
		default:
			m.addOtherCall(call)
		}
		if len(seen.Transfers)+len(seen.Controls)+len(seen.Credits)+len(seen.Hashes)+len(seen.Readings) > maxEffects {
			return errTooManyEffects
		}
	}
	return nil
}

// orderedTransfer reads a call of transfer. Arguments that are cut short read as zeros, as they do in the EVM.
func orderedTransfer(call *frame) verdict.Transfer {
	arguments := common.RightPadBytes(call.Input[selectorSize:], 2*wordSize)
	return verdict.Transfer{
		Token:  tokenAt(call.To),
		From:   call.From,
		To:     common.BytesToAddress(arguments[:wordSize]),
		Amount: amountAt(arguments, 1),
	}
}

// addOtherCall takes the hints from a call, and adds the call itself if the request does not show it.
func (m *measurement) addOtherCall(call *frame) {
	seen := &m.result.Seen
	protocols.ReadHints(seen, call.From, call.To, call.Input)
	selector := []byte(call.Input[:min(selectorSize, len(call.Input))])
	isShown := slices.ContainsFunc(m.job.Meaning.Readings, func(reading job.Reading) bool {
		return reading.From == call.From && reading.IsTo(call.To) && (reading.Plain || bytes.Equal(reading.Selector, selector))
	})
	if isShown {
		return
	}
	value := cmp.Or(call.Value, new(hexutil.Big))
	seen.Readings = append(seen.Readings, job.Reading{
		From:     call.From,
		To:       &call.To,
		Value:    verdict.NewAmount(value.ToInt()),
		Selector: selector,
		Trust:    verdict.TrustNone,
	})
	if !call.callsAnyOf(pullSelectors) {
		return
	}
	// The logs say whether the third argument is an amount or an item.
	arguments := chain.Answer(call.Input[selectorSize:])
	from := arguments.Address()
	to := arguments.Word(1).Address()
	for _, move := range m.result.Moves {
		if move.Asset.Address() == call.To && move.From == from && move.To == to {
			seen.Transfers = append(seen.Transfers, move)
		}
	}
}

// addDelegatecall adds a Safe's delegatecall, unless it is to a singleton or to an official library that may be relied on.
func (m *measurement) addDelegatecall(ctx context.Context, call *frame) error {
	singleton, err := safeSingleton(ctx, m.facts, call.From)
	if err != nil {
		return err
	}
	isSafe := singleton != common.Address{}
	if !isSafe || call.To == singleton {
		return nil
	}
	target, err := m.state.Account(ctx, call.To)
	if err != nil {
		return err
	}
	// After a migration the Safe calls another official singleton than the one that it began with.
	isNewSingleton := safe.SingletonVersion(target.CodeHash) != ""
	_, hasOfficialCode := safe.LibraryWith(target.Code)
	_, hasOfficialAddress := safe.LibraryAt(call.To)
	isLibrary := hasOfficialCode && (hasOfficialAddress || m.isTrustedParty(call.To))
	if !isNewSingleton && !isLibrary {
		m.result.Seen.Readings = append(m.result.Seen.Readings, job.Reading{From: call.From, To: &call.To, Delegate: true})
	}
	return nil
}
