package abi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// ethers reads neither primaryType nor EIP712Domain. It signs the one type that no other contains, under a domain
// whose type it derives from the keys. So it can sign members that other wallets pass over, and that nobody has judged.

// shortWord is too short for an address or a hash, and is no ENS name. Cosmos chains put such words in a domain.
var shortWord = regexp.MustCompile(`^"?\w{1,20}"?$`)

// ambiguity says how ethers would sign something else than the types declare. It returns nil if it would not.
func (in typedDataJSON) ambiguity() error { return cmp.Or(in.otherDomain(), in.otherPrimaryType()) }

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

// otherPrimaryType looks at every type that contains the primary one, since callers differ in which types they hand to ethers.
func (in typedDataJSON) otherPrimaryType() error {
	outerTypes := in.Types.containing(in.PrimaryType)
	if len(outerTypes) == 0 {
		return nil
	}
	values := membersOf(in.Message)
	isMissing := func(member StructMember) bool { return values[member.Name] == nil && in.Types.isRequired(member) }
	for _, outer := range outerTypes {
		if !slices.ContainsFunc(in.Types[outer], isMissing) {
			return fmt.Errorf("the primary type is %s, but the message also fits %s, which contains it, and some wallets sign that; "+
				"leave out the type that is not meant", verdict.Quote(in.PrimaryType), verdict.Quote(outer))
		}
	}
	return nil
}

// inheritedName fits the members that every object has in JavaScript.
var inheritedName = regexp.MustCompile(`^(__.*|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf)$`)

// isRequired reports whether ethers is sure to refuse a message that lacks the member. It takes a missing bool for false,
// and reads nothing of a struct with no members. It looks for a member with no name under "undefined" or "null".
func (s Structs) isRequired(member StructMember) bool {
	members, isStruct := s[member.Type]
	needsNoValue := member.Type == "bool" || isStruct && len(members) == 0
	return !needsNoValue && member.Name != "" && !inheritedName.MatchString(member.Name)
}

// membersOf returns none for a value that is no object, which is reported when it is read.
func membersOf(object jsontext.Value) map[string]jsontext.Value {
	var members map[string]jsontext.Value
	_ = json.Unmarshal(object, &members)
	return members
}
