package metrics

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/watchers"
)

// queueTime is how long a scrape waits for NATS.
const queueTime = 2 * time.Second

// Sources are read at each scrape. None of them asks a node.
type Sources struct {
	Status func() (api.Status, error)
	Depths func(context.Context) ([]pipeline.Depth, error)
	Ready  func() bool
}

// family describes a metric whose values are kept elsewhere.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("clearwatch_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{gauge(name, help, labels...).desc, prometheus.CounterValue}
}

var (
	buildInfo     = gauge("build_info", "Always 1.", "version")
	ready         = gauge("ready", "1 while /readyz passes.")
	alerts        = counter("alerts_total", "Alerts in the store.")
	queueDepth    = gauge("queue_depth", "Jobs that wait for a stage, or are in it.", "stage", "lane")
	rpcCalls      = counter("rpc_calls_total", "JSON-RPC calls over HTTP, with retries.", "chain", "endpoint")
	rpcErrors     = counter("rpc_errors_total", "Those calls that got no usable answer.", "chain", "endpoint")
	watcherState  = gauge("watcher_state", "1 for the state that a watcher is in.", "chain", "watcher", "state")
	watcherLag    = gauge("watcher_lag_blocks", "How far behind the head a watcher's last step left it.", "chain", "watcher")
	watcherSeen   = gauge("watcher_last_success_timestamp_seconds", "When a watcher last saw, or 0.", "chain", "watcher")
	outboxDepth   = gauge("outbox_depth", "Alerts that a target has yet to pass.", "target", "kind")
	outboxFailing = gauge("outbox_failing", "1 while delivery to a target fails.", "target", "kind")
	outboxRefused = counter("outbox_refused_total", "Alerts that were given up.", "target", "kind")
)

// state collects what the guard already knows of itself.
type state struct {
	*Metrics
	Sources
}

// Describe sends nothing, so that registering reads no source.
func (state) Describe(chan<- *prometheus.Desc) {}

func (s state) Collect(out chan<- prometheus.Metric) {
	to := scrape(out)
	to.add(ready, oneIf(s.Ready()))
	for _, client := range s.chains {
		for i, usage := range client.Usage() {
			to.add(rpcCalls, float64(usage.Calls), client.Network.Name, strconv.Itoa(i))
			to.add(rpcErrors, float64(usage.Errors), client.Network.Name, strconv.Itoa(i))
		}
	}
	s.collectQueues(to)
	s.collectStatus(to)
}

func (s state) collectQueues(to scrape) {
	ctx, cancel := context.WithTimeout(context.Background(), queueTime)
	defer cancel()
	depths, err := s.Depths(ctx)
	if err != nil {
		to <- prometheus.NewInvalidMetric(queueDepth.desc, err)
	}
	for _, depth := range depths {
		to.add(queueDepth, float64(depth.Jobs), depth.Stage, depth.Lane)
	}
}

func (s state) collectStatus(to scrape) {
	status, err := s.Status()
	if err != nil {
		to <- prometheus.NewInvalidMetric(buildInfo.desc, err)
		return
	}
	to.add(buildInfo, 1, status.Version)
	to.add(alerts, float64(status.Alerts))
	for _, w := range status.Watchers {
		chain := s.chainName(w.ChainID)
		for _, state := range []watchers.State{watchers.Watching, watchers.Failing, watchers.Blind, watchers.Off} {
			to.add(watcherState, oneIf(w.State == state), chain, w.Name, string(state))
		}
		if w.State != watchers.Off { // which has no lag to alert on
			to.add(watcherLag, float64(w.Behind), chain, w.Name)
			to.add(watcherSeen, float64(max(w.SeenAt.Unix(), 0)), chain, w.Name)
		}
	}
	for _, target := range status.Notify {
		to.add(outboxDepth, float64(target.Behind), target.Key, string(target.Kind))
		to.add(outboxFailing, oneIf(target.Error != ""), target.Key, string(target.Kind))
		to.add(outboxRefused, float64(target.Refused), target.Key, string(target.Kind))
	}
}

type scrape chan<- prometheus.Metric

// add never panics, as a collector's goroutine would take the guard down with it.
func (to scrape) add(f family, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(f.desc, f.kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(f.desc, err)
	}
	to <- metric
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
