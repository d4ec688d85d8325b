package metadata

import (
	"fmt"
	"regexp"

	"github.com/clearwatch/clearwatch/verdict"
)

var schemaVersion = regexp.MustCompile(`erc7730-v(\d+)`)

// upgrade rewrites a document of version 1, or in KaiSign's dialect, as one of
// version 2, so that the compiler knows a single language.
func upgrade(root *node, lint *linter) error {
	match := schemaVersion.FindStringSubmatch(root.get("$schema").text())
	if match != nil && match[1] != "1" && match[1] != "2" {
		return fmt.Errorf("it is written for version %s of ERC-7730, and only 1 and 2 are known", verdict.Quote(match[1]))
	}
	if isKaiSign(root) {
		return upgradeKaiSign(root, lint)
	}
	lint.document(root)
	formats := root.get("display", "formats")
	if !formats.isObject() {
		return nil
	}
	known := declarations(root)
	upgraded := newObject()
	for key, spec := range formats.all() {
		// A key that names its parameters needs no ABI, and overrides it.
		if matches := known[shortKey(key)]; len(matches) == 1 && !namesParameters(key) {
			key = matches[0].key
		}
		if upgraded.get(key) != nil {
			return fmt.Errorf("two formats describe %s", verdict.Quote(key))
		}
		upgraded.set(key, spec)
	}
	root.get("display").set("formats", upgraded)
	return nil
}
