package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
)

const transferProperties = `
	"sender": {"type": "string"},
	"recipient": {"type": "string"},
	"amount": {"type": "string", "description": "In whole tokens, as in 1.5."},
	"asset": {"type": "string", "description": "A token's address or listed symbol. Default: the coin."},
	"chainId": {"type": "integer", "description": "Default: the server's --chain, or Monad testnet."}`

var unsignedTxProperties = chainProperty + `, "nonce": {"type": "integer"},` +
	stringProperties("from to value data gasLimit gasPrice maxFeePerGas maxPriorityFeePerGas")

var mossTools = []tool{{
	name:        "preview_discover",
	run:         Guard.previewDiscover,
	description: "List the transfers that can be previewed.",
}, {
	name:        "preview_load",
	run:         Guard.previewLoad,
	description: "Get an action's inputs and safety rules.",
	properties:  `"actionId": {"type": "string"}`,
	required:    []string{"actionId"},
}, {
	name:        "preview_action",
	effect:      readsChain,
	run:         Guard.previewAction,
	description: "Draft a transfer's unsigned transaction. It is not checked until preview_simulate.",
	properties:  transferProperties,
	required:    []string{"sender", "recipient", "amount"},
}, {
	name:   "preview_simulate",
	effect: judgesRequest,
	run:    Guard.previewSimulate,
	description: "Simulate and judge a transfer. " +
		"On READY_FOR_WALLET_REVIEW, send the unsignedTx that it returns, unchanged, before expiresAt. On BLOCKED, send nothing.",
	properties: transferProperties + `,
	"unsignedTx": ` + described("From preview_action. Optional.", objectOf(unsignedTxProperties)),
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
		coin, token := mossTransfers(network, network.ID == defaultChain)
		if network.ID == request.TransferChain {
			coin.ID = "transfer_mon"
			actions = slices.Insert(actions, 0, coin, token)
		} else {
			actions = append(actions, coin, token)
		}
	}
	return actions
}

// mossTransfers returns a chain's two actions: sending its coin, and sending a token.
func mossTransfers(network *chain.Network, isDefaultChain bool) (coin, token mossAction) {
	coinInputs := map[string]mossInput{
		"sender":    {Type: "address", Required: true, Description: "Who pays."},
		"recipient": {Type: "address", Required: true, Description: "Who is paid."},
		"amount":    {Type: "decimal_string", Required: true, Description: "In whole tokens, as in 1.5."},
		"chainId":   {Type: "number", Required: !isDefaultChain, Description: fmt.Sprintf("%d, for %s.", network.ID, network.Name)},
	}
	tokenInputs := maps.Clone(coinInputs)
	tokenInputs["asset"] = mossInput{Type: "address", Required: true, Description: "The token's address, or its listed symbol."}

	coin = mossAction{
		ID:          "transfer_native_" + network.Name,
		Label:       "Transfer " + network.Coin,
		Description: "Send the chain's coin.",
		Network:     network.Name,
		ChainID:     network.ID,
		inputs:      coinInputs,
	}
	token = mossAction{
		ID:          "transfer_erc20_" + network.Name,
		Label:       "Transfer a token",
		Description: "Send an ERC-20 token.",
		Network:     network.Name,
		ChainID:     network.ID,
		inputs:      tokenInputs,
	}
	return coin, token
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
	parseErr := json.Unmarshal(input, &asked)
	actions := g.mossActions(cmp.Or(defaultChain, request.TransferChain))
	index := slices.IndexFunc(actions, func(action mossAction) bool { return action.ID == asked.ActionID })
	if parseErr != nil || index < 0 {
		return nil, &request.Error{Field: "actionId", Cause: errors.New("there is no such action; take an id from preview_discover")}
	}
	return json.Marshal(struct {
		ActionID      string               `json:"actionId"`
		InputContract map[string]mossInput `json:"inputContract"`
		SafetyRuleIDs []string             `json:"safetyRuleIds"`
		SkillID       string               `json:"skillId"`
		SkillHash     string               `json:"skillHash"`
	}{
		ActionID:      actions[index].ID,
		InputContract: actions[index].inputs,
		SafetyRuleIDs: preflight.RuleIDs(),
		SkillID:       preflight.SkillID,
		SkillHash:     preflight.SkillHash,
	})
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
