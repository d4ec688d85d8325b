package safe

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// proposal is a transaction or a message that the service lists.
type proposal struct {
	verdict.Request
	id       common.Hash // of what would be signed and its stated hash, so a confirmation does not change it
	stated   string      // the hash that the service gives, as it wrote it
	unsigned bool        // anyone could have posted it
	complete bool        // a message that has all its signatures
	flaw     error       // why it cannot be judged
}

func (p proposal) tx() *verdict.SafeTx { return p.Subject.SafeTx }

var errMessageHash = errors.New("its content has another hash")

// signedFields are left for package request to read, so that there is one parser.
type signedFields struct {
	To             json.RawMessage `json:"to"`
	Value          json.RawMessage `json:"value"`
	Data           json.RawMessage `json:"data"`
	Operation      json.RawMessage `json:"operation"`
	SafeTxGas      json.RawMessage `json:"safeTxGas"`
	BaseGas        json.RawMessage `json:"baseGas"`
	GasPrice       json.RawMessage `json:"gasPrice"`
	GasToken       json.RawMessage `json:"gasToken"`
	RefundReceiver json.RawMessage `json:"refundReceiver"`
	Nonce          json.RawMessage `json:"nonce"`
	SafeTxHash     string          `json:"safeTxHash"`
}

// readTransaction takes the item to be for the Safe that was asked about. If it
// is another's, its hash will not match.
func readTransaction(item json.RawMessage, network *chain.Network, address common.Address) proposal {
	listed := struct {
		signedFields
		Trusted bool `json:"trusted"`
	}{Trusted: true}
	shapeErr := json.Unmarshal(item, &listed)
	fields, err := json.Marshal(listed.signedFields)
	p := proposal{id: crypto.Keccak256Hash(fields), stated: listed.SafeTxHash, unsigned: !listed.Trusted}
	if shapeErr != nil || err != nil {
		p.flaw = errors.New("it does not have the form of a transaction")
		return p
	}
	p.Request, p.flaw = parse(network, `"safe":%q,"safeTx":%s`, address.Hex(), fields)
	return p
}

// parse reads a request with the given members. Each must be valid JSON.
func parse(network *chain.Network, members string, values ...any) (verdict.Request, error) {
	input := fmt.Appendf(nil, `{"chainId":%d,%s}`, network.ID, fmt.Sprintf(members, values...))
	return request.Parse(input, request.Context{Chains: chain.Networks{network}})
}

// messageAge is how long a message matters after it was made or last confirmed.
const messageAge = 7 * 24 * time.Hour

func isOldMessage(item json.RawMessage) bool {
	var listed struct{ Modified time.Time }
	return json.Unmarshal(item, &listed) == nil && !listed.Modified.IsZero() && time.Since(listed.Modified) > messageAge
}

func readMessage(item json.RawMessage, network *chain.Network, address common.Address, now standing) proposal {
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
	p.complete = now.meetsThreshold(confirmed)
	if err != nil || len(listed.Message) == 0 || !common.IsHexHash(listed.MessageHash) {
		p.flaw = errors.New("it does not have the form of a message")
		return p
	}
	matches := func(digest common.Hash) bool {
		return safe.MessageHash(address, digest, network.ID, now.version) == common.HexToHash(listed.MessageHash)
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
	if p.Request, p.flaw = parse(network, `"from":%q,"typedData":%s`, address.Hex(), listed.Message); p.flaw != nil {
		return p
	}
	data, err := abi.ParseTypedData(listed.Message)
	if p.flaw = err; err == nil && !matches(data.Hash()) {
		p.flaw = errMessageHash
	}
	return p
}

// alert tells of a proposal's flaw. Its id is the same at every poll.
func (p proposal) alert(network *chain.Network, name string, address common.Address) verdict.Alert {
	code, severity, problem := verdict.AlertAmbiguousEncoding, verdict.Critical, fmt.Sprintf("it cannot be read, and so was not judged: %v", p.flaw)
	if errors.Is(p.flaw, errMessageHash) {
		code, problem = "safe-hash-mismatch", "the message that it shows has another hash, so what you are shown may not be what you sign"
	}
	if p.unsigned {
		severity = verdict.Warning
	}
	alert := verdict.NewAlert(fmt.Sprint("proposal ", network.ID, " ", address, " ", p.id), code, severity, network.ID,
		fmt.Sprintf("The Safe service lists %s for the %s on %s, but %s; do not sign it.", verdict.Quote(p.stated), name, network.Name, verdict.Clean(problem, 300)))
	alert.Wallet = &address
	return alert
}
