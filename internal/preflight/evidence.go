package preflight

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// addEvidence adds what the chain showed at the verdict's block, and a note if the recipient is a contract that nobody has named.
func (p Previewer) addEvidence(ctx context.Context, pay *payment, signed *verdict.Verdict, result *Result) error {
	evidence, err := evidenceOf(ctx, pay, signed)
	if err != nil {
		return err
	}
	result.Evidence = evidence
	result.Flags.SimulationRequired = signed.Evidence.Engine != "" && !signed.Has(simulationFailed)
	current := p.Service.Policy()
	if signed.Wallet != nil {
		current = current.For(signed.ChainID, *signed.Wallet)
	}
	if evidence.RecipientIsContract && !current.IsListed(signed.ChainID, pay.recipient) {
		message := fmt.Sprintf("The recipient %s is a contract that the operator has not named; "+
			"make sure that it can pass on what it is sent.", pay.recipient)
		result.add(verdict.Finding{Code: recipientContract, Severity: verdict.SeverityNote, Message: message})
	}
	return nil
}

// evidenceOf reads at the verdict's own block, which the chain may have left behind.
func evidenceOf(ctx context.Context, pay *payment, signed *verdict.Verdict) (*Evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	head, err := pay.client.HeaderByHash(ctx, signed.Evidence.Block.Hash)
	if err != nil {
		return nil, err
	}
	values, err := pay.client.At(head).Read(ctx, chain.Reads{Accounts: []common.Address{pay.sender, pay.recipient}})
	if err != nil {
		return nil, err
	}
	network := pay.client.Network
	balance := verdict.NewAmount(values.Accounts[pay.sender].Balance)
	fee := cmp.Or(signed.Effects.Fee, new(verdict.Fee))
	decimals := *network.NativeToken().Decimals
	return &Evidence{
		ChainID: network.ID,
		// The client takes no answer from a node of another chain.
		ChainIDVerified:     true,
		BlockNumber:         uint64(head.Number),
		BlockHash:           head.Hash,
		BlockTimestamp:      uint64(head.Time),
		SenderBalance:       balance,
		SenderBalanceCoin:   balance.Scaled(decimals),
		EstimatedGas:        fee.Gas,
		GasPrice:            fee.GasPrice,
		GasCostCoin:         fee.Total.Scaled(decimals),
		RecipientIsContract: len(values.Accounts[pay.recipient].Code) > 0,
		Source:              "chains." + network.Name,
		QueriedAt:           signed.CreatedAt,
	}, nil
}
