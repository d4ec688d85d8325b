// Package auditortest signs descriptors as an ERC-8176 auditor does. It uses
// go-ethereum's EIP-712 code, and none of the code that verifies them.
package auditortest

import (
	"crypto/ecdsa"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	json "github.com/go-json-experiment/json/v1"
)

// SignedAt is the time that every signature states.
const SignedAt = 1_700_000_000

// Sign returns a file for a sigs folder, and the uid under which EAS would
// revoke it. A zero expires means never.
func Sign(t testing.TB, key *ecdsa.PrivateKey, descriptorHash common.Hash, expires time.Time) (file []byte, uid common.Hash) {
	t.Helper()
	return SignEdited(t, key, descriptorHash, expires, func(*apitypes.TypedData) {})
}

// SignEdited is [Sign] with a change to what is signed, which the uid ignores.
func SignEdited(
	t testing.TB, key *ecdsa.PrivateKey, descriptorHash common.Hash, expires time.Time, edit func(*apitypes.TypedData),
) (file []byte, uid common.Hash) {
	t.Helper()
	var expiry int64
	if !expires.IsZero() {
		expiry = expires.Unix()
	}
	schema := crypto.Keccak256Hash([]byte("bytes32 descriptorHash"), make([]byte, 20), []byte{1}).Hex()
	salt := common.Hash{31: 7}
	data := apitypes.TypedData{
		PrimaryType: "Attest",
		Types: apitypes.Types{
			"EIP712Domain": members("string name,string version,uint256 chainId,address verifyingContract"),
			"Attest": members("uint16 version,bytes32 schema,address recipient,uint64 time,uint64 expirationTime," +
				"bool revocable,bytes32 refUID,bytes data,bytes32 salt"),
		},
		Domain: apitypes.TypedDataDomain{
			Name: "EAS Attestation", Version: "0.26", ChainId: math.NewHexOrDecimal256(1),
			VerifyingContract: "0xA1207F3BBa224E2c9c3c6D5aF63D0eb1582Ce587",
		},
		Message: apitypes.TypedDataMessage{
			"version":        2.0,
			"schema":         schema,
			"recipient":      common.Address{}.Hex(),
			"time":           strconv.Itoa(SignedAt),
			"expirationTime": strconv.FormatInt(expiry, 10),
			"revocable":      true,
			"refUID":         common.Hash{}.Hex(),
			"data":           descriptorHash.Hex(),
			"salt":           salt.Hex(),
		},
	}
	// EAS packs the version, the schema as text, the recipient and the attester, both times,
	// the revocable flag, the refUID, the data, the salt and a counter.
	packed := fmt.Sprintf("0002%x%080x%016x%016x01%064x%x%x%08x", schema, 0, SignedAt, expiry, 0, descriptorHash, salt, 0)
	uid = crypto.Keccak256Hash(common.FromHex(packed))
	edit(&data)

	digest, _, err := apitypes.TypedDataAndHash(data)
	if err != nil {
		t.Fatal(err)
	}
	signature, err := crypto.Sign(digest, key)
	if err != nil {
		t.Fatal(err)
	}
	file, err = json.MarshalIndent(map[string]any{
		"signer": crypto.PubkeyToAddress(key.PublicKey),
		"sig": map[string]any{
			"version":     2,
			"uid":         uid,
			"domain":      data.Domain.Map(),
			"primaryType": data.PrimaryType,
			"types":       data.Types,
			"message":     data.Message,
			"signature": map[string]any{
				"r": hexutil.Encode(signature[:32]),
				"s": hexutil.Encode(signature[32:64]),
				"v": signature[64] + 27,
			},
		},
	}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return file, uid
}

func members(list string) (types []apitypes.Type) {
	for member := range strings.SplitSeq(list, ",") {
		kind, name, _ := strings.Cut(member, " ")
		types = append(types, apitypes.Type{Name: name, Type: kind})
	}
	return types
}
