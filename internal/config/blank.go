package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// refuseBlank returns an error for a key or an item that is there with no value, where leaving
// it out means something wider: every chain or wallet, no limit, or the public nodes.
func refuseBlank(node *yaml.Node) error {
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode && isNull(child) {
			return fmt.Errorf("line %d: an item of the list is empty; give it a value, or remove it", child.Line)
		}
		// The content of a mapping alternates between keys and values.
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey && lacksValue(child.Value, node.Content[i+1]) {
			return fmt.Errorf("line %d: %s: it is empty; give it a value, or leave the key out", child.Line, child.Value)
		}
		if err := refuseBlank(child); err != nil {
			return err
		}
	}
	return nil
}

// lacksValue reports whether a key that must not be blank is blank.
func lacksValue(key string, value *yaml.Node) bool {
	switch key {
	case "chains", "rpc", "registry", "per_request", "per_day", "hard_cap", "min_trust", "testnet_only", "only_trusted", "ofac":
		return isEmpty(value)
	case "wallets", "auditors", "protocols":
		// An empty list is plainly meant here, but a bare key is a list that lost its items.
		return isNull(value)
	default:
		return false
	}
}

func isNull(node *yaml.Node) bool {
	return node.Tag == "!!null"
}

func isEmpty(node *yaml.Node) bool {
	return isNull(node) || (node.Value == "" && len(node.Content) == 0)
}
