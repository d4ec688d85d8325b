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

	Contract common.Address `json:"contract,omitzero"` // the contract that the file was used for
	// Borrowed is set where nothing but the contract's own word ties the file to it.
	Borrowed    bool        `json:"borrowed,omitzero"`
	Attestation Attestation `json:"attestation,omitzero"`
}

// With returns the descriptor with an attestation, and the trust that follows from it.
func (d Descriptor) With(attestation Attestation) Descriptor {
	d.Attestation = attestation
	switch {
	case attestation.Status == Attested:
		d.Trust = TrustAttested
	case strings.HasPrefix(d.ID, "local/"):
		d.Trust = TrustLocal
	default:
		d.Trust = TrustRegistry
	}
	return d
}

// AttestationStatus is what the attesters say of one file.
type AttestationStatus string

// The standings of a file. It is Unchecked if a registry could not be read.
const (
	Attested   AttestationStatus = "attested"
	Revoked    AttestationStatus = "revoked"
	Unattested AttestationStatus = "none"
	Unchecked  AttestationStatus = "unchecked"
)

// HashScheme is a way of hashing a descriptor.
type HashScheme string

// The recipes in use.
const (
	CanonicalJSON HashScheme = "jcs"
	PublicJSON    HashScheme = "jcs-without-underscore-keys"
	MergedJSON    HashScheme = "jcs-with-includes"
	FileBytes     HashScheme = "file-bytes"
)

// Attestation is the evidence for a file's standing.
type Attestation struct {
	Status AttestationStatus `json:"status"`
	Detail string            `json:"detail"`

	// The rest is set where a record or a signature was found.
	By       Attester    `json:"by,omitempty"`
	UID      common.Hash `json:"uid,omitzero"`
	Hash     common.Hash `json:"metadataHash,omitzero"`
	Recipe   HashScheme  `json:"recipe,omitempty"`   // the recipe that gives the file that hash
	Unsigned []string    `json:"unsigned,omitempty"` // the included files, which the hash leaves out

	Auditor common.Address `json:"auditor,omitzero"`

	Generation  string      `json:"generation,omitempty"` // the KaiSign registry's generation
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
