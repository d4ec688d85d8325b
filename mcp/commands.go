package mcp

import (
	"fmt"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// routerFunctions are the Universal Router's two ways to run commands.
var routerFunctions = []*abi.Function{
	abi.MustFunction("execute(bytes commands,bytes[] inputs)"),
	abi.MustFunction("execute(bytes commands,bytes[] inputs,uint256 deadline)"),
}

// command is one step of a call to the Universal Router.
type command struct {
	Command string `json:"command"` // its byte, with the flag that lets it fail
	Name    string `json:"name"`
	Intent  string `json:"intent"`
}

// commands pairs the bytes in a transaction to the Universal Router with the steps that they were read as. It is nil for any other request.
func (j judgedVerdict) commands() (list []command) {
	if j.Subject.Tx == nil {
		return nil
	}
	steps := j.root().Calls
	for _, function := range routerFunctions {
		// Data that is not this function's gives no commands, so the error says nothing more.
		args, _ := function.Decode(j.Subject.Data)
		codes := args.Field("commands").Bytes()
		if len(codes) != len(steps) {
			continue
		}
		for i, code := range codes {
			list = append(list, command{Command: fmt.Sprintf("0x%02x", code), Name: steps[i].Function, Intent: steps[i].Intent})
		}
	}
	return list
}
