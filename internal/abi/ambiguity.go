package abi

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// ethers reads neither primaryType nor EIP712Domain. It signs the one type that no other contains, under a domain
// whose type it derives from the keys. So it can sign members that other wallets pass over, and that nobody has judged.

// shortWord is too short for an address or a hash, and is no ENS name. Cosmos chains put such words in a domain.
var shortWord = regexp.MustCompile(`^"?\w{1,20}"?$`)

// ambiguity says how ethers would sign something else than the types declare. It returns nil if it would not.
func (in typedDataJSON) ambiguity() error {
	return cmp.Or(in.otherDomain(), in.otherPrimaryType(), in.otherPrototype())
}

func (in typedDataJSON) otherDomain() error {
	values := membersOf(in.Domain)
	declared := in.Types[domainType]
	for _, standard := range membersPresent(in.Domain) {
		value := values[standard.Name]
		// go-ethereum writes an empty string for each member that a domain lacks. That names no chain and no contract.
		if string(value) == `""` {
			continue
		}
		index := slices.IndexFunc(declared, func(member StructMember) bool { return member.Name == standard.Name })
		if index < 0 {
			return fmt.Errorf("domain.%s is not in types.EIP712Domain, and wallets differ on whether they sign it; "+
				"declare it or leave it out", standard.Name)
		}
		canNameTarget := standard.Name == "verifyingContract" || standard.Name == "salt"
		if canNameTarget && declared[index].Type != standard.Type && !shortWord.Match(value) {
			return fmt.Errorf("domain.%s is declared as %s, and some wallets sign it as %s whatever is declared",
				standard.Name, verdict.Quote(declared[index].Type), standard.Type)
		}
	}
	return nil
}

// otherPrimaryType passes typed data whose primary type is in no other, since ethers then signs that type or none.
// If it is in another, ethers must be sure to sign nothing.
func (in typedDataJSON) otherPrimaryType() error {
	outerTypes := in.Types.containing(in.PrimaryType)
	if len(outerTypes) == 0 {
		return nil
	}
	// Without a cycle or a malformed name, the type that ethers picks is one of the outer ones.
	if err := in.Types.resolveAll(); err != nil {
		return fmt.Errorf("the primary type %s is in another type, so some wallets read all the types, and %w; "+
			"leave out the types that are not meant", verdict.Quote(in.PrimaryType), err)
	}
	values := membersOf(in.Message)
	lacksInnerValue := func(member StructMember) bool {
		holdsPrimary := member.baseType() == in.PrimaryType || slices.Contains(outerTypes, member.baseType())
		return holdsPrimary && values[member.Name] == nil && !inheritedName.MatchString(member.Name)
	}
	// A struct with no members needs no value.
	needsValue := len(in.Types[in.PrimaryType]) > 0
	// Callers differ in which types they hand to ethers, so it may pick any of these.
	for _, outer := range outerTypes {
		if !needsValue || !slices.ContainsFunc(in.Types[outer], lacksInnerValue) {
			return fmt.Errorf("the primary type is %s, but the message may also fit %s, which contains it, and some wallets sign that; "+
				"leave out the type that is not meant", verdict.Quote(in.PrimaryType), verdict.Quote(outer))
		}
	}
	return nil
}

// otherPrototype refuses the one name that JavaScript does not copy as a member. ethers copies the domain and the message
// before it signs. The domain's copy then inherits the keys under that name, and the message's has another value for it.
func (in typedDataJSON) otherPrototype() error {
	const prototype = "__proto__"
	isPrototype := func(member StructMember) bool { return member.Name == prototype }
	isUsed := membersOf(in.Domain)[prototype] != nil
	for _, members := range in.Types {
		isUsed = isUsed || slices.ContainsFunc(members, isPrototype)
	}
	if isUsed {
		return errors.New("it has a member named __proto__, which makes wallets in JavaScript sign other values; leave it out")
	}
	return nil
}

// otherNumber refuses digits that JavaScript writes for another number, as it writes 1152921504606847000 for 2^60.
// viem signs the number that it holds, and a difference of one makes another nonce or another order.
func otherNumber(largeNumbers []*big.Int) error {
	// From here on, JavaScript writes an exponent, which is refused when it is read.
	const leastWithExponent = 1e21
	for _, number := range largeNumbers {
		held, accuracy := number.Float64()
		isWrittenSo := math.Abs(held) < leastWithExponent && strconv.FormatFloat(held, 'f', -1, 64) == number.String()
		if isWrittenSo && accuracy != big.Exact {
			return fmt.Errorf("the JSON number %s is also how JavaScript writes %.0f, which viem would sign; put it in quotes",
				number, held)
		}
	}
	return nil
}

// IsInexact reports whether JavaScript rounds a number to another that fits a word. The largest word rounds to one that does not.
func IsInexact(number *big.Int) bool {
	const firstTooLarge = 1 << 256
	held, accuracy := number.Float64()
	return accuracy != big.Exact && held < firstTooLarge
}

// inheritedName fits the members that every object has in JavaScript.
var inheritedName = regexp.MustCompile(`^(__.*|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf)$`)

// membersOf returns none for a value that is no object, which is reported when it is read.
func membersOf(object jsontext.Value) map[string]jsontext.Value {
	var members map[string]jsontext.Value
	_ = json.Unmarshal(object, &members)
	return members
}
