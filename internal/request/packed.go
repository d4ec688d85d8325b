package request

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// packing lists the ways to give one member without spelling it out.
type packing struct {
	member    string
	gzipNames []string // members that hold it as gzip in base64
	refNames  []string // members that name the chunks in which it was sent
	fileNames []string // members that name a file
}

var packings = []packing{{
	member:    "payload",
	gzipNames: []string{"payloadGzipBase64", "transactionGzipBase64", "txGzipBase64"},
	refNames:  []string{"payloadRef", "transactionRef", "txRef"},
	fileNames: []string{
		"payloadFile", "transactionFile", "txFile", "inputFile", "rawTxFile", "rawTransactionFile", "serializedTransactionFile",
	},
}, {
	member:    "data",
	gzipNames: []string{"dataGzipBase64", "calldataGzipBase64"},
	refNames:  []string{"dataRef", "calldataRef"},
	fileNames: []string{"dataFile", "calldataFile"},
}}

func (o *object) isPacked() bool {
	for _, packing := range packings {
		if o.has(packing.gzipNames...) || o.has(packing.refNames...) || o.has(packing.fileNames...) {
			return true
		}
	}
	return false
}

// loader returns the content that the text of a packed member stands for.
type loader func(text string) ([]byte, error)

// unpack puts what is packed in its member's place.
func (p *parser) unpack(obj *object) {
	for _, packing := range packings {
		if name, ok := obj.find(packing.fileNames...); ok {
			obj.failf(name, "the guard reads no file for a caller; send its content, or use clearwatch check")
		}
		packing.expand(obj, packing.gzipNames, p.counted(p.inflate))
		packing.expand(obj, packing.refNames, p.counted(p.chunks.text))
	}
}

// counted makes a loader count towards the limit on size, which all that one request unpacks shares.
func (p *parser) counted(load loader) loader {
	return func(text string) ([]byte, error) {
		content, err := load(text)
		if err != nil {
			return nil, err
		}
		p.unpackedBytes += len(content)
		if p.unpackedBytes > MaxBytes {
			return nil, ErrTooLarge
		}
		return content, nil
	}
}

// expand takes each of the named members that is present, and puts its content in the place of the packing's member.
func (pk packing) expand(obj *object, names []string, load loader) {
	for _, name := range names {
		text := optional(obj, asString, name)
		if text == nil {
			continue
		}
		content, err := load(*text)
		if err != nil {
			obj.fail(name, err)
			continue
		}
		if err := pk.setMember(obj, content); err != nil {
			obj.fail(name, err)
		}
	}
}

// setMember gives an object the packing's member. One that it has already must be the same.
func (pk packing) setMember(obj *object, content []byte) error {
	value, err := pk.valueOf(content)
	if err != nil {
		return err
	}
	if earlier, ok := obj.take(pk.member); ok && !bytes.Equal(earlier, value) {
		return fmt.Errorf("it disagrees with another %s in the request", pk.member)
	}
	obj.members[pk.member] = value
	return nil
}

// valueOf makes a JSON value of unpacked content, which is JSON or hex.
func (pk packing) valueOf(content []byte) (jsontext.Value, error) {
	text, err := Text(content)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimSpace(text)
	switch {
	case bytes.HasPrefix(text, []byte("0x")):
		return json.Marshal(string(WithoutSpace(text)))
	case pk.member == "data":
		return nil, errors.New("its content is not 0x hex")
	case bytes.HasPrefix(text, []byte("[")):
		return text, nil
	default:
		_, err := parseObject(text)
		return text, err
	}
}

// WithFiles puts the content of the files that a request names in their place. Only
// a command does that, with its own user's rights. Anything else is left for Parse.
func WithFiles(input []byte, read func(path string) ([]byte, error)) ([]byte, error) {
	obj, err := parseObject(input)
	if err != nil || !obj.isPacked() {
		return input, nil //nolint:nilerr // Parse reports the error.
	}
	for _, packing := range packings {
		packing.expand(obj, packing.fileNames, read)
	}
	if obj.err() != nil {
		return nil, obj.err()
	}
	return json.Marshal(obj.members, jsontext.PreserveRawStrings(true))
}
