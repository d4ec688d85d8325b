// Package disperse reads Disperse, which makes many payments in one call. Each is stated as a transfer of its own.
package disperse

import (
	"embed"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

const address = "0xD152f549545093347A162Dce210e7293f1452150"

//go:embed *.json
var files embed.FS

// Protocol is Disperse.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: "disperse", Name: "Disperse", Can: chain.HoldAllowances | chain.RunPredictably,
		Addresses:  protocol.Addresses{protocol.Ethereum: {address}, protocol.Base: {address}},
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "disperse"), Read: readPayments}},
	}},
}

func readPayments(c *protocol.Call, function string) {
	token := c.Network.NativeToken()
	if function != "disperseEther" {
		token = c.Token(c.Arg("token").Address())
	}
	// Coin that is left over goes back to the caller, and only disperseEther takes any.
	c.IsValueRead = function == "disperseEther"

	recipients := c.Arg("recipients").Items()
	var total verdict.Amount
	for i, recipient := range recipients {
		amount := protocol.AmountOf(c.Arg("amounts").Index(i))
		total = total.Plus(amount)
		c.Transfer(token, c.From, recipient.Address(), amount)
		if i < protocol.MaxFields {
			c.Show("Pay", token.Quantity(amount)+" to "+c.Name(recipient.Address()))
		}
	}
	if len(recipients) == 1 {
		c.Say("Send %s to %s via Disperse", token.Quantity(total), c.Name(recipients[0].Address()))
	} else {
		c.Say("Send %s in %d payments via Disperse", token.Quantity(total), len(recipients))
	}
}
