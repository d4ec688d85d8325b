package safe

import (
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// proposal is a transaction or a message that the service lists.
type proposal struct {
	verdict.Request
	// id is a hash of what would be signed and of its stated hash, so a confirmation does not change it.
	id common.Hash
	// stated is the hash that the service gives, as it wrote it.
	stated string
	// unsigned is set if anyone could have posted it.
	unsigned bool
	// complete is set for a message that has all its signatures.
	complete bool
	// flaw says why it cannot be judged, or is nil.
	flaw error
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

// alert tells of a proposal's flaw. Its id is the same at every poll.
func (p proposal) alert(network *chain.Network, name string, address common.Address) verdict.Alert {
	code := verdict.AlertAmbiguousEncoding
	severity := verdict.Critical
	problem := fmt.Sprintf("it cannot be read, and so was not judged: %v", p.flaw)
	if errors.Is(p.flaw, errMessageHash) {
		code = "safe-hash-mismatch"
		problem = "the message that it shows has another hash, so what you are shown may not be what you sign"
	}
	if p.unsigned {
		severity = verdict.Warning
	}
	event := fmt.Sprint("proposal ", network.ID, " ", address, " ", p.id)
	message := fmt.Sprintf("The Safe service lists %s for the %s on %s, but %s; do not sign it.",
		verdict.Quote(p.stated), name, network.Name, verdict.Clean(problem, 300))
	alert := verdict.NewAlert(event, code, severity, network.ID, message)
	alert.Wallet = &address
	return alert
}
