package chain

import "errors"

// Usage counts what one endpoint has been asked over HTTP. Each attempt at a call counts.
type Usage struct{ Calls, Errors uint64 }

// count takes a revert for an answer, and so too the lack of an optional method.
func (u *Usage) count(call *Call) {
	u.Calls++
	if call.fault != nil && !errors.Is(call.fault, ErrUnsupported) {
		u.Errors++
	}
}

// Usage lists the endpoints in the config's order.
func (c *Client) Usage() []Usage {
	list := make([]Usage, len(c.endpoints))
	for i, e := range c.endpoints {
		e.mu.Lock()
		list[i] = e.usage
		e.mu.Unlock()
	}
	return list
}
