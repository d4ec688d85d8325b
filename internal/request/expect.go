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

func asWhole(value jsontext.Value) (verdict.Whole, error) {
	if value.Kind() == '0' {
		return verdict.ParseWhole(string(value))
	}
	return inString(verdict.ParseWhole)(value)
}

func readExpect(root *object, value jsontext.Value, network *chain.Network) *verdict.Expect {
	if value == nil || value.Kind() == 'n' {
		return nil
	}
	o := root.open("expect", value)
	defer o.finish()
	asset := func(entry *object) verdict.Asset {
		return required(entry, inString(func(text string) (verdict.Asset, error) { return Asset(text, network) }), "asset")
	}
	expect := &verdict.Expect{
		Out: each(o, "out", func(e *object) verdict.Expected {
			return verdict.Expected{Asset: asset(e), Max: required(e, asWhole, "max"), To: optional(e, asAddress, "to")}
		}),
		In: each(o, "in", func(e *object) verdict.Expected {
			return verdict.Expected{Asset: asset(e), Min: required(e, asWhole, "min")}
		}),
		Approvals: each(o, "approvals", func(e *object) verdict.Expected {
			return verdict.Expected{Asset: asset(e), Max: required(e, asWhole, "max"), Spender: new(required(e, asAddress, "spender"))}
		}),
	}
	if len(expect.Out)+len(expect.In)+len(expect.Approvals) > MaxCalls {
		o.failf("", "it has more than the limit of %d entries", MaxCalls)
	}
	return expect
}
