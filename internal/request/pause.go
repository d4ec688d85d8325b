package request

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// ParsePause reads the wallet to pause or to resume. It returns nil, for all, if the input is empty or names none.
func ParsePause(input []byte, wallets policy.Parties) (*common.Address, error) {
	if len(bytes.TrimSpace(input)) == 0 {
		return nil, nil
	}
	obj, err := parseObject(input)
	if err != nil {
		return nil, err
	}
	asWallet := inString(func(text string) (common.Address, error) { return walletNamed(text, wallets) })
	wallet := optional(obj, asWallet, "wallet")
	obj.finish()
	return wallet, obj.err()
}

// walletNamed reads an address, or the name of one of the wallets.
func walletNamed(text string, wallets policy.Parties) (common.Address, error) {
	if strings.HasPrefix(strings.ToLower(text), "0x") {
		return Address(text)
	}
	var found []common.Address
	for _, party := range wallets {
		if text != "" && strings.EqualFold(party.Name, text) && !slices.Contains(found, party.Address) {
			found = append(found, party.Address)
		}
	}
	switch len(found) {
	case 0:
		return common.Address{}, fmt.Errorf("no wallet is named %s", verdict.Quote(text))
	case 1:
		return found[0], nil
	default:
		return common.Address{}, fmt.Errorf("several wallets are named %s; give an address", verdict.Quote(text))
	}
}

// ParseAlertIDs reads the ids of the alerts to acknowledge.
func ParseAlertIDs(input []byte) ([]string, error) {
	obj, err := parseObject(input)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, value := range obj.list("ids") {
		id, err := asString(value)
		if err != nil {
			obj.fail("ids", err)
		}
		ids = append(ids, id)
	}
	if len(ids) == 0 || len(ids) > MaxLimit {
		obj.failf("ids", "give from 1 to %d", MaxLimit)
	}
	obj.finish()
	return ids, obj.err()
}
