package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

type dashboard struct {
	Templating struct {
		List []struct {
			Name    string
			Current struct{ Value string }
		}
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

// expand gives a query's variables the values that they have when the dashboard is opened.
func (d dashboard) expand(query string) string {
	for _, variable := range d.Templating.List {
		query = strings.ReplaceAll(query, "$"+variable.Name, variable.Current.Value)
	}
	return strings.ReplaceAll(query, "$__rate_interval", "1h")
}

type series struct {
	Metric map[string]string
	Value  [2]json.RawMessage // the time and the number
}

type prometheus struct{ url string }

func startPrometheus(t *testing.T, metricsURL string) prometheus {
	folder, address := t.TempDir(), servertest.FreeAddress(t)
	config := write(t, folder, "prometheus.yml", fmt.Sprintf(
		`scrape_configs: [{job_name: chasqui, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]`,
		strings.TrimPrefix(metricsURL, "http://")))
	process := servertest.NewProcess(t, "prometheus", "--config.file", config, "--storage.tsdb.path", folder,
		"--web.listen-address", address)
	process.Start()
	process.Await("http://" + address + "/-/ready")
	return prometheus{"http://" + address}
}

// query evaluates a query at a time in Unix seconds, or now if that is empty.
func (p prometheus) query(t *testing.T, query, at string) []series {
	t.Helper()
	var found struct{ Data struct{ Result []series } }
	got := get(p.url+"/api/v1/query?query="+url.QueryEscape(query)+"&time="+at).expect(t, http.StatusOK)
	servertest.Must(t, json.Unmarshal([]byte(got.body), &found))
	return found.Data.Result
}

func TestEveryQueryOfTheDashboardFindsNumbersInARealScrape(t *testing.T) {
	need(t, "prometheus")
	var d dashboard
	servertest.Must(t, json.Unmarshal([]byte(shipped(t, "grafana.json")), &d))
	if len(d.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	n := servertest.Start(t, migrated.SQLite(t), servertest.NewApplication(t, testdb.Database(t)).Install,
		func(config *server.Config) { config.MetricsListen = "127.0.0.1:0" })
	p := startPrometheus(t, n.MetricsURL)
	t.Parallel() // Other tests run during the seconds before the first scrape.

	// A rate needs a scrape before the work and one after it, and a histogram has no series until its first delivery.
	n.Do(http.MethodPost, shop+"/endpoints", `{"url":"`+servertest.Receive(t, http.StatusOK).URL+`"}`)
	for _, scraped := range []string{"> 0", "> 1"} {
		n.Do(http.MethodPost, shop+"/events", `{"type":"invoice.paid","data":{}}`)
		servertest.Eventually(t, "the delivery is scraped", func() bool {
			return len(p.query(t, "chasqui_delivery_latency_seconds_count "+scraped, "")) > 0
		})
	}
	n.Do(http.MethodPut, "/v1/hold", `{"reason":"to have a problem"}`)
	// A scrape that times out on a starved machine ends every series, so the queries look at one that has succeeded.
	var scrapes []series
	servertest.Eventually(t, "the problem is scraped", func() bool {
		scrapes = p.query(t, "timestamp(chasqui_problems) and chasqui_problems > 0", "")
		return len(scrapes) > 0
	})
	scrapedAt := strings.Trim(string(scrapes[0].Value[1]), `"`)

	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			checkSeries(t, panel.Title, target.LegendFormat, p.query(t, d.expand(target.Expr), scrapedAt))
		}
	}
}

var legendLabel = regexp.MustCompile(`{{(\w+)}}`)

func checkSeries(t *testing.T, title, legend string, found []series) {
	if len(found) == 0 {
		t.Errorf("%s: nothing is found for %s", title, legend)
	}
	for _, s := range found {
		if string(s.Value[1]) == `"NaN"` {
			t.Errorf("%s: %s is not a number", title, legend)
		}
		if label := legendLabel.FindStringSubmatch(legend); label != nil && s.Metric[label[1]] == "" {
			t.Errorf("%s: %v lacks the label of the legend %s", title, s.Metric, legend)
		}
	}
}
