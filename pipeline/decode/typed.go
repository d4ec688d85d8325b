package decode

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/tokens"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func (d *decoder) readTypedData(normalised []byte) protocol.Node {
	data, err := abi.ParseTypedData(normalised)
	if err != nil {
		d.Fail(err)
		return protocol.Node{}
	}
	contract, _ := data.VerifyingContract()
	// A message for a server fills the field in with the zero address.
	frame := protocol.Frame{From: d.Wallet, To: contract, NoTarget: contract == common.Address{}}
	node, _ := d.ReadWith(frame, func(c *protocol.Call) {
		c.Args = data.Message
		c.Shown.Function = verdict.Clean(data.PrimaryType, protocol.MaxLabel)
		c.Reading.What = "the message " + verdict.Quote(data.PrimaryType)
		if !c.NoTarget {
			c.Target = c.Identify(contract)
		}
		if id := metadata.DomainChain(data); id != nil && id.IsUint64() && id.Uint64() != c.Network.ID && data.ChainID() == nil {
			c.Meaning.OtherChain = new(id.Uint64())
		}
		d.showTypedData(c, data)
		readTypedMeaning(c, data)
		showPurchase(c)
	})
	return node
}

// showPurchase tells whoever reviews a payment what the agent says that it buys.
func showPurchase(c *protocol.Call) {
	bought := c.Job.X402
	if bought == nil {
		return
	}
	c.Show("Said to buy", bought.URL)
	if bought.Purchase != "" {
		c.Show("Purchase", bought.Purchase)
	}
}

// showTypedData finds the best descriptor, and otherwise lists the message as it is.
func (d *decoder) showTypedData(c *protocol.Call, data *abi.TypedData) {
	ours := ourDescriptionOf(c, data)
	file := d.files.best(c, d.files.fittingMessage(c, data), ours.trust == verdict.TrustBuiltin)
	if ours.format != nil && render(&environment{call: c}, ours, data.Message) {
		c.Reading.Stated = true
		// Only Permit2 takes a type that has one more member than its format.
		if ours.format.EncodedType != data.EncodedType {
			c.ShowRaw("Witness", data.Message.Index(data.Message.Len()-1))
		}
		if file.trust == verdict.TrustAttested || ours.trust == verdict.TrustStandard && file.outranksStandard() {
			showAs(c, file, data.Message)
		}
		return
	}
	if file.format != nil && render(&environment{call: c}, file, data.Message) {
		return
	}
	c.Shown.Intent = "Sign a message that nothing describes"
	c.Say("Sign the unknown message %s", verdict.Quote(data.PrimaryType))
	if !c.NoTarget {
		c.Sentence += " for " + c.Name(c.To)
	}
	c.ShowRaw("domain", data.Domain)
	c.ShowRaw("", data.Message)
	examineStrings(c, data.Message)
}

// ourDescriptionOf describes a message for a built-in contract or for a token, if that contract would take its domain.
func ourDescriptionOf(c *protocol.Call, data *abi.TypedData) description {
	if c.NoTarget || c.Target.Kind == verdict.EOA {
		return description{}
	}
	var ours description
	if contract := protocols.Contract(c.Network.Canonical(c.To).Role); contract.FormatOf != nil {
		ours = description{format: contract.FormatOf(data), trust: verdict.TrustBuiltin}
	} else if isOffline(c.Target) || c.Target.Standard == verdict.ERC20 {
		ours = description{format: tokens.FormatOf(data), trust: verdict.TrustStandard}
	}
	if ours.format == nil {
		return description{}
	}
	separator := c.Ask(c.To, "DOMAIN_SEPARATOR()")
	if len(separator) == common.HashLength && common.Hash(separator) != data.DomainSeparator() {
		c.Show("Domain", "not the one that the contract has")
		c.Meaning.HasWrongDomain = true
		return description{}
	}
	return ours
}

// readTypedMeaning goes by the message itself, whoever describes it.
func readTypedMeaning(c *protocol.Call, data *abi.TypedData) {
	owner, isOwnerNamed := ownerOf(data, c.Wallet)
	signed := &protocol.Signed{Call: c, Typed: data, Owner: owner}
	c.ActFor(signed.Owner)
	c.Meaning.Validity = &job.Validity{Deadline: deadlineIn(data.Message)}
	message := &job.TypedMessage{Domain: data.Domain.Field("name").Text(), Type: data.PrimaryType}
	message.Known = protocols.ReadMessage(signed, c.Meaning.Validity)
	message.IsOwnerless = !isOwnerNamed && (c.Meaning.Payment != nil || len(c.Meaning.Grants) > 0)
	if id := data.ChainID(); id != nil {
		message.ChainID = new(id.Uint64())
	}
	c.Meaning.Typed = message
	if signed.Owner != c.Wallet && c.Wallet != (common.Address{}) {
		c.Say("In the name of %s: %s", c.Name(signed.Owner), c.Sentence)
	}
	findBlocked(c.Reader, data.Message)
	if !message.Known {
		readRelayedCalls(c, message)
	}
}

// ownerOf returns whose assets a message is about. It reads only the usual
// kinds of message, so that a member called "from" in any odd one names no actor.
func ownerOf(data *abi.TypedData, wallet common.Address) (_ common.Address, isNamed bool) {
	name := data.PrimaryType
	isUsual := name == "Permit" || strings.HasSuffix(name, "Authorization") || strings.HasPrefix(name, "Order")
	named := protocol.FirstOf(data.Message, "owner", "holder", "from", "authorizer", "offerer", "maker")
	if isUsual && named.Kind() == abi.Address {
		return named.Address(), true
	}
	return wallet, false
}

// deadlineIn takes a deadline of zero to mean none, as DAI's permit and a Safe's user operation do.
func deadlineIn(message abi.Value) *verdict.Amount {
	// "deadline" comes first, as Permit2's witness can have any of the other names.
	deadline := protocol.FirstOf(message, "deadline", "validBefore", "sigDeadline", "validTo", "validUntil", "endTime", "expiry")
	if deadline.Kind() != abi.Uint || !deadline.Bool() {
		return nil
	}
	return new(protocol.AmountOf(deadline))
}

// readOperationDeadline reads the deadline of a user operation that is signed as typed data. Any other has its deadline in its signature.
func (d *decoder) readOperationDeadline(typedData []byte) {
	if typedData == nil {
		return
	}
	data, err := abi.ParseTypedData(typedData)
	if err != nil {
		d.Fail(err)
		return
	}
	d.Meaning.Validity = &job.Validity{Deadline: deadlineIn(data.Message)}
}
