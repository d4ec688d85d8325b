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
	if (name == "function" || name == "event") && !p.startsWith("(") {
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
	// crypto.Keccak256 would keep so short an input in a table of 16 MB, where each signature makes another page resident.
	hash := crypto.HashData(crypto.NewKeccakState(), []byte(f.Signature))
	f.Selector = [4]byte(hash[:4])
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
		member, err := p.member(depth)
		if err != nil {
			return nil, err
		}
		if named[member.Name] {
			return nil, fmt.Errorf("two parameters are named %s", verdict.Quote(member.Name))
		}
		named[member.Name] = member.Name != ""
		members = append(members, member)
	}
	if len(members) == 0 && depth > 1 {
		// An empty tuple takes no bytes, so a few bytes could claim any number of them.
		return nil, errors.New("a tuple is empty")
	}
	return tupleOf(members)
}

func (p *parser) member(depth int) (Member, error) {
	typ, err := p.baseType(depth)
	if err != nil {
		return Member{}, err
	}
	typ, err = p.dimensions(typ)
	if err != nil {
		return Member{}, err
	}
	member := Member{Type: typ}
	for {
		switch word := p.word(); word {
		case "indexed":
			member.Indexed = true
		case "memory", "calldata", "payable":
			// Real ABIs have parameters with these names, so the last word is always the name.
			if p.startsWith(",") || p.startsWith(")") {
				member.Name = word
				return member, nil
			}
		default:
			member.Name = word
			return member, nil
		}
	}
}

func (p *parser) baseType(depth int) (*Type, error) {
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

// dimensions wraps typ in the arrays that follow it, as in "[2][]".
func (p *parser) dimensions(typ *Type) (*Type, error) {
	for p.take("[") {
		digits := p.word()
		length, err := strconv.Atoi(digits)
		if digits != "" && (err != nil || digits[0] == '0') {
			return nil, fmt.Errorf("%s is not an array length", verdict.Quote(digits))
		}
		if !p.take("]") {
			return nil, p.expected(`"]"`)
		}
		typ, err = arrayOf(typ, length)
		if err != nil {
			return nil, err
		}
	}
	return typ, nil
}

func (p *parser) word() string {
	start := strings.TrimSpace(p.rest)
	p.rest = strings.TrimLeftFunc(start, func(r rune) bool {
		return r == '_' || r == '$' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	})
	return start[:len(start)-len(p.rest)]
}

func (p *parser) startsWith(mark string) bool {
	return strings.HasPrefix(strings.TrimSpace(p.rest), mark)
}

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
