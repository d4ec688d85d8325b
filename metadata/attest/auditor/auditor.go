// Package auditor reads ERC-8176 signatures, with which auditors vouch for
// descriptors.
//
// It says who signed which hash. Whether that signer is trusted, and whether the
// signature has expired or been revoked, is for the caller to decide.
package auditor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	jsonv2 "github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// ChainID is the chain of [EAS].
const ChainID = 1

var (
	// Default is the one auditor that the ERC-7730 registry lists.
	Default = common.HexToAddress("0x3846c3A30E62075Fa916216b35EF04B8F53931f6")
	// EAS is the Ethereum Attestation Service, where signatures are revoked.
	EAS = common.HexToAddress("0xA1207F3BBa224E2c9c3c6D5aF63D0eb1582Ce587")
)

// version is the version of EAS's off-chain attestations that is read.
const version = 2

// A file's own domain and types are never read: with them, something that the
// auditor signed for another purpose could pass for an attestation.
var (
	schema = common.HexToHash("0xe023eef113c1670774801c34b377fdf612dd8a4d2fa92fe382e15bd91fafb5c2")
	domain = crypto.Keccak256(chain.Encode(
		hashOf("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"),
		hashOf("EAS Attestation"), hashOf("0.26"), word(ChainID), chain.AddressWord(EAS)))
	attestType = hashOf("Attest(uint16 version,bytes32 schema,address recipient,uint64 time,uint64 expirationTime," +
		"bool revocable,bytes32 refUID,bytes data,bytes32 salt)")
)

// Signature is an auditor's word for a descriptor.
type Signature struct {
	Signer         common.Address // recovered
	UID            common.Hash    // recomputed
	DescriptorHash common.Hash
	Time           time.Time
	Expires        time.Time // zero for never
}

// RevocationQuery asks [EAS] when the signer revoked it. The answer is zero if it stands.
func (s Signature) RevocationQuery() chain.Query {
	return chain.NewQuery(EAS, "getRevokeOffchain(address,bytes32)", chain.AddressWord(s.Signer), chain.HashWord(s.UID))
}

type signatureFile struct {
	Signer common.Address `json:"signer"`
	Sig    struct {
		UID       common.Hash `json:"uid"`
		Message   *message    `json:"message"`
		Signature struct {
			V uint8       `json:"v"`
			R common.Hash `json:"r"`
			S common.Hash `json:"s"`
		} `json:"signature"`
	} `json:"sig"`
}

type message struct {
	Version        uint16              `json:"version"`
	Schema         common.Hash         `json:"schema"`
	Recipient      common.Address      `json:"recipient"`
	Time           math.HexOrDecimal64 `json:"time"`
	ExpirationTime math.HexOrDecimal64 `json:"expirationTime"`
	Revocable      bool                `json:"revocable"`
	RefUID         common.Hash         `json:"refUID"`
	Data           hexutil.Bytes       `json:"data"`
	Salt           common.Hash         `json:"salt"`
}

// Parse reads and verifies a file of a sigs folder.
func Parse(file []byte) (Signature, error) {
	parsed, err := unmarshal(file)
	if err != nil {
		return Signature{}, fmt.Errorf("not an auditor's signature: %s", verdict.Clean(err.Error(), 200))
	}
	signed := parsed.Sig.Message
	switch {
	case signed == nil:
		return Signature{}, errors.New("not an auditor's signature: it has no sig.message")
	case signed.Version != version:
		return Signature{}, fmt.Errorf("the attestation has version %d, and only %d is read", signed.Version, version)
	case signed.Schema != schema:
		return Signature{}, errors.New("the attestation's schema is not that of ERC-8176")
	case len(signed.Data) != common.HashLength:
		return Signature{}, errors.New("the attestation's data is not a hash of 32 bytes")
	case !parsed.signedAsClaimed():
		return Signature{}, fmt.Errorf("%s did not sign this attestation, or the file was changed since", parsed.Signer)
	case signed.uid() != parsed.Sig.UID:
		return Signature{}, errors.New("the attestation's uid is not that of its content")
	}
	return Signature{
		Signer:         parsed.Signer,
		UID:            parsed.Sig.UID,
		DescriptorHash: common.Hash(signed.Data),
		Time:           timeOf(signed.Time),
		Expires:        timeOf(signed.ExpirationTime),
	}, nil
}

func unmarshal(file []byte) (parsed signatureFile, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return parsed, err
	}
	err = jsonv2.Unmarshal(text, &parsed)
	return parsed, err
}

func (f *signatureFile) signedAsClaimed() bool {
	signature := f.Sig.Signature
	recoveryID := signature.V - 27
	if !crypto.ValidateSignatureValues(recoveryID, signature.R.Big(), signature.S.Big(), true) {
		return false
	}
	key, err := crypto.SigToPub(f.Sig.Message.digest(), slices.Concat(signature.R[:], signature.S[:], []byte{recoveryID}))
	return err == nil && crypto.PubkeyToAddress(*key) == f.Signer
}

func (m *message) digest() []byte {
	structHash := crypto.Keccak256(chain.Encode(
		attestType,
		word(version),
		chain.HashWord(m.Schema),
		chain.AddressWord(m.Recipient),
		word(uint64(m.Time)),
		word(uint64(m.ExpirationTime)),
		word(uint64(m.revocable())),
		chain.HashWord(m.RefUID),
		hashOf(string(m.Data)),
		chain.HashWord(m.Salt),
	))
	return crypto.Keccak256([]byte("\x19\x01"), domain, structHash)
}

// uid is not signed, so a false one in a file could hide a revocation. EAS packs
// the schema as text, and zeros for the attester and for a counter.
func (m *message) uid() common.Hash {
	pack := binary.BigEndian
	attester := make([]byte, common.AddressLength)
	counter := pack.AppendUint32(nil, 0)
	return crypto.Keccak256Hash(
		pack.AppendUint16(nil, version),
		[]byte(m.Schema.Hex()),
		m.Recipient[:],
		attester,
		pack.AppendUint64(nil, uint64(m.Time)),
		pack.AppendUint64(nil, uint64(m.ExpirationTime)),
		[]byte{m.revocable()},
		m.RefUID[:],
		m.Data,
		m.Salt[:],
		counter,
	)
}

func (m *message) revocable() byte {
	if m.Revocable {
		return 1
	}
	return 0
}

func timeOf(seconds math.HexOrDecimal64) time.Time {
	// A later time would overflow, or not fit in JSON.
	const endOfYear9999 = 253402300799
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(int64(min(seconds, endOfYear9999)), 0).UTC()
}

func hashOf(text string) chain.Word { return crypto.Keccak256([]byte(text)) }
func word(n uint64) chain.Word      { return chain.NumberWord(new(big.Int).SetUint64(n)) }
