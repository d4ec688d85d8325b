package protocol

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Message is one shape of typed data.
type Message struct {
	// Fits goes by the shape alone, whoever describes the message. Like a hint, reading it can then only add findings.
	Fits func(*Signed) bool
	// Read adds what the message allows to the meaning. It is nil for a message that moves nothing.
	Read func(*Signed)
	// IsKnown reports whether Read has found all that the message allows. It must go by the
	// whole type, since a message that only has the same shape could allow anything.
	IsKnown func(*Signed) bool
	// FindEnd adds how the chain shows that a known message is used up. Without it, the reservation lasts until the deadline.
	FindEnd func(*Signed, *job.Validity)
}

// Signed is typed data that is being read. Its members are the Args of the Call, and its verifying contract is To.
type Signed struct {
	*Call
	Typed *abi.TypedData
	// Owner is whose assets it is about.
	Owner common.Address

	// orders have the sentences of the orders that it has placed so far.
	orders []Node
}

// HasType returns a test for some encoded EIP-712 types.
func HasType(encodedTypes ...string) func(*Signed) bool {
	return func(s *Signed) bool { return slices.Contains(encodedTypes, s.Typed.EncodedType) }
}

// HasShape returns a test for a primary type that has some members. An empty name fits any type.
func HasShape(primaryType string, members ...string) func(*Signed) bool {
	return func(s *Signed) bool {
		lacksMember := slices.ContainsFunc(members, func(member string) bool { return !s.Arg(member).Valid() })
		return !lacksMember && (primaryType == "" || primaryType == s.Typed.PrimaryType)
	}
}

// Harmless describes messages that move nothing, by their encoded types.
func Harmless(encodedTypes ...string) Message {
	return Message{Fits: HasType(encodedTypes...), IsKnown: HasType(encodedTypes...)}
}

// SetAuthority notes that the message gives a party standing authority at its contract, or takes that away.
func (s *Signed) SetAuthority(party abi.Value, isGiven bool) {
	control := verdict.Control{Account: s.To, Kind: verdict.Authority, Party: party.Address(), Removed: !isGiven}
	s.Meaning.Controls = append(s.Meaning.Controls, control)
}
