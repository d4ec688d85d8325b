//go:build interop

package interop

import (
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func bigint(n any) string { return fmt.Sprint(integer(n), "n") }

func (w eoa) privateKey() hexutil.Bytes { return crypto.FromECDSA(w.Key) }

// proposeRaw has viem serialize the wallet's next transaction, with the given fields on top of tx's.
func (w eoa) proposeRaw(tx gt.Tx, fields object) (unsigned, signed proposal) {
	transaction := object{
		"chainId": 1, "nonce": w.m.nonce(w.Address), "gas": bigint(600_000),
		"to": tx.To, "data": tx.Data, "value": bigint(tx.Value),
	}
	if fields["gasPrice"] == nil {
		transaction["maxFeePerGas"] = bigint(gasPrice)
		transaction["maxPriorityFeePerGas"] = bigint(1)
	}
	maps.Copy(transaction, fields)
	raw := viem[hexutil.Bytes](w.m, "signTransaction", object{"privateKey": w.privateKey(), "transaction": transaction})
	signed = proposal{wallet: w.Address, request: object{"rawTx": raw}, execute: func() *big.Int { return feeOf(w.m.sendRaw(raw)) }}
	unsigned = signed
	unsigned.request = object{"from": w.Address, "rawTx": viem[hexutil.Bytes](w.m, "serializeTransaction", transaction)}
	return unsigned, signed
}

// authorize signs a delegation for a transaction that the wallet sends itself.
func (w eoa) authorize(delegate common.Address) list {
	authorization := object{"privateKey": w.privateKey(), "address": delegate, "chainId": 1, "nonce": w.m.nonce(w.Address) + 1}
	return list{viem[object](w.m, "signAuthorization", authorization)}
}

// passesInBothForms wants one verdict for a transaction before and after it is signed.
func (m *mainnet) passesInBothForms(unsigned, signed proposal) {
	m.t.Helper()
	first := m.check(unsigned)
	signed.digest = first.Digest
	v := m.passes(signed)
	if m.reading(first) != m.reading(v) || string(gt.JSON(m.t, first.Effects)) != string(gt.JSON(m.t, v.Effects)) {
		m.t.Errorf("unsigned, it reads\n%swith effects %s", m.reading(first), gt.JSON(m.t, first.Effects))
	}
	var tx types.Transaction
	gt.Must(m.t, tx.UnmarshalBinary(signed.request["rawTx"].(hexutil.Bytes)))
	if first.TxHash != nil || v.TxHash == nil || *v.TxHash != tx.Hash() {
		m.t.Errorf("txHash = %v unsigned and %v signed, want none and %s", first.TxHash, v.TxHash, tx.Hash())
	}
}

func TestRawTransactions(t *testing.T) {
	m := onMainnet(t)
	pay := transfer(usdc, friend, dollars(25))
	accessList := list{object{"address": usdc, "storageKeys": list{common.Hash{}}}}
	for name, fields := range map[string]object{
		"type 0": {"type": "legacy", "gasPrice": bigint(gasPrice)},
		"type 1": {"type": "eip2930", "gasPrice": bigint(gasPrice), "accessList": accessList},
		"type 2": {"type": "eip1559", "accessList": accessList},
	} {
		m.run(name, func(m *mainnet) { m.passesInBothForms(m.newWallet().proposeRaw(pay, fields)) })
	}
	m.run("type 3", func(m *mainnet) {
		// A node takes a blob transaction only with its blobs, so cast makes that form.
		agent := m.newWallet()
		blob := filepath.Join(m.t.TempDir(), "blob")
		gt.Must(m.t, os.WriteFile(blob, []byte("a blob"), 0o600))
		withBlobs := hexutil.MustDecode(anvil{m.t, shared.url}.cast("mktx", "--private-key", agent.privateKey(), "--blob", "--path", blob,
			"--blob-gas-price", 100, "--gas-limit", 600_000, "--gas-price", gasPrice, "--priority-gas-price", 1, pay.To, pay.Data))
		var tx types.Transaction
		gt.Must(m.t, tx.UnmarshalBinary(withBlobs))

		blobFields := object{"type": "eip4844", "blobVersionedHashes": tx.BlobHashes(), "maxFeePerBlobGas": bigint(100)}
		unsigned, signed := agent.proposeRaw(pay, blobFields)
		digest := m.check(signed).Digest
		m.expectSafe(m.check(proposal{wallet: agent.Address, request: object{"rawTx": hexutil.Bytes(withBlobs)}, digest: digest}))
		signed.execute = func() *big.Int { return feeOf(m.sendRaw(withBlobs)) }
		m.passesInBothForms(unsigned, signed)
	})
	m.run("type 4", func(m *mainnet) {
		w := m.newWallet()
		m.trustDelegate("Simple7702Account", simple7702)
		batch := gt.Tx{To: w.Address, Data: entryPoint08.execute(append(sellUSDC(w.Address), gt.Tx{To: friend, Value: milliether(5)})...)}
		m.passesInBothForms(w.proposeRaw(batch, object{"authorizationList": w.authorize(simple7702)}))
		// Now that the wallet is delegated, the batch needs no authorisation.
		m.passes(w.propose(batch))
		m.passesInBothForms(w.proposeRaw(pay, object{"authorizationList": w.authorize(common.Address{})}))
	})
	m.run("type 4 for an untrusted delegate", func(m *mainnet) {
		w := m.newWallet()
		_, signed := w.proposeRaw(pay, object{"authorizationList": w.authorize(multicall3)})
		m.flags(signed, verdict.Reject, "delegation-untrusted")
	})
	m.run("creation", func(m *mainnet) {
		w := m.newWallet()
		// The code takes any value, and leaves a contract of one byte.
		unsigned, signed := w.proposeRaw(gt.Tx{Data: hexutil.MustDecode("0x60016000f3"), Value: milliether(5)}, object{"to": nil})
		m.names[crypto.CreateAddress(w.Address, 0)] = "created"
		signed.digest = m.check(unsigned).Digest
		m.flags(signed, verdict.Review, "metadata-untrusted")
	})
}

func TestAuthorizations(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.trustDelegate("Simple7702Account", simple7702)
	check := func(delegate common.Address, chainID int) *verdict.Verdict {
		authorization := object{"address": delegate, "chainId": chainID, "nonce": 0}
		v := m.check(proposal{
			wallet: w.Address, request: object{"chainId": 1, "from": w.Address, "authorization": authorization},
			digest: viem[common.Hash](m, "hashAuthorization", authorization),
		})
		m.expectReading(v)
		return v
	}
	m.expectSafe(check(simple7702, 1))
	m.expectSafe(check(common.Address{}, 0))
	m.expectFinding(check(simple7702, 0), verdict.Review, "delegation-any-chain")
	m.expectFinding(check(multicall3, 1), verdict.Reject, "delegation-untrusted")
}

func TestBatches(t *testing.T) {
	m := onMainnet(t)
	m.run("approve and swap", func(m *mainnet) {
		w := m.newWallet()
		m.passes(w.propose(sellUSDC(w.Address)...))
	})
	m.run("wallet_sendCalls", func(m *mainnet) {
		p := m.newWallet().propose(approve(usdc, permit2, dollars(150)), permit2Approve(usdc, universal2, dollars(150), m.after(time.Hour)),
			route(universal2, v3In(msgSender, dollars(100), for100USDC, byWallet, usdc, weth)))
		p.request["version"] = "2.0.0"
		p.request["atomicRequired"] = true
		m.passes(p.asRPC("wallet_sendCalls", p.request))
	})
	m.run("a bad last call, from each kind of sender", func(m *mainnet) {
		for _, from := range []sender{m.newWallet(), m.newSafe(safe141), m.newSmartAccount(entryPoint07)} {
			p := from.propose(append(sellUSDC(msgSender), approve(dai, stranger, ether(1)))...)
			v := m.check(p)
			m.expectFinding(v, verdict.Reject, "approval-to-eoa")
			m.confirm(v, p)
		}
	})
	m.run("swap and then approve", func(m *mainnet) {
		w := m.newWallet()
		calls := sellUSDC(w.Address)
		m.expectFinding(m.check(w.propose(calls[1], calls[0])), verdict.Reject, "would-revert")
	})
}
