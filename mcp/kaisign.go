package mcp

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
)

const (
	contractProperties = `"contractAddress": {"type": "string"}, ` + chainProperty
	callProperties     = `"to": {"type": "string"}, "data": {"type": "string"}, "value": {"type": "string"}, ` +
		`"from": {"type": "string"}, ` + chainProperty
)

var kaiSignTools = []tool{{
	name:        "decode_transaction",
	effect:      judgesRequest,
	run:         Guard.decodeTransaction,
	properties:  callProperties,
	description: "Decode and judge a transaction as a dry run. It never authorises signing.",
}, {
	name:        "validate_transaction",
	effect:      judgesRequest,
	run:         Guard.validateTransaction,
	properties:  callProperties,
	description: "As clear_sign_payload, answering with the decoded parameters. Call only one of the two: each reserves budget.",
}, {
	name:        "get_clear_sign_prompt",
	effect:      judgesRequest,
	run:         Guard.getPrompt,
	properties:  callProperties,
	description: "As clear_sign_payload, answering with a text to show to the user.",
}, {
	name:        "verify_contract_metadata",
	effect:      readsChain,
	run:         Guard.verifyContract,
	properties:  contractProperties,
	required:    []string{"contractAddress"},
	description: "Say whether this guard's descriptor of a contract is the very file that is attested.",
}, {
	name:        "get_function_selectors",
	effect:      readsChain,
	run:         Guard.getSelectors,
	description: "List the functions that are described for this very contract, through its proxy.",
	properties:  contractProperties + `, "functionName": {"type": "string"}, "selector": {"type": "string"}`,
}, {
	name:        "get_cached_metadata",
	effect:      readsChain,
	run:         Guard.getCached,
	properties:  contractProperties,
	required:    []string{"contractAddress"},
	description: "Say in brief what this guard holds on a contract.",
}, {
	name:     "put_payload_chunk",
	effect:   keepsState,
	run:      Guard.putChunk,
	required: []string{"chunk"},
	description: "Send a long request, or its calldata, in pieces. " +
		"Then give the payloadRef to clear_sign_payload, as payloadRef or dataRef.",
	properties: `"chunk": {"type": "string"}, "payloadId": {"type": "string"}, "index": {"type": "integer", "description": "From 0."},
		"totalChunks": {"type": "integer"}, "ttlSeconds": {"type": "integer"}`,
}, {
	name:        "clear_cache",
	effect:      discardsState,
	scope:       "cache:clear",
	run:         Guard.clearCache,
	description: "Have descriptors and attestations read again.",
}, {
	name:        "prune_expired_cache",
	effect:      keepsState,
	run:         Guard.prune,
	description: "Forget the payload chunks that have expired.",
}}

// decoding is the answer of decode_transaction and validate_transaction.
type decoding struct {
	decisionHeader
	overview
	Success           bool             `json:"success"`
	Source            metadataSource   `json:"source"`
	Contract          *common.Address  `json:"contractAddress"`
	ChainID           uint64           `json:"chainId"`
	Selector          string           `json:"selector"`
	FunctionSignature string           `json:"functionSignature"`
	Params            map[string]param `json:"params"`
	CallTree          node             `json:"callTree"`
	Commands          []command        `json:"decodedCommands,omitempty"`
	Signing           signing          `json:"signing"`
	Transaction       *transaction     `json:"transaction,omitempty"`

	UnknownInner     bool `json:"hasUnknownInnerCalls"`
	Unverified       bool `json:"hasUnverifiedMetadata"`
	FullyClearSigned bool `json:"fullyClearSigned"`
}

func (j judgedVerdict) decoding() decoding {
	root := j.root()
	shared := j.overview(j.blockingMessages())
	return decoding{
		decisionHeader:    j.decisionHeader(),
		overview:          shared,
		Success:           !isUndecoded(root),
		Source:            shared.Verification.Source,
		Contract:          root.To,
		ChainID:           j.ChainID,
		Selector:          selectorOf(root),
		FunctionSignature: root.Function,
		Params:            paramsOf(root),
		CallTree:          treeOf(root),
		Commands:          j.commands(),
		Signing:           j.signing(),
		UnknownInner:      slices.ContainsFunc(flatten(root.Calls), isUndecoded),
		Unverified:        !j.Verified,
		FullyClearSigned:  j.Verified && shared.FullyDecoded,
	}
}

func (g Guard) decodeTransaction(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.answer(ctx, g.Service.Preview, input, func(j judgedVerdict) any { return j.decoding() })
}

func (g Guard) validateTransaction(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.answer(ctx, g.Service.Check, input, func(j judgedVerdict) any {
		answer := j.decoding()
		answer.Transaction = j.transactionWithFunction()
		return answer
	})
}

// promptAnswer is the answer of get_clear_sign_prompt.
type promptAnswer struct {
	decisionHeader
	DisplayText string `json:"displayText"`
	Badge       string `json:"verificationBadge"`
	overview
	Signing     signing      `json:"signing"`
	Transaction *transaction `json:"transaction,omitempty"`
}

func (j judgedVerdict) promptAnswer() promptAnswer {
	shown := j.prompt(j.blockingMessages())
	return promptAnswer{
		decisionHeader: j.decisionHeader(),
		DisplayText:    shown.DisplayText,
		Badge:          shown.Badge,
		overview:       shown.overview,
		Signing:        j.signing(),
		Transaction:    j.transactionWithFunction(),
	}
}

func (g Guard) getPrompt(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	return g.answer(ctx, g.Service.Check, input, func(j judgedVerdict) any { return j.promptAnswer() })
}

func (g Guard) putChunk(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	receipt, err := g.Service.PutChunk(ctx, input)
	if err != nil {
		return nil, err
	}
	return json.Marshal(receipt)
}

func (g Guard) prune(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
	return json.Marshal(map[string]int{"prunedCount": g.Service.PruneChunks(ctx)})
}
