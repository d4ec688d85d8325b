package request

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Asset reads "native", a token's address, or a symbol that is listed for the
// chain. Any other symbol is refused, since any token can claim it.
func Asset(text string, network *chain.Network) (verdict.Asset, error) {
	if strings.HasPrefix(strings.ToLower(text), "0x") {
		address, err := Address(text)
		return verdict.Asset(address), err
	}
	asset, ok := network.Listed(text)
	if !ok {
		return asset, fmt.Errorf("%s is not a listed symbol on %s; give the token's address, or native", verdict.Quote(text), network.Name)
	}
	return asset, nil
}

func asWhole(value jsontext.Value) (verdict.DecimalAmount, error) {
	if value.Kind() == jsontext.KindNumber {
		return verdict.ParseWhole(string(value))
	}
	text, err := asString(value)
	if err != nil {
		return "", err
	}
	return verdict.ParseWhole(text)
}

func readExpect(root *object, value jsontext.Value, network *chain.Network) *verdict.Expect {
	if value == nil || value.Kind() == jsontext.KindNull {
		return nil
	}
	obj := root.open("expect", value)
	asAsset := inString(func(text string) (verdict.Asset, error) { return Asset(text, network) })
	readOut := func(entry *object) verdict.Expected {
		return verdict.Expected{
			Asset: required(entry, asAsset, "asset"),
			Max:   required(entry, asWhole, "max"),
			To:    optional(entry, asAddress, "to"),
		}
	}
	readIn := func(entry *object) verdict.Expected {
		return verdict.Expected{
			Asset: required(entry, asAsset, "asset"),
			Min:   required(entry, asWhole, "min"),
		}
	}
	readApproval := func(entry *object) verdict.Expected {
		return verdict.Expected{
			Asset:   required(entry, asAsset, "asset"),
			Max:     required(entry, asWhole, "max"),
			Spender: new(required(entry, asAddress, "spender")),
		}
	}
	expect := &verdict.Expect{
		Out:       objectList(obj, "out", readOut),
		In:        objectList(obj, "in", readIn),
		Approvals: objectList(obj, "approvals", readApproval),
	}
	if len(expect.Out)+len(expect.In)+len(expect.Approvals) > MaxCalls {
		obj.failf("", "it has more than the limit of %d entries", MaxCalls)
	}
	obj.finish()
	return expect
}
