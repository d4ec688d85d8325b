// Package ownership knows the common functions that change who owns, administers or upgrades a contract.
package ownership

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// Protocol has only hints, since any contract can have these functions.
var Protocol = protocol.Protocol{
	Hints: []protocol.Hint{
		{
			Functions: []string{
				"transferOwnership(address party)", "setOwner(address party)", "changeOwner(address party)",
				"setPendingOwner(address party)", "nominateNewOwner(address party)", "renounceOwnership()",
			},
			Read: protocol.HandsOver(verdict.Owner),
		},
		{
			Functions: []string{"changeAdmin(address party)", "changeProxyAdmin(address account,address party)"},
			Read:      protocol.HandsOver(verdict.ProxyAdmin),
		},
		{Functions: []string{"beginDefaultAdminTransfer(address party)"}, Read: protocol.HandsOver(verdict.AdminRole)},
		{Functions: []string{"grantRole(bytes32 role,address party)", "renounceRole(bytes32 role,address loser)"}, Read: readRole},
		{
			Functions: []string{
				"upgradeTo(address party)", "upgradeToAndCall(address party,bytes)",
				"upgrade(address account,address party)", "upgradeAndCall(address account,address party,bytes)",
			},
			Read: protocol.HandsOver(verdict.Implementation),
		},
		{Functions: []string{"diamondCut((address facet,uint8,bytes4[])[] cuts,address,bytes)"}, Read: readDiamondCut},
	},
}

// IsAdminRole reports whether an AccessControl role can change the contract, or who holds roles.
func IsAdminRole(role common.Hash) bool {
	for _, name := range []string{"ADMIN_ROLE", "DEFAULT_ADMIN_ROLE", "OWNER_ROLE", "UPGRADER_ROLE"} {
		if role == crypto.Keccak256Hash([]byte(name)) {
			return true
		}
	}
	return role == common.Hash{}
}

func readRole(h protocol.Hinted) {
	if IsAdminRole(common.BytesToHash(h.Args.Field("role").Bytes())) {
		protocol.HandsOver(verdict.AdminRole)(h)
	}
}

func readDiamondCut(h protocol.Hinted) {
	for _, cut := range h.Args.Field("cuts").Items() {
		upgrade := verdict.Control{Account: h.To, Kind: verdict.Implementation, Party: cut.Field("facet").Address()}
		h.Meaning.Controls = append(h.Meaning.Controls, upgrade)
	}
}
