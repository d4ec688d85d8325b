package protocol

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// One is a single unit, or a single NFT.
var One = verdict.AmountOf(1)

// Highest is the largest amount that a word can hold.
var Highest = verdict.NewAmount(common.MaxHash.Big())

// AmountOf converts a number of the ABI. A value that is missing is zero.
func AmountOf(v abi.Value) verdict.Amount { return verdict.NewAmount(v.Big()) }

// AssetOf converts an address of the ABI. The zero address is the coin.
func AssetOf(v abi.Value) verdict.Asset { return verdict.Asset(v.Address()) }

// FirstOf returns the first of several members that a value has.
func FirstOf(v abi.Value, names ...string) abi.Value {
	for _, name := range names {
		if member := v.Field(name); member.Valid() {
			return member
		}
	}
	return abi.Value{}
}

// ListOf returns an array's items, or a single value as a list of one.
func ListOf(v abi.Value) []abi.Value {
	if v.Kind() == abi.Array || !v.Valid() {
		return v.Items()
	}
	return []abi.Value{v}
}
