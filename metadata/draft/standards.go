package draft

import (
	"slices"
	"strings"
)

// standard is a token interface, which fixes what some parameters are.
type standard struct {
	name       string
	has, lacks string             // signatures
	parameters map[string]meaning // by signature
}

type meaning struct {
	position int
	field    field
}

const (
	erc20  = "totalSupply() balanceOf(address) allowance(address,address) transfer(address,uint256) transferFrom(address,address,uint256) approve(address,uint256)"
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
	{"ERC-20", erc20, erc721, map[string]meaning{
		"transfer(address,uint256)":                                     {1, ownTokens},
		"transferFrom(address,address,uint256)":                         {2, ownTokens},
		"approve(address,uint256)":                                      {1, allowance},
		"increaseAllowance(address,uint256)":                            {1, allowance},
		"decreaseAllowance(address,uint256)":                            {1, ownTokens},
		"permit(address,address,uint256,uint256,uint8,bytes32,bytes32)": {2, allowance},
	}},
	{"ERC-4626", erc20 + " asset() convertToShares(uint256) previewMint(uint256) previewRedeem(uint256)", erc721, map[string]meaning{
		"mint(uint256,address)":           {0, ownTokens},
		"redeem(uint256,address,address)": {0, ownTokens},
	}},
	{"ERC-721", erc721 + " getApproved(uint256) setApprovalForAll(address,bool) safeTransferFrom(address,address,uint256)", "allowance(address,address)", map[string]meaning{
		"approve(address,uint256)":                        {1, ownItem},
		"transferFrom(address,address,uint256)":           {2, ownItem},
		"safeTransferFrom(address,address,uint256)":       {2, ownItem},
		"safeTransferFrom(address,address,uint256,bytes)": {2, ownItem},
	}},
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
