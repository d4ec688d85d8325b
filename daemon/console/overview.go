package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	feedLength = 10
	// The overview looks for open reviews among this many of the newest, and shows the first few.
	reviewsRead, reviewsShown = 500, 20
)

type overview struct {
	api.Status
	Reviews  []*verdict.Verdict
	More     int // open reviews that are not shown
	Consents []authority.Request
	Accounts []account
	Feed     []verdict.Verdict
	Alarms   []verdict.Alert
}

func (c *Console) overview(v visit) error {
	var (
		o    overview
		errs [6]error
	)
	o.Status, errs[0] = c.Status()
	o.Reviews, errs[1] = c.openReviews()
	o.More, o.Reviews = max(len(o.Reviews)-reviewsShown, 0), o.Reviews[:min(len(o.Reviews), reviewsShown)]
	o.Accounts, errs[2] = c.accounts()
	o.Feed, errs[3] = itemsOf[verdict.Verdict](c.Store.Verdicts(verdict.Filter{Paging: verdict.Paging{Limit: feedLength}}))
	o.Alarms, errs[4] = itemsOf[verdict.Alert](c.Store.Alerts(verdict.AlertFilter{
		Severity: verdict.Critical, Since: time.Now().Add(-24 * time.Hour), Paging: verdict.Paging{Limit: 3},
	}))
	var book authority.Book
	book, errs[5] = c.Authority.List()
	o.Consents = waiting(book)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	title := "Overview"
	if n := len(o.Reviews) + o.More + len(o.Consents); n > 0 {
		title = fmt.Sprintf("(%d) Overview", n)
	}
	return c.show(v, page{template: "overview", Title: title, Section: "overview", Content: o})
}

func waiting(book authority.Book) []authority.Request {
	return slices.DeleteFunc(book.Requests, func(r authority.Request) bool { return r.Denied })
}

func (c *Console) openReviews() (open []*verdict.Verdict, _ error) {
	read := 0
	for v, err := range c.Store.AllVerdicts(verdict.Filter{Decision: verdict.Review}) {
		if read++; err != nil || read > reviewsRead {
			return open, err
		}
		state, err := c.stateOf(v)
		if err != nil {
			return nil, err
		}
		if state.Open {
			open = append(open, v)
		}
	}
	return open, nil
}

func itemsOf[T any](page verdict.Page[json.RawMessage], err error) ([]T, error) {
	items := make([]T, len(page.Items))
	for i, record := range page.Items {
		err = cmp.Or(err, json.Unmarshal(record, &items[i]))
	}
	return items, err
}

// changes tells a page when to fetch itself again: after a commit, and now and then for its clocks.
func (c *Console) changes(v visit) error {
	const leastGap, longestGap = 500 * time.Millisecond, 10 * time.Second
	v.w.Header().Set("Content-Type", "text/event-stream")
	for time.Now().Before(v.session.expires) && c.sessions.live.Contains(v.session.key) {
		changed := c.Store.Changed()
		if !v.send("data: changed\n\n") {
			break
		}
		time.Sleep(leastGap)
		select {
		case <-changed:
		case <-time.After(longestGap):
		case <-v.Context().Done():
			return nil
		case <-c.Service.Closing():
			return nil
		}
	}
	return nil
}

// send reports whether the browser is still there.
func (v visit) send(event string) bool {
	_, err := fmt.Fprint(v.w, event)
	return cmp.Or(err, http.NewResponseController(v.w).Flush()) == nil
}
