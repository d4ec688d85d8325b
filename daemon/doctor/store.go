package doctor

import (
	"context"
	"time"

	"github.com/clearwatch/clearwatch/daemon"
)

func (c *checker) checkStore(ctx context.Context) []Check {
	const name = "store"
	if c.Home.IsNew() {
		return result(OK, name, "there is none yet, and the first start makes it")
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	restoration, err := daemon.InspectStore(ctx, c.Home)
	switch {
	case err != nil:
		return problem(Failed, name, err.Error(), "")
	case restoration != nil:
		detail := "it was restored at " + restoration.At.Format(time.RFC3339) + ", so every request is review"
		return problem(Warning, name, detail, "once the daemon's watchers have caught up, run clearwatch proceed")
	default:
		return result(OK, name, "it opens; clearwatch audit checks all of it")
	}
}
