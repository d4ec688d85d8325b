package decode

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	// The parts of an EIP-4361 message that say where it is valid.
	signIn      = regexp.MustCompile(`^(\S+) wants you to sign in with your Ethereum account:\n`)
	signInChain = regexp.MustCompile(`(?m)^Chain ID: ([0-9]{1,15})$`)

	hashAsText = regexp.MustCompile(`^\s*(0x)?([0-9a-fA-F]{64})\s*$`)
)

func isReadable(message []byte) bool {
	return utf8.Valid(message) && !strings.ContainsFunc(string(message), func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// message reads what personal_sign or eth_sign is given.
func (r *reader) message(message []byte, raw bool) node {
	n, _ := r.within(frame{from: r.wallet, nowhere: true}, func(c *call) {
		c.Function, c.reading.What, c.reading.Stated = "personal_sign", "the message", true
		text, spelt := string(message), hashAsText.FindSubmatch(message)
		switch {
		case raw:
			c.Function = "eth_sign"
			c.bareHash(message, false)
		case spelt != nil:
			c.bareHash(common.FromHex(string(spelt[2])), false)
		case len(message) == common.HashLength: // which a Safe takes as an owner's signature
			c.bareHash(message, isReadable(message))
		case !isReadable(message):
			c.Intent = "Sign unreadable bytes"
			c.field("Bytes", hexutil.Encode(message))
			c.say("Sign %d bytes that are not text", len(message))
		default:
			c.text(text)
		}
	})
	return n
}

func (c *call) bareHash(data []byte, readable bool) {
	hash := request.BareHash(data)
	c.Intent, c.Trust = "Sign a bare hash", verdict.TrustBuiltin
	c.field("Hash", hash.Hex())
	c.say("Sign the bare hash %s", hash)
	if readable {
		c.field("As text", string(data))
		c.say("Sign the text %s", verdict.Quote(string(data)))
	}
	c.Hashes = append(c.Hashes, job.SignedHash{Hash: hash, Readable: readable})
}

func (c *call) text(text string) {
	c.Intent, c.Trust = "Sign a text", verdict.TrustBuiltin
	c.say("Sign the text %s", verdict.Quote(text))
	c.examine("The message", text, true)
	c.findBlocked(abi.NewText(text))
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	for _, line := range lines[:min(len(lines), maxFields)] {
		c.field("Text", line)
	}
	if len(lines) > maxFields || len(text) > maxText {
		c.undecoded("it is too long to show and examine in full")
	}
	site := signIn.FindStringSubmatch(text)
	if site == nil {
		return
	}
	c.Intent = "Sign in"
	c.say("Sign in to %s", verdict.Quote(site[1]))
	for _, named := range signInChain.FindAllStringSubmatch(text, -1) {
		if id, _ := strconv.ParseUint(named[1], 10, 64); id != c.network.ID {
			c.OtherChain = &id
		}
	}
}
