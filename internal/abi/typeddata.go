package abi

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

const domainType = "EIP712Domain"

// domainMembers are those that EIP-712 defines, in its order.
var domainMembers = []StructMember{
	{"name", "string"}, {"version", "string"}, {"chainId", "uint256"}, {"verifyingContract", "address"}, {"salt", "bytes32"},
}

// TypedData is an EIP-712 message. It holds what gets signed and nothing else:
// a field that the types do not declare is gone, so it cannot be shown.
type TypedData struct {
	PrimaryType string
	EncodedType string // encodeType of the primary type
	Domain      Value
	Message     Value
}

type typedDataJSON struct {
	Types       Structs        `json:"types"`
	PrimaryType string         `json:"primaryType"`
	Domain      jsontext.Value `json:"domain"`
	Message     jsontext.Value `json:"message"`
}

// ParseTypedData reads the argument of eth_signTypedData_v4. It refuses any
// spelling that wallets do not all hash alike.
func ParseTypedData(data []byte) (*TypedData, error) { return parseTypedData(data, false) }

func parseTypedData(data []byte, example bool) (*TypedData, error) {
	var in typedDataJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return nil, fmt.Errorf("typed data: %w", explainJSON(err))
	}
	d, err := in.parse(example)
	if err != nil {
		return nil, fmt.Errorf("typed data: %w", err)
	}
	return d, nil
}

func (in typedDataJSON) parse(example bool) (*TypedData, error) {
	switch {
	case in.Types == nil || in.PrimaryType == "" || in.Domain == nil || in.Message == nil:
		return nil, errors.New("it needs types, primaryType, domain and message")
	case in.PrimaryType == domainType:
		return nil, errors.New("the primary type is EIP712Domain, which wallets hash in different ways")
	}
	if _, declared := in.Types[domainType]; !declared {
		in.Types[domainType] = membersPresent(in.Domain)
	} else if example {
		in.Types[domainType] = exampleDomain(in.Types[domainType], in.Domain)
	}
	domain, err := readStruct(in.Types, domainType, "domain", in.Domain, example)
	if err != nil {
		return nil, err
	}
	// Taking such a domain for one with no chain would dodge the check of its chain.
	if id := domain.Field("chainId"); id.Valid() && id.Kind() != Uint {
		return nil, errors.New("domain.chainId is not declared as an unsigned integer")
	}
	message, err := readStruct(in.Types, in.PrimaryType, "message", in.Message, example)
	if err != nil {
		return nil, err
	}
	return &TypedData{in.PrimaryType, message.typ.EncodeType(), domain, message}, nil
}

// membersPresent derives a domain's type from its keys.
func membersPresent(domain jsontext.Value) (members []StructMember) {
	var object map[string]jsontext.Value
	_ = json.Unmarshal(domain, &object) // reading the domain reports one that is no object
	for _, m := range domainMembers {
		if value, ok := object[m.Name]; ok && value.Kind() != 'n' {
			members = append(members, m)
		}
	}
	return members
}

// explainJSON words an error of the JSON library, whose own text holds the input.
func explainJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("duplicate key %s", verdict.Quote(string(syntax.JSONPointer)))
		}
		return fmt.Errorf("invalid JSON at byte %d: %s", syntax.ByteOffset, verdict.Quote(syntax.Err.Error()))
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
		return fmt.Errorf("%s is the wrong kind of JSON value", verdict.Quote(string(semantic.JSONPointer)))
	}
	return errors.New("it is not a JSON object")
}

// ChainID returns the domain's chain, or nil if it names none.
func (d *TypedData) ChainID() *big.Int {
	if id := d.Domain.Field("chainId"); id.Valid() {
		return id.Big()
	}
	return nil
}

// VerifyingContract returns the domain's contract, if it names one.
func (d *TypedData) VerifyingContract() (common.Address, bool) {
	if contract := d.Domain.Field("verifyingContract"); contract.Kind() == Address {
		return contract.Address(), true
	}
	return common.Address{}, false
}

// Hash returns the hash that gets signed.
func (d *TypedData) Hash() common.Hash {
	return crypto.Keccak256Hash([]byte{0x19, 0x01}, d.DomainSeparator().Bytes(), d.StructHash().Bytes())
}

// DomainSeparator returns the hash of the domain.
func (d *TypedData) DomainSeparator() common.Hash { return common.Hash(typeHashes{}.encode(d.Domain)) }

// StructHash returns the hash of the message.
func (d *TypedData) StructHash() common.Hash { return common.Hash(typeHashes{}.encode(d.Message)) }

// typeHashes keeps each struct's type hash, which a long array needs many times.
type typeHashes map[*Type][]byte

// encode returns the word that stands for v in EIP-712's encodeData.
func (h typeHashes) encode(v Value) []byte {
	var words []byte
	switch v.Kind() {
	case Bytes, String:
		return crypto.Keccak256(v.data)
	case FixedBytes:
		return common.RightPadBytes(v.data, wordSize)
	case Tuple:
		if h[v.typ] == nil {
			h[v.typ] = crypto.Keccak256([]byte(v.typ.EncodeType()))
		}
		words = append(words, h[v.typ]...)
		fallthrough
	case Array:
		for _, item := range v.items {
			words = append(words, h.encode(item)...)
		}
		return crypto.Keccak256(words)
	}
	return common.LeftPadBytes(v.data, wordSize)
}

// MarshalJSON writes a normal form that parses to the same hash: integers as
// decimal strings, only the types in use, and EIP712Domain spelled out.
func (d *TypedData) MarshalJSON() ([]byte, error) {
	out := typedDataJSON{Types: Structs{}, PrimaryType: d.PrimaryType}
	d.Domain.Type().declare(out.Types)
	d.Message.Type().declare(out.Types)
	var err error
	if out.Domain, err = appendJSON(nil, d.Domain); err != nil {
		return nil, err
	}
	if out.Message, err = appendJSON(nil, d.Message); err != nil {
		return nil, err
	}
	return json.Marshal(out, json.Deterministic(true))
}

// UnmarshalJSON is [ParseTypedData].
func (d *TypedData) UnmarshalJSON(data []byte) error {
	parsed, err := ParseTypedData(data)
	if err != nil {
		return err
	}
	*d = *parsed
	return nil
}
