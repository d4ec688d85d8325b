package doctor

import (
	"context"
	"time"

	"github.com/clearwatch/clearwatch/daemon"
)

func (e *exam) store(ctx context.Context) []Check {
	const name = "store"
	if e.Home.IsNew() {
		return found(OK, name, "there is none yet, and the first start makes it")
	}
	ctx, cancel := context.WithTimeout(ctx, e.Patience)
	defer cancel()
	restoration, err := daemon.InspectStore(ctx, e.Home)
	switch {
	case err != nil:
		return trouble(Failed, name, err, "")
	case restoration != nil:
		problem := "it was restored at " + restoration.At.Format(time.RFC3339) + ", so every request is review"
		return trouble(Warning, name, problem, "once the daemon's watchers have caught up, run clearwatch proceed")
	default:
		return found(OK, name, "it opens; clearwatch audit checks all of it")
	}
}
