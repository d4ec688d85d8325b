package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
)

const transferProperties = `
	"sender": {"type": "string"},
	"recipient": {"type": "string"},
	"amount": {"type": "string", "description": "In whole tokens, as in 1.5."},
	"asset": {"type": "string", "description": "A token's address or listed symbol. Default: the coin."},
	"chainId": {"type": ["integer", "string"], "description": "Default: the server's --chain, or Monad testnet."}`

var mossTools = []tool{{
	name: "preview_discover", run: Guard.previewDiscover,
	description: "List the transfers that can be previewed.",
}, {
	name: "preview_load", run: Guard.previewLoad,
	description: "Get an action's inputs and safety rules.",
	properties:  `"actionId": {"type": "string"}`, required: []string{"actionId"},
}, {
	name: "preview_action", effect: looks, run: Guard.previewAction,
	description: "Draft a transfer's unsigned transaction. It is not checked until preview_simulate.",
	properties:  transferProperties, required: []string{"sender", "recipient", "amount"},
}, {
	name: "preview_simulate", effect: judges, run: Guard.previewSimulate,
	description: "Simulate and judge a transfer. On READY_FOR_WALLET_REVIEW, send the unsignedTx that it returns, unchanged, before expiresAt. On BLOCKED, stop.",
	properties: transferProperties + `,
	"unsignedTx": {"type": "object", "description": "From preview_action. Optional."}`,
	required: []string{"sender", "recipient", "amount"},
}}

type mossAction struct {
	ID          string `json:"id"`
	Label       string `json:"label"`
	Description string `json:"description"`
	Network     string `json:"network"`
	ChainID     uint64 `json:"chainId"`

	inputs map[string]mossInput
}

type mossInput struct {
	Type        string `json:"type"`
	Required    bool   `json:"required"`
	Description string `json:"description"`
}

// mossActions puts Moss's one action first, where its clients look for it.
// Only a transfer on the default chain may leave its chain out.
func (g Guard) mossActions(defaultChain uint64) (actions []mossAction) {
	for _, network := range g.Service.Chains() {
		coin := mossAction{ID: "transfer_native_" + network.Name, Label: "Transfer " + network.Coin, Description: "Send the chain's coin.", Network: network.Name, ChainID: network.ID}
		coin.inputs = map[string]mossInput{
			"sender":    {"address", true, "Who pays."},
			"recipient": {"address", true, "Who is paid."},
			"amount":    {"decimal_string", true, "In whole tokens, as in 1.5."},
			"chainId":   {"number", network.ID != defaultChain, fmt.Sprintf("%d, for %s.", network.ID, network.Name)},
		}
		token := coin
		token.ID, token.Label, token.Description, token.inputs = "transfer_erc20_"+network.Name, "Transfer a token", "Send an ERC-20 token.", maps.Clone(coin.inputs)
		token.inputs["asset"] = mossInput{"address", true, "The token's address, or its listed symbol."}

		at := len(actions)
		if network.ID == request.TransferChain {
			at, coin.ID = 0, "transfer_mon"
		}
		actions = slices.Insert(actions, at, coin, token)
	}
	return actions
}

func (g Guard) previewDiscover(context.Context, json.RawMessage) (json.RawMessage, error) {
	return json.Marshal(map[string][]mossAction{"actions": g.mossActions(request.TransferChain)})
}

func (g Guard) previewLoad(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	defaultChain, err := g.Service.Context(ctx).DefaultChain()
	if err != nil {
		return nil, err
	}
	var asked struct{ ActionID string }
	if json.Unmarshal(input, &asked) == nil {
		for _, action := range g.mossActions(cmp.Or(defaultChain, request.TransferChain)) {
			if action.ID == asked.ActionID {
				return json.Marshal(struct {
					ActionID      string               `json:"actionId"`
					InputContract map[string]mossInput `json:"inputContract"`
					SafetyRuleIDs []string             `json:"safetyRuleIds"`
					SkillID       string               `json:"skillId"`
					SkillHash     string               `json:"skillHash"`
				}{action.ID, action.inputs, preflight.RuleIDs(), preflight.SkillID, preflight.SkillHash})
			}
		}
	}
	return nil, &request.Error{Field: "actionId", Cause: errors.New("there is no such action; take an id from preview_discover")}
}

func (g Guard) previewAction(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	draft, err := g.Previewer.Draft(ctx, input)
	if err != nil {
		return nil, err
	}
	return json.Marshal(draft)
}

func (g Guard) previewSimulate(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	result, err := g.Previewer.Simulate(ctx, input)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}
