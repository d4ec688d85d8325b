package decode

import (
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/safes"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func (d *decoder) readCall(c *protocol.Call) {
	switch {
	case c.NoTarget:
		readCreation(c)
	case c.Delegate:
		readDelegatecall(c)
	case len(c.Data) == 0:
		readPayment(c)
	case isMemo(c):
		readPayment(c)
		c.Show("Memo", string(c.Data))
		c.Sentence += ", with the memo " + verdict.Quote(string(c.Data))
		c.Examine(job.Text{What: "The memo", Raw: string(c.Data)})
	case isTaggedPayment(c):
		readTaggedPayment(c)
	default:
		c.Target = c.Identify(c.To)
		protocols.Inspect(c)
		readFunction(c, d.describe(c))
		if c.Value.Sign() > 0 && !c.IsValueRead {
			c.Show("Value", c.Coins(c.Value))
			c.Sentence += ", paying " + c.Coins(c.Value)
		}
	}
}

// isMemo reports whether the data is text for an account that has no code to run it.
// Four bytes can be text by chance, and a longer call cannot: its arguments have zeros.
func isMemo(c *protocol.Call) bool {
	if len(c.Data) <= 4 || !isReadable(c.Data) {
		return false
	}
	c.Target = c.Identify(c.To)
	return hasNoCode(targetWhenRun(c))
}

func readPayment(c *protocol.Call) {
	c.Shown.Intent = "Send " + c.Network.Coin
	c.Shown.Trust = verdict.TrustBuiltin
	c.Reading = job.Reading{What: "the payment", Plain: true, Stated: true}
	c.Show("To", c.Name(c.To))
	c.Show("Value", c.Coins(c.Value))
	c.Say("Send %s to %s", c.Coins(c.Value), c.Name(c.To))
	if c.To == c.From && c.Value.Sign() == 0 {
		c.Say("Make an empty call to itself")
	}
	c.Transfer(c.Network.NativeToken(), c.From, c.To, c.Value)
}

// readCreation understands a creation as far as the wallet goes. New code has no rights, so all that it can get is the value.
func readCreation(c *protocol.Call) {
	c.Shown.Intent = "Create a contract"
	c.Shown.Trust = verdict.TrustStandard
	c.Reading = job.Reading{What: "the creation", Stated: true}
	c.Show("Code", fmt.Sprintf("%d bytes", len(c.Data)))
	c.Say("Create a contract from %d bytes of code", len(c.Data))
	if c.Value.Sign() > 0 {
		c.Show("Value", c.Coins(c.Value))
		c.Sentence += ", paying it " + c.Coins(c.Value)
		c.MarkUnread("nothing says what the new contract does with the value")
	}
}

// readDelegatecall never describes data by what it would mean in a call: the code runs as the caller, and can do anything with it.
func readDelegatecall(c *protocol.Call) {
	c.Shown.Delegate = true
	c.Target = c.Identify(c.To)
	library, isOfficial := safes.LibraryAt(c.Lookup, c.To)
	if isOfficial && len(c.Data) >= 4 {
		readFunction(c, firstDescribing(c, verdict.TrustBuiltin, library))
		return
	}
	showUnknown(c)
	c.Shown.Intent = "Delegatecall"
	c.Reading.Delegate = true
	c.Show("Code of", c.Name(c.To))
	c.Show("Runs as", c.Name(c.From))
	c.Say("Run the code of %s with full control of %s (a delegatecall)", c.Name(c.To), c.Name(c.From))
}

// readFunction reads a call by the description that fits it, which may be none.
func readFunction(c *protocol.Call, described description) {
	showUnknown(c)
	if described.format == nil {
		return
	}
	function := described.format.Function
	args, err := function.Decode(c.Data)
	if err != nil {
		c.Reading.Malformed = err.Error()
		c.Show("Not as encoded by any honest tool", err.Error())
	}
	if errors.Is(err, abi.ErrMalformed) {
		// An old contract reads zeros for what is missing, so that is what is judged.
		args, _ = function.Decode(common.RightPadBytes(c.Data, 4+32*len(function.Inputs.Members)))
		if !args.Valid() {
			return
		}
	}
	c.Args = args
	c.Shown.Function = function.Signature
	c.Reading.What = "the call of " + verdict.Clean(function.Name, protocol.MaxLabel)
	if render(&environment{call: c}, described, args) && described.read != nil {
		c.Reading.Stated = true
		described.read(c, function.Name)
	}
	if file := described.shownAs; file != nil {
		if args, err := file.format.Function.Decode(c.Data); err == nil {
			showAs(c, *file, args)
		}
	}
	if err == nil {
		readExtraBytes(c, function.ExtraBytes(c.Data))
	}
}

// readExtraBytes shows what follows a call's arguments. It is signed with them, although the function does not read it.
func readExtraBytes(c *protocol.Call, extra []byte) {
	if len(extra) < c.SuffixLength {
		c.Reading.Malformed = "they reach into the dataSuffix, which a wallet may put elsewhere or leave out"
	}
	if len(extra) == 0 {
		return
	}
	c.Show("Extra bytes", hexutil.Encode(extra))
	if len(extra) <= common.HashLength {
		c.Sentence += fmt.Sprintf(", with the extra bytes %#x", extra)
	} else {
		c.Sentence += fmt.Sprintf(", with %d extra bytes", len(extra))
	}
}

// showUnknown is how a call is shown until more is known.
func showUnknown(c *protocol.Call) {
	c.Reading.Selector = c.Data[:min(4, len(c.Data))]
	c.Shown.Function = fmt.Sprintf("%#x", c.Reading.Selector)
	c.Shown.Intent = "Unknown call"
	c.Reading.What = "the call " + c.Shown.Function
	c.Say("Call the unknown function %s of %s", c.Shown.Function, c.Name(c.To))
}
