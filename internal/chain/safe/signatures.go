package safe

import (
	"slices"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// The last byte of each of an execution's signatures gives its type. Those above approvalType are made by a key.
const (
	approvalType = 1
	// firstPlainType starts the two types of a key's signature on the hash itself.
	firstPlainType = 27
	// firstMessageType starts the two types of one on the hash as an EIP-191 message.
	firstMessageType = 31
)

// FirstSigner returns who made the first of an execution's signatures that is a key's, if that is on the given hash.
// For any other hash it returns an address that is nobody's, or zero.
func FirstSigner(signatures []byte, hash common.Hash) common.Address {
	for rest := signatures; len(rest) >= crypto.SignatureLength; rest = rest[crypto.SignatureLength:] {
		if rest[crypto.RecoveryIDOffset] > approvalType {
			return signerOf(rest[:crypto.SignatureLength], hash)
		}
	}
	return common.Address{}
}

func signerOf(signature []byte, hash common.Hash) common.Address {
	signature = slices.Clone(signature)
	signed := hash[:]
	if signature[crypto.RecoveryIDOffset] >= firstMessageType {
		signed = accounts.TextHash(signed)
		signature[crypto.RecoveryIDOffset] -= firstMessageType
	} else {
		signature[crypto.RecoveryIDOffset] -= firstPlainType
	}
	key, err := crypto.SigToPub(signed, signature)
	if err != nil {
		return common.Address{}
	}
	return crypto.PubkeyToAddress(*key)
}
