package protocol

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Bridge is what holds of a bridge's contracts.
const Bridge = chain.HoldAllowances | chain.TakePayments | chain.RunPredictably | chain.PayMinimums | chain.BeUpgraded

// BridgeTransfer is a deposit that is paid out on another chain.
type BridgeTransfer struct {
	// Gives has what is bridged first, and then any fee.
	Gives   Outlays
	ChainID uint64
	To      common.Address
	// Output is the asset that arrives, and Least how much of it. Output is nil if the signed terms do not settle that.
	Output *verdict.Asset
	Least  verdict.Amount
	// MayFail is set if the transfer can go through here, and then be neither paid out nor refunded.
	MayFail bool
	// Refunds name those who are paid if the transfer fails, or who get what is left of its fee.
	Refunds []job.Receipt
}

// Destination returns a chain id, or job.UnknownChain if the number or the recipient is none that an EVM chain could have.
func Destination(chainID verdict.Amount, recipient abi.Value) uint64 {
	if chainID.Sign() == 0 || !chainID.Big().IsUint64() || !IsAddress(recipient) {
		return job.UnknownChain
	}
	return chainID.Big().Uint64()
}

// IsAddress reports whether a word has nothing in it but an address.
func IsAddress(word abi.Value) bool { return word.Big().BitLen() <= 8*common.AddressLength }

// Bridge states a transfer to another chain, and puts it into words.
func (c *Call) Bridge(transfer BridgeTransfer) {
	exchange := c.StateBridge(transfer)
	receipt := exchange.Gets[0]
	destination := job.ChainName(transfer.ChainID)
	c.IsValueRead = true
	c.Show("Pay", transfer.Gives.String())
	c.Show("To chain", destination)
	c.Show("Recipient", c.Name(transfer.To))
	c.Say("Bridge %s to %s on %s via %s", transfer.Gives, c.Name(transfer.To), destination, c.ContractName())
	if exchange.Sort == job.Bridge {
		c.Show("Receive", "at least "+receipt.Quantity(receipt.Least))
		c.Sentence += ", for at least " + receipt.Quantity(receipt.Least)
	}
	for _, refund := range exchange.Gets[1:] {
		c.Show("Refunds go to", c.Name(refund.To))
		c.Sentence += ", with refunds going to " + c.Name(refund.To)
	}
}

// StateBridge adds a transfer to the meaning, and returns it. If it is not known what arrives, that counts for nothing.
func (c *Call) StateBridge(transfer BridgeTransfer) job.Exchange {
	exchange := job.Exchange{Call: c.ID(), Payer: c.From, Via: c.To, Sort: job.Route, Gives: transfer.Gives}
	receipt := job.Receipt{To: transfer.To, ChainID: transfer.ChainID}
	if token, isKnown := c.outputOf(transfer); isKnown {
		exchange.Sort = job.Bridge
		receipt.Token = token
		receipt.Least = transfer.Least
	}
	if transfer.MayFail {
		receipt.Unchecked = receipt.Least
	}
	exchange.Gets = []job.Receipt{receipt}
	for _, refund := range transfer.Refunds {
		if refund.To != c.From {
			refund.Refund = true
			exchange.Gets = append(exchange.Gets, refund)
		}
	}
	c.Exchange(exchange)
	c.meetRecipients(exchange.Gets)
	return exchange
}

// outputOf describes what arrives, if the other chain lists it. That chain cannot be asked, and any other token could be worthless.
func (c *Call) outputOf(transfer BridgeTransfer) (token verdict.Token, isKnown bool) {
	destination := chain.BuiltIn(transfer.ChainID)
	if transfer.Output == nil || destination == nil || destination.Testnet != c.Network.Testnet {
		return verdict.Token{}, false
	}
	asset := *transfer.Output
	if asset == verdict.Native {
		return destination.NativeToken(), true
	}
	listed := destination.Canonical(asset.Address())
	return verdict.Token{Asset: asset, Symbol: listed.Symbol, Decimals: listed.Decimals}, destination.IsListedToken(asset)
}

// meetRecipients finds out which recipients are keys, since only a key is sure to control its address on another chain.
func (c *Call) meetRecipients(receipts []job.Receipt) {
	var reads chain.Reads
	for _, receipt := range receipts {
		if receipt.To != c.Wallet {
			reads.Accounts = append(reads.Accounts, receipt.To)
		}
	}
	for address, account := range c.Fetch(reads).Accounts {
		c.Job.Meet(c.Network.Classify(address, account))
	}
}

// ListedOn returns the asset that a built-in chain lists under a symbol, or nil.
func ListedOn(chainID uint64, symbol string) *verdict.Asset {
	destination := chain.BuiltIn(chainID)
	if destination == nil {
		return nil
	}
	asset, isListed := destination.Listed(symbol)
	if !isListed {
		return nil
	}
	return &asset
}
