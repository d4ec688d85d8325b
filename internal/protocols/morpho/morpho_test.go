package morpho_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/test/decoded"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	market  = common.Address{0x01}
	manager = common.Address{0x02}
)

const authorization = `{
	"domain": {"chainId": 1, "verifyingContract": %q},
	"primaryType": "Authorization",
	"types": {"Authorization": [
		{"name": "authorizer", "type": "address"}, {"name": "authorized", "type": "address"}, {"name": "isAuthorized", "type": "bool"},
		{"name": "nonce", "type": "uint256"}, {"name": "deadline", "type": "uint256"}]},
	"message": {"authorizer": %q, "authorized": %q, "isAuthorized": %t, "nonce": 0, "deadline": 2000000000}}`

func TestCallAndMessageHandOverAlike(t *testing.T) {
	for _, isGiven := range []bool{true, false} {
		want := []verdict.Control{{Account: market, Kind: verdict.Authority, Party: manager, Removed: !isGiven}}

		call := decoded.Call(t, market, 0, devnet.Calldata("setAuthorization(address,bool)", manager, isGiven))
		if !slices.Equal(call.Meaning.Controls, want) {
			t.Errorf("the call gives %+v, want %+v", call.Meaning.Controls, want)
		}
		message := decoded.Message(t, fmt.Sprintf(authorization, market, decoded.Wallet, manager, isGiven))
		if !slices.Equal(message.Meaning.Controls, want) {
			t.Errorf("the message gives %+v, want %+v", message.Meaning.Controls, want)
		}
	}
}
