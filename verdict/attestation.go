package verdict

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

// Descriptor names an ERC-7730 file that a verdict used. The members after Trust
// are set for a file that is not built in.
type Descriptor struct {
	ID    string `json:"id"`
	Hash  string `json:"hash"` // SHA-256 of the file, chained with its includes
	Trust Trust  `json:"trust"`

	Contract common.Address `json:"contract,omitzero"` // that it was used for
	// Borrowed is set where nothing but the contract's own word ties the file to it.
	Borrowed    bool        `json:"borrowed,omitzero"`
	Attestation Attestation `json:"attestation,omitzero"`
}

// With returns the descriptor with an attestation, and the trust that follows from it.
func (d Descriptor) With(a Attestation) Descriptor {
	switch d.Attestation = a; {
	case a.Status == Attested:
		d.Trust = TrustAttested
	case strings.HasPrefix(d.ID, "local/"):
		d.Trust = TrustLocal
	default:
		d.Trust = TrustRegistry
	}
	return d
}

// Standing is what the attesters say of one file.
type Standing string

// The standings of a file.
const (
	Attested   Standing = "attested"
	Revoked    Standing = "revoked"
	Unattested Standing = "none"
	Unchecked  Standing = "unchecked" // a registry could not be read
)

// Recipe is a way of hashing a descriptor.
type Recipe string

// The recipes in use.
const (
	CanonicalJSON Recipe = "jcs"
	PublicJSON    Recipe = "jcs-without-underscore-keys"
	MergedJSON    Recipe = "jcs-with-includes"
	FileBytes     Recipe = "file-bytes"
)

// Attestation is the evidence for a file's standing.
type Attestation struct {
	Status Standing `json:"status"`
	Detail string   `json:"detail"`

	// The rest is set where a record or a signature was found.
	By       Attester    `json:"by,omitempty"`
	UID      common.Hash `json:"uid,omitzero"`
	Hash     common.Hash `json:"metadataHash,omitzero"`
	Recipe   Recipe      `json:"recipe,omitempty"`   // under which the file has that hash
	Unsigned []string    `json:"unsigned,omitempty"` // the included files, which the hash leaves out

	Auditor common.Address `json:"auditor,omitzero"`

	Generation  string      `json:"generation,omitempty"` // of the KaiSign registry
	CodeHash    common.Hash `json:"extcodehash,omitzero"`
	Index       uint64      `json:"idx,omitzero"`
	Leaf        common.Hash `json:"leaf,omitzero"`
	OnChainLeaf common.Hash `json:"onChainLeaf,omitzero"`
}

// Attester is a kind of source of attestations.
type Attester string

// The attesters.
const (
	KaiSign Attester = "kaisign"
	Auditor Attester = "auditor"
)

// The codes of the findings and alerts on a change in what verdicts rely on.
const (
	AttestationRevoked    = "attestation-revoked"
	ImplementationChanged = "implementation-changed"
)

// Code is what runs when a contract is called.
type Code struct {
	Hash           common.Hash    `json:"codeHash,omitzero"`
	Implementation common.Address `json:"implementation,omitzero"`
}

// Code returns what runs when the account is called.
func (a Account) Code() (code Code) {
	if a.CodeHash != nil {
		code.Hash = *a.CodeHash
	}
	if a.Proxy != nil {
		code.Implementation = a.Proxy.Implementation
	}
	return code
}

// Since says how the code differs from what it was.
func (c Code) Since(was Code) string {
	name := func(implementation common.Address) string {
		if implementation == (common.Address{}) {
			return "none"
		}
		return implementation.Hex()
	}
	if c.Implementation == was.Implementation {
		return "its own code has changed"
	}
	return "its implementation has changed from " + name(was.Implementation) + " to " + name(c.Implementation)
}
