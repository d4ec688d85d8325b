package safes

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

var libraries = protocol.MustLoad(files, "safe-libraries")

// LibraryAt returns the interface of the official library at an address, for a delegatecall.
// It goes by address and code, or by code alone where the operator trusts the address.
func LibraryAt(l *protocol.Lookup, address common.Address) (_ protocol.Interface, isOfficial bool) {
	library, isReserved := safe.LibraryAt(address)
	isOfficial = isReserved
	if account, wasAsked := l.Fetch(chain.Reads{Accounts: []common.Address{address}}).Accounts[address]; wasAsked {
		library, isOfficial = safe.LibraryWith(account.Code)
		isOfficial = isOfficial && (isReserved || l.IsTrusted(address))
	}
	read := func(c *protocol.Call, function string) { readLibrary(c, library, function) }
	return protocol.Interface{Descriptor: libraries, Read: read}, isOfficial
}

func readLibrary(c *protocol.Call, library safe.Library, function string) {
	switch function {
	case "multiSend":
		readMultiSend(c, library)
	case "signMessage":
		c.SignHash(job.SignedHash{Hash: request.BareHash(c.Arg("message").Bytes()), Safe: new(c.From)})
	default:
		c.Reading.Migration = true
	}
}

func readMultiSend(c *protocol.Call, library safe.Library) {
	steps, err := safe.Steps(c.Arg("transactions").Bytes())
	if err != nil {
		c.Reading.Malformed = err.Error()
		c.MarkUnread(err.Error())
	}
	frames := make([]protocol.Frame, len(steps))
	for i, step := range steps {
		frames[i] = protocol.Frame{From: c.From, To: step.To, Value: step.Value, Data: step.Data, Delegate: step.Delegate}
		// From 1.5.0 on, the zero address stands for the Safe itself.
		if step.To == (common.Address{}) && library.Version >= "1.5.0" {
			frames[i].To = c.From
		}
	}
	c.Wrap(c.ReadAll(frames...))
}
