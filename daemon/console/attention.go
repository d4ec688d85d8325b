package console

import (
	"cmp"
	"context"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxCounted is where the count of one kind of alert stops, so that a flood does not slow every page down.
const maxCounted = 999

// attention counts what the operator has yet to see to. Every page has the sum in its title.
type attention struct {
	// Happened counts the open alerts about what has happened, and Waiting the reviews and the requests for consent.
	Happened, Waiting int
}

// Total is zero only if nothing is left to do.
func (a attention) Total() int { return a.Happened + a.Waiting }

// happenedSeverities are those that need acknowledging, worst first.
var happenedSeverities = []verdict.AlertSeverity{verdict.Critical, verdict.Warning}

// happenedFilter has no time limit: what has happened stays until it is acknowledged, or its cause ends.
func happenedFilter(severity verdict.AlertSeverity, limit int) verdict.AlertFilter {
	return verdict.AlertFilter{Severity: severity, Open: true, Stopped: new(false), Paging: verdict.Paging{Limit: limit}}
}

func (c *Console) readAttention(ctx context.Context) (attention, error) {
	var counts attention
	for _, severity := range happenedSeverities {
		count, err := c.Store.CountAlerts(happenedFilter(severity, maxCounted))
		if err != nil {
			return attention{}, err
		}
		counts.Happened += count
	}
	queue, queueErr := c.Service.Reviews(ctx, verdict.Filter{})
	book, bookErr := c.Authority.List()
	if err := cmp.Or(queueErr, bookErr); err != nil {
		return attention{}, err
	}
	counts.Waiting = *queue.Total + len(requestsThat(book, isUndecided))
	return counts, nil
}
