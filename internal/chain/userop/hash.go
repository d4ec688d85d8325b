package userop

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const domainType = "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"

// Hash returns the userOpHash.
func (op Op) Hash(chainID uint64) common.Hash {
	chainWord := chain.NumberWord(new(big.Int).SetUint64(chainID))
	entryPoint := chain.AddressWord(op.EntryPoint)
	fields := chain.Encode(op.fields(op.initCodeHash(), hashOf(op.CallData), hashOf(op.signedPaymasterData()))...)
	if !op.isTypedData() {
		return crypto.Keccak256Hash(chain.Encode(hashOf(fields), entryPoint, chainWord))
	}
	// From version 0.8 on, the hash is that of EIP-712.
	domain := hashOf(hashOf([]byte(domainType)), hashOf([]byte("ERC4337")), hashOf([]byte("1")), chainWord, entryPoint)
	message := hashOf(hashOf([]byte(Type)), fields)
	return crypto.Keccak256Hash([]byte{0x19, 0x01}, domain, message)
}

func (op Op) isTypedData() bool { return op.Version == V08 || op.Version == V09 }

// initCodeHash hashes the init code. From version 0.8 on, the sender's delegate takes the place of Marker7702.
func (op Op) initCodeHash() chain.Word {
	factory, data := op.Factory()
	if op.isTypedData() && factory == Marker7702 && op.Authorization != nil {
		return hashOf(op.Authorization.Address[:], data)
	}
	return hashOf(op.InitCode)
}

func hashOf(data ...[]byte) chain.Word { return crypto.Keccak256(data...) }
