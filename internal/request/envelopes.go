package request

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// envelope is another tool's way to hold a request, with members of that tool's own.
type envelope struct {
	// fits only looks at the object. Once an envelope fits, its reader alone decides, so nothing is tried a second way.
	fits func(*object) bool
	// read takes the members that it understands. Any that it leaves are refused.
	read func(*parser, *object)
}

// envelopes returns the table of envelopes. It is a function because their readers come back to the parser, which reads the table.
func envelopes() []envelope {
	return []envelope{
		{fits: isBareTypedData, read: (*parser).readBareTypedData},
		{fits: isFoundryFile, read: (*parser).readFoundryFile},
		{fits: isBuilderFile, read: (*parser).readBuilderFile},
		{fits: isSafeItem, read: (*parser).readSafeItem},
		{fits: isSafeMessageItem, read: (*parser).refuseSafeMessageItem},
		{fits: isSafePage, read: (*parser).readSafePage},
		{fits: isQuoteWithPermit, read: (*parser).readQuoteWithPermit},
	}
}

// readEnvelope reads an object that is an envelope, and reports whether it is one.
func (p *parser) readEnvelope(obj *object) bool {
	for _, candidate := range envelopes() {
		if candidate.fits(obj) {
			candidate.read(p, obj)
			return true
		}
	}
	return false
}

// dropEnvelopeRemarks passes over what an envelope has beside its request, as long as none of that is another request.
func (p *parser) dropEnvelopeRemarks(obj *object) {
	if name := obj.findWrapper(); name != "" {
		obj.failf(fieldName(name), "it holds another request; ask about each")
	}
	p.dropRemarks(obj)
}

// firstItem opens the first item of a member, without judging it. It has no members if there is no such object.
func (o *object) firstItem(name string) *object {
	items := jsontext.NewDecoder(bytes.NewBuffer(o.members[name]))
	start, err := items.ReadToken()
	if err != nil || start.Kind() != jsontext.KindBeginArray {
		return peek(nil)
	}
	first, _ := items.ReadValue()
	return peek(first)
}
