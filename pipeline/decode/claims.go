package decode

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/abi"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxBatchItems = 500

// claimOf says what a token function promises. Arguments go by the names that
// the built-in descriptors give them.
func claimOf(job *pipeline.Job, w *world, function string, args abi.Value) (*pipeline.Claim, error) {
	contract, wallet := job.Subject.To, sender(job)
	info, standard := w.token(contract), job.Accounts[contract].Standard
	number := func(v abi.Value) verdict.Amount { return verdict.NewAmount(v.Big()) }

	token, amount := info.Token, number(args.Field("amount"))
	if id := args.Field("id"); id.Valid() {
		token = token.Item(number(id))
	}
	if standard == verdict.ERC721 {
		amount = verdict.AmountOf(1)
	}
	from, to := wallet, args.Field("to").Address()
	if owner := args.Field("from"); owner.Valid() {
		from = owner.Address()
	}

	claim := &pipeline.Claim{ReturnsBool: standard == verdict.ERC20}
	switch coin := w.network.NativeToken(); function {
	case "transfer", "transferFrom", "safeTransferFrom":
		claim.Transfers = []verdict.Transfer{{Token: token, From: from, To: to, Amount: amount}}
	case "safeBatchTransferFrom":
		ids, amounts := args.Field("ids"), args.Field("amounts")
		if ids.Len() > maxBatchItems {
			return nil, fmt.Errorf("it moves more than the limit of %d kinds of item", maxBatchItems)
		}
		for i, id := range ids.Items() {
			claim.Transfers = append(claim.Transfers, verdict.Transfer{Token: token.Item(number(id)), From: from, To: to, Amount: number(amounts.Index(i))})
		}
	case "deposit":
		return exchange(wallet, contract, coin, token, job.Subject.Value), nil
	case "withdraw":
		return exchange(wallet, contract, token, coin, amount), nil
	case "approve":
		approval := verdict.Approval{Token: token, Kind: verdict.Allowance, Spender: args.Field("spender").Address(), Amount: amount}
		if standard == verdict.ERC721 {
			if approval.Kind = verdict.OneNFT; approval.Spender == (common.Address{}) {
				approval.Amount = verdict.AmountOf(0) // the zero address, not the id 0, is what revokes
			}
		}
		claim.Approvals = []verdict.Approval{approval}
	case "setApprovalForAll":
		claim.Approvals = []verdict.Approval{{Token: token, Kind: verdict.Operator, Spender: args.Field("operator").Address(), Amount: number(args.Field("approved"))}}
	default:
		return nil, nil
	}
	for i, approval := range claim.Approvals {
		claim.Approvals[i].Unlimited = info.Unlimited(approval)
		account, err := w.state.Account(w.ctx, approval.Spender)
		if err != nil {
			return nil, err
		}
		job.Meet(w.network.Classify(approval.Spender, account))
	}
	return claim, nil
}

func exchange(wallet, wrapper common.Address, gives, gets verdict.Token, amount verdict.Amount) *pipeline.Claim {
	return &pipeline.Claim{Wraps: true, Transfers: []verdict.Transfer{
		{Token: gives, From: wallet, To: wrapper, Amount: amount},
		{Token: gets, From: wrapper, To: wallet, Amount: amount},
	}}
}
