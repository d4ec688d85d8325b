package simulate

import (
	"bytes"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/ownership"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	ownershipTopics  = []common.Hash{topic("OwnershipTransferred(address,address)"), topic("OwnershipTransferStarted(address,address)")}
	roleGrantedTopic = topic("RoleGranted(bytes32,address,address)")
)

// ownersToRead asks for the owner of each contract that overwrote one of our addresses, or may have unseen.
func ownersToRead(r *run, accounts []common.Address) []chain.Query {
	var queries []chain.Query
	for _, contract := range r.knownContracts {
		queries = append(queries, chain.NewQuery(contract, "owner()"))
	}
	for _, contract := range r.writtenContracts() {
		if overwritesAny(r.writes[contract], accounts) {
			queries = append(queries, chain.NewQuery(contract, "owner()"))
		}
	}
	return queries
}

// overwritesAny reports whether any of the slots held one of the addresses, alone or packed with other values.
func overwritesAny(writes map[common.Hash]write, accounts []common.Address) bool {
	for _, change := range writes {
		for _, account := range accounts {
			if bytes.Contains(change.before[:], account[:]) {
				return true
			}
		}
	}
	return false
}

// addControlAndCalls finds changes of control, and what the actors really ordered. It reads
// storage where it can, since a delegatecall can change anything without a log.
func (m *measurement) addControlAndCalls(ctx context.Context, ownerQueries []chain.Query) error {
	var stored []verdict.Control
	for _, contract := range m.run.writtenContracts() {
		found, err := storageControls(ctx, m.facts, m.run, contract)
		if err != nil {
			return err
		}
		stored = append(stored, found...)
	}
	created := map[common.Address]bool{}
	for _, call := range m.run.calls {
		if call.creates() {
			created[call.To] = true
		}
	}
	if err := m.addSeenCalls(ctx, created); err != nil {
		return err
	}
	shown := slices.Concat(stored, m.ownerChanges(ownerQueries), m.loggedControls(), m.appointedOperators())
	controls := slices.Concat(shown, m.result.Seen.Controls, m.job.Meaning.Controls)
	// Whoever controls a contract that the run creates has taken nothing over.
	controls = slices.DeleteFunc(controls, func(control verdict.Control) bool { return created[control.Account] })
	m.result.Control = distinctControls(controls)
	return nil
}

// ownerChanges returns the contracts that one of our accounts owned before the run, and does not after it.
func (m *measurement) ownerChanges(ownerQueries []chain.Query) []verdict.Control {
	var controls []verdict.Control
	for _, query := range ownerQueries {
		before := m.answers.before[query].Address()
		after := m.answers.after[query].Address()
		if before != after && m.watches(before) {
			controls = append(controls, verdict.Control{Account: query.To, Kind: verdict.Owner, Party: after})
		}
	}
	return controls
}

// loggedControls returns the ownerships and admin roles that the logs say our accounts give away.
func (m *measurement) loggedControls() []verdict.Control {
	var controls []verdict.Control
	for _, log := range m.run.logs {
		if len(log.Topics) == 3 && log.hasAnyTopic(ownershipTopics) && m.watches(log.addressAt(1)) {
			controls = append(controls, verdict.Control{Account: log.Address, Kind: verdict.Owner, Party: log.addressAt(2)})
		}
		if log.is(roleGrantedTopic, 4) && ownership.IsAdminRole(log.Topics[1]) && m.watches(log.addressAt(3)) {
			controls = append(controls, verdict.Control{Account: log.Address, Kind: verdict.AdminRole, Party: log.addressAt(2)})
		}
	}
	return controls
}

// distinctControls keeps the first of the controls that are the same change.
func distinctControls(controls []verdict.Control) []verdict.Control {
	var kept []verdict.Control
	for _, control := range controls {
		if !slices.ContainsFunc(kept, control.SameChange) {
			kept = append(kept, control)
		}
	}
	return kept
}
