package sign

import (
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// raiseAlert tells the operator what is news in a verdict.
func raiseAlert(tx store.Tx, in rules.Input, v *verdict.Verdict) error {
	isNewInQueue, err := opensQueueEntry(tx, v)
	if err != nil {
		return err
	}
	if isNewInQueue {
		// The operator has no message to act on, since an earlier verdict with the same findings has lapsed or was stopped by a pause.
		in.Previous = nil
	}
	news, isNews := rules.News(in, v.Findings)
	// Whoever starts a recheck raises the alert about its cause.
	if !isNews || v.DryRun || v.Source == verdict.Recheck {
		return nil
	}

	// One event is one alert, so a transaction is reported once, whether it is seen pending or mined.
	event := v.ID
	if in.IsOut() {
		event = fmt.Sprint(v.ChainID, v.Wallet, v.Digest, news.Code)
	}
	token, isRepeatable := rules.MerelyLoggedBy(in.Facts)
	if isRepeatable {
		event = fmt.Sprint("logged ", v.ChainID, v.Wallet, token, v.CreatedAt.UTC().Format(time.DateOnly))
	}
	severity := verdict.Warning
	if slices.ContainsFunc(v.Findings, rules.IsCritical) {
		severity = verdict.Critical
	}

	alert := alertOn(event, severity, in, v, news)
	if isRepeatable {
		return tx.CountAlert(alert, uint64(in.Mined().Block.Number), 1)
	}
	return tx.AddAlert(alert)
}

// opensQueueEntry reports whether a new verdict is a review of a request that was not waiting until now.
func opensQueueEntry(tx store.Tx, v *verdict.Verdict) (bool, error) {
	if !v.AsksOperator() {
		return false, nil
	}
	status, err := tx.Status(v.ID, v.CreatedAt)
	return status.Queue != nil && status.Queue.FirstAt.Equal(v.CreatedAt), err
}

func alertOn(event string, severity verdict.AlertSeverity, in rules.Input, v *verdict.Verdict, news verdict.Finding) verdict.Alert {
	alert := verdict.NewAlert(event, verdict.AlertCode(news.Code), severity, v.ChainID, alertMessage(in, v, news))
	alert.Remedy = news.Remedy.Words()
	alert.CreatedAt = in.Now
	alert.Wallet = v.Wallet
	alert.VerdictID = v.ID
	alert.Agent = v.Agent
	alert.Stopped = v.IsStop()
	return alert
}

// alertMessage adds the worst other finding if the request has been sent, since the news may only say that it was.
func alertMessage(in rules.Input, v *verdict.Verdict, news verdict.Finding) string {
	message := fmt.Sprintf("%s: %s. %s", v.Decision, v.Summary, news.Message)
	isOtherReject := func(finding verdict.Finding) bool {
		return finding != news && finding.Severity == verdict.SeverityReject
	}
	if i := slices.IndexFunc(v.Findings, isOtherReject); i >= 0 && in.Sent != nil {
		message += " " + v.Findings[i].Message
	}
	return message
}
