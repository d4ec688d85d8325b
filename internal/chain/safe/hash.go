package safe

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// HashVersions has one release for each way in which Safes hash a transaction.
var HashVersions = []Version{"1.3.0", "1.1.1"}

// Hash returns the safeTxHash that owners sign.
func Hash(tx *verdict.SafeTx, chainID uint64, version Version) common.Hash {
	return digest.SafeTx(chainID, version, tx).Signed
}

// HashesBehind returns the parts of a safeTxHash, whichever version made it, or nil if it is not that of tx.
func HashesBehind(signed common.Hash, tx *verdict.SafeTx, chainID uint64) *digest.Parts {
	for _, version := range HashVersions {
		if hashes := digest.SafeTx(chainID, version, tx); hashes.Signed == signed {
			return &hashes
		}
	}
	return nil
}

// MessageHash returns what owners sign to have a Safe sign an EIP-191 or EIP-712 hash.
func MessageHash(safe common.Address, hash common.Hash, chainID uint64, version Version) common.Hash {
	return digest.SafeMessage(chainID, version, safe, hash)
}
