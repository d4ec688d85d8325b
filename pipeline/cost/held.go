package cost

import "github.com/clearwatch/clearwatch/verdict"

// Held is an asset that has a budget of its own, and what a wallet holds of all that shares that budget.
type Held struct {
	verdict.Token
	// Balance is nil if the node has not said.
	Balance *verdict.Amount
}
