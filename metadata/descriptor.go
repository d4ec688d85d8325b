// Package metadata puts calls and typed messages into words, as ERC-7730
// descriptors direct.
//
// A descriptor is compiled once, from version 1 or 2 of the standard or from
// KaiSign's dialect, and is then safe to share. A [Library] applies it only to
// the contracts and domains that it names. A rendering is whole or it is an
// error: nothing is cut short.
//
// The package reads no chain and fetches nothing; an [Env] answers for the
// world. It does not say whether a descriptor deserves trust, and the text that
// it returns is a stranger's, still to be cleaned.
package metadata

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// Descriptor is a compiled ERC-7730 file.
type Descriptor struct {
	ID           string // the file's path
	Hash         string // "sha256:<hex>" of the file, chained with its includes
	Hashes       Hashes
	Includes     []string // paths of the files merged into it, nearest first
	Owner        string
	ContractName string
	Deployments  []Deployment
	Formats      []*Format // in the file's order

	// Domain is the file's EIP-712 domain and primary type, as a document of their own; nil for a contract's.
	Domain []byte
	// Public is the descriptor as it is without its keys that start with _. It is
	// nil if it has none, or is of no use without them.
	Public *Descriptor

	token     *TokenInfo // what metadata.token says of the contract
	factory   *factory
	domain    []constraint
	separator []byte // the domain's hash, if the file gives it
}

// Format says how to show one function or one type of message.
type Format struct {
	Descriptor  *Descriptor
	Function    *abi.Function // nil for typed data
	EncodedType string        // empty for a function

	intent   string
	sentence []phrase // the interpolated intent
	fields   []*field
	// recompiled is set where the sentence and the fields were dropped. It returns a twin that has them.
	recompiled func() (*Format, error)
}

// Load compiles a descriptor. Its includes must lie within fsys.
func Load(fsys fs.FS, name string) (*Descriptor, error) {
	doc, err := readDocument(fsys, name)
	if err != nil {
		return nil, fmt.Errorf("descriptor %s: %w", name, err)
	}
	d, err := compile(doc, nil)
	if err != nil {
		return nil, fmt.Errorf("descriptor %s: %w", name, err)
	}
	return d, nil
}

// Function returns the format of the function with that selector, or nil. It
// is for the caller to know that the descriptor fits the contract.
func (d *Descriptor) Function(selector [4]byte) *Format {
	return d.find(func(f *Format) bool { return f.Function != nil && f.Function.Selector == selector })
}

// Message returns the format of the message with that encodeType, or nil. It is
// for the caller to know that the descriptor fits the domain.
func (d *Descriptor) Message(encodedType string) *Format {
	return d.find(func(f *Format) bool { return f.Function == nil && f.EncodedType == encodedType })
}

// MatchingFormat returns the format of the same function or message as another descriptor's, or nil.
func (d *Descriptor) MatchingFormat(other *Format) *Format {
	if other.Function == nil {
		return d.Message(other.EncodedType)
	}
	return d.Function(other.Function.Selector)
}

// Intent returns the words for the function or message, with nothing filled in.
func (f *Format) Intent() string { return f.intent }

func (d *Descriptor) find(match func(*Format) bool) *Format {
	if i := slices.IndexFunc(d.Formats, match); i >= 0 {
		return d.Formats[i]
	}
	return nil
}

// Problem is something wrong with a file.
type Problem struct {
	File    string `json:"file"`
	Cause   string `json:"cause"`
	Warning bool   `json:"warning"` // worth a look, but no error
}

func (p Problem) String() string {
	if p.Warning {
		return p.File + ": warning: " + p.Cause
	}
	return p.File + ": " + p.Cause
}
