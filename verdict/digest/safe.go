package digest

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// SafeTxType is the EIP-712 type of a Safe transaction.
const SafeTxType = "SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas," +
	"uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce)"

// SafeMessageType is the EIP-712 type of a message that a Safe signs.
const SafeMessageType = "SafeMessage(bytes message)"

// SafeVersion is a release of the Safe contracts, such as 1.4.1.
type SafeVersion string

// LatestSafe stands in where the chain cannot be asked.
const LatestSafe SafeVersion = "1.5.0"

// SignsChain reports whether the version's signatures hold on one chain only.
func (v SafeVersion) SignsChain() bool { return v >= "1.3.0" }

// SafeTx hashes a Safe transaction. The part that is signed is its safeTxHash.
func SafeTx(chainID uint64, version SafeVersion, tx *verdict.SafeTx) Parts {
	message := HashWords(
		hashText(SafeTxType),
		addressWord(tx.To),
		amountWord(tx.Value),
		crypto.Keccak256Hash(tx.Data),
		numberWord(uint64(tx.Operation)),
		amountWord(tx.SafeTxGas),
		amountWord(tx.BaseGas),
		amountWord(tx.GasPrice),
		addressWord(tx.GasToken),
		addressWord(tx.RefundReceiver),
		amountWord(tx.Nonce),
	)
	return Typed(safeDomain(chainID, version, tx.Safe), message)
}

// SafeMessage returns what owners sign to have a Safe sign an EIP-191 or EIP-712 hash.
func SafeMessage(chainID uint64, version SafeVersion, safe common.Address, hash common.Hash) common.Hash {
	message := HashWords(hashText(SafeMessageType), HashWords(hash))
	return Typed(safeDomain(chainID, version, safe), message).Signed
}

func safeDomain(chainID uint64, version SafeVersion, safe common.Address) common.Hash {
	if !version.SignsChain() {
		return HashWords(hashText("EIP712Domain(address verifyingContract)"), addressWord(safe))
	}
	return HashWords(hashText("EIP712Domain(uint256 chainId,address verifyingContract)"), numberWord(chainID), addressWord(safe))
}
