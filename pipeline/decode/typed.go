package decode

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/builtin"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func (r *reader) typedData(normalised []byte) node {
	data, err := abi.ParseTypedData(normalised)
	if r.fail(err); err != nil {
		return node{}
	}
	contract, named := data.VerifyingContract()
	named = named && contract != common.Address{} // which is how messages for a server fill the field in
	n, _ := r.within(frame{from: r.wallet, to: contract, nowhere: !named}, func(c *call) {
		c.args, c.Function = data.Message, verdict.Clean(data.PrimaryType, maxLabel)
		c.reading.What = "the message " + verdict.Quote(data.PrimaryType)
		if named {
			c.target = c.identify(contract)
		}
		if id := metadata.DomainChain(data); id != nil && id.IsUint64() && id.Uint64() != c.network.ID && data.ChainID() == nil {
			c.OtherChain = new(id.Uint64())
		}
		c.showTyped(data)
		c.meanTyped(data)
		c.findBlocked(data.Message)

		c.Typed = &job.TypedMessage{Domain: data.Domain.Field("name").Text(), Type: data.PrimaryType, Known: c.isKnownType(data)}
		if id := data.ChainID(); id != nil {
			c.Typed.ChainID = new(id.Uint64())
		}
		if !c.Typed.Known {
			c.wrappedCalls(c.Typed)
		}
	})
	return n
}

// showTyped finds the best descriptor, and otherwise lists the message as it is.
func (c *call) showTyped(data *abi.TypedData) {
	format, trust := c.ourFormat(data)
	described := c.best(c.fittingMessage(data), format != nil && trust == verdict.TrustBuiltin)
	if format != nil && c.render(knowledge{format: format, trust: trust}, data.Message) {
		c.reading.Stated = true
		if format.EncodedType != data.EncodedType {
			c.showRaw("Witness", data.Message.Index(4))
		}
		if described.trust == verdict.TrustAttested || trust == verdict.TrustStandard && described.outranksStandard() {
			c.showAs(described, data.Message)
		}
		return
	}
	if described.format != nil && c.render(described, data.Message) {
		return
	}
	c.Intent = "Sign a message that nothing describes"
	if c.say("Sign the unknown message %s", verdict.Quote(data.PrimaryType)); c.To != nil {
		c.sentence += " for " + c.name(c.to)
	}
	c.showRaw("domain", data.Domain)
	c.showRaw("", data.Message)
	c.examineStrings(data.Message)
}

// ourFormat binds a token's or Permit2's message, if the contract would take its domain.
func (c *call) ourFormat(data *abi.TypedData) (*metadata.Format, verdict.Trust) {
	if c.To == nil || c.target.Kind == verdict.EOA {
		return nil, ""
	}
	format, trust := builtin.TokenSignatures.Message(data.EncodedType), verdict.TrustStandard
	switch role := c.network.Canonical(c.to).Role; {
	case role == chain.Permit2Role:
		format, trust = permit2Format(data), verdict.TrustBuiltin
	case role == chain.Wrapped || role == chain.ListedToken:
		trust = verdict.TrustBuiltin
	case c.target.Kind != "" && c.target.Standard != verdict.ERC20:
		return nil, ""
	}
	if format == nil {
		return nil, ""
	}
	if separator := c.ask(c.to, "DOMAIN_SEPARATOR()"); len(separator) == common.HashLength && common.Hash(separator) != data.DomainSeparator() {
		c.field("Domain", "not the one that the contract has")
		return nil, ""
	}
	return format, trust
}

// permit2Format also knows a transfer with a witness, whose fifth member the spender chooses.
func permit2Format(data *abi.TypedData) *metadata.Format {
	if format := builtin.Permit2Signatures.Message(data.EncodedType); format != nil {
		return format
	}
	for _, format := range builtin.Permit2Signatures.Formats {
		head, _, _ := strings.Cut(format.EncodedType, ")")
		if witnessed := strings.Replace(head, "TransferFrom(", "WitnessTransferFrom(", 1); witnessed != head &&
			strings.HasPrefix(data.EncodedType, witnessed+",") && data.Message.Len() == 5 {
			return format
		}
	}
	return nil
}

// meanTyped goes by a message's shape, whoever describes it: like a hint, that
// can only add findings.
func (c *call) meanTyped(data *abi.TypedData) {
	owner := c.wallet
	if named := firstOf(c.args, "owner", "holder", "from", "authorizer", "offerer", "maker"); named.Kind() == abi.Address && isKnownShape(data) {
		owner = named.Address()
		c.act(owner)
	}
	spender := c.arg("spender").Address()
	switch name := data.PrimaryType; {
	// This must come first. The spender names the witness, and could make it look like a member of any other type.
	case c.arg("permitted").Valid() && c.arg("spender").Valid():
		c.signedTransfers(owner, spender)
		c.witnessOrder(owner)
	case c.arg("details").Valid() && c.arg("spender").Valid():
		c.permit2Allowances(owner, c.args)
	case name == "Permit" && c.arg("tokenId").Valid():
		c.grant(verdict.OneNFT, owner, c.token(c.to).Item(amountOf(c.arg("tokenId"))), spender, one).Signed = true
	case name == "Permit" && c.arg("spender").Valid():
		c.permit(owner, c.to, spender, c.args)
	case name == "TransferWithAuthorization" || name == "ReceiveWithAuthorization":
		c.transfer(c.token(c.to).Token, owner, c.arg("to").Address(), amountOf(c.arg("value")))
		c.Payment = &job.Payment{EIP3009: true}
	case name == "SafeMessage":
		c.Hashes = append(c.Hashes, job.SignedHash{Hash: request.BareHash(c.arg("message").Bytes()), Safe: new(c.to)})
		if c.safeTrust(c.target) == verdict.TrustBuiltin && c.args.Len() == 1 {
			c.Intent, c.Trust, c.reading.Stated = "Sign a message as a Safe", verdict.TrustBuiltin, true
			c.say("Sign the message %s as the Safe %s", verdict.Clean(c.arg("message").String(), maxLabel), c.name(c.to))
		}
	default:
		c.authority(name)
		c.order(owner, name)
	}
	c.Validity = c.validityOf(data, owner)
	if owner != c.wallet && c.wallet != (common.Address{}) {
		c.say("In the name of %s: %s", c.name(owner), c.sentence)
	}
}

// signedTransfers reads a Permit2 transfer. Its witness may bind the spender to a payee, as x402's does.
func (c *call) signedTransfers(owner, spender common.Address) {
	c.Payment = new(job.Payment)
	payee := firstOf(c.args.Index(4), "to", "recipient", "receiver", "payTo")
	for _, permitted := range listOf(c.arg("permitted")) {
		token := c.token(permitted.Field("token").Address()).Token
		grant := c.grant(verdict.Permit2Transfer, owner, token, spender, amountOf(permitted.Field("amount")))
		grant.Signed = true
		if payee.Kind() == abi.Address {
			grant.Payee = new(payee.Address())
		}
	}
	if payee.Kind() == abi.Address {
		c.sentence += "; its witness names the payee " + c.name(payee.Address())
	}
}

// isKnownShape keeps a member called "from" in any odd message from naming an actor.
func isKnownShape(data *abi.TypedData) bool {
	return data.PrimaryType == "Permit" || strings.HasSuffix(data.PrimaryType, "Authorization") || strings.HasPrefix(data.PrimaryType, "Order")
}

// authority reads the standing powers of Aave, Morpho, Compound and ERC-7710.
func (c *call) authority(name string) {
	party, given := firstOf(c.args, "authorized", "manager"), firstOf(c.args, "isAuthorized", "isAllowed")
	switch {
	case name == "DelegationWithSig":
		party, given = c.arg("delegatee"), c.arg("value")
	case name == "Delegation" && c.arg("caveats").Valid():
		party, given = c.arg("delegate"), abi.NewBool(true)
	}
	if party.Valid() && given.Valid() {
		c.Controls = append(c.Controls, verdict.Control{Account: c.to, Kind: verdict.Authority, Party: party.Address(), Removed: !given.Bool()})
	}
}
