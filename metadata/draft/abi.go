package draft

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// MaxInput bounds a file or an explorer's answer. Both may hold sources as well as an ABI.
const MaxInput = 32 << 20

var (
	errNotVerified = errors.New("its source code is not verified")
	errRateLimit   = errors.New("the explorer's rate limit was reached; try again later")
	errNoABI       = errors.New("it holds no ABI; give a JSON ABI, one contract's Foundry or Hardhat artifact, or an explorer's answer")
)

// Contract is an ABI, and what was said about it where it was found.
type Contract struct {
	name            string
	entries         []entry
	implementations []common.Address
	// unresolved says that the explorer could not tell whether it is a proxy.
	unresolved bool
}

// entry is a member of an ABI. Constant and Payable are from before Solidity 0.5.
type entry struct {
	Type, Name, StateMutability string
	Constant, Payable           bool
	Inputs                      []parameter
}

type parameter struct {
	Name, Type string
	Components []parameter
}

// wrapper has the keys under which tools keep an ABI, and their notes beside it.
type wrapper struct {
	ABI          jsontext.Value
	ContractName string
	Output       struct{ ABI jsontext.Value }                    // solc's metadata
	Context      struct{ Contract struct{ ABI jsontext.Value } } // an older descriptor
	Metadata     jsontext.Value                                  // Foundry

	// These are Etherscan's.
	Status, Message, Implementation string
	Result                          jsontext.Value

	// These are Sourcify's.
	Compilation     struct{ Name string }
	ProxyResolution struct {
		Implementations      []struct{ Address common.Address }
		ProxyResolutionError *struct{}
	}
}

// ParseABI reads an ABI: bare, in a compiler's artifact, or in an explorer's answer.
func ParseABI(text []byte) (c Contract, err error) {
	err = c.read(text)
	return c, err
}

func (c *Contract) read(value jsontext.Value) error {
	switch value.Kind() {
	case '[':
		return c.readEntries(value)
	case '"':
		return c.readQuoted(value)
	}
	return c.readWrapped(value)
}

// readQuoted reads JSON within a string. The text is shorter each time, so the recursion ends.
func (c *Contract) readQuoted(value jsontext.Value) error {
	var text string
	if err := unmarshal(value, &text); err != nil {
		return err
	}
	if strings.Contains(text, "source code not verified") {
		return errNotVerified
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return errNoABI
	}
	return c.read(jsontext.Value(text))
}

// readWrapped reads an ABI from an artifact or from an explorer's answer.
func (c *Contract) readWrapped(value jsontext.Value) error {
	var outer wrapper
	if err := unmarshal(value, &outer); err != nil {
		return err
	}
	if outer.Status == "0" {
		return outer.refusal()
	}
	// A list in result is either the answer of Etherscan's getsourcecode, or the ABI itself.
	if outer.Result.Kind() == '[' {
		var found []wrapper
		if unmarshal(outer.Result, &found) == nil && len(found) == 1 && found[0].ABI != nil {
			outer = found[0]
		}
	}
	c.readNotes(&outer)
	for _, inner := range []jsontext.Value{outer.ABI, outer.Result, outer.Output.ABI, outer.Context.Contract.ABI} {
		if inner.Kind() == '[' || inner.Kind() == '"' {
			return c.read(inner)
		}
	}
	return errNoABI
}

func (c *Contract) readEntries(list jsontext.Value) error {
	afterBracket := jsontext.Value(bytes.TrimSpace(list)[1:])
	if afterBracket.Kind() == '"' {
		return errors.New("it lists signatures as text; give the JSON ABI, which the compiler writes")
	}
	return unmarshal(list, &c.entries)
}

// readNotes takes the contract's name, and what is said of the implementations behind it.
func (c *Contract) readNotes(notes *wrapper) {
	c.name = cmp.Or(notes.ContractName, notes.Compilation.Name)
	var foundry struct {
		Settings struct{ CompilationTarget map[string]string }
	}
	// Other tools keep other things under this key, so an error only means that there is no name.
	_ = unmarshal(notes.Metadata, &foundry)
	for _, name := range foundry.Settings.CompilationTarget {
		c.name = cmp.Or(c.name, name)
	}
	if address := common.HexToAddress(notes.Implementation); common.IsHexAddress(notes.Implementation) && address != (common.Address{}) {
		c.implementations = append(c.implementations, address)
	}
	for _, implementation := range notes.ProxyResolution.Implementations {
		c.implementations = append(c.implementations, implementation.Address)
	}
	c.unresolved = notes.ProxyResolution.ProxyResolutionError != nil
}

// refusal is Etherscan's error, which comes with the status 200.
func (w *wrapper) refusal() error {
	var reason string
	_ = unmarshal(w.Result, &reason)
	reason = cmp.Or(reason, w.Message)
	switch {
	case strings.Contains(reason, "not verified"):
		return errNotVerified
	case strings.Contains(strings.ToLower(reason), "rate limit"):
		return errRateLimit
	}
	return fmt.Errorf("the explorer answered %s", verdict.Quote(reason))
}

func unmarshal(text []byte, into any) error {
	err := jsonv2.Unmarshal(text, into, jsonv2.MatchCaseInsensitiveNames(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n"))
		return fmt.Errorf("invalid JSON on line %d: %s", line, verdict.Clean(syntax.Err.Error(), 100))
	}
	if semantic, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		pointer := cmp.Or(string(semantic.JSONPointer), "/")
		return fmt.Errorf("it is not an ABI: the value at %s is of the wrong type", verdict.Quote(pointer))
	}
	return err
}
