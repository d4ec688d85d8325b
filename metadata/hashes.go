package metadata

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json/jsontext"
)

// Hashes are the Keccak-256 hashes under which a descriptor may be attested.
type Hashes struct {
	Bytes     common.Hash // of the file as it is
	Canonical common.Hash // of the file in the form of RFC 8785
	Public    common.Hash // the same, without the keys that start with _
	Merged    common.Hash // the same as Canonical, with the includes merged in
}

// identity changes whenever the file does, or one that it includes.
func (d *document) identity() string {
	sum := sha256.Sum256(d.data)
	for _, included := range d.included {
		sum = sha256.Sum256(append(sum[:], included...))
	}
	return fmt.Sprintf("sha256:%x", sum)
}

// hashes must be taken before the document is upgraded, which rewrites it.
func (d *document) hashes() (h Hashes, err error) {
	text, err := io.ReadAll(asUTF8(d.data))
	h.Bytes, h.Canonical = crypto.Keccak256Hash(d.data), canonicalHash(text)
	h.Public, h.Merged = h.Canonical, h.Canonical
	if bytes.Contains(text, []byte(`"_`)) || bytes.Contains(text, []byte(`"\u`)) {
		public, publicErr := withoutPrivateKeys(text)
		h.Public, err = canonicalHash(public), errors.Join(err, publicErr)
	}
	if len(d.includes) > 0 {
		h.Merged = canonicalHash(d.root.set("includes", nil).appendJSON(nil))
	}
	return h, err
}

func (d *document) domain() []byte {
	typed := d.root.get("context", "eip712")
	if typed == nil {
		return nil
	}
	part := newObject()
	part.object("context").object("eip712").set("domain", typed.get("domain")).set("primaryType", typed.get("primaryType"))
	return part.appendJSON(nil)
}

// canonicalHash takes JSON that has been parsed before.
func canonicalHash(text jsontext.Value) common.Hash {
	text = text.Clone()
	_ = text.Canonicalize()
	return crypto.Keccak256Hash(text)
}

func isPrivate(key string) bool { return strings.HasPrefix(key, "_") }

// withoutPrivateKeys works on the text, since a node keeps no null.
func withoutPrivateKeys(text []byte) ([]byte, error) {
	var public bytes.Buffer
	in, out := jsontext.NewDecoder(bytes.NewReader(text)), jsontext.NewEncoder(&public)
	for {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			return public.Bytes(), nil
		}
		holder, length := in.StackIndex(in.StackDepth())
		switch {
		case err != nil:
		case holder == '{' && length%2 == 1 && isPrivate(token.String()):
			err = in.SkipValue()
		default:
			err = out.WriteToken(token)
		}
		if err != nil {
			return nil, err
		}
	}
}

// public returns a copy of a value without the keys that start with _.
func (n *node) public() *node {
	switch {
	case n.isArray():
		list := newArray()
		for _, item := range n.items {
			list.items = append(list.items, item.public())
		}
		return list
	case n.isObject():
		object := newObject()
		for key, value := range n.all() {
			if !isPrivate(key) {
				object.set(key, value.public())
			}
		}
		return object
	case n == nil:
		return nil
	}
	return &node{kind: n.kind, scalar: n.scalar}
}

func (n *node) appendJSON(out []byte) []byte {
	switch {
	case n == nil:
		return append(out, "null"...)
	case n.isText():
		out, _ = jsontext.AppendQuote(out, n.scalar) // it was valid when it was parsed
		return out
	case n.isArray():
		out = append(out, '[')
		for _, item := range n.items {
			out = append(item.appendJSON(out), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case n.isObject():
		out = append(out, '{')
		for key, value := range n.all() {
			out = append(value.appendJSON(append(newText(key).appendJSON(out), ':')), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	}
	return append(out, n.scalar...)
}
