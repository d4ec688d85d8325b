package metadata

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// lastDate is where other wallets' calendars end, in the year 275760. Beyond it
// a number means "never", and is shown as it is.
const lastDate = 8_640_000_000_000

var siPrefixes = []string{"", "k", "M", "G", "T", "P", "E", "Z", "Y"}

// numeric makes a formatter of a function that takes only integers.
func numeric(show func(r *renderer, n *big.Int) Field) formatter {
	return func(r *renderer, v abi.Value) Field {
		if n, ok := integerOf(v); ok {
			return show(r, n)
		}
		return showRaw(r, v)
	}
}

// scaled writes n / 10^decimals with every significant digit.
func scaled(n *big.Int, decimals int) string {
	digits, negative := strings.CutPrefix(n.String(), "-")
	digits = strings.Repeat("0", max(decimals+1-len(digits), 0)) + digits
	text, fraction := digits[:len(digits)-decimals], strings.TrimRight(digits[len(digits)-decimals:], "0")
	if fraction != "" {
		text += "." + fraction
	}
	if negative {
		return "-" + text
	}
	return text
}

func (t TokenInfo) quantity(n *big.Int) string { return scaled(n, int(t.Decimals)) + " " + t.Symbol }

func (r *renderer) unknownAmount(n *big.Int, token *common.Address) Field {
	return Field{Value: r.env.UnknownAmount(n, token), Address: token, UnknownToken: true}
}

// token asks the Env, and falls back on what the descriptor says of its own contract.
func (r *renderer) token(chainID uint64, address common.Address) (TokenInfo, bool) {
	info, ok := r.env.Token(chainID, address)
	if own := r.descriptor.token; !ok && own != nil && !r.in.EnvTokensOnly && address == r.in.To && chainID == r.in.ChainID {
		return *own, true
	}
	return info, ok
}

var showNativeAmount = numeric(func(r *renderer, n *big.Int) Field {
	if coin, ok := r.env.Native(r.in.ChainID); ok {
		return Field{Value: coin.quantity(n)}
	}
	return r.unknownAmount(n, nil)
})

// denomination says what a tokenAmount is an amount of.
type denomination struct {
	stated       *TokenInfo // by the descriptor itself, with no address
	token, chain source
	native       []source
}

func (d *denomination) find(r *renderer) (info TokenInfo, token *common.Address, ok bool) {
	if d.stated != nil {
		return *d.stated, nil, true
	}
	token = r.address(d.token)
	chainID, ok := r.chainID(d.chain)
	switch {
	case token == nil || !ok:
		return TokenInfo{}, token, false
	case r.oneOf(d.native, *token):
		info, ok = r.env.Native(chainID)
		return info, nil, ok
	}
	info, ok = r.token(chainID, *token)
	return info, token, ok
}

func tokenAmount(p params) formatter {
	of := &denomination{chain: p.source("chainId", anInteger), native: p.sources("nativeCurrencyAddress", anAddress)}
	token, tokenPath := p.either("token", "tokenPath")
	if of.stated = p.c.tokenInfo(p.c.resolve(token)); of.stated == nil {
		of.token = p.source("token", anAddress)
	}
	if token == nil && tokenPath == nil {
		p.c.lint.warnf("a tokenAmount without token or tokenPath is shown as a bare integer")
	}
	threshold, message := p.source("threshold", anInteger), cmp.Or(p.text("message"), "Unlimited")
	return numeric(func(r *renderer, n *big.Int) Field {
		info, token, ok := of.find(r)
		if !ok {
			return r.unknownAmount(n, token)
		}
		if limit, ok := integerOf(r.param(threshold)); ok && n.Cmp(limit) >= 0 {
			return Field{Value: message + " " + info.Symbol, Address: token}
		}
		return Field{Value: info.quantity(n), Address: token}
	})
}

func nftName(p params) formatter {
	collection := p.source("collection", anAddress)
	return numeric(func(r *renderer, id *big.Int) Field {
		shown := Field{Value: id.String(), Address: r.address(collection)}
		if shown.Address != nil {
			if name, ok := r.env.CollectionName(r.in.ChainID, *shown.Address); ok {
				shown.Value = name + " #" + shown.Value
			}
		}
		return shown
	})
}

func date(p params) formatter {
	encoding := p.text("encoding")
	if encoding != "timestamp" && encoding != "blockheight" {
		p.c.lint.errorf("a date's encoding must be timestamp or blockheight, not %s", verdict.Quote(encoding))
	}
	return numeric(func(r *renderer, n *big.Int) Field {
		var when time.Time
		ok := n.IsUint64()
		switch {
		case ok && encoding == "blockheight":
			when, ok = r.env.BlockTime(r.in.ChainID, n.Uint64())
		case ok && encoding == "timestamp":
			when, ok = time.Unix(n.Int64(), 0), n.Uint64() <= lastDate
		default:
			ok = false
		}
		if !ok {
			return Field{Value: n.String()}
		}
		return Field{Value: when.UTC().Format(time.DateTime) + "Z"}
	})
}

var showDuration = numeric(func(_ *renderer, seconds *big.Int) Field {
	if seconds.Sign() < 0 {
		return Field{Value: seconds.String()}
	}
	hours, rest := new(big.Int).QuoRem(seconds, big.NewInt(3600), new(big.Int))
	return Field{Value: fmt.Sprintf("%02d:%02d:%02d", hours, rest.Int64()/60, rest.Int64()%60)}
})

func unit(p params) formatter {
	base, decimals, prefixed := p.text("base"), int(p.c.decimals(p.get("decimals"))), p.text("prefix") == "true"
	return numeric(func(_ *renderer, n *big.Int) Field {
		thousands := 0
		if prefixed {
			wholeDigits := len(new(big.Int).Abs(n).String()) - decimals
			thousands = min(max(wholeDigits-1, 0)/3, len(siPrefixes)-1)
		}
		return Field{Value: scaled(n, decimals+3*thousands) + siPrefixes[thousands] + base}
	})
}

var showChain = numeric(func(r *renderer, id *big.Int) Field {
	if id.IsUint64() {
		if name, ok := r.env.ChainName(id.Uint64()); ok {
			return Field{Value: name}
		}
	}
	return Field{Value: id.String()}
})
