package draft

import (
	"slices"
	"strings"
)

// standard is a token interface, which fixes what some parameters are.
type standard struct {
	name       string
	has        string             // the signatures that it needs, with spaces between
	lacks      string             // a signature that rules it out
	parameters map[string]meaning // by signature
}

type meaning struct {
	position int
	field    field
}

const (
	erc20 = "totalSupply() balanceOf(address) allowance(address,address) " +
		"transfer(address,uint256) transferFrom(address,address,uint256) approve(address,uint256)"
	erc721 = "ownerOf(uint256)"
)

var (
	ownTokens = field{Format: "tokenAmount", Params: params{TokenPath: "@.to"}}
	allowance = field{Format: "tokenAmount", Params: params{TokenPath: "@.to", Threshold: "0x8" + strings.Repeat("0", 63)}}
	ownItem   = field{Format: "nftName", Params: params{CollectionPath: "@.to"}}
)

// ERC-20 and ERC-721 share signatures. In a contract that is both, a number may
// be an amount or an id, so neither applies.
var standards = []standard{
	{
		name:  "ERC-20",
		has:   erc20,
		lacks: erc721,
		parameters: map[string]meaning{
			"transfer(address,uint256)":                                     {position: 1, field: ownTokens},
			"transferFrom(address,address,uint256)":                         {position: 2, field: ownTokens},
			"approve(address,uint256)":                                      {position: 1, field: allowance},
			"increaseAllowance(address,uint256)":                            {position: 1, field: allowance},
			"decreaseAllowance(address,uint256)":                            {position: 1, field: ownTokens},
			"permit(address,address,uint256,uint256,uint8,bytes32,bytes32)": {position: 2, field: allowance},
		},
	},
	{
		name:  "ERC-4626",
		has:   erc20 + " asset() convertToShares(uint256) previewMint(uint256) previewRedeem(uint256)",
		lacks: erc721,
		parameters: map[string]meaning{
			"mint(uint256,address)":           {position: 0, field: ownTokens},
			"redeem(uint256,address,address)": {position: 0, field: ownTokens},
		},
	},
	{
		name:  "ERC-721",
		has:   erc721 + " getApproved(uint256) setApprovalForAll(address,bool) safeTransferFrom(address,address,uint256)",
		lacks: "allowance(address,address)",
		parameters: map[string]meaning{
			"approve(address,uint256)":                        {position: 1, field: ownItem},
			"transferFrom(address,address,uint256)":           {position: 2, field: ownItem},
			"safeTransferFrom(address,address,uint256)":       {position: 2, field: ownItem},
			"safeTransferFrom(address,address,uint256,bytes)": {position: 2, field: ownItem},
		},
	},
}

// standardsOf returns those whose functions a contract has.
func standardsOf(functions []function) (found []standard) {
	missing := func(signature string) bool {
		return !slices.ContainsFunc(functions, func(f function) bool { return f.Signature == signature })
	}
	for _, s := range standards {
		if missing(s.lacks) && !slices.ContainsFunc(strings.Fields(s.has), missing) {
			found = append(found, s)
		}
	}
	return found
}
