package metadata

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// isKaiSign reports whether a document is in KaiSign's dialect. Its files claim
// any schema or none, so they are told by what the standard would not allow.
func isKaiSign(root *node) bool {
	contract, typed := root.get("context", "contract"), root.get("context", "eip712")
	if contract.get("address") != nil || contract.get("deployments").isObject() || typed.get("types") != nil || root.get("commandRegistries") != nil {
		return true
	}
	// With its ABI at a URL and no names in its keys, a file's paths lead nowhere.
	// The dialect's rules at least show every parameter.
	for key := range root.get("display", "formats").all() {
		if contract.get("abi").isText() && !namesParameters(key) && !strings.HasSuffix(key, "()") {
			return true
		}
	}
	if !contract.get("abi").isArray() && typed.get("schemas") == nil {
		return false
	}
	for _, spec := range root.get("display", "formats").all() {
		if strings.Contains(spec.get("intent").text(), "{") || slices.ContainsFunc(spec.get("fields").list(), isKaiSignField) {
			return true
		}
	}
	return slices.ContainsFunc(contract.get("abi").list(), func(entry *node) bool { return entry.get("selector") != nil })
}

func upgradeKaiSign(root *node, lint *linter) error {
	for _, entry := range root.get("context", "contract", "abi").list() {
		for i, input := range entry.get("inputs").list() {
			if input.get("name").text() == "" {
				input.set("name", newText("param"+strconv.Itoa(i))) // as the dialect's paths call it
			}
		}
	}
	known := declarations(root)
	upgradeContext(root)
	upgraded, described := newObject(), map[string]bool{}
	k := &kaiSign{root: root, lint: lint, registries: map[string]bool{}}
	describe := func(d declaration, spec *node) {
		if !described[d.id] && k.fields <= maxDeclaredFields {
			described[d.id] = true
			upgraded.set(d.key, k.format(d, spec))
		}
	}
	// A signature is surer than a name or a selector, and files give several for one function.
	formats := root.get("display", "formats")
	for _, bySignature := range []bool{true, false} {
		for key, spec := range formats.all() {
			if strings.Contains(key, "(") != bySignature {
				continue
			}
			matches := k.declared(key, known)
			if matches == nil {
				lint.warnf("the format %s is not used: the file declares no such function or primary type", verdict.Quote(key))
			}
			for _, d := range matches {
				describe(d, spec)
			}
		}
	}
	// KaiSign decodes by the ABI, whether or not a function has a format.
	for _, d := range known[""] {
		if !d.readOnly {
			describe(d, nil)
		}
	}
	switch {
	case len(described) == 0:
		return errors.New("it describes no function or message that can be decoded")
	case k.fields > maxDeclaredFields:
		return errTooManyFields
	}
	root.object("display").set("formats", upgraded)
	return nil
}

// kaiSign rewrites the formats of one document.
type kaiSign struct {
	root       *node
	lint       *linter
	registries map[string]bool // those of commands that are rewritten already
	fields     int
}

// declared finds what a format's key stands for. Selectors are always computed:
// many of those that files state are wrong.
func (k *kaiSign) declared(key string, known map[string][]declaration) []declaration {
	matches := known[shortKey(key)]
	if f, err := abi.ParseFunction(key); err == nil && k.root.get("context", "eip712") == nil && (matches == nil || namesParameters(key)) {
		return []declaration{{key: key, id: f.Signature, name: f.Name, args: &f.Inputs}}
	}
	if key == "" {
		return nil
	}
	return matches
}

// upgradeContext gathers the many ways to name a contract into "deployments".
func upgradeContext(root *node) {
	context := cmp.Or(root.get("context", "contract"), root.get("context", "eip712"))
	about := root.object("metadata")
	about.set("contractName", cmp.Or(about.get("contractName"), context.get("name")))
	if context.get("symbol") != nil && about.get("token") == nil {
		about.object("token").set("ticker", context.get("symbol")).set("decimals", context.get("decimals"))
	}

	var deployments []*node
	add := func(chainID, address *node) {
		deployments = append(deployments, newObject().set("chainId", chainID).set("address", address))
	}
	if context.get("address") != nil && (context.get("chainId") != nil || context.get("deployments") == nil) {
		add(context.get("chainId"), context.get("address"))
	}
	if listed := context.get("deployments"); listed.isArray() {
		for _, entry := range listed.items {
			add(entry.get("chainId"), cmp.Or(entry.get("address"), entry.get("verifyingContract")))
		}
	}
	for key, entry := range context.get("deployments").all() { // by network name, chain id or address
		switch {
		case entry.isObject():
			add(cmp.Or(entry.get("chainId"), newText(key)), cmp.Or(entry.get("address"), newText(key)))
		case parseConstant(key, anAddress).Valid():
			add(entry, newText(key))
		default:
			add(newText(key), entry)
		}
	}

	domain := context.get("domain")
	if domain.get("verifyingContract").text() == "*" {
		domain.set("verifyingContract", nil)
	}
	if deployments == nil {
		return
	}
	// Beside deployments, the domain's own chain and contract are only one more of them.
	if domain.get("chainId") != nil && domain.get("verifyingContract") != nil {
		add(domain.get("chainId"), domain.get("verifyingContract"))
		domain.set("chainId", nil).set("verifyingContract", nil)
	}
	context.set("deployments", newArray(deployments...))
}
