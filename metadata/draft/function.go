package draft

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// An ABI is a stranger's text: a name or type with a comma in it could spell
// another signature. Names also keep to what the standard's keys and paths allow.
var (
	namePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	typePattern = regexp.MustCompile(`^([a-z][a-z0-9]*)((?:\[\d*\])*)$`)
)

// function is an entry of an ABI that can be called.
type function struct {
	*abi.Function
	key               string // its signature, with a name for every parameter
	readOnly, payable bool
}

func (e entry) function() (function, error) {
	if e.Type != "function" && e.Type != "" {
		return function{}, fmt.Errorf("%s is not a type of entry", verdict.Quote(e.Type))
	}
	if !namePattern.MatchString(e.Name) {
		return function{}, errors.New("the standard does not allow its name")
	}
	list, err := declare(e.Inputs, 1)
	if err != nil {
		return function{}, err
	}
	f := function{key: e.Name + list, readOnly: e.readOnly(), payable: e.Payable || e.StateMutability == "payable"}
	f.Function, err = abi.ParseFunction(f.key)
	return f, err
}

func (e entry) readOnly() bool {
	return e.StateMutability == "view" || e.StateMutability == "pure" || e.StateMutability == "" && e.Constant
}

// declare writes parameters in brackets. One without a usable name is called
// param and its position, since a path needs a name.
func declare(parameters []parameter, depth int) (string, error) {
	if depth > abi.MaxDepth {
		return "", fmt.Errorf("its types nest more than %d deep", abi.MaxDepth)
	}
	uses := map[string]int{}
	for _, input := range parameters {
		uses[input.Name]++
	}
	var list []string
	for i, input := range parameters {
		parts := typePattern.FindStringSubmatch(input.Type)
		if parts == nil {
			return "", fmt.Errorf("unknown type %s", verdict.Quote(input.Type))
		}
		base := parts[1]
		dimensions := parts[2]
		if base == "tuple" {
			var err error
			base, err = declare(input.Components, depth+1)
			if err != nil {
				return "", err
			}
		}
		list = append(list, base+dimensions+" "+usableName(input.Name, i, uses))
	}
	return "(" + strings.Join(list, ", ") + ")", nil
}

// usableName returns a parameter's own name if a path can use it, and otherwise one that no other parameter has.
func usableName(name string, position int, uses map[string]int) string {
	isUsable := uses[name] <= 1 && namePattern.MatchString(name) && strings.Trim(name, "_") != ""
	if isUsable {
		return name
	}
	name = fmt.Sprint("param", position+1)
	for uses[name] > 0 {
		name += "_"
	}
	return name
}

// functions returns those of all the contracts, each selector once.
func (d *Draft) functions(contracts []Contract) []function {
	var entries []entry
	for _, contract := range contracts {
		entries = append(entries, contract.entries...)
	}
	var functions []function
	signatures := map[[4]byte]string{}
	clashes := map[[4]byte]bool{}
	for _, listed := range entries {
		found, ok := d.callable(listed)
		if !ok {
			continue
		}
		earlier, taken := signatures[found.Selector]
		if !taken {
			signatures[found.Selector] = found.Signature
			functions = append(functions, found)
		} else if earlier != found.Signature {
			// Either's words could be put on a call that runs the other.
			clashes[found.Selector] = true
			d.addCheck(leftOut, fmt.Sprintf("%s and %s: they have the same selector", earlier, found.Signature))
		}
	}
	return slices.DeleteFunc(functions, func(f function) bool { return clashes[f.Selector] })
}

// callable returns an entry as a function. One that cannot be read is reported, unless it changes no state.
func (d *Draft) callable(listed entry) (function, bool) {
	isOtherKind := slices.Contains([]string{"constructor", "receive", "fallback", "event", "error"}, listed.Type)
	isEmpty := listed.Type == "" && listed.Name == ""
	if isOtherKind || isEmpty {
		return function{}, false
	}
	found, err := listed.function()
	if err != nil && !listed.readOnly() {
		d.addCheck(leftOut, fmt.Sprintf("%s: %v", verdict.Quote(listed.Name), err))
	}
	return found, err == nil
}
