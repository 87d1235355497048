package outbox_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/outbox"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const insert = "INSERT INTO chasqui_outbox (environment, tenant, event) "

func newApplication(t *testing.T) *servertest.Application {
	return servertest.NewApplication(t, testdb.Database(t))
}

func sqlite(t *testing.T) string { return testdb.Engines[0].New(t) }

func event(data any) string { return fmt.Sprintf(`{"type":"a.b","data":%v}`, data) }

// feed returns the shop's events in the order of their acceptance.
func feed(n *servertest.Node) (events []webhook.Envelope) {
	n.TB.Helper()
	for page := (webhook.Feed{More: true}); page.More; {
		page = servertest.Call[webhook.Feed](n, http.MethodGet,
			client.Tenant("shop", "feed")+"?limit=1000&after="+page.Next, nil)
		for _, body := range page.Data {
			var e webhook.Envelope
			servertest.Must(n.TB, json.Unmarshal(body, &e))
			events = append(events, e)
		}
	}
	return events
}

func wantData(n *servertest.Node, want ...string) {
	n.TB.Helper()
	var got []string
	for _, e := range feed(n) {
		got = append(got, string(e.Data))
	}
	if !slices.Equal(got, want) {
		n.TB.Errorf("got the events %.40q, want %.40q", got, want)
	}
}

func TestLateCommitIsNotSkippedAndBytesAreKept(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, db string) {
		application, receiver := newApplication(t), servertest.Receive(t, http.StatusOK)
		n := servertest.Start(t, db, application.Install)
		n.Do(http.MethodPost, client.Tenant("shop", "endpoints"), `{"url":"`+receiver.URL+`"}`)
		late := application.Begin(`INSERT INTO chasqui_outbox (environment, tenant, event, id, created_at)
			VALUES ('live', 'shop', '` + event(2) +
			`', '00000000-0000-0000-0000-0000000000ab', '2020-01-02 03:04:05Z')`)
		servertest.Must(t, application.Begin(insert+"VALUES ('live', 'shop', '"+event(0)+"')").Rollback(t.Context()))

		const data = `{"z": 1.50,"a":"ñ\u0000", "z":2}`
		application.Insert("shop", event(data))
		if body := receiver.Next().Body; !bytes.Contains(body, []byte(data)) {
			t.Errorf("got %s", body)
		}
		servertest.Must(t, late.Commit(t.Context()))
		if got := receiver.Next(); got.ID != "evt_000000000000000000000000000000ab" ||
			!bytes.Contains(got.Body, []byte("2020-01-02T03:04:05.000Z")) {
			t.Errorf("got %s", got.Body)
		}
		application.AwaitRead()
		if left := application.Count("true"); left != 0 || len(feed(n)) != 2 {
			t.Errorf("%d rows are left, and the feed has %v", left, feed(n))
		}
	})
}

func TestBadRowsStayWithTheirCauseAndHoldNothingUp(t *testing.T) {
	t.Parallel()
	application := newApplication(t)
	application.Insert("shop", `{"id":"taken","type":"a","data":0}`)
	want := []string{"0"}
	rows := []struct{ env, tenant, event, cause string }{
		{"production", "shop", event(1), "environment: must be test or live"},
		{"live", "a shop", event(1), "tenant: must be"},
		{"live", strings.Repeat("x", 1<<20), event(1), "tenant: must be"},
		{"live", "shop", "", "JSON"},
		{"live", "shop", `{"type":`, "JSON"},
		{"live", "shop", `{"type":"chasqui.test","data":1}`, "type: "},
		{"live", "shop", `{"type":"a","data":1,"da\u0000ta":1}`, "is not a field"},
		{
			"live", "shop",
			`{"type":"a","data":1,"to":{"endpoint_id":"main","url":"` + servertest.Receive(t, http.StatusOK).URL +
				`"}}`, "to.url: ",
		},
		{"live", "shop", `{"type":"a","data":1,"to":{"endpoint_id":"absent"}}`, "absent"},
		{"live", "shop", `{"id":"taken","type":"a","data":1}`, "id: taken was published"},
		{"live", "shop", event(`"` + strings.Repeat("x", 2<<20) + `"`), "--max-body"},
	}
	for i, r := range rows {
		application.Exec(insert+"VALUES ($1, $2, $3)", r.env, r.tenant, r.event)
		application.Insert("shop", event(i+10))
		want = append(want, fmt.Sprint(i+10))
	}
	large := `"` + strings.Repeat("x", 900<<10) + `"`
	application.Insert("shop", event(large), event(99))
	want = append(want, large, "99")

	n := servertest.Start(t, sqlite(t), application.Install, func(c *server.Config) { c.MaxBody = 1 << 20 })
	application.AwaitRead()
	wantData(n, want...)
	left, _ := application.Pool.Query(t.Context(), "SELECT error FROM chasqui_outbox ORDER BY seq")
	causes, err := pgx.CollectRows(left, pgx.RowTo[string])
	if err != nil || len(causes) != len(rows) {
		t.Fatalf("the table holds %q, %v", causes, err)
	}
	for i, cause := range causes {
		if !strings.Contains(cause, rows[i].cause) {
			t.Errorf("row %d has the error %q, want %q in it", i, cause, rows[i].cause)
		}
	}

	application.Exec("UPDATE chasqui_outbox SET environment = 'live', error = NULL WHERE environment = 'production'")
	application.AwaitRead()
	wantData(n, append(want, "1")...)
}

func TestCauseThatTheDatabaseCannotSpellHoldsNothingUp(t *testing.T) {
	t.Parallel()
	application := newEncodedApplication(t, "LATIN1")
	application.Insert("shop", `{"type":"a","data":1,"\u20ac":1}`, event(`"ñ"`))
	n := servertest.Start(t, sqlite(t), application.Install)
	application.AwaitRead()
	wantData(n, `"ñ"`)
	if application.Count(`starts_with(error, '\u20ac: is not a field')`) != 1 {
		t.Error("the bad row does not have its cause")
	}
}

func TestRestoredRowsAreDuplicatesAndRepeatedSerialsAreNot(t *testing.T) {
	t.Parallel()
	application := newApplication(t)
	application.Insert("shop", event(1), event(1))
	application.Exec("CREATE TABLE backup AS SELECT id, environment, tenant, event FROM chasqui_outbox")
	n := servertest.Start(t, sqlite(t), application.Install)
	application.AwaitRead()
	application.Exec(`ALTER TABLE chasqui_outbox ALTER seq RESTART;` + insert + `VALUES ('live', 'shop', '` +
		event(2) + `');
		INSERT INTO chasqui_outbox (id, environment, tenant, event) SELECT * FROM backup`)
	application.AwaitRead()
	wantData(n, "1", "1", "2")
}

func TestOrderIsKeptWhileNodesComeAndGo(t *testing.T) {
	t.Parallel()
	application, db := newApplication(t), testdb.Database(t)
	// The trigger gives every node the lease, so all read at once, as a node does that was frozen while it read.
	application.Exec(
		`CREATE FUNCTION vacate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM chasqui_outbox_reader; RETURN NULL; END';
		CREATE TRIGGER vacate AFTER INSERT ON chasqui_outbox_reader EXECUTE FUNCTION vacate()`)
	var nodes []*servertest.Node
	for range 3 {
		nodes = append(nodes, servertest.Start(t, db, application.Install))
	}
	var want []string
	for i := range 150 {
		application.Insert("shop", event(2*i), event(2*i+1))
		if want = append(want, fmt.Sprint(2*i), fmt.Sprint(2*i+1)); i == 100 {
			servertest.Must(t, nodes[0].Stop())
		}
	}
	application.AwaitRead()
	wantData(nodes[1], want...)
}

func TestServesWhileTheApplicationsDatabaseIsAway(t *testing.T) {
	t.Parallel()
	cluster, err := testdb.NewCluster("fsync=off")
	testdb.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	application := servertest.NewApplication(t, cluster.URL)
	application.Insert("shop", event(2))
	servertest.Must(t, cluster.Crash())

	log := &servertest.Output{}
	n := servertest.Start(t, sqlite(t), func(c *server.Config) {
		c.Outbox, c.Log = strings.Replace(cluster.URL, "@", ":hunter22@", 1), slog.New(slog.NewTextHandler(log, nil))
	})
	n.Do(http.MethodGet, "/readyz", nil)
	n.Do(http.MethodPost, client.Tenant("shop", "events"), event(1))
	servertest.Eventually(t, "the log tells of the outage", func() bool { return log.Has("the outbox cannot be read") })

	servertest.Must(t, cluster.Start())
	application.Pool.Reset()
	application.AwaitRead()
	wantData(n, "1", "2")
	if log.Has("hunter22") || log.Has("postgres://") {
		t.Error("the log has the URL or its password")
	}
}

func TestLogSaysHowToCreateTheTables(t *testing.T) {
	t.Parallel()
	_, log := startLogging(t, testdb.Database(t))
	servertest.Eventually(t, "the log names the command", func() bool { return log.Has("chasqui outbox schema") })
}

func TestBadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{
		"host=127.0.0.1 password=hunter22", "mysql://app:hunter22@127.0.0.1/app",
		"postgres://app:1/hunter22@127.0.0.1/app", "postgres://app:hunter22%@127.0.0.1/app",
		"postgres://app:hunter22@127.0.0.1/app?sslmode=perhaps",
	} {
		if err := outbox.CheckURL(url); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
