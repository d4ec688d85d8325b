package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var wordKinds = []abi.Kind{abi.Uint, abi.Int, abi.Address, abi.Bool, abi.FixedBytes}

// render shows the environment's call or message as a descriptor directs, and reports whether it could.
func render(env *environment, described description, args abi.Value) bool {
	c := env.call
	container := metadata.Container{ChainID: c.Network.ID, To: c.To, Value: c.Value.Big()}
	if c.From != (common.Address{}) {
		container.From = &c.From
	}
	words, err := described.format.Render(args, container, env)
	// A revoked file is evidence even for a call that it cannot show.
	if described.file.Attestation.Status == verdict.Revoked {
		c.Job.Use(described.file)
	}
	c.Shown.Calls = protocol.CallsOf(env.embedded)
	if err == nil && len(words.Fields) > protocol.MaxFields {
		err = fmt.Errorf("it has more than the limit of %d fields", protocol.MaxFields)
	}
	// Built-in code reads a call only once it is shown, so its terms are now unknown.
	if err != nil && described.read != nil {
		c.Abandon(err.Error())
		return false
	}
	if err != nil {
		c.MarkUnread(err.Error())
		return false
	}

	c.Shown.Intent = words.Intent
	c.Shown.Trust = described.trust
	c.Sentence = words.Sentence()
	showFields(c, words)
	examineStrings(c, args)
	if described.file.ID != "" {
		quoteFile(c, words, env.embedded)
		c.Job.Use(described.file)
	} else {
		ours := described.format.Descriptor
		c.Job.Use(verdict.Descriptor{ID: ours.ID, Hash: ours.Hash, Trust: described.trust})
	}
	return true
}

// showFields also gives each argument's path and raw value, in a request's own calls.
func showFields(c *protocol.Call, words metadata.Rendering) {
	for _, field := range words.Fields {
		c.Show(field.Label, field.Value)
		if c.Depth() > 1 {
			continue
		}
		shown := &c.Shown.Fields[len(c.Shown.Fields)-1]
		shown.Path = verdict.Clean(field.Path, protocol.MaxLabel)
		if slices.Contains(wordKinds, field.Argument.Kind()) {
			shown.Raw = field.Argument.String()
		}
	}
}

// quoteFile makes a sentence of a stranger's words.
func quoteFile(c *protocol.Call, words metadata.Rendering, embedded []protocol.Node) {
	intent := verdict.Clean(cmp.Or(words.Sentence(), c.Shown.Function), protocol.MaxSummary/2)
	c.Say("%q%s at %s", intent, amountsIn(words), ownedName(c, words.Owner))
	if len(embedded) > 0 {
		c.Sentence += ", which makes: " + protocol.SentenceOf(embedded)
	}
	if words.Owner != "" {
		c.Show("Described as belonging to", words.Owner)
	}
	const mostLabels = 50
	c.Examine(job.Text{What: "The descriptor's intent", Raw: words.Intent, Prose: true})
	for _, field := range words.Fields[:min(len(words.Fields), mostLabels)] {
		c.Examine(job.Text{What: "A descriptor's label", Raw: field.Label, Prose: true})
	}
}

// amountsIn returns nothing, or a call's first amounts after a space. An interpolated intent has its own.
func amountsIn(words metadata.Rendering) string {
	const mostAmounts = 2
	var amounts []string
	for _, field := range words.Fields {
		if field.Format == "tokenAmount" || field.Format == "amount" {
			amounts = append(amounts, verdict.Clean(field.Value, protocol.MaxLabel))
		}
	}
	if words.InterpolatedIntent != "" || len(amounts) == 0 {
		return ""
	}
	return " with " + strings.Join(amounts[:min(len(amounts), mostAmounts)], " and ")
}

// ownedName quotes the owner that a file gives a contract, unless we have a name for it that no stranger chose.
func ownedName(c *protocol.Call, owner string) string {
	if owner == "" || c.Name(c.To) != c.To.Hex() {
		return c.Name(c.To)
	}
	return fmt.Sprintf("%s of %q", c.To, verdict.Clean(owner, protocol.MaxLabel))
}

func examineStrings(c *protocol.Call, v abi.Value) {
	if v.Kind() == abi.String && len(c.Meaning.Texts) < protocol.MaxFields {
		c.Examine(job.Text{What: "A text in the request", Raw: v.Text(), Prose: true})
	}
	for _, item := range v.Items() {
		examineStrings(c, item)
	}
}

// showAs puts a file's words in the place of ours. What we read of the call still
// stands, and no file makes up for a part that we could not read.
func showAs(c *protocol.Call, file description, args abi.Value) {
	theirs := &protocol.Call{Reader: c.Reader, Frame: c.Frame}
	isUnwrapped := len(c.Shown.Calls) > 0
	if c.Shown.Trust == verdict.TrustNone || !render(&environment{call: theirs, isUnwrapped: isUnwrapped}, file, args) {
		return
	}
	fields := theirs.Shown.Fields
	if c.Shown.Trust == verdict.TrustBuiltin {
		// A file can add to what we know, and can hide none of it.
		for _, ours := range c.Shown.Fields {
			if !slices.ContainsFunc(fields, func(field verdict.Field) bool { return field.Value == ours.Value }) {
				fields = append(fields, ours)
			}
		}
	} else if !isUnwrapped {
		c.Sentence = theirs.Sentence
	}
	c.Shown.Intent = theirs.Shown.Intent
	c.Shown.Fields = fields
	c.Shown.Calls = append(c.Shown.Calls, theirs.Shown.Calls...)
	c.Reading.Ours = c.Shown.Trust
	c.Shown.Trust = file.trust
}
