package metadata

import (
	"fmt"
	"math/big"
	"strings"
	"time"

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
	point := len(digits) - decimals
	text := digits[:point]
	fraction := strings.TrimRight(digits[point:], "0")
	if fraction != "" {
		text += "." + fraction
	}
	if negative {
		return "-" + text
	}
	return text
}

func date(p params) formatter {
	encoding := p.text("encoding")
	if encoding != "timestamp" && encoding != "blockheight" {
		p.compiler.lint.errorf("a date's encoding must be timestamp or blockheight, not %s", verdict.Quote(encoding))
	}
	return numeric(func(r *renderer, n *big.Int) Field {
		when, ok := r.timeAt(encoding, n)
		if !ok && encoding == "timestamp" && n.Cmp(big.NewInt(lastDate)) > 0 {
			// No deadline is written as the largest number that fits, which has up to 78 digits.
			return Field{Value: "never"}
		}
		if !ok {
			return Field{Value: n.String()}
		}
		return Field{Value: when.UTC().Format(time.DateTime) + "Z"}
	})
}

// timeAt returns the time that a number stands for in a date's encoding, if that is known.
func (r *renderer) timeAt(encoding string, n *big.Int) (time.Time, bool) {
	switch {
	case !n.IsUint64():
		return time.Time{}, false
	case encoding == "blockheight":
		return r.env.BlockTime(r.in.ChainID, n.Uint64())
	case encoding == "timestamp":
		return time.Unix(n.Int64(), 0), n.Uint64() <= lastDate
	}
	return time.Time{}, false
}

var showDuration = numeric(func(_ *renderer, seconds *big.Int) Field {
	if seconds.Sign() < 0 {
		return Field{Value: seconds.String()}
	}
	hours, rest := new(big.Int).QuoRem(seconds, big.NewInt(3600), new(big.Int))
	return Field{Value: fmt.Sprintf("%02d:%02d:%02d", hours, rest.Int64()/60, rest.Int64()%60)}
})

func unit(p params) formatter {
	base := p.text("base")
	decimals := int(p.compiler.decimals(p.get("decimals")))
	prefixed := p.text("prefix") == "true"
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
