package signer_test

import (
	"strings"
	"testing"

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
