package request

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/abi"
)

var (
	errCSV = errors.New("the request is a table of payouts (CSV), which does not say what gets signed; " +
		"give the batch that is made of it: the file that Safe's Transaction Builder exports, or calls: [{to, data, value}]")
	errList = errors.New(`the request must be one JSON object, and this is a list; ` +
		`give several calls as {"calls": […]}, or a wallet's parameters as {"method": "…", "params": […]}`)

	// addressCell is an address in a row that has other cells too.
	addressCell = regexp.MustCompile(`[,;\t] *"?0x[0-9a-fA-F]{40}\b|\b0x[0-9a-fA-F]{40}"? *[,;\t]`)
)

func isCSV(text []byte) bool { return !bytes.ContainsAny(text, "{[") && addressCell.Match(text) }

// unreadFormError says what to give in place of a text that is no JSON object, if its form is a known one. Otherwise it returns nil.
func unreadFormError(text []byte) error {
	if jsontext.Value(text).Kind() == jsontext.KindBeginObject {
		return nil
	}
	if isCSV(text) {
		return errCSV
	}
	var items []jsontext.Value
	isList := json.Unmarshal(text, &items) == nil && len(items) > 0
	if !isList {
		return nil
	}
	if first := peek(items[0]); first.has("type") && first.has("name") && first.has("value") {
		return abi.ErrVersion1
	}
	return errList
}
