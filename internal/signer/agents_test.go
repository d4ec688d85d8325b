package signer_test

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/jsonrpc"
)

func testNamedAgents(t *testing.T, a *agent) {
	t.Helper()
	original := a.token
	defer func() { a.token = original }()
	payment := object{"to": friend, "value": "0x1"}

	a.token = a.AddAgent(t, "outsider", stranger).Token
	for method, params := range map[string][]any{"eth_signTransaction": {payment}, "personal_sign": {"0x68656c6c6f", a.Address}} {
		reply := a.ask(method, params...)
		if reply.Error == nil || reply.Error.Code != jsonrpc.Rejected || !strings.Contains(reply.Error.Message, "not a wallet of") {
			t.Errorf("%s with another agent's token gives %s, %v", method, reply.Result, reply.Error)
		}
	}
	a.token = a.AddAgent(t, "holder", a.Address).Token
	if reply := a.ask("eth_signTransaction", payment); reply.Error != nil {
		t.Errorf("the key's own agent gets %v", reply.Error)
	}
	a.RevokeAgent(t, "holder")
	if reply := a.ask("personal_sign", "0x68656c6c6f", a.Address); reply.Error == nil || !strings.Contains(reply.Error.Message, "revoked") {
		t.Errorf("a revoked token gives %s, %v", reply.Result, reply.Error)
	}
}

// testUnlistedKey has two agents that share a Safe. Each has one of its two keys, and the config lists only one of those.
func testUnlistedKey(t *testing.T, a *agent) {
	original := a.token
	defer func() { a.token = original }()
	a.useKey(cosigner)
	var members []object
	for member := range strings.SplitSeq("address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,"+
		"uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce", ",") {
		kind, name, _ := strings.Cut(member, " ")
		members = append(members, object{"name": name, "type": kind})
	}
	var nobody common.Address
	payment := object{
		"domain":      object{"chainId": 1337, "verifyingContract": a.safe},
		"types":       object{"SafeTx": members},
		"primaryType": "SafeTx",
		"message": object{
			"to": friend, "value": 1, "data": "0x", "operation": 0, "safeTxGas": 0, "baseGas": 0,
			"gasPrice": 0, "gasToken": nobody, "refundReceiver": nobody, "nonce": 0,
		},
	}

	a.token = a.AddAgent(t, "proposer", a.safe, proposer.Address).Token
	expectError(t, a.ask("eth_signTypedData_v4", cosigner.Address, payment), jsonrpc.Rejected, "not a wallet of the agent proposer")
	a.token = a.AddAgent(t, "cosigner", a.safe, cosigner.Address).Token
	resultOf[string](t, a.ask("eth_signTypedData_v4", cosigner.Address, payment))
}

// testAnothersHash has an agent whose key owns the Safe, though the Safe is not one of its wallets.
func testAnothersHash(t *testing.T, a *agent) {
	original := a.token
	defer func() { a.token = original }()
	own := a.Address
	a.useKey(proposer)
	payment := a.authorised(object{"from": cosigner.Address, "safe": a.safe, "safeTx": object{"to": friend, "value": "3", "nonce": "0"}})

	a.token = a.AddAgent(t, "without-vault", own, proposer.Address).Token
	expectError(t, a.ask("personal_sign", payment.Digest, a.Address), jsonrpc.Rejected, "blind-hash")
	expectError(t, a.ask("eth_signTypedData_v4", a.Address, a.safeMessage(payment.Digest)), jsonrpc.Rejected, "not a wallet of the agent")
	a.token = a.AddAgent(t, "with-vault", a.safe, proposer.Address).Token
	resultOf[string](t, a.ask("personal_sign", payment.Digest, a.Address))
}
