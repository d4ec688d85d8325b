package safe

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Hashes are what a hardware wallet shows of something that it signs for a Safe.
type Hashes struct{ Domain, Message, Signed common.Hash }

// Hash returns the safeTxHash that owners sign.
func Hash(tx *verdict.SafeTx, chainID uint64, version Version) common.Hash {
	return hashesOf(tx, chainID, version).Signed
}

// HashesBehind returns the parts of a safeTxHash, whichever version made it, or nil if it is not that of tx.
func HashesBehind(signed common.Hash, tx *verdict.SafeTx, chainID uint64) *Hashes {
	for _, version := range []Version{"1.3.0", "1.1.1"} {
		if hashes := hashesOf(tx, chainID, version); hashes.Signed == signed {
			return &hashes
		}
	}
	return nil
}

func hashesOf(tx *verdict.SafeTx, chainID uint64, version Version) Hashes {
	fields := []chain.Argument{hashOf([]byte(TxType))}
	fields = append(fields, txArguments(tx, hashOf(tx.Data), chain.NumberWord(tx.Nonce.Big()))...)
	return typedHashes(tx.Safe, chainID, version, fields...)
}

// MessageHash returns what owners sign to have a Safe sign an EIP-191 or EIP-712 digest.
func MessageHash(safe common.Address, digest common.Hash, chainID uint64, version Version) common.Hash {
	typeHash := hashOf([]byte("SafeMessage(bytes message)"))
	return typedHashes(safe, chainID, version, typeHash, hashOf(digest[:])).Signed
}

// typedHashes hashes a struct under EIP-712. The first of its fields is the hash of its type.
func typedHashes(safe common.Address, chainID uint64, version Version, fields ...chain.Argument) Hashes {
	domain := domainSeparator(safe, chainID, version)
	message := crypto.Keccak256Hash(chain.Encode(fields...))
	signed := crypto.Keccak256Hash([]byte{0x19, 0x01}, domain[:], message[:])
	return Hashes{Domain: domain, Message: message, Signed: signed}
}

func domainSeparator(safe common.Address, chainID uint64, version Version) common.Hash {
	if !version.SignsChain() {
		typeHash := hashOf([]byte("EIP712Domain(address verifyingContract)"))
		return crypto.Keccak256Hash(chain.Encode(typeHash, chain.AddressWord(safe)))
	}
	typeHash := hashOf([]byte("EIP712Domain(uint256 chainId,address verifyingContract)"))
	chainWord := chain.NumberWord(new(big.Int).SetUint64(chainID))
	return crypto.Keccak256Hash(chain.Encode(typeHash, chainWord, chain.AddressWord(safe)))
}

func hashOf(data []byte) chain.Word { return crypto.Keccak256(data) }
