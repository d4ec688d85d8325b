package request

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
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
	asWallet := inString(func(text string) (common.Address, error) { return AddressOrName(text, wallets) })
	wallet := optional(obj, asWallet, "wallet")
	obj.finish()
	return wallet, obj.err()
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
