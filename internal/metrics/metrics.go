// Package metrics describes a node to Prometheus. No label names a tenant or an endpoint, since thousands of those
// would make too many series. The one exception is the gauge of failing sources, which has a series only for each
// source that is failing.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const environment = "environment"

// gaugesTimeout bounds a scrape's queries, so that it can still report that the database is down. Prometheus gives up
// after 10 seconds, and would then learn only that the node does not answer. Only tests change it.
var gaugesTimeout = 4 * time.Second

// maxNamedSources keeps a provider's outage from making thousands of series.
const maxNamedSources = 100

// Metrics counts what one node does.
type Metrics struct {
	registry                     *prometheus.Registry
	accepted, attempts, refusals *prometheus.CounterVec
	duration, latency            *prometheus.HistogramVec
}

// New returns metrics whose counters all start at zero, so that their first increase shows as one.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help},
			[]string{environment, label})
		for _, value := range values {
			vector.WithLabelValues(string(webhook.Test), value)
			vector.WithLabelValues(string(webhook.Live), value)
		}
		return vector
	}
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return promauto.With(registry).
			NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{environment})
	}
	var causes []string
	for _, cause := range webhook.RefusalCauses {
		causes = append(causes, string(cause))
	}
	return &Metrics{
		registry: registry,
		accepted: counter("chasqui_events_accepted_total", "Events stored.", "origin", "published", "source"),
		attempts: counter("chasqui_attempts_total", "Attempts recorded.", "result", "succeeded",
			"refused", "no_answer"),
		refusals: counter("chasqui_inbox_refusals_total", "Requests that a source turned away.", "cause", causes...),
		duration: histogram("chasqui_attempt_duration_seconds", "Time that an attempt took.", .005, .025, .1, .25,
			.5, 1, 2.5, 5, 15, 60),
		latency: histogram("chasqui_delivery_latency_seconds",
			"Time from an event's acceptance to its successful delivery.", .005, .025, .1, .5, 1, 5, 40, 180, 900,
			5400, 28800, 129600),
	}
}

// Observe counts a committed event or attempt.
func (m *Metrics) Observe(o store.Observation) {
	env := string(o.Env())
	if o.Kind == store.EventAccepted {
		origin := "published"
		if o.FromSource {
			origin = "source"
		}
		m.accepted.WithLabelValues(env, origin).Inc()
		return
	}
	result := "no_answer"
	if o.Kind == store.AttemptSucceeded {
		result = "succeeded"
		m.latency.WithLabelValues(env).Observe(o.Age.Seconds())
	} else if o.Answered {
		result = "refused"
	}
	m.attempts.WithLabelValues(env, result).Inc()
	m.duration.WithLabelValues(env).Observe(o.Duration.Seconds())
}

// Refused counts a request that a source turned away.
func (m *Metrics) Refused(env webhook.Environment, cause webhook.RefusalCause) {
	m.refusals.WithLabelValues(string(env), string(cause)).Inc()
}

// Handler serves the metrics, with the figures that it reads from the store at each scrape. Call it once.
func (m *Metrics) Handler(s *store.Store) http.Handler {
	m.registry.MustRegister(gauges{s})
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// gauges are the figures that are read from the database at each scrape, so every node of a cluster reports the same.
type gauges struct{ store *store.Store }

var (
	databaseUp = prometheus.NewDesc("chasqui_database_up",
		"1 if the database answered this scrape, and this node can write to it.", nil, nil)
	backlog     = gauge("chasqui_backlog_deliveries", "Deliveries that are waiting, over all nodes.")
	backlogAge  = gauge("chasqui_backlog_oldest_age_seconds", "Age of the oldest event with a waiting delivery.")
	openWatches = gauge("chasqui_open_watches", "Payments that are still being looked up.")
	catchUpAge  = gauge("chasqui_reconciliation_age_seconds",
		"Time since the last complete catch-up of the source that is furthest behind.")
	problems      = gauge("chasqui_problems", "Problems that need a person.", "kind")
	sourceFailing = gauge("chasqui_source_failing", "1 for each source that has a problem; other sources have no series.",
		"tenant", "source")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{environment}, labels...), nil)
}

func (g gauges) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{
		databaseUp, backlog, backlogAge, openWatches, catchUpAge, problems, sourceFailing,
	} {
		descriptions <- description
	}
}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	report := func(description *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), gaugesTimeout)
	defer cancel()
	all, err := g.store.Gauges(ctx)
	if err != nil {
		report(databaseUp, 0)
		return
	}
	if g.store.Ping(ctx) == nil {
		report(databaseUp, 1)
	} else {
		report(databaseUp, 0)
	}
	for _, figures := range all {
		env := string(figures.Env)
		report(backlog, float64(figures.Waiting), env)
		report(backlogAge, figures.OldestAge.Seconds(), env)
		report(openWatches, float64(figures.OpenWatches), env)
		report(catchUpAge, figures.CatchUpAge.Seconds(), env)
		counts, named := map[webhook.ProblemKind]int{}, map[string]bool{}
		for _, p := range figures.Problems {
			counts[p.Kind]++
			if p.SubjectType == webhook.AboutSource && !named[p.SubjectID] && len(named) < maxNamedSources {
				named[p.SubjectID] = true
				report(sourceFailing, 1, env, p.Tenant, p.SubjectID)
			}
		}
		for kind := range webhook.ProblemKinds {
			report(problems, float64(counts[kind]), env, string(kind))
		}
	}
}

// WatchProxy adds a gauge of how long the egress proxy has been unusable. The proxy can be nil. No other figure would
// show such an outage, because a request that never left the node is not counted as an attempt.
func (m *Metrics) WatchProxy(proxy *outbound.Proxy) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "chasqui_egress_proxy_outage_seconds",
		Help: "Time for which this node has found its egress proxy unusable.",
	}, func() float64 { return proxy.Outage().Seconds() }))
}
