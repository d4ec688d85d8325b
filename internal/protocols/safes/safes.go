// Package safes reads the calls and messages of a Safe. A Safe is known by its code, and not by its address.
package safes

import (
	"embed"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

//go:embed *.json
var files embed.FS

// Interface has a Safe's own functions.
var Interface = protocol.Interface{Descriptor: protocol.MustLoad(files, "safe"), Read: readCall}

// Protocol has what changes a Safe's set-up as hints, so that it is also found where a Safe is made to call itself unseen.
var Protocol = protocol.Protocol{
	Messages: []protocol.Message{
		{Fits: protocol.HasShape("SafeMessage"), IsKnown: protocol.HasType(digest.SafeMessageType), Read: readMessage},
	},
	Hints: []protocol.Hint{
		setUp(verdict.SafeOwner,
			"addOwnerWithThreshold(address party,uint256 threshold)",
			"removeOwner(address,address loser,uint256 threshold)",
			"swapOwner(address,address loser,address party)"),
		setUp(verdict.Threshold, "changeThreshold(uint256 threshold)"),
		setUp(verdict.Module, "enableModule(address party)", "disableModule(address,address loser)"),
		setUp(verdict.Guard, "setGuard(address party)"),
		setUp(verdict.ModuleGuard, "setModuleGuard(address party)"),
		setUp(verdict.FallbackHandler, "setFallbackHandler(address party)"),
		setUp(verdict.Singleton, "changeMasterCopy(address party)"),
		{Functions: []string{"approveHash(bytes32 hash)"}, Read: readApprovedHash},
	},
}

func setUp(kind verdict.ControlKind, functions ...string) protocol.Hint {
	return protocol.Hint{Functions: functions, Read: protocol.HandsOverItself(kind)}
}

func readApprovedHash(h protocol.Hinted) {
	h.Meaning.Hashes = append(h.Meaning.Hashes, job.SignedHash{Hash: common.BytesToHash(h.Args.Field("hash").Bytes()), Safe: &h.To})
}

// TrustOf says how far our words for a Safe hold of an account. They are built in only if its proxy and singleton are official.
func TrustOf(l *protocol.Lookup, account verdict.Account) verdict.Trust {
	if l.State == nil {
		return verdict.TrustStandard
	}
	version, err := safe.OfficialVersion(l.Context, l.State, account)
	l.Fail(err)
	if version == "" {
		return verdict.TrustNone
	}
	return verdict.TrustBuiltin
}

func readMessage(s *protocol.Signed) {
	s.SignHash(job.SignedHash{Hash: request.BareHash(s.Arg("message").Bytes()), Safe: new(s.To)})
	if TrustOf(s.Lookup, s.Target) != verdict.TrustBuiltin || s.Args.Len() != 1 {
		return
	}
	s.Shown.Intent = "Sign a message as a Safe"
	s.Shown.Trust = verdict.TrustBuiltin
	s.Reading.Stated = true
	s.Say("Sign the message %s as the Safe %s", verdict.Clean(s.Arg("message").String(), protocol.MaxLabel), s.Name(s.To))
}
