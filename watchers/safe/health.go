package safe

import (
	"context"
	"errors"
	"fmt"
	"time"
)

func (w *watch) report(ctx context.Context, err error) {
	var how string
	if err == nil {
		how, err = w.describe()
	}
	if ctx.Err() != nil {
		return
	}
	switch {
	case isSetupError(err):
		w.Health.ReportBlind(w.Network, w.name, err)
	case err != nil:
		w.Health.ReportFailing(w.Network, w.name, err)
	default:
		w.Health.ReportWatching(w.Network, w.name, how)
	}
}

// describe says how the queue is watched, or fails if the quota makes that too seldom to count.
func (w *watch) describe() (string, error) {
	pace, spent := w.pace()
	how := fmt.Sprint("its queue is read every ", w.interval)
	switch {
	case spent:
		return "", errQuotaSpent
	case pace > max(w.interval, maxPollInterval):
		cause := fmt.Errorf("the Safe service's quota allows one poll in %s, so SAFE_API_KEY would need a larger one",
			pace.Round(time.Minute))
		return "", setupError{cause}
	case pace > w.interval:
		how = fmt.Sprintf("its queue is read every %s, as the Safe service's quota allows", pace.Round(time.Second))
	}
	if w.partial {
		how += "; unsigned proposals are too many for all to be judged"
	}
	return how, nil
}

// reportNoSafe decides whether an address that is no Safe here is a mistake in the config, or only not deployed on this chain.
func (w *watch) reportNoSafe(ctx context.Context, err error) {
	if w.namesChain || !errors.Is(err, errNoCode) {
		w.report(ctx, setupError{fmt.Errorf("%s: %w; its address or its chains may be wrong", w.address, err)})
		return
	}
	w.nowhere = w.isNowhere(ctx)
	if w.nowhere {
		w.report(ctx, setupError{fmt.Errorf("%s is not a Safe on any configured chain; its address may be wrong", w.address)})
	} else if ctx.Err() == nil {
		w.Health.ReportOff(w.Network, w.name, "it is not deployed on this chain")
	}
}
