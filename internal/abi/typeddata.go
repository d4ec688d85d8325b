package abi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

const domainType = "EIP712Domain"

// ErrVersion1 reports typed data in the form that came before EIP-712.
var ErrVersion1 = errors.New("version 1 typed data, a list of {type, name, value}, is not supported, " +
	"since it names no chain or contract; give EIP-712 data, as for eth_signTypedData_v4")

// domainMembers are those that EIP-712 defines, in its order.
var domainMembers = []StructMember{
	{Name: "name", Type: "string"},
	{Name: "version", Type: "string"},
	{Name: "chainId", Type: "uint256"},
	{Name: "verifyingContract", Type: "address"},
	{Name: "salt", Type: "bytes32"},
}

// TypedData is an EIP-712 message. It holds what gets signed and nothing else:
// a field that the types do not declare is gone, so it cannot be shown.
type TypedData struct {
	PrimaryType string
	EncodedType string // encodeType of the primary type
	Domain      Value
	Message     Value
	// HasLargeNumber is set if it came with a JSON number that JavaScript would round.
	HasLargeNumber bool
	// HasInexactNumber is set if JavaScript would hold one of those as another number that can be signed.
	HasInexactNumber bool
	// Ambiguity says why some wallets would sign the input as another message than this, or is nil.
	// It does not matter to whoever signs this very message, or knows its hash.
	Ambiguity error
}

type typedDataJSON struct {
	Types       Structs        `json:"types"`
	PrimaryType string         `json:"primaryType"`
	Domain      jsontext.Value `json:"domain"`
	Message     jsontext.Value `json:"message"`
	// Permit2's SDK calls the message values, and ethers calls it value.
	Values jsontext.Value `json:"values,omitzero"`
	Value  jsontext.Value `json:"value,omitzero"`
}

// ParseTypedData reads the argument of eth_signTypedData_v4. It refuses any
// spelling that wallets do not all hash alike.
func ParseTypedData(data []byte) (*TypedData, error) { return parseTypedData(data, false) }

func parseTypedData(data []byte, isExample bool) (*TypedData, error) {
	if jsontext.Value(data).Kind() == jsontext.KindBeginArray {
		return nil, ErrVersion1
	}
	var in typedDataJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return nil, fmt.Errorf("typed data: %w", explainJSON(err))
	}
	d, err := in.parse(isExample)
	if err != nil {
		return nil, fmt.Errorf("typed data: %w", err)
	}
	return d, nil
}

func (in typedDataJSON) parse(isExample bool) (*TypedData, error) {
	if err := in.complete(); err != nil {
		return nil, err
	}
	if _, declared := in.Types[domainType]; !declared {
		in.Types[domainType] = membersPresent(in.Domain)
	} else if isExample {
		in.Types[domainType] = exampleDomain(in.Types[domainType], in.Domain)
	}
	reader := jsonReader{isExample: isExample}
	domain, err := reader.readStruct(in.Types, domainType, "domain", in.Domain)
	if err != nil {
		return nil, err
	}
	// Taking such a domain for one with no chain would dodge the check of its chain.
	if id := domain.Field("chainId"); id.Valid() && id.Kind() != Uint {
		return nil, errors.New("domain.chainId is not declared as an unsigned integer")
	}
	message, err := reader.readStruct(in.Types, in.PrimaryType, "message", in.Message)
	if err != nil {
		return nil, err
	}
	return &TypedData{
		PrimaryType:      in.PrimaryType,
		EncodedType:      message.typ.EncodeType(),
		Domain:           domain,
		Message:          message,
		HasLargeNumber:   len(reader.largeNumbers) > 0,
		HasInexactNumber: slices.ContainsFunc(reader.largeNumbers, IsInexact),
		Ambiguity:        cmp.Or(in.ambiguity(), otherNumber(reader.largeNumbers)),
	}, nil
}

// complete fills in the message and the primary type, where an SDK has named the one otherwise or left the other out.
func (in *typedDataJSON) complete() error {
	aliases := []jsontext.Value{in.Message, in.Values, in.Value}
	in.Message = nil
	for _, alias := range aliases {
		if alias == nil || alias.Kind() == jsontext.KindNull {
			continue
		}
		if in.Message != nil && !bytes.Equal(in.Message, alias) {
			return errors.New("it has more than one of message, values and value, and libraries differ on which they sign")
		}
		in.Message = alias
	}
	if in.Types == nil || in.Domain == nil || in.Message == nil {
		return errors.New("it needs types, domain and message")
	}
	if in.PrimaryType == domainType {
		return errors.New("the primary type is EIP712Domain, which wallets hash in different ways")
	}
	if in.PrimaryType != "" {
		return nil
	}
	roots := in.Types.roots()
	if len(roots) != 1 {
		return fmt.Errorf("it has no primaryType, and %d of its types could be that; name it", len(roots))
	}
	in.PrimaryType = roots[0]
	return nil
}

// membersPresent derives a domain's type from its keys.
func membersPresent(domain jsontext.Value) (members []StructMember) {
	object := membersOf(domain)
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

// MarshalJSON writes a normal form that parses to the same hash: integers as
// decimal strings, only the types in use, and EIP712Domain spelled out.
func (d *TypedData) MarshalJSON() ([]byte, error) {
	out := typedDataJSON{Types: Structs{}, PrimaryType: d.PrimaryType}
	d.Domain.Type().declare(out.Types)
	d.Message.Type().declare(out.Types)
	var err error
	out.Domain, err = appendJSON(nil, d.Domain)
	if err != nil {
		return nil, err
	}
	out.Message, err = appendJSON(nil, d.Message)
	if err != nil {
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
