//go:build interop

package interop

import (
	"maps"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// ethers checks no names, so a type's name can spell the start of Permit2's transfer, whatever its members are.
// The rest of the encoded type then passes for the type of the witness.
const transferStub = "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,"

// hiddenTransfer is the part of a transfer that is made to look as if the message did not fit it.
type hiddenTransfer struct {
	nonce, witness object
	// types and values are added to those of the typed data.
	types  map[string][]object
	values object
	// encodedMembers and encodedTypes are what the two members and the added types put into the encoded type.
	encodedMembers, encodedTypes string
	nonceWord                    common.Hash
	// hashWitness is nil if the witness is the permit itself.
	hashWitness func(permit common.Hash) common.Hash
}

// expectRefused wants a request to be an error with the given words.
func (m *mainnet) expectRefused(request object, words string) {
	m.t.Helper()
	answer, err := m.guard.Client(m.t, home.Agent).Check(m.t.Context(), gt.JSON(m.t, request))
	if err == nil || !strings.Contains(err.Error(), words) {
		var v verdict.Verdict
		_ = json.Unmarshal(answer, &v)
		m.t.Errorf("got %v and the decision %q with %+v, want an error with %q", err, v.Decision, v.Findings, words)
	}
}

func TestNoSpellingHidesAnOuterType(t *testing.T) {
	const permitStruct = "PermitSingle(PermitDetails details,address spender,uint256 sigDeadline)"
	hashText := func(text string) common.Hash { return crypto.Keccak256Hash([]byte(text)) }
	member := func(kind string, name any) object { return object{"type": kind, "name": name} }
	permitAsWitness := member("PermitSingle", "witness")

	m := onMainnet(t)
	for name, hidden := range map[string]hiddenTransfer{
		"a missing struct with no members": {
			nonce: member("Z", "nonce"), witness: permitAsWitness, types: map[string][]object{"Z": {}},
			encodedMembers: "Z nonce,uint256 deadline,PermitSingle witness", encodedTypes: "Z()",
			nonceWord: crypto.Keccak256Hash(hashText("Z()").Bytes()),
		},
		"a member that every object inherits": {
			nonce: member("Z", "valueOf"), witness: permitAsWitness, types: map[string][]object{"Z": {member("bool", "a")}},
			encodedMembers: "Z valueOf,uint256 deadline,PermitSingle witness", encodedTypes: "Z(bool a)",
			nonceWord: crypto.Keccak256Hash(encode("bytes32,uint256", hashText("Z(bool a)"), 0)),
		},
		"a member with no name": {
			nonce: member("uint256", nil), witness: permitAsWitness, values: object{"null": 0},
			encodedMembers: "uint256 null,uint256 deadline,PermitSingle witness",
		},
		"a struct that is named like an array": {
			nonce: member("uint256", "nonce"), witness: member("Z[a", "box"), values: object{"nonce": 0},
			types:          map[string][]object{"Z[a": {member("PermitSingle", "inner")}},
			encodedMembers: "uint256 nonce,uint256 deadline,Z[a box", encodedTypes: "Z[a(PermitSingle inner)",
			hashWitness: func(permit common.Hash) common.Hash {
				boxType := hashText("Z[a(PermitSingle inner)" + permitDetails + permitStruct)
				return crypto.Keccak256Hash(boxType[:], permit[:])
			},
		},
	} {
		m.run(name, func(m *mainnet) {
			agent := m.newCappedWallet(100)
			m.send(agent.Account, approve(usdc, permit2, abi.MaxUint256))
			m.startGuard(shared.url, neverPolls)
			balance := m.number(call(usdc, "balanceOf(address)", agent.Address))
			deadline := m.after(10 * time.Minute)

			data, _ := permitSingle(usdc, relayer.Address, new(big.Int), deadline, deadline)
			types := data["types"].(map[string][]object)
			types[transferStub] = []object{
				member("bytes32", "permitted"), member("address", "spender"), hidden.nonce, member("uint256", "deadline"), hidden.witness,
			}
			maps.Copy(types, hidden.types)
			message := data["message"].(object)
			permit := maps.Clone(message)
			maps.Copy(message, hidden.values)
			maps.Copy(message, object{
				"permitted": crypto.Keccak256Hash(encode("bytes32,address,uint256", hashText(tokenPermissionsStruct), usdc, balance)),
				"deadline":  deadline, "witness": permit, "box": object{"inner": permit},
			})
			m.expectRefused(object{"chainId": 1, "from": agent.Address, "typedData": data}, "PermitWitnessTransferFrom")

			// What ethers makes of it does take the whole balance.
			signature := sign(agent.Account, viem[common.Hash](m, "hashAsEthers", data))
			details := crypto.Keccak256Hash(encode("bytes32,address,uint160,uint48,uint48", hashText(permitDetails), usdc, 0, deadline, 0))
			permitType := hashText(permitStruct + permitDetails)
			witness := crypto.Keccak256Hash(encode("bytes32,bytes32,address,uint256", permitType, details, relayer.Address, deadline))
			if hidden.hashWitness != nil {
				witness = hidden.hashWitness(witness)
			}
			members := "(bytes32 permitted,address spender," + hidden.encodedMembers + ")"
			witnessType := members + permitDetails + permitStruct + hidden.encodedTypes
			m.send(relayer, call(permit2,
				"permitWitnessTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes32,string,bytes)",
				list{list{usdc, balance}, hidden.nonceWord.Big(), deadline}, list{relayer.Address, balance}, agent.Address,
				witness, witnessType, signature))
			if left := m.number(call(usdc, "balanceOf(address)", agent.Address)); left.Sign() != 0 {
				m.t.Errorf("the transfer has left %s of %s", left, balance)
			}
		})
	}
}
