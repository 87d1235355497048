package metrics_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/metrics"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	rulesFile = "../../deploy/alerts.yml"
	docsFile  = "../../docs/reference/metrics.md"
)

func TestMain(m *testing.M) {
	metrics.SetGaugesTimeout(servertest.Patience) // Otherwise a starved database would pass for one that is down.
	testdb.Main(m)
}

// afterTraffic is what busyNode must come to show.
var afterTraffic = map[string]float64{
	`chasqui_events_accepted_total{environment="live",origin="published"}`: 3,
	// the webhook and its payment.reconciled
	`chasqui_events_accepted_total{environment="live",origin="source"}`:     2,
	`chasqui_events_accepted_total{environment="test",origin="published"}`:  0,
	`chasqui_attempts_total{environment="live",result="no_answer"}`:         1,
	`chasqui_attempts_total{environment="live",result="refused"}`:           2,
	`chasqui_attempts_total{environment="live",result="succeeded"}`:         1,
	`chasqui_attempt_duration_seconds_count{environment="live"}`:            4,
	`chasqui_delivery_latency_seconds_count{environment="live"}`:            1,
	`chasqui_inbox_refusals_total{cause="unsigned",environment="live"}`:     1,
	`chasqui_inbox_refusals_total{cause="clock",environment="live"}`:        1,
	`chasqui_inbox_refusals_total{cause="wrong_secret",environment="live"}`: 0,
	`chasqui_backlog_deliveries{environment="live"}`:                        2,
	`chasqui_backlog_deliveries{environment="test"}`:                        0,
	`chasqui_open_watches{environment="live"}`:                              1,
	`chasqui_database_up`: 1,
}

// busyNode returns a node that has sent, received and reconciled, and a way to move its clock ahead.
func busyNode(t *testing.T, db string, options ...func(*server.Config)) (*servertest.Node, *atomic.Int64) {
	ahead := new(atomic.Int64)
	n := servertest.Start(t, db, func(c *server.Config) {
		c.MetricsListen, c.Schedule = "127.0.0.1:0", servertest.Quick
		c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
		for _, option := range options {
			option(c)
		}
	})
	var requests atomic.Int64
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2, 3:
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(shop.Close)
	n.Do(http.MethodPost, client.Tenant("flaky", "endpoints"), fmt.Sprintf(`{"url":%q}`, shop.URL))
	n.Do(http.MethodPost, client.Tenant("asleep", "endpoints"), fmt.Sprintf(`{"url":%q,"status":"paused"}`, shop.URL))
	for _, event := range [][2]string{{"flaky", "a"}, {"flaky", "a"}, {"asleep", "a"}, {"asleep", "b"}} {
		n.Do(http.MethodPost, client.Tenant(event[0], "events"),
			fmt.Sprintf(`{"id":%q,"type":"paid","data":1}`, event[1]))
	}
	receive(t, n)

	var differences []string
	t.Cleanup(func() { t.Log(strings.Join(differences, "\n")) })
	servertest.Eventually(t, "the metrics show the traffic", func() bool {
		text := scrape(t, n.MetricsURL)
		differences = nil
		for series, want := range afterTraffic {
			if got := value(text, series); got != want {
				differences = append(differences, fmt.Sprintf("%s is %v, want %v", series, got, want))
			}
		}
		return differences == nil
	})
	return n, ahead
}

// receive sends a pending payment's webhook twice, then too late, then unsigned.
func receive(t *testing.T, n *servertest.Node) {
	stripe := providertest.Stripe(providertest.Options{})
	api := httptest.NewServer(stripe)
	t.Cleanup(api.Close)
	settings := webhook.SourceChange{SourceSettings: stripe.Settings(api.URL), Secret: providertest.Secret}
	settings.Reconcile.Every = webhook.Duration(webhook.Day)
	source := servertest.Call[webhook.Source](n, http.MethodPost, client.Tenant("inbox", "sources"), settings)

	notification := stripe.Create(100)
	for _, age := range []time.Duration{time.Hour, 0, 0} {
		request, err := notification.Request(t.Context(), n.URL+source.Path, time.Now().Add(-age))
		servertest.Must(t, err)
		response, err := n.API.HTTP.Do(request)
		servertest.Must(t, err)
		servertest.Must(t, response.Body.Close())
	}
	n.Refused(http.StatusUnauthorized, http.MethodPost, source.Path, `{}`)

	// A catch-up that ended after a test had moved the clock would count as a recent one.
	servertest.Eventually(t, "the first catch-up has run", func() bool {
		return servertest.Call[webhook.Source](n, http.MethodGet, client.Tenant("inbox", "sources", source.ID),
			nil).Reconciliation.LastRunAt != nil
	})
}

func TestValuesFollowTraffic(t *testing.T) {
	testdb.OnBoth(t, func(t *testing.T, db string) {
		n, ahead := busyNode(t, db)
		ahead.Store(int64(time.Hour))
		text := scrape(t, n.MetricsURL)
		for _, name := range []string{"chasqui_backlog_oldest_age_seconds", "chasqui_reconciliation_age_seconds"} {
			live, test := value(text, name+`{environment="live"}`), value(text, name+`{environment="test"}`)
			if live < 3599 || live > 2*3600 || test != 0 {
				t.Errorf("an hour later %s is %v in live and %v in test", name, live, test)
			}
		}
		if named := regexp.MustCompile(`flaky|asleep|"inbox"|ep_\w{20}|src_`).FindString(text); named != "" {
			t.Errorf("a label holds %q", named)
		}
	})
}

const failingSeries = `chasqui_source_failing{environment="live",source="cards",tenant="acme"}`

// failSource adds a source whose token is refused, and lets time pass until the metrics name it.
func failSource(t *testing.T, n *servertest.Node, ahead *atomic.Int64) *providertest.Mock {
	stripe := providertest.Stripe(providertest.Options{})
	stripe.SetFaults(func(*http.Request) providertest.Fault { return providertest.Unauthorized })
	api := httptest.NewServer(stripe)
	t.Cleanup(api.Close)
	n.Do(http.MethodPost, client.Tenant("acme", "sources"),
		webhook.NewSource{ID: "cards", SourceChange: webhook.SourceChange{SourceSettings: stripe.Settings(api.URL)}})
	servertest.Eventually(t, "a request has failed", func() bool {
		return servertest.Call[webhook.Source](n, http.MethodGet, client.Tenant("acme", "sources", "cards"),
			nil).Health.FailingSince != nil
	})
	awaitValue(t, n, ahead, failingSeries, 1)
	return stripe
}

// awaitValue moves the clock an hour ahead, and waits for a series to have a value.
func awaitValue(t *testing.T, n *servertest.Node, ahead *atomic.Int64, series string, want float64) {
	t.Helper()
	ahead.Add(int64(time.Hour))
	servertest.Eventually(t, fmt.Sprint(series, " is ", want), func() bool {
		servertest.Must(t, n.RunChores(t.Context()))
		return value(scrape(t, n.MetricsURL), series) == want
	})
}

func TestOnlyAFailingSourceIsNamed(t *testing.T) {
	testdb.OnBoth(t, func(t *testing.T, db string) {
		n, ahead := busyNode(t, db)
		stripe := failSource(t, n, ahead)
		if count := strings.Count(scrape(t, n.MetricsURL), "\nchasqui_source_failing{"); count != 1 {
			t.Errorf("%d sources are named, and only one of the two is failing", count)
		}
		stripe.SetFaults(nil)
		awaitValue(t, n, ahead, failingSeries, -1)
	})
}

func TestLostDatabaseStillScrapes(t *testing.T) {
	s, err := store.Open(t.Context(), testdb.Engines[0].New(t), store.Options{})
	servertest.Must(t, err)
	node := httptest.NewServer(metrics.New().Handler(s))
	defer node.Close()
	servertest.Must(t, s.Close())
	if text := scrape(t, node.URL); value(text, "chasqui_database_up") != 0 ||
		strings.Contains(text, "chasqui_backlog") {
		t.Errorf("want the database down, and no backlog that would pass for empty:\n%s", text)
	}
}

func TestSilentDatabasesAreReportedBeforePrometheusGivesUp(t *testing.T) {
	metrics.SetGaugesTimeout(metrics.GaugesTimeout)
	t.Cleanup(func() { metrics.SetGaugesTimeout(servertest.Patience) })
	cluster, err := testdb.NewCluster("fsync=off")
	testdb.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	servertest.NewApplication(t, cluster.URL)
	link := testdb.NewLink(t, cluster)
	url := testdb.URL(link.Address)
	n := servertest.Start(t, url, func(c *server.Config) { c.MetricsListen, c.Outbox = "127.0.0.1:0", url })
	awaitValue(t, n, new(atomic.Int64), "chasqui_outbox_up", 1)
	link.Silence()
	defer link.Resume()
	const scrapeTimeout = 10 * time.Second // This is Prometheus's default.
	if text := scrapeWithin(t, n.MetricsURL, scrapeTimeout); value(text, "chasqui_database_up") != 0 ||
		value(text, "chasqui_outbox_up") != 0 {
		t.Errorf("want both databases down:\n%s", text)
	}
}

func nodeWithEveryMetric(t *testing.T) *servertest.Node {
	application := servertest.NewApplication(t, testdb.Database(t))
	n, ahead := busyNode(t, testdb.Engines[0].New(t), application.Install)
	failSource(t, n, ahead)
	awaitValue(t, n, ahead, "chasqui_outbox_up", 1)
	return n
}

func TestOutboxShowsItsDepthAndAge(t *testing.T) {
	application := servertest.NewApplication(t, testdb.Database(t))
	// Another node seems to be the reader for as long as this row is locked, so the rows stay.
	application.Begin("INSERT INTO chasqui_outbox_reader (node, until) VALUES (1, now())")
	application.Exec(`INSERT INTO chasqui_outbox (environment, tenant, event, error, created_at) VALUES
		('live', 'a', '', NULL, now() - interval '1 hour'), ('live', 'b', '', NULL, now()), ('production', 'a', '', 'bad', '-infinity')`)
	n := servertest.Start(t, testdb.Engines[0].New(t), application.Install, func(c *server.Config) {
		c.MetricsListen = "127.0.0.1:0"
	})
	var text string
	servertest.Eventually(t, "the outbox is counted", func() bool {
		text = scrape(t, n.MetricsURL)
		return strings.Contains(text, "chasqui_outbox_waiting_rows")
	})
	of := func(name, env string) float64 { return value(text, "chasqui_outbox_"+name+`{environment="`+env+`"}`) }
	if age := of("oldest_age_seconds", "live"); age < 3600 || age > 7200 || of("waiting_rows", "live") != 2 ||
		of("refused_rows", "live") != 1 ||
		of("waiting_rows", "test") != 0 || of("oldest_age_seconds", "test") != 0 {
		t.Errorf("got %q", regexp.MustCompile(`(?m)^chasqui_outbox.*`).FindAllString(text, -1))
	}
}

func TestRulesAndDocsMatchAScrape(t *testing.T) {
	n := nodeWithEveryMetric(t)
	text, rules, docs := scrape(t, n.MetricsURL), read(t, rulesFile), read(t, docsFile)

	selector := regexp.MustCompile(`(chasqui_\w+)(?:\{(.*?)\})?`)
	for _, use := range selector.FindAllStringSubmatch(rules+docs, -1) {
		name := use[1]
		if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(text) {
			t.Errorf("there is no metric %s", name)
		}
		for _, label := range regexp.MustCompile(`(?:exported_)?(\w+)!?=("\w+")`).FindAllStringSubmatch(use[2], -1) {
			if !regexp.MustCompile(name + `\{.*\b` + label[1] + "=" + label[2]).MatchString(text) {
				t.Errorf("%s has no series with %s=%s", name, label[1], label[2])
			}
		}
	}
	for _, defined := range regexp.MustCompile(`# TYPE (chasqui_\w+)|alert: (\w+)`).
		FindAllStringSubmatch(text+rules, -1) {
		if name := defined[1] + defined[2]; !strings.Contains(docs, "`"+name+"`") {
			t.Errorf("%s does not describe %s", docsFile, name)
		}
	}
}

func TestPromtool(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		testdb.Skip(t, "promtool is not installed")
	}
	promtool := func(input string, args ...string) {
		command := exec.CommandContext(t.Context(), "promtool", args...)
		command.Stdin = strings.NewReader(input)
		if out, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
		}
	}
	n := nodeWithEveryMetric(t)
	promtool(scrape(t, n.MetricsURL), "check", "metrics")
	promtool("", "check", "rules", rulesFile)
	promtool("", "test", "rules", "../../deploy/alerts_test.yml")
}

func scrape(t *testing.T, url string) string {
	t.Helper()
	return scrapeWithin(t, url, servertest.Patience)
}

func scrapeWithin(t *testing.T, url string, limit time.Duration) string {
	t.Helper()
	prometheus := http.Client{Timeout: limit}
	response, err := prometheus.Get(url + "/metrics")
	servertest.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("scrape: %s, %v\n%s", response.Status, err, text)
	}
	return string(text)
}

// value returns a series' value in a scrape, or -1 if it is absent.
func value(scrape, series string) float64 {
	_, rest, _ := strings.Cut(scrape, "\n"+series+" ")
	line, _, _ := strings.Cut(rest, "\n")
	number, err := strconv.ParseFloat(line, 64)
	if err != nil {
		return -1
	}
	return number
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	servertest.Must(t, err)
	return string(text)
}
