// Package lido knows who is paid for a withdrawal from Lido.
package lido

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// Protocol is Lido.
var Protocol = protocol.Protocol{
	Hints: []protocol.Hint{
		{Functions: []string{"requestWithdrawals(uint256[],address credited)"}, Read: protocol.Credits},
	},
}
