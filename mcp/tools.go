package mcp

import (
	"cmp"
	"context"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/mark3labs/mcp-go/mcp"
)

type tool struct {
	name, description string
	properties        string // of the input's JSON schema
	required          []string
	effect            effect
	// scope is what a delegation must grant for the tool to run. It is empty for an open tool.
	scope string
	// check finds, before the operator is asked, what would make a protected call fail. It may be nil.
	check func(Guard, context.Context, json.RawMessage) error
	run   func(Guard, context.Context, json.RawMessage) (json.RawMessage, error)
}

// effect is what a tool does beside answering.
type effect int

const (
	// readsStore reads only what the guard holds.
	readsStore effect = iota
	// readsChain reads a chain, and changes nothing.
	readsChain
	// keepsState keeps something for later.
	keepsState
	// judgesRequest reads a chain, and writes a verdict to the log.
	judgesRequest
	// discardsState drops something that the guard held.
	discardsState
)

func (t tool) definition() mcp.Tool {
	schema := `{"type":"object","properties":{` + cmp.Or(t.allProperties(), noInput) + `}`
	if t.required != nil {
		schema += `,"required":["` + strings.Join(t.required, `","`) + `"]`
	}
	definition := mcp.NewToolWithRawSchema(t.name, t.description, []byte(schema+"}"))
	isReadOnly := t.effect == readsStore || t.effect == readsChain
	isOpenWorld := t.effect == readsChain || t.effect == judgesRequest
	definition.Annotations = mcp.ToolAnnotation{ReadOnlyHint: &isReadOnly, OpenWorldHint: &isOpenWorld}
	if !isReadOnly {
		definition.Annotations.DestructiveHint = new(t.effect == discardsState)
	}
	return definition
}

const clearSignTool = "clear_sign_payload"

var coreTools = []tool{{
	name:   clearSignTool,
	effect: judgesRequest,
	run:    Guard.clearSign,
	description: "Decode, simulate and judge anything before signing it. " +
		"Give one form: to, data and value; rawTx; calls; typedData; message; " +
		"authorization; userOperation and entryPoint; safe and safeTx; or a wallet's own method and params. " +
		"Returns the decision (safe, review or reject), the reasons and the effects. Unless it authorises, follow nextStep.",
	properties: `
		"chainId": {"type": "integer", "description": "Needed unless only one is configured."},
		"from": {"type": "string", "description": "The wallet. Needed unless the chain has only one."},
		"to": {"type": "string"},
		"data": {"type": "string", "description": "Calldata, as 0x hex."},
		"value": {"type": "string", "description": "In wei, decimal or 0x."},
		"gas": {"type": "string"},
		"nonce": {"type": "string"},
		"maxFeePerGas": {"type": "string"},
		"maxPriorityFeePerGas": {"type": "string"},
		"rawTx": {"type": "string", "description": "Serialized, signed or not."},
		"authorizationList": ` + arrayOf(authorizationProperties) + `,
		"calls": ` + described("An EIP-5792 batch.", arrayOf(stringProperties("to data value"))) + `,
		"typedData": {"type": "string", "description": "EIP-712, as JSON: {types, primaryType, domain, message}."},
		"message": {"type": "string", "description": "For personal_sign: text, or 0x hex."},
		"authorization": ` + described("EIP-7702.", objectOf(authorizationProperties)) + `,
		"userOperation": ` + objectOf(userOperationProperties) + `,
		"entryPoint": {"type": "string"},
		"safe": {"type": "string"},
		"safeTx": ` + objectOf(safeTxProperties) + `,
		"method": {"type": "string", "description": "Such as eth_sendTransaction."},
		"params": {"type": "array", "items": {"type": "string"}, "description": "Give an object as JSON."},
		"x402": ` + described("Beside typedData. The quote is the 402 answer, as JSON.", objectOf(x402Properties)) + `,
		"expect": ` + described("What you mean to happen, in whole tokens; anything else is rejected. "+
		"An asset is native, a symbol such as USDC, or an address. to is optional.", objectOf(expectProperties)) + `,
		"compact": {"type": "boolean", "description": "Answer in under 1,000 bytes."},
		"payload": {"type": "string", "description": "A whole file's text."},
		"payloadRef": {"type": "string", "description": "From put_payload_chunk."},
		"note": {"type": "string", "description": "Why, for the operator to read."},
		"dryRun": {"type": "boolean", "description": "Only look: authorise nothing and raise no alert."}`,
}, {
	name:        "get_verdict",
	run:         Guard.getVerdict,
	description: "Get a signed verdict, or wait for the operator to decide a review.",
	properties: `
		"id": {"type": "string"},
		"wait": {"type": "integer", "description": "Seconds, up to 50. You then get the newest verdict on the request. ` +
		`If that is still review, wait again."},
		"state": {"type": "boolean", "description": "Get what has become of its transaction instead: ` +
		`unseen, pending, mined, replaced or reorged."}`,
}}

var historyTools = []tool{{
	name:        "list_verdicts",
	run:         Guard.listVerdicts,
	description: "List verdicts, newest first.",
	properties: `
		"wallet": {"type": "string"},
		"agent": {"type": "string"},
		"counterparty": {"type": "string"},
		"state": {"type": "string", "description": "Such as waiting or mined."},
		"chainId": {"type": "integer"},
		"decision": {"type": "string", "enum": ["safe", "review", "reject"]},
		"source": {"type": "string"},
		"finding": {"type": "string"},
		"txHash": {"type": "string"},
		"since": {"type": "string", "description": "RFC 3339, or an age such as 7d."},
		"until": {"type": "string"},
		"limit": {"type": "integer", "maximum": 200},
		"cursor": {"type": "string", "description": "A page's next."}`,
}, {
	name:        "list_alerts",
	run:         Guard.listAlerts,
	description: "List alerts, newest first: refusals, what was sent unasked, and blind watchers.",
	properties: `
		"wallet": {"type": "string"},
		"agent": {"type": "string"},
		"chainId": {"type": "integer"},
		"severity": {"type": "string", "enum": ["info", "warning", "critical"]},
		"code": {"type": "string"},
		"open": {"type": "boolean"},
		"since": {"type": "string", "description": "RFC 3339, or an age such as 7d."},
		"until": {"type": "string"},
		"limit": {"type": "integer", "maximum": 200},
		"cursor": {"type": "string", "description": "A page's next."}`,
}, {
	name:        "get_budgets",
	effect:      readsChain,
	run:         Guard.getBudgets,
	description: "Get what is left of each budget.",
	properties:  `"wallet": {"type": "string"}`,
}, {
	name:        "get_status",
	run:         Guard.getStatus,
	description: "Get the guard's identity, chains, health and wallets.",
}, {
	name:        "verify_proof",
	run:         Guard.verifyProof,
	description: "Check the signature on one verdict, tool result or bare KYA-OS proof, given as JSON.",
	properties: `
		"verdict": {"type": "string"},
		"result": {"type": "string", "description": "A tool result, with its _meta."},
		"proof": {"type": "string", "description": "{jws, meta}"},
		"did": {"type": "string", "description": "The signer to insist on. For a verdict or result, the default is this guard."}`,
}}
