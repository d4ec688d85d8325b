package decode

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// hashAsText fits a hash without its leading zero too, since MetaMask signs any text of hex digits as bytes, and pads it.
var hashAsText = regexp.MustCompile(`^\s*(0x)?([0-9a-fA-F]{63,64})\s*$`)

func isReadable(message []byte) bool {
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	return utf8.Valid(message) && !strings.ContainsFunc(string(message), isControl)
}

// readMessage reads what personal_sign or eth_sign is given.
func (d *decoder) readMessage(message []byte, kind verdict.Kind) protocol.Node {
	node, _ := d.ReadWith(protocol.Frame{From: d.Wallet, NoTarget: true}, func(c *protocol.Call) {
		c.Shown.Function = "personal_sign"
		c.Reading = job.Reading{What: "the message", Stated: true}
		spelt := hashAsText.FindSubmatch(message)
		switch {
		case kind == verdict.RawHash:
			c.Shown.Function = "eth_sign"
			readBareHash(c, message, false)
		case spelt != nil:
			readBareHash(c, common.FromHex(string(spelt[2])), false)
		case len(message) == common.HashLength:
			// A Safe takes a signature on any 32 bytes as an owner's signature on that hash.
			readBareHash(c, message, isReadable(message))
		case !isReadable(message):
			c.Shown.Intent = "Sign unreadable bytes"
			c.Show("Bytes", hexutil.Encode(message))
			c.Say("Sign %d bytes that are not text", len(message))
		default:
			readText(c, string(message))
		}
	})
	return node
}

func readBareHash(c *protocol.Call, data []byte, isText bool) {
	hash := request.BareHash(data)
	c.Shown.Intent = "Sign a bare hash"
	c.Shown.Trust = verdict.TrustBuiltin
	c.Show("Hash", hash.Hex())
	c.Say("Sign the bare hash %s", hash)
	if isText {
		c.Show("As text", string(data))
		c.Say("Sign the text %s", verdict.Quote(string(data)))
	}
	c.SignHash(job.SignedHash{Hash: hash, Readable: isText})
}

func readText(c *protocol.Call, text string) {
	c.Shown.Intent = "Sign a text"
	c.Shown.Trust = verdict.TrustBuiltin
	c.Say("Sign the text %s", verdict.Quote(text))
	c.Examine(job.Text{What: "The message", Raw: text, Prose: true})
	findBlocked(c.Reader, abi.NewText(text))
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	for _, line := range lines[:min(len(lines), protocol.MaxFields)] {
		c.Show("Text", line)
	}
	if len(lines) > protocol.MaxFields || len(text) > protocol.MaxText {
		c.MarkUnread("it is too long to show and examine in full")
	}
	readSignIn(c, text)
}
