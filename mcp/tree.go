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
	return node{Target: call.To, Selector: selectorOf(call), FunctionName: nameOf(call), Intent: call.Intent, Success: !isUnread(call), Trust: call.Trust}
}

// treeOf leaves the root's params out, since the answer has them already.
func treeOf(call verdict.Call) node {
	n := nodeOf(call)
	for _, inner := range call.Calls {
		child := treeOf(inner)
		child.Params = paramsOf(inner)
		n.Children = append(n.Children, child)
	}
	return n
}

func paramsOf(call verdict.Call) map[string]param {
	params, uses := map[string]param{}, map[string]int{}
	for _, field := range call.Fields {
		name := cmp.Or(field.Path, field.Label)
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, uses[name])
		}
		params[name] = param{field.Label, field.Value, field.Raw}
	}
	return params
}
