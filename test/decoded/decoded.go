// Package decoded gives a protocol's tests the decode stage, with no chain to ask.
package decoded

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Wallet is the account that makes each call and signs each message.
var Wallet = common.Address{0xaa}

// Call reads a transaction that the wallet would send on Ethereum.
func Call(t *testing.T, to common.Address, value uint64, data []byte) *job.Job {
	t.Helper()
	return CallOn(t, 1, to, value, data)
}

// CallOn is Call for any built-in chain.
func CallOn(t *testing.T, chainID uint64, to common.Address, value uint64, data []byte) *job.Job {
	t.Helper()
	tx := &verdict.Tx{BatchCall: verdict.BatchCall{To: &to, Value: verdict.AmountOf(value), Data: data}}
	return read(t, verdict.Subject{Kind: verdict.Transaction, ChainID: chainID, From: &Wallet, Tx: tx})
}

// Message reads EIP-712 typed data, given as JSON, that the wallet would sign on Ethereum.
func Message(t *testing.T, typedData string) *job.Job {
	t.Helper()
	input := fmt.Sprintf(`{"chain": "ethereum", "from": %q, "typedData": %s}`, Wallet, typedData)
	parsed, err := request.Parse([]byte(input), request.Context{Chains: offline(1), Policy: new(policy.Policy)})
	if err != nil {
		t.Fatal(err)
	}
	return read(t, parsed.Subject)
}

// offline gives a chain with no endpoints, so that no test can reach a public one.
func offline(chainID uint64) chain.Networks {
	network := protocols.AddTo(chain.Known().ByID(chainID))
	network.Endpoints = nil
	return chain.Networks{network}
}

func read(t *testing.T, subject verdict.Subject) *job.Job {
	t.Helper()
	current := new(policy.Current)
	current.Store(new(policy.Policy))
	stage := decode.Stage{Chains: chain.NewClients(offline(subject.ChainID)), Policy: current}
	j := &job.Job{Request: verdict.Request{Subject: subject}}
	if err := stage.Run(t.Context(), j); err != nil {
		t.Fatal(err)
	}
	return j
}
