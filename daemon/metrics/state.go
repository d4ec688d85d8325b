package metrics

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// queueTimeout is how long a scrape waits for NATS.
const queueTimeout = 2 * time.Second

// Sources are read at each scrape. None of them asks a node.
type Sources struct {
	Status func() (api.Status, error)
	Depths func(context.Context) ([]pipeline.Depth, error)
	Ready  func() bool
	// Budgets gives those that the caller may see.
	Budgets func(context.Context) (verdict.Budgets, error)
}

// family describes a metric whose values are kept elsewhere.
type family struct {
	desc      *prometheus.Desc
	valueType prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{desc: describe(name, help, labels), valueType: prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{desc: describe(name, help, labels), valueType: prometheus.CounterValue}
}

func describe(name, help string, labels []string) *prometheus.Desc {
	return prometheus.NewDesc("clearwatch_"+name, help, labels, nil)
}

var (
	buildInfo     = gauge("build_info", "Always 1.", "version")
	ready         = gauge("ready", "1 while /readyz passes.")
	alerts        = counter("alerts_total", "Alerts in the store.")
	paused        = gauge("paused", "1 while a wallet is paused. The wallet all stands for a pause of all.", "wallet")
	queueDepth    = gauge("queue_depth", "Jobs that wait for a stage, or are in it.", "stage", "lane")
	rpcCalls      = counter("rpc_calls_total", "JSON-RPC calls over HTTP, with retries.", "chain", "endpoint")
	rpcErrors     = counter("rpc_errors_total", "Those calls that got no usable answer.", "chain", "endpoint")
	watcherState  = gauge("watcher_state", "1 for the state that a watcher is in.", "chain", "watcher", "state")
	watcherLag    = gauge("watcher_lag_blocks", "How far behind the head a watcher's last step left it.", "chain", "watcher")
	watcherSeen   = gauge("watcher_last_success_timestamp_seconds", "When a watcher last saw, or 0.", "chain", "watcher")
	outboxDepth   = gauge("outbox_depth", "Alerts that a target has yet to pass.", "target", "kind")
	outboxFailing = gauge("outbox_failing", "1 while delivery to a target fails.", "target", "kind")
	outboxRefused = counter("outbox_refused_total", "Alerts that were given up.", "target", "kind")

	buttonsFailing = gauge("buttons_failing", "1 while a chat's presses may not arrive, or its edits fail.", "target", "kind")
)

// stateCollector collects what the guard already knows of itself.
type stateCollector struct {
	metrics *Metrics
	sources Sources
	// scope is that of whoever scrapes. No series may be about a wallet outside of it.
	scope guard.Scope
}

// Describe sends nothing, so that registering reads no source.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(samples chan<- prometheus.Metric) {
	out := scrape(samples)
	out.add(ready, oneIf(c.sources.Ready()))
	c.collectEndpoints(out)
	c.collectQueues(out)
	c.collectStatus(out)
}

func (c stateCollector) collectEndpoints(out scrape) {
	for _, client := range c.metrics.chains {
		for i, usage := range client.Usage() {
			endpoint := strconv.Itoa(i)
			out.add(rpcCalls, float64(usage.Calls), client.Network.Name, endpoint)
			out.add(rpcErrors, float64(usage.Errors), client.Network.Name, endpoint)
		}
	}
}

func (c stateCollector) collectQueues(out scrape) {
	ctx, cancel := context.WithTimeout(context.Background(), queueTimeout)
	defer cancel()
	depths, err := c.sources.Depths(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(queueDepth.desc, err)
	}
	for _, depth := range depths {
		out.add(queueDepth, float64(depth.Jobs), depth.Stage, depth.Lane)
	}
}

func (c stateCollector) collectStatus(out scrape) {
	status, err := c.sources.Status()
	if err != nil {
		out <- prometheus.NewInvalidMetric(buildInfo.desc, err)
		return
	}
	status = status.Within(c.scope)
	out.add(buildInfo, 1, status.Version)
	out.add(alerts, float64(status.Alerts))
	collectPauses(out, status)
	for _, watcher := range status.Watchers {
		c.collectWatcher(out, watcher)
	}
	for _, target := range status.Notify {
		out.add(outboxDepth, float64(target.Behind), target.Key, string(target.Kind))
		out.add(outboxFailing, oneIf(target.Error != ""), target.Key, string(target.Kind))
		out.add(outboxRefused, float64(target.Refused), target.Key, string(target.Kind))
		if target.Buttons != nil {
			out.add(buttonsFailing, oneIf(target.Buttons.Error != ""), target.Key, string(target.Kind))
		}
	}
}

func collectPauses(out scrape, status api.Status) {
	// A wallet can have an entry for each of its chains, and a series must not come twice.
	isPaused := map[string]bool{"all": status.Paused.OfAll() != nil}
	for _, party := range status.Wallets {
		isPaused[party.Address.Hex()] = status.Paused.Covers(party.Address)
	}
	for wallet, value := range isPaused {
		out.add(paused, oneIf(value), wallet)
	}
}

func (c stateCollector) collectWatcher(out scrape, watcher watchers.Status) {
	chain := c.metrics.chainName(watcher.ChainID)
	for _, state := range []watchers.State{watchers.Watching, watchers.Failing, watchers.Blind, watchers.Off} {
		out.add(watcherState, oneIf(watcher.State == state), chain, watcher.Name, string(state))
	}
	// A watcher that is off has no lag to alert on.
	if watcher.State == watchers.Off {
		return
	}
	out.add(watcherLag, float64(watcher.Behind), chain, watcher.Name)
	out.add(watcherSeen, float64(max(watcher.SeenAt.Unix(), 0)), chain, watcher.Name)
}

// scrape takes the samples of one scrape.
type scrape chan<- prometheus.Metric

// add never panics, as a collector's goroutine would take the guard down with it.
func (s scrape) add(metric family, value float64, labels ...string) {
	sample, err := prometheus.NewConstMetric(metric.desc, metric.valueType, value, labels...)
	if err != nil {
		sample = prometheus.NewInvalidMetric(metric.desc, err)
	}
	s <- sample
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
