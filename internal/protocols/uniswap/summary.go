package uniswap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// summarise puts a route that swaps into words.
func (r *route) summarise(c *protocol.Call) {
	var recipients []string
	paysOthers := false
	for _, receipt := range slices.Concat(r.exchange.Gets, r.sent) {
		paysOthers = paysOthers || receipt.To != r.exchange.Payer
		if name := c.Name(receipt.To); !slices.Contains(recipients, name) {
			recipients = append(recipients, name)
		}
	}
	given := r.givenInWords()
	got := r.gotInWords()
	c.Shown.Intent = "Swap"
	c.Say("Swap %s for %s via %s", given, got, r.Network.Canonical(r.exchange.Via).Name)
	if paysOthers {
		c.Sentence += ", paying out to " + strings.Join(recipients, " and ")
	}

	c.Hide("Pay", "Receive", "Recipient")
	details := c.Shown.Fields
	c.Shown.Fields = nil
	c.Show("Pay", given)
	c.Show("Receive", got)
	for _, recipient := range recipients {
		c.Show("Recipient", recipient)
	}
	c.Shown.Fields = append(c.Shown.Fields, details...)
}

func (r *route) givenInWords() string {
	var quantities []string
	for _, outlay := range r.exchange.Gives {
		quantities = append(quantities, outlay.Quantity(*outlay.Most))
	}
	words := cmp.Or(strings.Join(quantities, " and "), "what the router holds")
	if r.exchange.ExactOut {
		return "at most " + words
	}
	return words
}

func (r *route) gotInWords() string {
	var quantities []string
	for _, receipt := range slices.Concat(r.exchange.Gets, r.sent) {
		if !receipt.Refund {
			quantities = append(quantities, receipt.Quantity(receipt.Least))
		}
	}
	switch {
	case len(quantities) == 0:
		return "nothing"
	case r.exchange.ExactOut:
		return strings.Join(quantities, " and ")
	default:
		return "at least " + strings.Join(quantities, " and ")
	}
}
