package safeservice

import (
	"crypto/ecdsa"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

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
	safe              common.Address
	content           json.RawMessage
	hash              common.Hash
	created, modified time.Time
	confirmations     []confirmation // the proposer's first
}

func confirm(hash common.Hash, at time.Time, signers []*ecdsa.PrivateKey) (list []confirmation) {
	for _, key := range signers {
		signature, err := crypto.Sign(hash[:], key)
		// Only a broken key fails to sign.
		if err != nil {
			panic(err)
		}
		signature[crypto.RecoveryIDOffset] += 27
		list = append(list, confirmation{owner: crypto.PubkeyToAddress(key.PublicKey), signature: signature, at: at})
	}
	return list
}

func (tx *transaction) trusted() bool { return len(tx.confirmations) > 0 || tx.execution != nil }

func (tx *transaction) json(version string, threshold int) object {
	body := object{
		"safe": tx.Safe.Hex(), "to": tx.To.Hex(), "value": tx.Value, "operation": tx.Operation, "gasPrice": tx.GasPrice,
		"gasToken": tx.GasToken.Hex(), "refundReceiver": tx.RefundReceiver.Hex(), "safeTxHash": tx.hash,
		"submissionDate": tx.created, "modified": tx.modified, "isExecuted": tx.execution != nil, "trusted": tx.trusted(),
		"origin": "{}", "confirmationsRequired": threshold, "confirmations": each(tx.confirmations, confirmation.json),
	}
	for _, name := range []string{
		"data", "signatures", "transactionHash", "proposer", "proposedByDelegate", "executor", "executionDate", "isSuccessful",
		"blockNumber", "gasUsed", "ethGasPrice", "maxFeePerGas", "maxPriorityFeePerGas", "fee", "payment", "dataDecoded",
	} {
		body[name] = nil
	}
	for name, amount := range map[string]verdict.Amount{"nonce": tx.Nonce, "safeTxGas": tx.SafeTxGas, "baseGas": tx.BaseGas} {
		// Version 1 writes these as numbers, and version 2 as strings.
		if version == "v1" {
			body[name] = amount.Big()
		} else {
			body[name] = amount
		}
	}
	if len(tx.Data) > 0 {
		body["data"] = tx.Data
	}
	if len(tx.confirmations) > 0 {
		body["proposer"] = tx.confirmations[0].owner.Hex()
	}
	if tx.execution != nil {
		body["transactionHash"] = tx.execution.txHash
		body["executionDate"] = tx.execution.at
		body["isSuccessful"] = tx.execution.succeeded
		body["signatures"] = joinSignatures(tx.confirmations)
	}
	return body
}

func (c confirmation) json() object {
	return object{"owner": c.owner.Hex(), "submissionDate": c.at, "transactionHash": nil, "signature": c.signature, "signatureType": "EOA"}
}

// joinSignatures returns the signatures in the order of their owners.
func joinSignatures(confirmations []confirmation) hexutil.Bytes {
	var signatures hexutil.Bytes
	for _, c := range slices.SortedFunc(slices.Values(confirmations), func(a, b confirmation) int { return a.owner.Cmp(b.owner) }) {
		signatures = append(signatures, c.signature...)
	}
	return signatures
}

// json fills preparedSignature from the first confirmation on, as the service does, whatever the threshold.
func (m *message) json() object {
	confirmations := each(m.confirmations, func(c confirmation) object {
		return object{"created": c.at, "modified": c.at, "owner": c.owner.Hex(), "signature": c.signature, "signatureType": "EOA"}
	})
	// The same signatures are also wrapped as the Safe's own contract signature: its address, an offset, type 0, and their length.
	signatures := joinSignatures(m.confirmations)
	word := func(amount int) []byte { return common.BigToHash(big.NewInt(int64(amount))).Bytes() }
	wrapped := slices.Concat(common.LeftPadBytes(m.safe[:], 32), word(crypto.SignatureLength), []byte{0}, word(len(signatures)), signatures)
	return object{
		"created": m.created, "modified": m.modified, "safe": m.safe.Hex(), "messageHash": m.hash, "message": m.content,
		"proposedBy": m.confirmations[0].owner.Hex(), "safeAppId": nil, "origin": "{}", "confirmations": confirmations,
		"preparedSignature": signatures, "preparedSignatureEip1271": wrapped,
	}
}

func (i Info) json(safe common.Address) object {
	none := common.Address{}.Hex()
	body := object{
		"address": safe.Hex(), "nonce": verdict.AmountOf(i.Nonce), "threshold": i.Threshold, "owners": each(i.Owners, common.Address.Hex),
		"masterCopy": i.MasterCopy.Hex(), "modules": []string{}, "fallbackHandler": none,
		"guard": none, "moduleGuard": none, "version": nil,
	}
	if i.Version != "" {
		body["version"] = i.Version
	}
	return body
}

// each never returns nil, which JSON would write as null.
func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
