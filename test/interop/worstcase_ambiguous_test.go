//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// expectAmbiguous wants typed data that viem and ethers hash differently to be refused, with the given words.
func (w eoa) expectAmbiguous(data object, words string) {
	m := w.m
	m.t.Helper()
	if viem[common.Hash](m, "hashTypedData", data) == viem[common.Hash](m, "hashAsEthers", data) {
		m.t.Fatal("viem and ethers agree on the typed data")
	}
	m.expectRefused(object{"chainId": 1, "from": w.Address, "typedData": data}, words)
}

// ethers signs the type that no other contains. Permit2 takes any type as a witness, so a harmless permit can be that of a transfer.
func TestAHarmlessPrimaryTypeHidesNoTransfer(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCappedWallet(100)
	m.send(agent.Account, approve(usdc, permit2, abi.MaxUint256))
	m.startGuard(shared.url, neverPolls)
	balance := m.number(call(usdc, "balanceOf(address)", agent.Address))
	deadline := m.after(10 * time.Minute)

	const (
		revocationStruct = "PermitSingle(PermitDetails details,address spender,uint256 sigDeadline)"
		transferStruct   = "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline," +
			"PermitSingle witness)"
	)
	revocation, _ := permitSingle(usdc, relayer.Address, new(big.Int), deadline, deadline)
	m.expectSafe(m.check(agent.proposeSigning(revocation, nil)))
	witness := revocation["message"].(object)
	message := permit2TransferMessage(relayer.Address, balance, 0, deadline)
	message["witness"] = witness
	message["details"] = witness["details"]
	message["sigDeadline"] = deadline
	data := typedData(permit2Domain, message, revocationStruct, permitDetails, transferStruct, tokenPermissionsStruct)
	agent.expectAmbiguous(data, "PermitWitnessTransferFrom")

	// What ethers makes of it does take the whole balance.
	signature := sign(agent.Account, viem[common.Hash](m, "hashAsEthers", data))
	detailsHash := crypto.Keccak256Hash(
		encode("bytes32,address,uint160,uint48,uint48", crypto.Keccak256Hash([]byte(permitDetails)), usdc, 0, deadline, 0))
	witnessType := crypto.Keccak256Hash([]byte(revocationStruct + permitDetails))
	witnessHash := crypto.Keccak256Hash(encode("bytes32,bytes32,address,uint256", witnessType, detailsHash, relayer.Address, deadline))
	m.send(relayer, call(permit2,
		"permitWitnessTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes32,string,bytes)",
		list{list{usdc, balance}, 0, deadline}, list{relayer.Address, balance}, agent.Address, witnessHash,
		"PermitSingle witness)"+permitDetails+revocationStruct+tokenPermissionsStruct, signature))
	if left := m.number(call(usdc, "balanceOf(address)", agent.Address)); left.Sign() != 0 {
		t.Errorf("the transfer has left %s of %s", left, balance)
	}
}

// ethers derives the domain's type from its keys, so it signs those that the request's own type leaves out or gives another type.
func TestNoKeyOfADomainIsDropped(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.blocked = []common.Address{friend}
	m.guard = gt.Start(t, m.configText(shared.url, neverPolls)+"\ntrusted_messages: [{domain: Polls, type: Vote}]\n")
	vote := func(key string, value any, declared ...object) object {
		data := typedData(object{"name": "Polls"}, object{"choice": 1}, "Vote(uint8 choice)")
		data["domain"].(object)[key] = value
		types := data["types"].(map[string][]object)
		types["EIP712Domain"] = slices.Concat(types["EIP712Domain"], declared)
		return data
	}
	agent.expectAmbiguous(vote("chainId", 8453), "domain.chainId")
	agent.expectAmbiguous(vote("verifyingContract", friend), "domain.verifyingContract")
	asNumber := object{"name": "verifyingContract", "type": "uint160"}
	agent.expectAmbiguous(vote("verifyingContract", friend, asNumber), "domain.verifyingContract")

	// go-ethereum writes the members that a domain lacks as empty strings.
	m.expectSafe(m.check(agent.proposeSigning(vote("version", ""), nil)))
}
