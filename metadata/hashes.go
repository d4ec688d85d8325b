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
func (d *document) hashes() (Hashes, error) {
	text, err := asUTF8(d.data)
	canonical := canonicalHash(text)
	hashes := Hashes{Bytes: crypto.Keccak256Hash(d.data), Canonical: canonical, Public: canonical, Merged: canonical}
	// A key's leading underscore may also be written as an escape.
	mayHavePrivateKeys := bytes.Contains(text, []byte(`"_`)) || bytes.Contains(text, []byte(`"\u`))
	if mayHavePrivateKeys {
		public, publicErr := withoutPrivateKeys(text)
		hashes.Public = canonicalHash(public)
		err = errors.Join(err, publicErr)
	}
	if len(d.includes) > 0 {
		d.root.set("includes", nil)
		hashes.Merged = canonicalHash(d.root.appendJSON(nil))
	}
	return hashes, err
}

func (d *document) domain() []byte {
	eip712 := d.root.get("context", "eip712")
	if eip712 == nil {
		return nil
	}
	excerpt := newObject()
	excerpt.object("context").object("eip712").
		set("domain", eip712.get("domain")).
		set("primaryType", eip712.get("primaryType"))
	return excerpt.appendJSON(nil)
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
	in := jsontext.NewDecoder(bytes.NewReader(text))
	out := jsontext.NewEncoder(&public)
	for {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			return public.Bytes(), nil
		}
		if err != nil {
			return nil, err
		}
		// An object's tokens alternate, so an odd count means that a key was just read.
		enclosing, count := in.StackIndex(in.StackDepth())
		isKey := enclosing == '{' && count%2 == 1
		if isKey && isPrivate(token.String()) {
			err = in.SkipValue()
		} else {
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
