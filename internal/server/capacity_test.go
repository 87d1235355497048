package server_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var (
	capacityDB       = flag.String("capacity.db", "", "a scratch database that BenchmarkCapacity fills and keeps")
	capacityEvents   = flag.Int("capacity.events", 10_000_000, "events that BenchmarkCapacity stores")
	capacityLoad     = flag.Int("capacity.load", 25_000, "events for each of its rates, a multiple of 2500")
	capacityReceiver = flag.String("capacity.receiver", "127.0.0.1:19473", "where its endpoints listen")
)

const (
	merchants = 2000
	// patternSize is one event for each merchant and a fifth for the shop. The fill repeats those.
	patternSize = 2500
	// storedSpan is less than the default retention, so that nothing is removed until a step asks for it.
	storedSpan = 28 * webhook.Day
	publishers = 128
)

// BenchmarkCapacity measures a server on a database with weeks of payments. The database is kept, so that the steps
// after the first two can be repeated alone. Run it with -benchtime 1x, once for each size to compare.
func BenchmarkCapacity(b *testing.B) {
	if *capacityDB == "" {
		b.Skip("give -capacity.db")
	}
	b.Run("seed", seedPattern)
	b.Run("fill", func(b *testing.B) { repeatPattern(b, *capacityDB, (*capacityEvents-smallScale)/patternSize-1) })
	b.Run("pages", timePages)
	b.Run("publishing", func(b *testing.B) { timePublishing(b, randomID) })
	b.Run("rising-ids", func(b *testing.B) { timePublishing(b, risingID) })
	b.Run("removing", func(b *testing.B) {
		_, awaitRemoval := startRemoving(b)
		reportRate(b, awaitRemoval)
	})
	b.Run("steady", func(b *testing.B) {
		traffic := newTraffic(b, randomID)
		n, awaitRemoval := startRemoving(b)
		reportRate(b, func() {
			traffic.publish(n, *capacityLoad)
			awaitRemoval()
		})
	})
}

func timePublishing(b *testing.B, newID func() string) {
	traffic := newTraffic(b, newID)
	n := servertest.Start(b, *capacityDB)
	traffic.publish(n, patternSize) // This loads each tenant's settings.
	reportRate(b, func() { traffic.publish(n, *capacityLoad) })
}

// reportRate times the work on one load. On PostgreSQL it also reports the log that a standby would have to receive.
func reportRate(b *testing.B, work func()) {
	events := float64(*capacityLoad)
	if database.IsPostgres(*capacityDB) {
		before := logWritten(b)
		defer func() { b.ReportMetric((logWritten(b)-before)/events, "WAL-bytes/event") }()
	}
	began := time.Now()
	work()
	b.ReportMetric(events/time.Since(began).Seconds(), "events/s")
}

func logWritten(b *testing.B) (bytes float64) {
	_, err := fmt.Sscan(runSQL(b, *capacityDB, "SELECT pg_current_wal_lsn() - '0/0';"), &bytes)
	servertest.Must(b, err)
	return bytes
}

// seedPattern has a real server write the oldest events: those that the filters look for, and then the pattern.
func seedPattern(b *testing.B) {
	traffic := newTraffic(b, randomID)
	n := servertest.Start(b, *capacityDB, func(config *server.Config) {
		config.Now = func() time.Time { return time.Now().Add(-storedSpan) }
	})
	url := "http://" + *capacityReceiver
	newHistory(n, url).grow(smallScale)
	traffic.post(n, merchants, func(i int) (path, body string) {
		return fmt.Sprint("/v1/tenants/m", i, "/endpoints"), `{"url":"` + url + `"}`
	})
	traffic.publish(n, patternSize)
}

func timePages(b *testing.B) {
	h := &history{Node: servertest.Start(b, *capacityDB)}
	h.signIn()
	for _, path := range pathsAt(time.Now().Add(webhook.Day - storedSpan)) {
		first := h.time(path)
		median, _ := timeInTurn(path, h, h)
		fmt.Printf("first %8.2f ms, median %8.2f ms  %s\n", first.Seconds()*1000, median.Seconds()*1000, path)
	}
}

// startRemoving starts a server whose retention has just passed the oldest events, as many as one load has, and as
// many remembered ids. The function waits until they are gone.
func startRemoving(b *testing.B) (*servertest.Node, func()) {
	var last, next, lastID stamp.Stamp
	_, err := fmt.Sscan(runSQL(b, *capacityDB, fmt.Sprintf(`SELECT seq FROM events
		WHERE seq > COALESCE((SELECT MAX(seq) FROM sweeps), 0) ORDER BY seq LIMIT 2 OFFSET %d;`, *capacityLoad-1)),
		&last, &next)
	servertest.Must(b, err)
	_, err = fmt.Sscan(runSQL(b, *capacityDB,
		fmt.Sprintf("SELECT seq FROM removed_events ORDER BY seq LIMIT 1 OFFSET %d;", *capacityLoad-1)), &lastID)
	servertest.Must(b, err)
	runSQL(b, *capacityDB,
		fmt.Sprintf("UPDATE removed_events SET seq = seq - %d WHERE seq <= %d;", stampsIn(365*webhook.Day), lastID))
	forgotten := lastID - stampsIn(365*webhook.Day)

	n := servertest.Start(b, *capacityDB, func(config *server.Config) {
		config.Retention = time.Since((last + (next-last)/2).Time().Std())
	})
	return n, func() {
		awaitNone(n, `SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM sweeps WHERE seq >= $1) OR EXISTS (SELECT 1 FROM jobs)
			OR (SELECT MIN(seq) FROM removed_events) <= $2`, last, forgotten)
	}
}

// awaitNone waits until a query has no rows.
func awaitNone(n *servertest.Node, query string, args ...any) {
	servertest.Eventually(n.TB, "nothing is left of "+query, func() bool {
		var rows []int
		servertest.Must(n.TB, n.Store.Read(n.TB.Context(), func(r *store.Reader) error {
			return r.Query(database.Collect(&rows), query, args...)
		}))
		return len(rows) == 0
	})
}

// traffic is the publishers and the endpoints. Unlike the tests' own, they check nothing against the API's description,
// which would cost more than the server's work.
type traffic struct {
	client  *http.Client
	newID   func() string
	arrived atomic.Int64
}

func newTraffic(b *testing.B, newID func() string) *traffic {
	t := &traffic{newID: newID, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: publishers}}}
	listener, err := net.Listen("tcp", *capacityReceiver)
	servertest.Must(b, err)
	receiver := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.arrived.Add(1) })}
	go func() { _ = receiver.Serve(listener) }()
	b.Cleanup(func() {
		t.client.CloseIdleConnections()
		servertest.Must(b, receiver.Close())
	})
	return t
}

// publish sends payments' states, one a request, and waits until all have reached their endpoints.
func (t *traffic) publish(n *servertest.Node, count int) {
	want := t.arrived.Load() + int64(count)
	t.post(n, count, func(i int) (path, body string) {
		if path = shop; i%5 != 0 {
			path = fmt.Sprint("/v1/tenants/m", (i-i/5)%merchants)
		}
		return path + "/events", fmt.Sprintf(
			`{"id":"evt_%s","type":"payment","resource":{"type":"payment","id":"pay_%s","snapshot":true},%s}`,
			t.newID(), t.newID(), `"data":{"amount":1250}`)
	})
	servertest.Eventually(n.TB, "all events have arrived", func() bool { return t.arrived.Load() >= want })
}

// randomID begins like the ids of the fill, so that new ids land among those and not on a few pages of their own.
func randomID() string { return fmt.Sprintf("%d%06x", rand.Uint32(), rand.Uint32()>>8) }

// risingID begins with the time, as a UUIDv7 does.
func risingID() string { return fmt.Sprintf("x%x%06x", time.Now().UnixMilli(), rand.Uint32()>>8) }

func (t *traffic) post(n *servertest.Node, count int, request func(i int) (path, body string)) {
	var taken atomic.Int64
	var all sync.WaitGroup
	for range publishers {
		all.Go(func() {
			for i := int(taken.Add(1)); i <= count && !n.TB.Failed(); i = int(taken.Add(1)) {
				path, body := request(i - 1)
				if err := t.postOne(n, path, body); err != nil {
					n.TB.Error(err)
				}
			}
		})
	}
	if all.Wait(); n.TB.Failed() {
		n.TB.FailNow()
	}
}

func (t *traffic) postOne(n *servertest.Node, path, body string) error {
	request, err := http.NewRequest(http.MethodPost, n.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+n.API.Key)
	request.Header.Set("Content-Type", "application/json")
	response, err := t.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s: %s", path, response.Status, text)
	}
	return err
}
