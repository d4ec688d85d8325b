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
	for _, p := range parameters {
		uses[p.Name]++
	}
	var list []string
	for i, p := range parameters {
		parts := typePattern.FindStringSubmatch(p.Type)
		if parts == nil {
			return "", fmt.Errorf("unknown type %s", verdict.Quote(p.Type))
		}
		base, dimensions, name := parts[1], parts[2], p.Name
		if base == "tuple" {
			var err error
			if base, err = declare(p.Components, depth+1); err != nil {
				return "", err
			}
		}
		if uses[name] > 1 || !namePattern.MatchString(name) || strings.Trim(name, "_") == "" {
			for name = fmt.Sprint("param", i+1); uses[name] > 0; {
				name += "_"
			}
		}
		list = append(list, base+dimensions+" "+name)
	}
	return "(" + strings.Join(list, ", ") + ")", nil
}

// functions returns those of all the contracts, each selector once.
func (d *Draft) functions(contracts []Contract) (list []function) {
	signatures, clashes := map[[4]byte]string{}, map[[4]byte]bool{}
	var all []function
	for _, c := range contracts {
		for _, e := range c.entries {
			if slices.Contains([]string{"constructor", "receive", "fallback", "event", "error"}, e.Type) || e.Type+e.Name == "" {
				continue
			}
			f, err := e.function()
			if err != nil {
				if !e.readOnly() {
					d.check(leftOut, fmt.Sprintf("%s: %v", verdict.Quote(e.Name), err))
				}
				continue
			}
			if earlier, taken := signatures[f.Selector]; !taken {
				signatures[f.Selector], all = f.Signature, append(all, f)
			} else if earlier != f.Signature {
				// Either's words could be put on a call that runs the other.
				clashes[f.Selector] = true
				d.check(leftOut, fmt.Sprintf("%s and %s: they have the same selector", earlier, f.Signature))
			}
		}
	}
	for _, f := range all {
		if !clashes[f.Selector] {
			list = append(list, f)
		}
	}
	return list
}
