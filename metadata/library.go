package metadata

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// Library finds the descriptor for a call or a message. Where several bind the
// same thing, the most precise wins, and then the first given. It is safe to
// share.
type Library struct {
	descriptors []*Descriptor
	contracts   map[Deployment][]*Descriptor
	messages    map[string][]*Format // by encoded type
	factories   []*Descriptor
}

// NewLibrary indexes descriptors. Those that bind nothing are left out.
func NewLibrary(descriptors ...*Descriptor) *Library {
	l := &Library{contracts: map[Deployment][]*Descriptor{}, messages: map[string][]*Format{}}
	for _, d := range slices.SortedStableFunc(slices.Values(descriptors), func(a, b *Descriptor) int {
		return cmp.Compare(b.precision(), a.precision())
	}) {
		if d.bound() && len(d.Formats) > 0 {
			l.add(d)
		}
	}
	return l
}

func (l *Library) add(d *Descriptor) {
	l.descriptors = append(l.descriptors, d)
	if d.Formats[0].Function == nil {
		for _, f := range d.Formats {
			l.messages[f.EncodedType] = append(l.messages[f.EncodedType], f)
		}
		return
	}
	for _, deployment := range d.Deployments {
		l.contracts[deployment] = append(l.contracts[deployment], d)
	}
	if d.factory != nil {
		l.factories = append(l.factories, d)
	}
}

// LoadLibrary loads the descriptors in a folder and below it. A file that cannot
// be used is reported, and does not stop the rest.
func LoadLibrary(fsys fs.FS) (*Library, []Problem) {
	names, problems := Files(fsys, ".")
	var descriptors []*Descriptor
	for _, name := range names {
		doc, err := readDocument(fsys, name)
		if err == nil && doc.isFragment() {
			continue
		}
		var d *Descriptor
		if err == nil {
			d, err = compile(doc, nil)
		}
		if err != nil {
			problems = append(problems, Problem{name, err.Error(), errors.Is(err, errNotDescriptor)})
			continue
		}
		descriptors = append(descriptors, d)
	}
	return NewLibrary(descriptors...), problems
}

// isFragment reports whether a file binds nothing, and so can only be included.
// It may well refer to constants that its includer defines.
func (d *document) isFragment() bool {
	context := d.root.get("context")
	for _, key := range []string{"deployments", "address", "factory", "domain", "domainSeparator"} {
		if context.get("contract", key) != nil || context.get("eip712", key) != nil {
			return false
		}
	}
	return true
}

// Files lists the JSON files at or below root that may be descriptors. It passes
// over what a registry keeps beside them: tests, schemas, signatures and indexes.
func Files(fsys fs.FS, root string) (names []string, problems []Problem) {
	_ = fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error { // only ever skips
		switch {
		case err != nil:
			problems = append(problems, Problem{File: name, Cause: err.Error()})
		case name != root && isAside(entry):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && (name == root || strings.EqualFold(path.Ext(name), ".json")):
			names = append(names, name)
		}
		return nil
	})
	return names, problems
}

func isAside(entry fs.DirEntry) bool {
	name := entry.Name()
	if entry.IsDir() && slices.Contains([]string{"tests", "testsv2", "sigs", "specs", "auditors", "node_modules"}, name) {
		return true
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "index.") ||
		strings.HasSuffix(name, ".schema.json") || strings.HasSuffix(name, ".tests.json")
}

// Len counts the descriptors.
func (l *Library) Len() int { return len(l.descriptors) }

// Descriptors returns them all. The caller must not change the slice.
func (l *Library) Descriptors() []*Descriptor { return l.descriptors }

// Contract returns the descriptors of a contract's functions, best first.
func (l *Library) Contract(chainID uint64, address common.Address) []*Descriptor {
	return l.contracts[Deployment{chainID, address}]
}

// Call returns the format of a function of a contract, or nil. For a proxy, ask
// about its implementation as well.
func (l *Library) Call(chainID uint64, address common.Address, selector [4]byte) *Format {
	for _, d := range l.Contract(chainID, address) {
		if f := d.Function(selector); f != nil {
			return f
		}
	}
	return nil
}

// Message returns the format of a message to be signed on a chain, or nil. The
// type must match exactly, and so must all that the descriptor says of the
// domain. See [DomainChain] for domains without a chainId.
func (l *Library) Message(chainID uint64, data *abi.TypedData) *Format {
	var contract *common.Address
	if named, ok := data.VerifyingContract(); ok {
		contract = &named
	}
	return cmp.Or(l.Messages(chainID, data, contract)...)
}

// Messages returns all such formats, best first. The contract is the verifying
// one, or the implementation that the caller knows to be behind it.
func (l *Library) Messages(chainID uint64, data *abi.TypedData, contract *common.Address) (formats []*Format) {
	for _, f := range l.messages[data.EncodedType] {
		if f.Descriptor.fitsDomain(chainID, data, contract) {
			formats = append(formats, f)
		}
	}
	return formats
}

// Factories returns the formats of a function that would apply to a contract if
// a factory deployed it. None may be used until [Factory.Deployed] says so.
func (l *Library) Factories(chainID uint64, selector [4]byte) (candidates []Factory) {
	for _, d := range l.factories {
		candidate := Factory{Format: d.Function(selector), Event: d.factory.event}
		for _, deployment := range d.factory.deployments {
			if deployment.ChainID == chainID {
				candidate.Addresses = append(candidate.Addresses, deployment.Address)
			}
		}
		if candidate.Format != nil && candidate.Addresses != nil {
			candidates = append(candidates, candidate)
		}
	}
	return candidates
}
