package request

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// packing is a way to give a member without spelling it out.
type packing struct {
	member           string
	gzip, refs, file []string
}

var packings = []packing{{
	member: "payload",
	gzip:   []string{"payloadGzipBase64", "transactionGzipBase64", "txGzipBase64"},
	refs:   []string{"payloadRef", "transactionRef", "txRef"},
	file:   []string{"payloadFile", "transactionFile", "txFile", "inputFile", "rawTxFile", "rawTransactionFile", "serializedTransactionFile"},
}, {
	member: "data",
	gzip:   []string{"dataGzipBase64", "calldataGzipBase64"},
	refs:   []string{"dataRef", "calldataRef"},
	file:   []string{"dataFile", "calldataFile"},
}}

func (o *object) isPacked() bool {
	return slices.ContainsFunc(packings, func(how packing) bool {
		_, ok := o.find(slices.Concat(how.gzip, how.refs, how.file)...)
		return ok
	})
}

// unpack puts what is packed in its member's place. All that one request unpacks shares the limit on its size.
func (p *parser) unpack(o *object) {
	for _, how := range packings {
		if name, ok := o.find(how.file...); ok {
			o.failf(name, "the guard reads no file for a caller; send its content, or use clearwatch check")
		}
		for _, name := range slices.Concat(how.gzip, how.refs) {
			given := optional(o, asString, name)
			if given == nil {
				continue
			}
			read := p.chunks.text
			if slices.Contains(how.gzip, name) {
				read = p.inflate
			}
			text, err := read(*given)
			if p.unpacked += len(text); err == nil && p.unpacked > MaxBytes {
				err = ErrTooLarge
			}
			if err == nil {
				err = how.place(o, text)
			}
			if err != nil {
				o.fail(name, err)
			}
		}
	}
}

// place makes a member of a text, which is JSON or hex.
func (how packing) place(o *object, saved []byte) error {
	text, err := Text(saved)
	switch text = bytes.TrimSpace(text); {
	case err != nil:
	case bytes.HasPrefix(text, []byte("0x")):
		text, err = json.Marshal(strings.Join(strings.Fields(string(text)), ""))
	case how.member == "data":
		err = errors.New("its content is not 0x hex")
	case !bytes.HasPrefix(text, []byte("[")):
		_, err = parseObject(text)
	}
	if old, ok := o.take(how.member); err == nil && ok && !bytes.Equal(old, text) {
		err = fmt.Errorf("it disagrees with another %s in the request", how.member)
	}
	o.members[how.member] = text
	return err
}

// A request's gzip may give freeInflation bytes, or maxInflation times the size of the request if that is more.
// The verdict holds all of it for good, so a caller must not get megabytes stored by sending a kilobyte.
const (
	freeInflation = 64 << 10
	maxInflation  = 64
)

var errInflates = fmt.Errorf("it unpacks to over %d times the size of the request; send it without gzip", maxInflation)

// inflate counts all of a request's gzip together, also gzip within gzip.
func (p *parser) inflate(encoded string) ([]byte, error) {
	text, err := gunzip(encoded)
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, ErrTooLarge
	}
	p.inflated += len(text)
	if p.inflated > max(freeInflation, maxInflation*p.size) {
		return nil, errInflates
	}
	return text, nil
}

// gunzip reads one byte past the limit.
func gunzip(encoded string) ([]byte, error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	var text []byte
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(reader, MaxBytes+1))
	}
	if err != nil {
		return nil, errors.New("it is not gzip in base64, or is cut short")
	}
	return text, nil
}

// WithFiles puts the content of the files that a request names in their place. Only
// a command does that, with its own user's rights. Anything else is left for Parse.
func WithFiles(input []byte, read func(path string) ([]byte, error)) ([]byte, error) {
	o, err := parseObject(input)
	if err != nil || !o.isPacked() {
		return input, nil //nolint:nilerr // Parse reports it
	}
	for _, how := range packings {
		for _, name := range how.file {
			if path := optional(o, asString, name); path != nil {
				text, err := read(*path)
				if err == nil {
					err = how.place(o, text)
				}
				if err != nil {
					o.fail(name, err)
				}
			}
		}
	}
	if *o.err != nil {
		return nil, *o.err
	}
	return json.Marshal(o.members, jsontext.PreserveRawStrings(true))
}
