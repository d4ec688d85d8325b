package simulate

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// vouchedCalls returns our accounts' calls that can pass whatever they hand over, since their contract is trusted or a file describes them.
func (m *measurement) vouchedCalls() []*frame {
	return slices.DeleteFunc(slices.Clone(m.run.calls), func(call *frame) bool {
		describes := func(r job.Reading) bool {
			return r.From == call.From && r.IsTo(call.To) && r.IsOpen() && r.IsFromFile()
		}
		isVouchedFor := m.isOurs(call.From) && (m.isTrustedParty(call.To) || slices.ContainsFunc(m.job.Meaning.Readings, describes))
		return !isVouchedFor
	})
}

// appointedOperators returns the parties that the vouched calls appoint, whatever the function is called.
// An appointment moves nothing, so only the storage shows it.
func (m *measurement) appointedOperators() []verdict.Control {
	calls := m.vouchedCalls()
	if len(calls) == 0 {
		return nil
	}
	var controls []verdict.Control
	for _, contract := range m.run.writtenContracts() {
		for _, slot := range m.run.writtenSlots(contract) {
			change := m.run.writes[contract][slot]
			if change.before != (common.Hash{}) || change.after != common.BigToHash(common.Big1) {
				continue
			}
			keys := m.run.mappingKeys(slot, nestedMappings)
			for _, party := range keys {
				appoints := func(call *frame) bool {
					return slices.Contains(keys, call.From) && bytes.Contains(call.Input, party[:])
				}
				if m.couldBeOperator(contract, party) && slices.ContainsFunc(calls, appoints) {
					controls = append(controls, verdict.Control{Account: contract, Kind: verdict.Authority, Party: party})
				}
			}
		}
	}
	return controls
}

// couldBeOperator passes over the keys that name an asset, and over a spender whose right is among the approvals.
func (m *measurement) couldBeOperator(contract, key common.Address) bool {
	_, isAddress := addressIn(common.LeftPadBytes(key[:], wordSize))
	isAsset := key == coinPlaceholder || m.state.Network.IsListedToken(verdict.Asset(key))
	isGiven := func(approval verdict.Approval) bool {
		return approval.Asset.Address() == contract && approval.Spender == key
	}
	isSpender := slices.ContainsFunc(m.result.Accounts, func(account verdict.AccountChanges) bool {
		return slices.ContainsFunc(account.Approvals, isGiven)
	})
	return isAddress && !isAsset && !m.isMovedItem(contract, key) && !isSpender && !m.isOurs(key)
}

// isMovedItem reports whether a key is the number of an item of a collection that the run moves.
func (m *measurement) isMovedItem(collection, key common.Address) bool {
	return slices.ContainsFunc(m.result.Moves, func(move verdict.Transfer) bool {
		return move.Asset.Address() == collection && move.TokenID != nil && move.TokenID.Big().Cmp(key.Big()) == 0
	})
}
