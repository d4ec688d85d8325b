package request

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"
)

// ParsePause reads the wallet to pause or to resume. It returns nil, for all, if the input is empty or names none.
func ParsePause(input []byte, c Context) (*common.Address, error) {
	if len(bytes.TrimSpace(input)) == 0 {
		return nil, nil
	}
	return ParseWalletQuery(input, c)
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
