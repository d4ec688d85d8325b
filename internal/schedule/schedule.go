// Package schedule runs a job at the times of a cron schedule.
package schedule

import (
	"context"
	"time"

	"github.com/robfig/cron/v3"
)

// Job is work that is done again and again.
type Job struct {
	Schedule cron.Schedule
	// Last is when it last ran, in this process or an earlier one; zero for never.
	Last time.Time
	// Do returns how soon to run again, if that is sooner than the schedule says; else zero.
	Do func(context.Context) (retry time.Duration)
	// Planned is told the time of the next run, and zero at the end.
	Planned func(next time.Time)
}

// Run blocks until ctx ends. Runs never overlap, and it starts with one if any was missed.
func (j Job) Run(ctx context.Context) {
	defer j.Planned(time.Time{})
	var next time.Time
	if !j.Last.IsZero() {
		// A schedule is read in the zone of the time that it is given, so that time must be local.
		next = j.Schedule.Next(j.Last.Local())
	}
	for {
		if !next.After(time.Now()) {
			j.Planned(j.Schedule.Next(time.Now()).UTC())
			retry := j.Do(ctx)
			next = j.Schedule.Next(time.Now())
			if retry > 0 && retry < time.Until(next) {
				next = time.Now().Add(retry)
			}
		}
		j.Planned(next.UTC())
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		}
	}
}
