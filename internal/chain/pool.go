package chain

// Pool is what a node shows of one key's transactions that wait to be mined.
type Pool struct {
	// NextNonce comes after those that can be mined in a row. It is the largest nonce if the node did not say.
	NextNonce uint64 `json:"-"`
	// Pending has those transactions by their nonces, and Queued those behind a gap. Many hosted nodes show neither.
	Pending map[uint64]Transaction `json:"pending"`
	Queued  map[uint64]Transaction `json:"queued"`
}
