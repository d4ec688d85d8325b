package safeservice

import (
	"crypto/ecdsa"
	"encoding/json"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/verdict"
)

// object is JSON on its way out. Addresses go in as text, since the service writes them with their checksum.
type object = map[string]any

type transaction struct {
	verdict.SafeTx
	hash              common.Hash
	created, modified time.Time
	confirmations     []confirmation
	execution         *execution
}

type execution struct {
	txHash    common.Hash
	at        time.Time
	succeeded bool
}

type confirmation struct {
	owner     common.Address
	signature hexutil.Bytes
	at        time.Time
}

type message struct {
	safe     common.Address
	content  json.RawMessage
	hash     common.Hash
	created  time.Time
	proposer confirmation
}

func confirm(hash common.Hash, at time.Time, signers []*ecdsa.PrivateKey) (list []confirmation) {
	for _, key := range signers {
		signature, err := crypto.Sign(hash[:], key)
		if err != nil {
			panic(err) // only a broken key fails
		}
		signature[crypto.RecoveryIDOffset] += 27
		list = append(list, confirmation{crypto.PubkeyToAddress(key.PublicKey), signature, at})
	}
	return list
}

func (tx *transaction) trusted() bool { return len(tx.confirmations) > 0 || tx.execution != nil }

func (tx *transaction) json(version string, threshold int) object {
	o := object{
		"safe": tx.Safe.Hex(), "to": tx.To.Hex(), "value": tx.Value, "operation": tx.Operation, "gasPrice": tx.GasPrice,
		"gasToken": tx.GasToken.Hex(), "refundReceiver": tx.RefundReceiver.Hex(), "safeTxHash": tx.hash,
		"submissionDate": tx.created, "modified": tx.modified, "isExecuted": tx.execution != nil, "trusted": tx.trusted(),
		"origin": "{}", "confirmationsRequired": threshold, "confirmations": each(tx.confirmations, confirmation.json),
	}
	for _, name := range []string{
		"data", "signatures", "transactionHash", "proposer", "proposedByDelegate", "executor", "executionDate", "isSuccessful",
		"blockNumber", "gasUsed", "ethGasPrice", "maxFeePerGas", "maxPriorityFeePerGas", "fee", "payment", "dataDecoded",
	} {
		o[name] = nil
	}
	for name, n := range map[string]verdict.Amount{"nonce": tx.Nonce, "safeTxGas": tx.SafeTxGas, "baseGas": tx.BaseGas} {
		if o[name] = n; version == "v1" {
			o[name] = n.Big()
		}
	}
	if len(tx.Data) > 0 {
		o["data"] = tx.Data
	}
	if len(tx.confirmations) > 0 {
		o["proposer"] = tx.confirmations[0].owner.Hex()
	}
	if e := tx.execution; e != nil {
		var signatures hexutil.Bytes
		for _, c := range slices.SortedFunc(slices.Values(tx.confirmations), func(a, b confirmation) int { return a.owner.Cmp(b.owner) }) {
			signatures = append(signatures, c.signature...)
		}
		o["transactionHash"], o["executionDate"], o["isSuccessful"], o["signatures"] = e.txHash, e.at, e.succeeded, signatures
	}
	return o
}

func (c confirmation) json() object {
	return object{"owner": c.owner.Hex(), "submissionDate": c.at, "transactionHash": nil, "signature": c.signature, "signatureType": "EOA"}
}

func (m *message) json() object {
	owner := m.proposer.owner.Hex()
	return object{
		"created": m.created, "modified": m.created, "safe": m.safe.Hex(), "messageHash": m.hash, "message": m.content,
		"proposedBy": owner, "safeAppId": nil, "origin": "{}", "preparedSignature": nil, "preparedSignatureEip1271": nil,
		"confirmations": []object{{"created": m.created, "modified": m.created, "owner": owner, "signature": m.proposer.signature, "signatureType": "EOA"}},
	}
}

func (i Info) json(safe common.Address) object {
	none := common.Address{}.Hex()
	o := object{
		"address": safe.Hex(), "nonce": verdict.AmountOf(i.Nonce), "threshold": i.Threshold, "owners": each(i.Owners, common.Address.Hex),
		"masterCopy": i.MasterCopy.Hex(), "modules": []string{}, "fallbackHandler": none, "guard": none, "moduleGuard": none, "version": nil,
	}
	if i.Version != "" {
		o["version"] = i.Version
	}
	return o
}

// each never returns nil, which JSON would write as null.
func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
