package safe

import (
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
)

// messageAge is how long a message matters after it was made or last confirmed.
const messageAge = 7 * 24 * time.Hour

func isOldMessage(item json.RawMessage) bool {
	var listed struct{ Modified time.Time }
	return json.Unmarshal(item, &listed) == nil && !listed.Modified.IsZero() && time.Since(listed.Modified) > messageAge
}

func readMessage(item json.RawMessage, network *chain.Network, address common.Address, current safeState) proposal {
	var listed struct {
		Message       json.RawMessage
		MessageHash   string
		Confirmations []struct{ Owner string }
	}
	err := json.Unmarshal(item, &listed)
	p := proposal{id: crypto.Keccak256Hash([]byte(listed.MessageHash), listed.Message), stated: listed.MessageHash}
	// The service fills preparedSignature from the first confirmation on, so only a count tells whether the message is complete.
	var confirmed []common.Address
	for _, confirmation := range listed.Confirmations {
		confirmed = append(confirmed, common.HexToAddress(confirmation.Owner))
	}
	p.complete = current.meetsThreshold(confirmed)
	if err != nil || len(listed.Message) == 0 || !common.IsHexHash(listed.MessageHash) {
		p.flaw = errors.New("it does not have the form of a message")
		return p
	}
	matches := func(digest common.Hash) bool {
		return safe.MessageHash(address, digest, network.ID, current.version) == common.HexToHash(listed.MessageHash)
	}

	var text string
	if json.Unmarshal(listed.Message, &text) == nil {
		// Text that looks like hex may have been signed as either, and the hash says which.
		signed := []byte(text)
		if decoded, err := hexutil.Decode(text); err == nil && matches(common.Hash(accounts.TextHash(decoded))) {
			signed = decoded
		}
		p.Request, p.flaw = parse(network, `"from":%q,"message":"0x%x"`, address.Hex(), signed)
		if !matches(common.Hash(accounts.TextHash(signed))) {
			p.flaw = errMessageHash
		}
		return p
	}
	data, err := abi.ParseTypedData(listed.Message)
	if err != nil {
		p.flaw = err
		return p
	}
	// The hash settles which message is meant, so the normal form is judged. What has been read as JSON always encodes.
	normal, _ := data.MarshalJSON()
	p.Request, p.flaw = parse(network, `"from":%q,"typedData":%s`, address.Hex(), normal)
	if p.flaw == nil && !matches(data.Hash()) {
		p.flaw = errMessageHash
	}
	return p
}
