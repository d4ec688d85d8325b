package metadata

import (
	"fmt"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	maxDeclaredFields = 10_000
	// maxListed bounds the entries of a list that a field holds.
	maxListed = 256
)

var errTooManyFields = fmt.Errorf("the descriptor has more than %d fields", maxDeclaredFields)

// compiler turns a document into a Descriptor. It keeps its first error and
// carries on with empty values, so that its methods need not return one.
type compiler struct {
	root       *node
	descriptor *Descriptor
	lint       *linter // nil unless an author is asking
	tables     map[tableKey]table
	registries map[*node]map[byte]command
	declared   int
	isKaiSign  bool
	err        error

	location string     // the format being compiled, for errors
	excluded []dataPath // what version 1 says not to show in it
}

func (c *compiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s%w", c.location, fmt.Errorf(format, args...))
	}
}

func (c *compiler) formats(formats *node) {
	if formats != nil && !formats.isObject() {
		c.fail("display.formats must be an object")
	}
	isTypedData := c.root.get("context", "eip712") != nil
	taken := map[[4]byte]bool{}
	for key, spec := range formats.all() {
		c.location = "format " + verdict.Quote(key) + ": "
		format := &Format{Descriptor: c.descriptor}
		if isTypedData {
			format.EncodedType = key
		} else {
			function, err := abi.ParseFunction(key)
			if err != nil {
				// The error quotes the key already.
				c.location = ""
				c.fail("%w", err)
				return
			}
			if taken[function.Selector] {
				c.fail("another format has the same selector")
			}
			taken[function.Selector] = true
			format.Function = function
		}
		c.format(format, spec)
		c.descriptor.Formats = append(c.descriptor.Formats, format)
	}
}

func (c *compiler) format(format *Format, spec *node) {
	if !spec.isObject() {
		c.fail("it must be an object")
	}
	c.lint.begin(format, spec)
	c.excluded = nil
	for _, text := range c.texts(spec.get("excluded")) {
		excluded := c.path(text, nil)
		c.excluded = append(c.excluded, excluded)
		c.lint.use(excluded, unusedValue)
	}
	format.fields = c.fields(spec.get("fields"), nil)
	format.intent = staticIntent(spec.get("intent"))
	format.sentence = c.sentence(spec.get("interpolatedIntent").text(), format.fields)
	c.lint.end()
}

func (c *compiler) path(text string, scope dataPath) dataPath {
	p, err := parsePath(text, scope)
	if err != nil {
		c.fail("%w", err)
	}
	return p
}

// lookUp follows a path that starts with "$." into the descriptor.
func (c *compiler) lookUp(path string) *node { return c.root.get(strings.Split(path, ".")[1:]...) }

func isReference(text string) bool { return strings.HasPrefix(text, "$.") }

// resolve returns what n refers to, or n itself if it is no reference.
func (c *compiler) resolve(n *node) *node {
	if !isReference(n.text()) {
		return n
	}
	found := c.lookUp(n.text())
	if found == nil {
		c.fail("%s is %w", verdict.Quote(n.text()), errUndefined)
	}
	return found
}

func (c *compiler) text(n *node) string { return c.resolve(n).text() }

// texts reads one constant or a list of them. It returns nil only if n is absent.
func (c *compiler) texts(n *node) []string {
	items := c.resolve(n).list()
	if len(items) > maxListed {
		c.fail("a list has more than %d entries", maxListed)
	}
	if n == nil || c.err != nil {
		return nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = c.text(item)
	}
	return texts
}

func compile(doc *document, lint *linter) (*Descriptor, error) {
	hashes, err := doc.hashes()
	if err != nil {
		return nil, err
	}
	domain := doc.domain()
	var public *Descriptor
	if hashes.Public != hashes.Canonical {
		stripped := *doc
		stripped.root = doc.root.public()
		// A file that does not compile without its private keys has no public form.
		public, _ = compileTree(&stripped, nil)
	}
	descriptor, err := compileTree(doc, lint)
	if err != nil {
		return nil, err
	}
	descriptor.Hashes = hashes
	descriptor.Domain = domain
	descriptor.Public = public
	return descriptor, nil
}

func compileTree(doc *document, lint *linter) (*Descriptor, error) {
	// The upgrade leaves no sign of the dialect.
	wasKaiSign := isKaiSign(doc.root)
	if err := upgrade(doc.root, lint); err != nil {
		return nil, err
	}
	about := doc.root.get("metadata")
	descriptor := &Descriptor{
		ID:           doc.name,
		Hash:         doc.identity(),
		Includes:     doc.includes,
		Owner:        about.get("owner").text(),
		ContractName: about.get("contractName").text(),
	}
	c := &compiler{
		root:       doc.root,
		descriptor: descriptor,
		lint:       lint,
		isKaiSign:  wasKaiSign,
		tables:     map[tableKey]table{},
		registries: map[*node]map[byte]command{},
	}
	descriptor.token = c.tokenInfo(about.get("token"))
	c.binding(doc.root.get("context"))
	c.formats(doc.root.get("display", "formats"))
	if c.err != nil {
		return nil, c.err
	}
	return descriptor, nil
}
