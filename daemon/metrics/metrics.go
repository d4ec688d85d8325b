// Package metrics tells Prometheus what a guard does.
//
// Each guard has a registry of its own. Every label comes from the config or from
// a fixed list, so no request can add a series, and none holds a URL. Only verdicts
// and stages are counted as they happen: the rest is read at a scrape.
package metrics

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Metrics counts one guard's work.
type Metrics struct {
	chains        chain.Clients
	verdicts      *prometheus.CounterVec
	stageTimes    *prometheus.HistogramVec
	stageFailures *prometheus.CounterVec
}

// New starts every series at zero, since a rate misses the first event of one that appears later.
func New(chains chain.Clients) *Metrics {
	verdicts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "clearwatch_verdicts_total",
		Help: "Verdicts that were signed and stored.",
	}, []string{"chain", "source", "decision"})
	stageTimes := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "clearwatch_stage_duration_seconds",
		Help:    "How long a stage worked on a job.",
		Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15},
	}, []string{"stage"})
	stageFailures := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "clearwatch_stage_failures_total",
		Help: "Jobs that a stage could not finish.",
	}, []string{"stage"})

	for _, stage := range job.Stages {
		stageTimes.WithLabelValues(stage)
		stageFailures.WithLabelValues(stage)
	}
	for _, client := range chains {
		for _, source := range verdict.Sources {
			for _, decision := range verdict.Decisions {
				verdicts.WithLabelValues(client.Network.Name, string(source), string(decision))
			}
		}
	}
	return &Metrics{chains: chains, verdicts: verdicts, stageTimes: stageTimes, stageFailures: stageFailures}
}

// Verdict counts a new verdict.
func (m *Metrics) Verdict(v *verdict.Verdict) {
	m.verdicts.WithLabelValues(m.chainName(v.ChainID), string(v.Source), string(v.Decision)).Inc()
}

// Stage counts one run of a stage.
func (m *Metrics) Stage(stage string, took time.Duration, err error) {
	m.stageTimes.WithLabelValues(stage).Observe(took.Seconds())
	if err != nil {
		m.stageFailures.WithLabelValues(stage).Inc()
	}
}

func (m *Metrics) chainName(id uint64) string {
	if client, ok := m.chains[id]; ok {
		return client.Network.Name
	}
	return "none"
}

// Handler serves the metrics. A source that fails is logged, and hides none of the others.
func (m *Metrics) Handler(sources Sources, log *slog.Logger) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		m.verdicts,
		m.stageTimes,
		m.stageFailures,
		stateCollector{metrics: m, sources: sources},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	options := promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shown := registry
		if scope := guard.ScopeOf(r.Context()); scope.IsLimited() {
			// The counters are over all wallets, so an agent that has only some gets the state alone.
			shown = prometheus.NewRegistry()
			shown.MustRegister(stateCollector{metrics: m, sources: sources, scope: scope})
		}
		promhttp.HandlerFor(prometheus.Gatherers{shown, m.budgetsFor(r.Context(), sources)}, options).ServeHTTP(w, r)
	})
}
