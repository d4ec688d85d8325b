package decode

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// These are the parts of an EIP-4361 message that say for whom, where and when it is valid.
var (
	signInStart = regexp.MustCompile(`^(\S+) wants you to sign in with your Ethereum account:\s*\n(.*)`)
	signInField = regexp.MustCompile(`(?m)^(Chain ID|Issued At|Not Before|Expiration Time): *(.*)$`)
)

// readSignIn reads a text that is a sign-in. A field may be repeated, and servers differ on which counts, so each is read.
func readSignIn(c *protocol.Call, text string) {
	start := signInStart.FindStringSubmatch(text)
	if start == nil {
		return
	}
	c.Shown.Intent = "Sign in"
	c.Say("Sign in to %s", verdict.Quote(start[1]))
	signIn := new(job.SignIn)
	c.Meaning.SignIn = signIn
	if account := strings.TrimSpace(start[2]); common.IsHexAddress(account) {
		signIn.Account = common.HexToAddress(account)
	} else {
		signIn.Unreadable = "account"
	}
	if signIn.Unreadable == "" && signIn.Account != c.Wallet {
		c.Sentence += " as " + c.Name(signIn.Account)
	}
	for _, field := range signInField.FindAllStringSubmatch(text, -1) {
		if err := readSignInField(c, field[1], strings.TrimSpace(field[2])); err != nil {
			signIn.Unreadable = field[1]
		}
	}
}

func readSignInField(c *protocol.Call, name, value string) error {
	if name == "Chain ID" {
		// A larger id would not be exact as a JSON number.
		const idBits = 53
		id, err := strconv.ParseUint(value, 10, idBits)
		if err == nil && id != c.Network.ID {
			c.Meaning.OtherChain = &id
		}
		return err
	}
	date, err := time.Parse(time.RFC3339, strings.ToUpper(value))
	if err != nil {
		return err
	}
	signIn := c.Meaning.SignIn
	switch {
	case name == "Expiration Time" && (signIn.End == nil || date.Unix() < *signIn.End):
		signIn.End = new(date.Unix())
	case name != "Expiration Time":
		signIn.Start = max(signIn.Start, date.Unix())
	}
	return nil
}
