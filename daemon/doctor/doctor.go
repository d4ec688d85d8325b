// Package doctor tries a set-up, and says what works and what to do about the rest.
//
// It only reads: it needs no daemon, sends no alert and syncs nothing. Like the
// code whose probes it uses, it names an endpoint by its config key, never by its URL.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/safe"
)

// State is how a check came out.
type State string

// The states of a check.
const (
	OK      State = "ok"
	Off     State = "off"     // not set up, or not to be had
	Warning State = "warning" // the guard works, but less well than it could
	Failed  State = "failed"  // something that the config asks for does not work
)

// Check is one thing that was tried.
type Check struct {
	Group  string `json:"group"` // a chain's name, or a part of the set-up
	Name   string `json:"name"`
	State  State  `json:"state"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Report holds the checks, group by group.
type Report struct {
	Failures int     `json:"failures"`
	Warnings int     `json:"warnings"`
	Checks   []Check `json:"checks"`
}

// Options are what Run examines.
type Options struct {
	Home       home.Home
	Config     *config.Config
	Worker     bool // it only runs stages, for an owner elsewhere
	SafeAPIKey string
	AgentUser  string        // whom the agent runs as; empty if that is not known
	Patience   time.Duration // for each of the two rounds: the endpoints, and what rests on them
}

type exam struct {
	Options
	policy policy.Current
	safes  safe.Prober
}

// Run makes all checks at once.
func Run(ctx context.Context, o Options) (r Report) {
	e := &exam{Options: o, safes: safe.Prober{APIKey: o.SafeAPIKey}}
	e.policy.Store(o.Config.Policy)
	var probes []probe
	for _, network := range o.Config.Chains {
		probes = append(probes, func() []Check { return in(network.Name, e.chain(ctx, network)) })
	}
	probes = append(probes, func() []Check { return in("descriptors", e.descriptors(ctx)) }, func() []Check { return in("nats", e.cluster()) })
	if !o.Worker {
		probes = append(probes, func() []Check { return in("guard", append(e.guard(), e.store(ctx)...)) })
	}
	r.Checks = together(append(probes, func() []Check { return in("secrets", e.secrets()) }))
	for _, check := range r.Checks {
		switch check.State {
		case Failed:
			r.Failures++
		case Warning:
			r.Warnings++
		}
	}
	return r
}

type probe func() []Check

// together runs probes concurrently, and keeps their order.
func together(probes []probe) []Check {
	results := make([][]Check, len(probes))
	var running sync.WaitGroup
	for i, p := range probes {
		running.Go(func() { results[i] = p() })
	}
	running.Wait()
	return slices.Concat(results...)
}

func in(group string, checks []Check) []Check {
	for i := range checks {
		checks[i].Group = group
	}
	return checks
}

// found gives a list, as probes do, of one check.
func found(state State, name, format string, args ...any) []Check {
	return []Check{{Name: name, State: state, Detail: verdict.Clean(fmt.Sprintf(format, args...), 400)}}
}

// trouble is found with the fix, which may be empty where the problem names its own.
func trouble(state State, name string, problem any, fix string) []Check {
	checks := found(state, name, "%v", problem)
	checks[0].Fix = fix
	return checks
}
