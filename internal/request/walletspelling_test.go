package request

import (
	"errors"
	"testing"
)

func TestAWalletsCallIsSpeltAsWalletsReadIt(t *testing.T) {
	send := func(members string) string { return `"eth_sendTransaction","params":[{` + members + `}]` }
	batch := func(members string) string {
		return `"wallet_sendCalls","params":[{"calls":[{"to":BOB},{` + members + `}]}]`
	}
	for call, field := range map[string]string{
		send(`"to":BOB,"value":"0x10","gas":21000,"nonce":"09"`): "",
		send(`"to":BOB,"target":BOB,"input":"0xab"`):             "",
		send(`"to":BOB,"gasLimit":"0x5208"`):                     "",
		batch(`"to":BOB,"value":"0x10","data":"0xab"`):           "",

		send(`"to":BOB,"value":"10"`):          "params[0].value",
		send(`"to":BOB,"maxFeePerGas":"0100"`): "params[0].maxFeePerGas",
		send(`"to":null,"target":BOB`):         "params[0].target",
		send(`"to":BOB,"calldata":"0xab"`):     "params[0].calldata",
		send(`"rawTx":SIGNED`):                 "params[0].rawTx",
		batch(`"to":BOB,"value":"10"`):         "params[0].calls[1].value",
		batch(`"contractAddress":BOB`):         "params[0].calls[1].contractAddress",
		batch(`"to":BOB,"input":"0xab"`):       "params[0].calls[1].input",
	} {
		_, err := Parse(expand(`{"chainId":1,"method":`+call+`}`), chains)
		refusal, isRefused := errors.AsType[*Error](err)
		if isRefused != (field != "") || isRefused && refusal.Field != field {
			t.Errorf("%s: got %v, want an error in %q", call, err, field)
		}
	}
}
