package decode

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxFields bounds what one call shows.
const maxFields = 1100

var wordKinds = []abi.Kind{abi.Uint, abi.Int, abi.Address, abi.Bool, abi.FixedBytes}

// render shows a call or a message as a descriptor directs, and reports whether it could.
func (c *call) render(k knowledge, args abi.Value) bool {
	format, trust, isFile := k.format, k.trust, k.file.ID != ""
	in := metadata.Container{ChainID: c.network.ID, To: c.to, Value: c.value.Big()}
	if c.from != (common.Address{}) {
		in.From = &c.from
	}
	env := &environment{call: c}
	words, err := format.Render(args, in, env)
	if k.file.Attestation.Status == verdict.Revoked {
		c.use(k.file) // a call that it cannot even show is no better for that
	}
	c.Calls = callsOf(env.embedded)
	if err == nil && len(words.Fields) > maxFields {
		err = fmt.Errorf("it has more than the limit of %d fields", maxFields)
	}
	if err != nil {
		c.undecoded(err.Error())
		return false
	}
	c.Intent, c.Trust, c.sentence = words.Intent, trust, words.Sentence()
	for _, field := range words.Fields {
		if c.field(field.Label, field.Value); c.depth == 1 {
			shown := &c.Fields[len(c.Fields)-1]
			if shown.Path = verdict.Clean(field.Path, maxLabel); slices.Contains(wordKinds, field.Argument.Kind()) {
				shown.Raw = field.Argument.String()
			}
		}
	}
	if c.examineStrings(args); isFile {
		c.quoteFile(words, env.embedded)
		c.use(k.file)
	} else {
		c.use(verdict.Descriptor{ID: format.Descriptor.ID, Hash: format.Descriptor.Hash, Trust: trust})
	}
	return true
}

// use adds a descriptor to the evidence.
func (r *reader) use(d verdict.Descriptor) {
	if !slices.ContainsFunc(r.job.Descriptors, func(used verdict.Descriptor) bool {
		return used.ID == d.ID && used.Trust == d.Trust && used.Contract == d.Contract
	}) {
		r.job.Descriptors = append(r.job.Descriptors, d)
	}
}

// quoteFile makes a sentence of a stranger's words.
func (c *call) quoteFile(words metadata.Rendering, embedded []node) {
	c.say("%q at %s", verdict.Clean(cmp.Or(words.Sentence(), c.Function), maxSummary/2), c.name(c.to))
	if len(embedded) > 0 {
		c.sentence += ", which makes: " + sentenceOf(embedded)
	}
	if words.Owner != "" {
		c.field("Described as belonging to", words.Owner)
	}
	c.examine("The descriptor's intent", words.Intent, true)
	for _, field := range words.Fields[:min(len(words.Fields), 50)] {
		c.examine("A descriptor's label", field.Label, true)
	}
}

func (c *call) examineStrings(v abi.Value) {
	if v.Kind() == abi.String && len(c.Texts) < maxFields {
		c.examine("A text in the request", v.Text(), true)
	}
	for _, item := range v.Items() {
		c.examineStrings(item)
	}
}

// showRaw lists a value's parts under their own names, where nothing better is known.
func (c *call) showRaw(label string, v abi.Value) {
	switch {
	case len(c.Fields) > maxFields:
	case len(c.Fields) == maxFields:
		c.undecoded(fmt.Sprintf("it has more than the limit of %d fields", maxFields))
	case v.Kind() == abi.Tuple:
		for i, member := range v.Type().Members {
			name := member.Name
			if label != "" {
				name = label + "." + name
			}
			c.showRaw(name, v.Index(i))
		}
	case v.Kind() == abi.Array:
		for i, item := range v.Items() {
			c.showRaw(fmt.Sprintf("%s[%d]", label, i), item)
		}
	case v.Kind() == abi.Address:
		c.field(label, c.name(v.Address()))
	default:
		c.field(label, v.String())
	}
}

// environment answers a descriptor's questions from the pinned block and the operator's lists.
type environment struct {
	call     *call
	embedded []node
}

// here reports whether a question is about the chain that can be asked.
func (e *environment) here(chainID uint64) bool { return chainID == e.call.network.ID }

func infoOf(token verdict.Token) (metadata.TokenInfo, bool) {
	if token.Decimals == nil {
		return metadata.TokenInfo{}, false
	}
	return metadata.TokenInfo{Symbol: token.Name(), Decimals: *token.Decimals}, true
}

func (e *environment) Token(chainID uint64, address common.Address) (metadata.TokenInfo, bool) {
	if !e.here(chainID) || address == (common.Address{}) {
		return metadata.TokenInfo{}, false
	}
	return infoOf(e.call.token(address).Token)
}

func (e *environment) network(chainID uint64) *chain.Network {
	if e.here(chainID) {
		return e.call.network
	}
	return chain.Known().ByID(chainID)
}

func (e *environment) Native(chainID uint64) (metadata.TokenInfo, bool) {
	if network := e.network(chainID); network != nil {
		return infoOf(network.NativeToken())
	}
	return metadata.TokenInfo{}, false
}

func (e *environment) ChainName(chainID uint64) (string, bool) {
	if network := e.network(chainID); network != nil {
		return network.Name, true
	}
	return "", false
}

// UnknownAmount names the token by its address, since it may be on another chain.
func (e *environment) UnknownAmount(amount *big.Int, token *common.Address) string {
	if token == nil || *token == (common.Address{}) {
		return amount.String() + " base units"
	}
	return verdict.Token{Asset: verdict.Asset(*token)}.Quantity(verdict.NewAmount(amount))
}

func (e *environment) AddressName(chainID uint64, address common.Address, _ metadata.NameFilter) (string, bool) {
	return e.call.name(address), e.here(chainID)
}

func (e *environment) CollectionName(chainID uint64, collection common.Address) (string, bool) {
	if !e.here(chainID) {
		return "", false
	}
	return e.call.token(collection).Name(), true
}

// BlockTime leaves a height as a number: most that are signed lie in the future.
func (e *environment) BlockTime(uint64, uint64) (time.Time, bool) { return time.Time{}, false }

func (e *environment) Embedded(inner metadata.EmbeddedCall) (*metadata.Rendering, bool) {
	if !e.here(inner.ChainID) {
		return nil, false
	}
	if e.call.unwrapped {
		return &metadata.Rendering{Intent: "the calls below"}, true
	}
	f := frame{from: e.call.to, to: inner.To, value: verdict.NewAmount(inner.Value), data: inner.Data}
	if inner.From != nil {
		f.from = *inner.From
	}
	nodes := e.call.calls([]frame{f})
	if len(nodes) == 0 {
		return nil, false
	}
	e.embedded = append(e.embedded, nodes[0])
	return &metadata.Rendering{Intent: verdict.Clean(nodes[0].sentence, maxValue)}, true
}
