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

const (
	// OK means that it works.
	OK State = "ok"
	// Off means that it is not set up, or is not to be had.
	Off State = "off"
	// Warning means that the guard works, but less well than it could.
	Warning State = "warning"
	// Failed means that something that the config asks for does not work.
	Failed State = "failed"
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
	SafeAPIKey string
	// Worker is set for a process that only runs stages, for an owner elsewhere.
	Worker bool
	// AgentUser is whom the agent runs as. It is empty if that is not known.
	AgentUser string
	// Signer is the URL of clearwatch-signer. It is empty if none is to be checked.
	Signer string
	// Timeout is the timeout of each of the two rounds: first the endpoints, and then what rests on them.
	Timeout time.Duration
}

// checker holds what the checks of one run share.
type checker struct {
	Options
	policy policy.Current
	safes  safe.Prober
}

// Run makes all checks at once.
func Run(ctx context.Context, options Options) Report {
	c := &checker{Options: options, safes: safe.Prober{APIKey: options.SafeAPIKey}}
	c.policy.Store(options.Config.Policy)

	report := Report{Checks: runAll(c.probes(ctx))}
	for _, check := range report.Checks {
		switch check.State {
		case Failed:
			report.Failures++
		case Warning:
			report.Warnings++
		}
	}
	return report
}

// probe makes one or more checks.
type probe func() []Check

// probes returns a probe for each group, in the order of the report.
func (c *checker) probes(ctx context.Context) []probe {
	var probes []probe
	addGroup := func(group string, run probe) {
		probes = append(probes, func() []Check { return inGroup(group, run()) })
	}
	for _, network := range c.Config.Chains {
		addGroup(network.Name, func() []Check { return c.checkChain(ctx, network) })
	}
	addGroup("descriptors", func() []Check { return c.checkDescriptors(ctx) })
	addGroup("nats", c.checkCluster)
	if !c.Worker {
		addGroup("guard", func() []Check { return c.checkGuard(ctx) })
	}
	addGroup("secrets", c.checkSecrets)
	addGroup("signer", func() []Check { return c.checkSigner(ctx) })
	return probes
}

// runAll runs probes concurrently, and keeps their order.
func runAll(probes []probe) []Check {
	results := make([][]Check, len(probes))
	var running sync.WaitGroup
	for i, run := range probes {
		running.Go(func() { results[i] = run() })
	}
	running.Wait()
	return slices.Concat(results...)
}

func inGroup(group string, checks []Check) []Check {
	for i := range checks {
		checks[i].Group = group
	}
	return checks
}

// result returns one check, in a list because that is what probes return.
func result(state State, name, format string, args ...any) []Check {
	detail := verdict.Clean(fmt.Sprintf(format, args...), 400)
	return []Check{{Name: name, State: state, Detail: detail}}
}

// problem is a result with a fix. The fix may be empty where the detail names its own.
func problem(state State, name, detail, fix string) []Check {
	checks := result(state, name, "%s", detail)
	checks[0].Fix = fix
	return checks
}
