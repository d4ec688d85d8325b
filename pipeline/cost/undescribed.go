package cost

import (
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// exposuresOf returns the most that the code under a call can take of each token. Its spenders share one balance.
func exposuresOf(f job.Facts, bound job.Bound) outflows {
	var exposed outflows
	largest := map[verdict.Asset]verdict.Amount{}
	for _, exposure := range bound.Allowances {
		exposed.add(bound.From, exposure.Token, exposure.Most)
		largest[exposure.Asset] = largest[exposure.Asset].Max(exposure.Most)
	}
	for i, flow := range exposed {
		held, _ := f.Run().Holding(flow.holder, flow.Token)
		exposed[i].amount = flow.amount.Min(held.Before.Max(largest[flow.Asset]))
	}
	return exposed
}

// addExposedPulls notes that all of such an allowance may be drawn on, so that it is not counted again if it is reserved already.
func (s *spending) addExposedPulls() {
	for _, bound := range s.Run().Bounds {
		for _, exposure := range bound.Allowances {
			pulled := s.on(bound.From, exposure.Token).Pulled
			pulled[exposure.Spender] = pulled[exposure.Spender].Max(exposure.Most)
		}
	}
}
