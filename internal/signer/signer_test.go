package signer_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/signer"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestSigner(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	for name, test := range map[string]func(*testing.T, *agent){
		"it signs messages and typed data":          testMessages,
		"it signs each type of transaction":         testTransactionTypes,
		"it refuses all else":                       testRefusals,
		"it keeps out strangers and browsers":       testStrangers,
		"it signs only for the key's own agent":     testNamedAgents,
		"a key that the config does not list":       testUnlistedKey,
		"a batch of requests keeps its order":       testRequestBatch,
		"a forged verdict signs nothing":            testForged,
		"a foreign verdict signs nothing":           testForeign,
		"a replayed verdict signs nothing":          testReplayed,
		"another's verdict signs nothing":           testAnothersVerdict,
		"an expired verdict signs nothing":          testExpired,
		"a verdict revoked meanwhile signs nothing": testRevoked,
		"the hash of a revoked request":             testHashOfRevoked,
		"the hash of an authorised message":         testHashOfMessage,
		"a Safe's message on a revoked request":     testWrapperOfRevoked,
		"the hash of another agent's request":       testAnothersHash,
		"a hash's request revoked meanwhile":        testHashRevokedMeanwhile,
		"a repeat of a revoked request's hash":      testRepeatOfRevokedHash,
		"a pause meanwhile signs nothing":           testPaused,
		"concurrent sends":                          testConcurrentSends,
		"a node that lags":                          testLaggingNode,
		"gas on top of a pending transaction":       testGas,
		"a review that is approved while held":      testApprovedWhileHeld,
		"a review that is denied while held":        testDeniedWhileHeld,
		"a review that is approved later":           testApprovedLater,
		"a caller that leaves while held":           testLeavesWhileHeld,
		"a stop at the gate is not held":            testStopAtGate,
		"a retry after a lost answer":               testLostAnswer,
		"a retry after the gate's answer was lost":  testGateAnswerLost,
		"a retry after the gate was not reached":    testGateNotReached,
		"calls are judged together and count once":  testCalls,
		"calls that stop halfway":                   testCallsStopHalfway,
		"calls that are retried":                    testCallsRetried,
		"typed data for another chain":              testOtherChain,
		"typed data in disguise":                    testDisguisedTypes,
		"a flood of requests":                       testFlood,
		"a delegation that is not signed":           testUnsignedDelegation,
		"a stopped delegation reaches no node":      testStoppedDelegation,
		"a retry that passes while held":            testRetryPassesWhileHeld,
		"a transaction that the node has already":   testNodeHasItAlready,
		"Web3Signer upstream":                       testWeb3Signer,
		"geth upstream":                             testGethUpstream,
	} {
		t.Run(name, func(t *testing.T) { test(t, w.newAgent(t)) })
	}
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	// The port is no number, so nothing would be opened even if the host were let through.
	for _, address := range []string{":port", "0.0.0.0:port", "[::]:port", "192.0.2.1:port", "7731"} {
		if _, err := signer.Listen(address); !strings.Contains(fmt.Sprint(err), "only on loopback") {
			t.Errorf("%s: %v", address, err)
		}
	}
	listener, err := signer.Listen("localhost:0")
	gt.Must(t, err)
	gt.Must(t, listener.Close())
}

func TestItLinksNoneOfTheDaemon(t *testing.T) {
	t.Parallel()
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../cmd/clearwatch-signer").Output()
	gt.Must(t, err)
	heavy := regexp.MustCompile(`(?m)^.*(bbolt|nats-io|mcp|core/vm|core/state|clearwatch/(store|pipeline|daemon|internal/chain)).*$`)
	if found := heavy.FindAll(packages, -1); found != nil || !strings.Contains(string(packages), "clearwatch/client") {
		t.Errorf("it links %s", found)
	}
}
