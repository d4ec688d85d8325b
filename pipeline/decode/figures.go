package decode

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common/math"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/outline"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// This file says which signed values a retry may change.

// vocabulary has the kind of each value that may change, by the name that a built-in descriptor or an EIP-712 type gives it.
type vocabulary map[string]outline.Kind

// free marks a value that may be anything, and so is no figure.
const free outline.Kind = "free"

var (
	// messageNames mean the same in any typed data. A type's names are signed, so the sender cannot choose them.
	messageNames = vocabulary{
		"nonce": free, "validAfter": outline.Start,
		"deadline": outline.Deadline, "sigDeadline": outline.Deadline,
		"validBefore": outline.Deadline, "validTo": outline.Deadline, "validUntil": outline.Deadline,
	}
	// builtInNames count only where a description is ours. Elsewhere an expiry could be what is traded, as that of an option is.
	builtInNames = vocabulary{
		"deadline": outline.Deadline, "sigDeadline": outline.Deadline, "fillDeadline": outline.Deadline,
		"expiry": outline.Deadline, "expiration": outline.Deadline, "quoteTimestamp": outline.Start,
		"v": free, "r": free, "s": free,
	}
	paymentNames = vocabulary{"amount": outline.Payment, "amounts": outline.Payment, "value": outline.Payment}
	tradeNames   = vocabulary{
		"amount": outline.Quote, "value": outline.Quote, "amountIn": outline.Quote, "amountOut": outline.Quote,
		"amountInMaximum": outline.Maximum, "most": outline.Maximum, "sellAmount": outline.Maximum,
		"amountOutMinimum": outline.Minimum, "least": outline.Minimum, "buyAmount": outline.Minimum, "outputAmount": outline.Minimum,
		"minReturn": outline.Minimum, "minReturnAmount": outline.Minimum, "minAmountOut": outline.Minimum,
	}
)

func (v vocabulary) with(more vocabulary) vocabulary {
	joined := maps.Clone(v)
	maps.Copy(joined, more)
	return joined
}

// amountNames returns the amounts that a retry of the request may change. There are none unless built-in code has read what
// each amount does. Less is not always better, either: a smaller deposit can leave a loan at risk.
func (d *decoder) amountNames() vocabulary {
	m := d.Meaning
	isUnread := slices.ContainsFunc(m.Readings, func(r job.Reading) bool { return r.IsOpen() && !r.Wraps })
	hasPosition := slices.ContainsFunc(m.Readings, func(r job.Reading) bool { return d.Network.Can(r.ID().To, chain.KeepPositions) })
	hasOtherTerms := len(m.Ceilings)+len(m.Deposits)+len(m.Borrowings)+len(m.UnreadOffers) > 0
	switch {
	case isUnread || hasPosition || hasOtherTerms:
		return nil
	case slices.ContainsFunc(m.Exchanges, isTrade):
		return tradeNames
	case len(m.Exchanges) == 0:
		return paymentNames
	default:
		return nil
	}
}

func isTrade(exchange job.Exchange) bool {
	return exchange.Sort == job.Swap || exchange.Sort == job.Order || exchange.Sort == job.Bridge
}

// tradeFigures bounds what the amounts of a trade mean, since one name can be a maximum in one step and a minimum in the next.
func tradeFigures(m *job.Meaning) []outline.Figure {
	if !slices.ContainsFunc(m.Exchanges, isTrade) {
		return nil
	}
	var figures []outline.Figure
	for _, transfer := range m.Transfers {
		figures = append(figures, outline.Figure{Kind: outline.Payment, Value: transfer.Amount})
	}
	for _, grant := range m.Grants {
		figures = append(figures, outline.Figure{Kind: outline.Maximum, Value: grant.Amount})
	}
	for _, exchange := range m.Exchanges {
		figures = append(figures, exchangeFigures(exchange)...)
	}
	return figures
}

// exchangeFigures lets only the side of a trade that follows the quote get worse.
func exchangeFigures(exchange job.Exchange) []outline.Figure {
	given := outline.Payment
	got := outline.Minimum
	if exchange.ExactOut {
		given = outline.Maximum
		got = outline.Proceeds
	}
	var figures []outline.Figure
	for _, outlay := range exchange.Gives {
		most := cmp.Or(outlay.Most, new(verdict.NewAmount(math.MaxBig256)))
		figures = append(figures, outline.Figure{Kind: given, Value: *most})
	}
	for _, receipt := range exchange.Gets {
		if receipt.Refund {
			continue
		}
		enforced := receipt.Least.Minus(receipt.Unchecked)
		figures = append(figures, outline.Figure{Kind: got, Value: receipt.Least}, outline.Figure{Kind: got, Value: enforced})
		if receipt.To != exchange.Payer {
			// It may be a fee, which must not grow at the payer's cost.
			figures = append(figures, outline.Figure{Kind: outline.Quote, Value: receipt.Least})
		}
	}
	return figures
}

// word is a part of some calldata that a retry may change.
type word struct {
	kind  outline.Kind
	bytes []byte
}

// words are found by the place of their first byte in memory. An argument shares its memory with the request's calldata, however deeply
// its call is wrapped, so that place says where it lies. An argument that has been copied is not found again, and so must stay the same.
type words map[*byte]word

func (w words) add(kind outline.Kind, bytes []byte) {
	if len(bytes) > 0 {
		w[&bytes[0]] = word{kind: kind, bytes: bytes}
	}
}

// changeableWords finds the words in all the request's calls.
func (d *decoder) changeableWords(amounts vocabulary) words {
	found := words{}
	// In such data one word can be read as two arguments.
	if slices.ContainsFunc(d.Meaning.Readings, func(r job.Reading) bool { return r.Malformed != "" }) {
		return found
	}
	names := builtInNames.with(amounts)
	for _, c := range d.calls {
		if !isOurReading(c) {
			d.addTimes(found, c)
			continue
		}
		found.addNamed(c.OuterArgs, "", names)
		found.addNamed(c.Args, "", names)
		if c.Arg("permit").Valid() && c.Arg("signature").Kind() == abi.Bytes {
			found.add(free, c.Arg("signature").Bytes())
		}
	}
	return found
}

func isOurReading(c *protocol.Call) bool {
	trust := cmp.Or(c.Reading.Ours, c.Shown.Trust)
	return trust == verdict.TrustBuiltin || trust == verdict.TrustStandard
}

func (w words) addNamed(value abi.Value, name string, names vocabulary) {
	for i, item := range value.Items() {
		w.addNamed(item, nameOfItem(value, i, name), names)
	}
	if kind := names.kindOf(name, value); kind != "" {
		w.add(kind, value.Bytes())
	}
}

// nameOfItem gives the items of an array the array's own name.
func nameOfItem(parent abi.Value, i int, parentName string) string {
	if parent.Kind() == abi.Tuple {
		return parent.Type().Members[i].Name
	}
	return parentName
}

// kindOf gives "" for a value that must stay the same.
func (v vocabulary) kindOf(name string, value abi.Value) outline.Kind {
	kind := v[name]
	if value.Kind() == abi.Uint || value.Kind() == abi.FixedBytes && kind == free {
		return kind
	}
	return ""
}

// addTimes finds what looks like a deadline in a call that no built-in code reads. Nothing else in such a call may change.
func (d *decoder) addTimes(found words, c *protocol.Call) {
	const (
		selectorSize, wordSize = 4, 32
		// A deadline is often a whole day ahead, which must not lie at the edge.
		reach = 36 * time.Hour
	)
	if d.Job.Block == nil || len(c.Reading.Selector) != selectorSize {
		return
	}
	now := verdict.AmountOf(uint64(d.Job.Block.Time))
	for candidate := range slices.Chunk(c.Data[selectorSize:], wordSize) {
		distance := amountOf(candidate).Minus(now).Abs()
		if len(candidate) == wordSize && distance.Cmp(verdict.AmountOf(uint64(reach.Seconds()))) <= 0 {
			found.add(outline.Time, candidate)
		}
	}
}

func amountOf(bytes []byte) verdict.Amount { return protocol.AmountOf(abi.NewBytes(bytes)) }
