// Package governor knows the votes of OpenZeppelin's and Compound's governors, which move nothing.
package governor

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// Protocol is a governor's votes.
var Protocol = protocol.Protocol{
	Messages: []protocol.Message{protocol.Harmless(
		"Ballot(uint256 proposalId,uint8 support)",
		"Ballot(uint256 proposalId,uint8 support,address voter,uint256 nonce)",
	)},
}
