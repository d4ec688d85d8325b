package tokens

import (
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var vaultSentences = map[string]string{
	"deposit":  "Deposit %s into the vault %s",
	"mint":     "Buy %s of the vault %s",
	"withdraw": "Withdraw %s from the vault %s",
	"redeem":   "Redeem %s at the vault %s",
}

// readVault reads ERC-4626. A call fixes one side of the exchange, and of the other it promises only that there is something.
func readVault(c *protocol.Call, function string) {
	shares := c.Token(c.To)
	var assets verdict.Token
	if c.Target.Underlying != nil {
		assets = c.Token(*c.Target.Underlying)
	}
	amount := protocol.AmountOf(protocol.FirstOf(c.Args, "assets", "shares"))

	payer := c.From
	outlay := job.Outlay{Token: assets}
	receipt := job.Receipt{Token: shares, Least: amount, To: c.Arg("receiver").Address()}
	if owner := c.Arg("owner"); owner.Valid() {
		payer = owner.Address()
		outlay.Token = shares
		receipt.Token = assets
	}
	switch function {
	case "deposit", "redeem":
		outlay.Most = &amount
		receipt.Least = amount.Min(protocol.One)
	case "mint":
		// Anyone can raise the price of the shares with a gift to the vault.
		c.Unbounded("a vault's mint, which unlike deposit does not name its cost")
	}
	// Some vaults take the highest number for all that the owner has.
	if c.Arg("owner").Valid() && protocol.MeansAll(amount) {
		c.Credit(payer, receipt.To).Unbounded = true
	}
	if c.Target.Underlying != nil {
		c.Exchange(job.Exchange{
			Call: c.ID(), Payer: payer, Via: c.To, Sort: job.Vault, Gives: []job.Outlay{outlay}, Gets: []job.Receipt{receipt},
		})
	}

	words := shares.Quantity(amount)
	switch {
	case c.Arg("assets").Valid() && c.Target.Underlying == nil:
		words = amount.String() + " base units"
	case c.Arg("assets").Valid():
		words = assets.Quantity(amount)
	}
	c.Show("Amount", words)
	c.Say(vaultSentences[function], words, c.Name(c.To))
	if receipt.To != payer {
		c.Sentence += ", for " + c.Name(receipt.To)
	}
}
