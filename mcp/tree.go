package mcp

import (
	"cmp"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// node is a call of the tree. In a flat list it has no params or children.
type node struct {
	Target       *common.Address  `json:"target"`
	Selector     string           `json:"selector"`
	FunctionName string           `json:"functionName"`
	Intent       string           `json:"intent"`
	Success      bool             `json:"success"`
	Trust        verdict.Trust    `json:"trust"`
	Params       map[string]param `json:"params,omitempty"`
	Children     []node           `json:"children,omitempty"`
}

type param struct {
	Label string `json:"label"`
	Value string `json:"value"`
	Raw   string `json:"rawValue,omitempty"`
}

func nodeOf(call verdict.Call) node {
	return node{
		Target:       call.To,
		Selector:     selectorOf(call),
		FunctionName: nameOf(call),
		Intent:       call.Intent,
		Success:      !isUndecoded(call),
		Trust:        call.Trust,
	}
}

// treeOf leaves the root's params out, since the answer has them already.
func treeOf(call verdict.Call) node {
	tree := nodeOf(call)
	for _, inner := range call.Calls {
		child := treeOf(inner)
		child.Params = paramsOf(inner)
		tree.Children = append(tree.Children, child)
	}
	return tree
}

func paramsOf(call verdict.Call) map[string]param {
	params := map[string]param{}
	uses := map[string]int{}
	for _, field := range call.Fields {
		name := cmp.Or(field.Path, field.Label)
		uses[name]++
		if uses[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, uses[name])
		}
		params[name] = param{Label: field.Label, Value: field.Value, Raw: field.Raw}
	}
	return params
}
