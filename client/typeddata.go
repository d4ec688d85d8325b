package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

const (
	domainType = "EIP712Domain"
	// maxStructs bounds hashing: each struct's type hash spells out all those below it.
	maxStructs = 64
)

// domainMembers are those that EIP-712 defines, in its order.
var domainMembers = []apitypes.Type{
	{Name: "name", Type: "string"},
	{Name: "version", Type: "string"},
	{Name: "chainId", Type: "uint256"},
	{Name: "verifyingContract", Type: "address"},
	{Name: "salt", Type: "bytes32"},
}

// hashTypedData returns the EIP-712 hash. Whether the data is well formed is for the guard to say: it authorises no other.
//
// go-ethereum encodes the plain values. Its hash of a whole message will not do: it refuses undeclared fields, which wallets
// pass over, drops an empty name from the domain, and hashes the types anew for each item of an array.
func hashTypedData(text []byte) (common.Hash, error) {
	var data struct {
		Types       apitypes.Types `json:"types"`
		PrimaryType string         `json:"primaryType"`
		Domain      map[string]any `json:"domain"`
		Message     map[string]any `json:"message"`
	}
	if err := json.Unmarshal(text, &data); err != nil {
		return common.Hash{}, fmt.Errorf("typed data: %s", verdict.Quote(err.Error()))
	}
	if data.Types[data.PrimaryType] == nil {
		return common.Hash{}, errors.New("typed data: its primaryType is not among its types")
	}
	if data.Types[domainType] == nil {
		isAbsent := func(member apitypes.Type) bool { return data.Domain[member.Name] == nil }
		data.Types[domainType] = slices.DeleteFunc(slices.Clone(domainMembers), isAbsent)
	}
	encoder := typedEncoder{types: data.Types, typeHashes: map[string]common.Hash{}}
	domain, domainErr := encoder.encode("domain", domainType, data.Domain)
	message, messageErr := encoder.encode("message", data.PrimaryType, data.Message)
	if err := cmp.Or(domainErr, messageErr); err != nil {
		return common.Hash{}, fmt.Errorf("typed data: %w", err)
	}
	return digest.Typed(domain, message).Signed, nil
}

type typedEncoder struct {
	types      apitypes.Types
	typeHashes map[string]common.Hash
}

// encode returns the word that stands for a field's value in EIP-712's encodeData.
func (e typedEncoder) encode(field, typeName string, value any) (common.Hash, error) {
	bracket := strings.LastIndexByte(typeName, '[')
	if items, isArray := value.([]any); isArray && bracket >= 0 {
		return e.encodeArray(field, typeName[:bracket], items)
	}
	if members, isObject := value.(map[string]any); isObject && e.types[typeName] != nil {
		return e.encodeStruct(typeName, members)
	}
	if number, isNumber := value.(float64); isNumber && math.Abs(number) >= 1<<53 {
		return common.Hash{}, fmt.Errorf("%s is 2^53 or more, where wallets round; send it as a string", verdict.Quote(field))
	}
	if value == nil {
		return common.Hash{}, fmt.Errorf("the field %s is missing", verdict.Quote(field))
	}
	word, err := new(apitypes.TypedData).EncodePrimitiveValue(typeName, value, 0)
	if err != nil {
		return common.Hash{}, fmt.Errorf("the field %s is no valid %s", verdict.Quote(field), verdict.Quote(typeName))
	}
	return common.BytesToHash(word), nil
}

func (e typedEncoder) encodeArray(field, itemType string, items []any) (common.Hash, error) {
	var words []common.Hash
	for _, item := range items {
		word, err := e.encode(field, itemType, item)
		if err != nil {
			return common.Hash{}, err
		}
		words = append(words, word)
	}
	return digest.HashWords(words...), nil
}

func (e typedEncoder) encodeStruct(name string, values map[string]any) (common.Hash, error) {
	typeHash, err := e.typeHash(name)
	if err != nil {
		return common.Hash{}, err
	}
	words := []common.Hash{typeHash}
	for _, member := range e.types[name] {
		word, err := e.encode(member.Name, member.Type, values[member.Name])
		if err != nil {
			return common.Hash{}, err
		}
		words = append(words, word)
	}
	return digest.HashWords(words...), nil
}

// typeHash hashes a struct's declaration, followed by those of the structs that it reaches, in the order of their names.
func (e typedEncoder) typeHash(name string) (common.Hash, error) {
	if hash, isKnown := e.typeHashes[name]; isKnown {
		return hash, nil
	}
	declarations := map[string]string{}
	if err := e.declare(name, declarations); err != nil {
		return common.Hash{}, err
	}
	encoded := []byte(declarations[name])
	delete(declarations, name)
	for _, other := range slices.Sorted(maps.Keys(declarations)) {
		encoded = append(encoded, declarations[other]...)
	}
	e.typeHashes[name] = crypto.Keccak256Hash(encoded)
	return e.typeHashes[name], nil
}

// declare adds the declaration of a struct, and of each struct that it reaches. It adds nothing for a plain type.
func (e typedEncoder) declare(name string, declarations map[string]string) error {
	if e.types[name] == nil || declarations[name] != "" {
		return nil
	}
	if len(declarations) == maxStructs {
		return fmt.Errorf("there are more than %d structs", maxStructs)
	}
	var members []string
	isNamed := map[string]bool{}
	for _, member := range e.types[name] {
		// A repeated name would have its value hashed twice at each level, which doubles the work each time.
		if isNamed[member.Name] {
			return fmt.Errorf("type %s repeats the member %s", verdict.Quote(name), verdict.Quote(member.Name))
		}
		isNamed[member.Name] = true
		members = append(members, member.Type+" "+member.Name)
	}
	declarations[name] = name + "(" + strings.Join(members, ",") + ")"
	for _, member := range e.types[name] {
		base, _, _ := strings.Cut(member.Type, "[")
		if err := e.declare(base, declarations); err != nil {
			return err
		}
	}
	return nil
}
