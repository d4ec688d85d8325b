package abi

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// Function is a contract's function, or an event.
type Function struct {
	Name      string
	Signature string // canonical: types only
	Selector  [4]byte
	Inputs    Type // a Tuple
}

// ParseFunction reads a signature such as "fill((address to,uint256)[] orders)".
// Parameters need no names.
func ParseFunction(signature string) (*Function, error) {
	p := parser{rest: signature}
	name := p.word()
	if (name == "function" || name == "event") && !p.next("(") {
		name = p.word()
	}
	if name == "" {
		return nil, fmt.Errorf("signature %s: %w", verdict.Quote(signature), p.expected("a name"))
	}
	inputs, err := p.parameters()
	if err != nil {
		return nil, fmt.Errorf("signature %s: %w", verdict.Quote(signature), err)
	}
	f := &Function{Name: name, Signature: name + inputs.String(), Inputs: inputs}
	f.Selector = [4]byte(crypto.Keccak256([]byte(f.Signature)))
	return f, nil
}

// ParseTuple reads a list of parameters such as "address to,uint256[] ids".
func ParseTuple(parameters string) (Type, error) {
	p := parser{rest: "(" + parameters + ")"}
	t, err := p.parameters()
	if err != nil {
		return Type{}, fmt.Errorf("parameters %s: %w", verdict.Quote(parameters), err)
	}
	return t, nil
}

// MustFunction is [ParseFunction] for constants. It panics on a mistake.
func MustFunction(signature string) *Function { return must(ParseFunction(signature)) }

// MustTuple is [ParseTuple] for constants. It panics on a mistake.
func MustTuple(parameters string) Type { return must(ParseTuple(parameters)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type parser struct{ rest string }

// parameters reads a tuple that must end the text.
func (p *parser) parameters() (Type, error) {
	t, err := p.tuple(1)
	if err != nil {
		return Type{}, err
	}
	if strings.TrimSpace(p.rest) != "" {
		return Type{}, p.expected("nothing more")
	}
	return *t, nil
}

func (p *parser) tuple(depth int) (*Type, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	if !p.take("(") {
		return nil, p.expected(`"("`)
	}
	var members []Member
	named := map[string]bool{}
	for !p.take(")") {
		if len(members) > 0 && !p.take(",") {
			return nil, p.expected(`"," or ")"`)
		}
		m, err := p.member(depth)
		if err != nil {
			return nil, err
		}
		if named[m.Name] {
			return nil, fmt.Errorf("two parameters are named %s", verdict.Quote(m.Name))
		}
		named[m.Name] = m.Name != ""
		members = append(members, m)
	}
	if len(members) == 0 && depth > 1 {
		return nil, errors.New("a tuple is empty") // it takes no bytes, so a few could claim any number of them
	}
	return tupleOf(members)
}

func (p *parser) member(depth int) (Member, error) {
	t, err := p.base(depth)
	if err == nil {
		t, err = p.dimensions(t)
	}
	if err != nil {
		return Member{}, err
	}
	m := Member{Type: t}
	for {
		switch word := p.word(); word {
		case "indexed":
			m.Indexed = true
		case "memory", "calldata", "payable":
			if p.next(",") || p.next(")") { // ABIs do have parameters of these names
				m.Name = word
				return m, nil
			}
		default:
			m.Name = word
			return m, nil
		}
	}
}

func (p *parser) base(depth int) (*Type, error) {
	name := p.word()
	switch name {
	case "", "tuple":
		return p.tuple(depth + 1)
	case "uint", "int":
		name += "256"
	}
	if t := elementary[name]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("unknown type %s", verdict.Quote(name))
}

// dimensions wraps t in the arrays that follow it, as in "[2][]".
func (p *parser) dimensions(t *Type) (*Type, error) {
	for p.take("[") {
		digits := p.word()
		length, err := strconv.Atoi(digits)
		if digits != "" && (err != nil || digits[0] == '0') {
			return nil, fmt.Errorf("%s is not an array length", verdict.Quote(digits))
		}
		if !p.take("]") {
			return nil, p.expected(`"]"`)
		}
		if t, err = arrayOf(t, length); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (p *parser) word() string {
	start := strings.TrimSpace(p.rest)
	p.rest = strings.TrimLeftFunc(start, func(r rune) bool {
		return r == '_' || r == '$' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	})
	return start[:len(start)-len(p.rest)]
}

func (p *parser) next(mark string) bool { return strings.HasPrefix(strings.TrimSpace(p.rest), mark) }

func (p *parser) take(mark string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), mark)
	return found
}

func (p *parser) expected(what string) error {
	if p.rest == "" {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s before %s", what, verdict.Quote(p.rest))
}
