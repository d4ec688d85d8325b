package kaisign

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"
)

// DomainKey returns what generation B files an EIP-712 descriptor under, in
// place of a code hash. The chain is zero if the descriptor's domain names none.
func DomainKey(descriptorJSON []byte) (chainID uint64, key common.Hash, ok bool) {
	var descriptor struct {
		Context struct {
			EIP712 *struct {
				Domain      json.RawMessage
				PrimaryType *string
			}
		}
	}
	err := json.Unmarshal(bytes.TrimPrefix(descriptorJSON, []byte("\ufeff")), &descriptor)
	if err != nil || descriptor.Context.EIP712 == nil {
		return 0, key, false
	}
	context := descriptor.Context.EIP712
	if context.Domain == nil {
		context.Domain = json.RawMessage("{}")
	}
	var domain struct{ ChainID math.HexOrDecimal64 }
	if json.Unmarshal(context.Domain, &domain) != nil {
		return 0, key, false
	}
	binding, err := json.Marshal(struct {
		Kind        string          `json:"kaisignBinding"`
		ChainID     uint64          `json:"chainId"`
		Domain      json.RawMessage `json:"domain"`
		PrimaryType *string         `json:"primaryType"`
	}{
		Kind:        "eip712-domain-v1",
		ChainID:     uint64(domain.ChainID),
		Domain:      context.Domain,
		PrimaryType: context.PrimaryType,
	})
	if err != nil {
		return 0, key, false
	}
	if err := (*jsontext.Value)(&binding).Canonicalize(); err != nil {
		return 0, key, false
	}
	return uint64(domain.ChainID), crypto.Keccak256Hash(binding), true
}
