package console

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	feedLength          = 10
	criticalAlertsShown = 3
	reviewsShown        = 20
)

type overview struct {
	api.Status
	Reviews        []verdictRow
	MoreReviews    int // open reviews that are not shown
	Consents       []authority.Request
	Accounts       []account
	Feed           []verdictRow
	CriticalAlerts []verdict.Alert
}

func (c *Console) showOverview(r pageRequest) error {
	content, err := c.readOverview(r.Context())
	if err != nil {
		return err
	}
	title := "Overview"
	waiting := len(content.Reviews) + content.MoreReviews + len(content.Consents)
	if waiting > 0 {
		title = fmt.Sprintf("(%d) Overview", waiting)
	}
	return c.show(r, page{name: overviewPage, Title: title, Section: overviewPage, Content: content})
}

func (c *Console) readOverview(ctx context.Context) (overview, error) {
	status, statusErr := c.Status()
	queue, queueErr := c.Service.Reviews(ctx, verdict.Filter{Paging: verdict.Paging{Limit: reviewsShown}})
	reviews, reviewsErr := rowsOf(queue, queueErr)
	accounts, accountsErr := c.accounts(ctx)
	feed, feedErr := rowsOf(c.Service.Verdicts(ctx, verdict.Filter{Paging: verdict.Paging{Limit: feedLength}}))
	alerts, alertsErr := c.criticalAlerts()
	book, bookErr := c.Authority.List()
	if err := cmp.Or(statusErr, reviewsErr, accountsErr, feedErr, alertsErr, bookErr); err != nil {
		return overview{}, err
	}
	return overview{
		Status:         status,
		Reviews:        reviews.Items,
		MoreReviews:    *queue.Total - len(reviews.Items),
		Consents:       openRequests(book),
		Accounts:       accounts,
		Feed:           feed.Items,
		CriticalAlerts: alerts,
	}, nil
}

// criticalAlerts returns the newest few of the last day that are still open.
func (c *Console) criticalAlerts() ([]verdict.Alert, error) {
	found, err := c.findAlerts(verdict.AlertFilter{
		Severity: verdict.Critical,
		Open:     true,
		Since:    time.Now().Add(-24 * time.Hour),
		Paging:   verdict.Paging{Limit: criticalAlertsShown},
	})
	return found.Items, err
}
