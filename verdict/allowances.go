package verdict

import (
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// Allowances is the answer to what others can take from wallets without asking.
type Allowances struct {
	Items []LiveAllowance `json:"items"`
	// Searches has an entry for each wallet and chain. Items may lack what was given outside of the blocks that it names.
	Searches []AllowanceSearch `json:"searches"`
}

// LiveAllowance is an allowance, an operator or a grant at Permit2 that its spender can use now.
type LiveAllowance struct {
	Wallet      common.Address `json:"wallet"`
	WalletName  string         `json:"walletName,omitempty"`
	ChainID     uint64         `json:"chainId"`
	Chain       string         `json:"chain"`
	Kind        ApprovalKind   `json:"kind"`
	Spender     common.Address `json:"spender"`
	SpenderName string         `json:"spenderName,omitempty"`
	Asset       Asset          `json:"asset"`
	TokenID     *Amount        `json:"tokenId,omitempty"`
	// UnknownToken is set if nothing vouches for the token, which may then have made the allowance up.
	UnknownToken bool `json:"unknownToken,omitzero"`

	// Unit is what Amount and AtRisk count.
	Unit string `json:"unit"`
	// Amount is empty for an operator.
	Amount    DecimalAmount `json:"amount,omitempty"`
	Unlimited bool          `json:"unlimited"`
	// ExpiresAt is set for a grant at Permit2 that ends.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// AtRisk is what the spender could take now. It is empty if the token does not tell what the wallet holds.
	AtRisk    DecimalAmount `json:"atRisk,omitempty"`
	AtRiskUSD DecimalAmount `json:"atRiskUsd,omitempty"`

	Revoke UnsignedCall `json:"revoke"`
}

// UnsignedCall is a transaction with no nonce and no fees. It is also a request that the guard can judge.
type UnsignedCall struct {
	ChainID uint64         `json:"chainId"`
	From    common.Address `json:"from"`
	To      common.Address `json:"to"`
	Data    hexutil.Bytes  `json:"data"`
}

// Words says what the spender may take.
func (a LiveAllowance) Words() string {
	words := string(a.Amount) + " " + a.Unit
	switch {
	case a.TokenID != nil:
		words = a.Unit + " #" + a.TokenID.String()
	case a.Unlimited:
		words = "all " + a.Unit
	}
	if a.Kind == Permit2Allowance {
		words += " through Permit2"
	}
	if !a.ExpiresAt.IsZero() {
		words += " until " + a.ExpiresAt.Format(time.RFC3339)
	}
	if a.UnknownToken {
		words += " (unknown token " + a.Asset.Address().Hex() + ")"
	}
	return words
}

// Risk says what the spender could take now.
func (a LiveAllowance) Risk() string {
	switch {
	case a.AtRisk == "":
		return "not known"
	case a.AtRiskUSD == "":
		return string(a.AtRisk)
	default:
		return fmt.Sprintf("%s (%s)", a.AtRisk, a.AtRiskUSD.InDollars())
	}
}

// AllowanceSearch says how much of a chain's logs has been searched for a wallet's approvals.
type AllowanceSearch struct {
	Wallet     common.Address `json:"wallet"`
	WalletName string         `json:"walletName,omitempty"`
	ChainID    uint64         `json:"chainId"`
	Chain      string         `json:"chain"`
	// FromBlock is the first block that has been searched, and Since is its time, if the node has said.
	FromBlock uint64    `json:"fromBlock"`
	Since     time.Time `json:"since,omitzero"`
	// Blocks is how many have been searched from there on, of the ChainBlocks that there are.
	Blocks      uint64 `json:"blocks"`
	ChainBlocks uint64 `json:"chainBlocks"`
	// Complete is set if every block has been searched, and nothing that was found is left out.
	Complete bool `json:"complete"`
	// Problem says why the search has stopped short. If it is empty, asking again takes an incomplete search further.
	Problem string `json:"problem,omitempty"`
}

// CanGoOn reports whether asking again would search more.
func (s AllowanceSearch) CanGoOn() bool { return !s.Complete && s.Problem == "" }

// Words says how far the search has got.
func (s AllowanceSearch) Words() string {
	words := "no block is searched"
	switch {
	case s.Complete:
		return "every block is searched"
	case s.Blocks > 0:
		words = fmt.Sprintf("%d of %d blocks are searched, back to block %d", s.Blocks, s.ChainBlocks, s.FromBlock)
	}
	if !s.Since.IsZero() {
		words += " of " + s.Since.Format(time.DateOnly)
	}
	if s.Problem != "" {
		words += "; " + s.Problem
	}
	return words
}
