package console

import (
	"cmp"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	feedLength          = 10
	criticalAlertsShown = 3
	// The overview looks for open reviews among this many of the newest reviews.
	reviewsRead  = 500
	reviewsShown = 20
)

type overview struct {
	api.Status
	Reviews        []*verdict.Verdict
	MoreReviews    int // open reviews that are not shown
	Consents       []authority.Request
	Accounts       []account
	Feed           []verdict.Verdict
	CriticalAlerts []verdict.Alert
}

func (c *Console) showOverview(r pageRequest) error {
	content, err := c.readOverview()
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

func (c *Console) readOverview() (overview, error) {
	status, statusErr := c.Status()
	reviews, reviewsErr := c.openReviews()
	accounts, accountsErr := c.accounts()
	feed, feedErr := c.newestVerdicts()
	alerts, alertsErr := c.criticalAlerts()
	book, bookErr := c.Authority.List()
	if err := cmp.Or(statusErr, reviewsErr, accountsErr, feedErr, alertsErr, bookErr); err != nil {
		return overview{}, err
	}
	shown := min(len(reviews), reviewsShown)
	return overview{
		Status:         status,
		Reviews:        reviews[:shown],
		MoreReviews:    len(reviews) - shown,
		Consents:       openRequests(book),
		Accounts:       accounts,
		Feed:           feed,
		CriticalAlerts: alerts,
	}, nil
}

func (c *Console) openReviews() ([]*verdict.Verdict, error) {
	var open []*verdict.Verdict
	read := 0
	for review, err := range c.Store.AllVerdicts(verdict.Filter{Decision: verdict.Review}) {
		if err != nil {
			return nil, err
		}
		read++
		if read > reviewsRead {
			break
		}
		state, err := c.stateOf(review)
		if err != nil {
			return nil, err
		}
		if state.Open {
			open = append(open, review)
		}
	}
	return open, nil
}

func (c *Console) newestVerdicts() ([]verdict.Verdict, error) {
	found, err := c.Store.Verdicts(verdict.Filter{Paging: verdict.Paging{Limit: feedLength}})
	if err != nil {
		return nil, err
	}
	return decodeRecords[verdict.Verdict](found)
}

// criticalAlerts returns the newest few of the last day.
func (c *Console) criticalAlerts() ([]verdict.Alert, error) {
	found, err := c.Store.Alerts(verdict.AlertFilter{
		Severity: verdict.Critical,
		Since:    time.Now().Add(-24 * time.Hour),
		Paging:   verdict.Paging{Limit: criticalAlertsShown},
	})
	if err != nil {
		return nil, err
	}
	return decodeRecords[verdict.Alert](found)
}
