package request

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// isBareTypedData fits EIP-712 data that no member typedData holds, as SDKs return it and viem takes it.
func isBareTypedData(obj *object) bool { return obj.has("types") && obj.has("domain", "primaryType") }

func (p *parser) readBareTypedData(obj *object) {
	p.readAccount(obj)
	if data := takeTypedData(obj); data != nil {
		p.setTypedData(obj, "typedData", data)
	}
}

// takeTypedData takes the members of typed data out of an object that may have others. It returns nil if it fails the input.
func takeTypedData(obj *object) *abi.TypedData {
	document := map[string]jsontext.Value{}
	for _, name := range []string{"types", "primaryType", "domain", "message", "values", "value"} {
		if value, ok := obj.take(name); ok {
			document[name] = value
		}
	}
	// What has been read as JSON always encodes.
	text, _ := json.Marshal(document)
	data, err := abi.ParseTypedData(text)
	if err != nil {
		obj.fail("", err)
	}
	return data
}
