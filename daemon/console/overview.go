package console

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	feedLength    = 10
	happenedShown = 5
	reviewsShown  = 10
	stoppedShown  = 3
	walletsShown  = 25
)

type overview struct {
	api.Status
	Happened []alertRow
	Reviews  []verdictRow
	Consents []consentRow
	// Stopped has critical alerts of the last day about requests that did not go ahead.
	Stopped []alertRow
	// These count what is not shown.
	MoreHappened, MoreReviews, MoreStopped int

	Feed     []verdictRow
	Accounts []account
	Shown    walletRange
}

// walletRange is the part of the wallets that one overview shows. They are counted from 1.
type walletRange struct {
	First, Last, Total int
	// Previous and Next are the first wallets of the ranges beside this one, or zero if there is none.
	Previous, Next int
}

// walletsFrom starts at the first wallet if the text names none, as a link may after the config has lost some.
func walletsFrom(text string, total int) walletRange {
	first, err := strconv.Atoi(text)
	if err != nil || first < 1 || first > total {
		first = 1
	}
	shown := walletRange{First: first, Last: min(first+walletsShown-1, total), Total: total}
	if first > 1 {
		shown.Previous = max(first-walletsShown, 1)
	}
	if shown.Last < total {
		shown.Next = shown.Last + 1
	}
	return shown
}

func (c *Console) showOverview(r pageRequest) error {
	ctx := r.Context()
	var content overview
	var statusErr, accountsErr error
	wallets := c.Service.Policy().Wallets
	content.Shown = walletsFrom(r.URL.Query().Get("wallets"), len(wallets))
	// This can wait for a node, so it comes first, and the rest is of one moment.
	content.Accounts, accountsErr = c.accounts(ctx, wallets[content.Shown.First-1:content.Shown.Last])
	content.Status, statusErr = c.Status()
	feed, feedErr := c.rowsOf(c.Service.Verdicts(ctx, verdict.Filter{Paging: verdict.Paging{Limit: feedLength}}))
	content.Feed = feed.Items
	listsErr := cmp.Or(c.addHappened(&content), c.addWaiting(ctx, &content), c.addStopped(&content))
	if err := cmp.Or(statusErr, accountsErr, feedErr, listsErr); err != nil {
		return err
	}
	return c.show(r, page{name: overviewPage, Title: "Overview", Section: overviewPage, Content: content})
}

func (c *Console) addHappened(content *overview) error {
	for _, severity := range happenedSeverities {
		shown, more, err := c.firstAlerts(happenedFilter(severity, happenedShown-len(content.Happened)))
		if err != nil {
			return err
		}
		content.Happened = append(content.Happened, shown...)
		content.MoreHappened += more
	}
	return nil
}

func (c *Console) addWaiting(ctx context.Context, content *overview) error {
	queue, err := c.Service.Reviews(ctx, verdict.Filter{Paging: verdict.Paging{Limit: reviewsShown}})
	reviews, reviewsErr := c.rowsOf(queue, err)
	book, bookErr := c.Authority.List()
	if err := cmp.Or(reviewsErr, bookErr); err != nil {
		return err
	}
	content.Reviews = reviews.Items
	content.MoreReviews = *queue.Total - len(reviews.Items)
	content.Consents = c.consentRows(requestsThat(book, isUndecided))
	return nil
}

func (c *Console) addStopped(content *overview) (err error) {
	content.Stopped, content.MoreStopped, err = c.firstAlerts(verdict.AlertFilter{
		Severity: verdict.Critical,
		Open:     true,
		Stopped:  new(true),
		Since:    c.Service.Now().Add(-24 * time.Hour),
		Paging:   verdict.Paging{Limit: stoppedShown},
	})
	return err
}

// firstAlerts returns one page of alerts, and how many more the filter selects.
func (c *Console) firstAlerts(filter verdict.AlertFilter) (shown []alertRow, more int, _ error) {
	found, findErr := c.findAlerts(filter)
	filter.Limit = maxCounted
	count, countErr := c.Store.CountAlerts(filter)
	return found.Items, max(count-len(found.Items), 0), cmp.Or(findErr, countErr)
}
