package chain

import "errors"

// Usage counts what one endpoint has been asked over HTTP. Each attempt at a call counts.
type Usage struct{ Calls, Errors uint64 }

// count adds a call. Neither a revert nor the lack of an optional method counts as an error.
func (u *Usage) count(call *Call) {
	u.Calls++
	if call.err != nil && !errors.Is(call.err, ErrUnsupported) {
		u.Errors++
	}
}

// Usage lists the endpoints in the config's order.
func (c *Client) Usage() []Usage {
	list := make([]Usage, len(c.endpoints))
	for i, endpoint := range c.endpoints {
		endpoint.mu.Lock()
		list[i] = endpoint.usage
		endpoint.mu.Unlock()
	}
	return list
}
