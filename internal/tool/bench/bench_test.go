package bench_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/tool/bench"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestRun(t *testing.T) {
	program := servertest.Build(t, "cmd/chasqui")

	t.Run("beside a database in use", func(t *testing.T) {
		testdb.OnBoth(t, func(t *testing.T, db string) {
			node := servertest.Start(t, db)
			node.Do(http.MethodPost, client.Tenant("real", "events"), `{"type":"a","data":1}`)
			report, err := bench.Run(t.Context(), bench.Options{
				Program: program, DB: db, Events: 201, Publishers: 8, Tenants: 3, Payments: true, Hung: 2,
				Backlog: 41, Watches: 30,
			})
			servertest.Must(t, err)
			expectAllDelivered(t, report, 201)
			if report.HungDeliveries != 41 || report.OpenWatches != 30 {
				t.Errorf("got %d hung deliveries and %d open watches, want 41 and 30", report.HungDeliveries,
					report.OpenWatches)
			}
			if tenants := servertest.Call[webhook.Page[webhook.TenantEntry]](node, http.MethodGet, "/v1/tenants",
				nil); len(tenants.Data) != 1 {
				t.Errorf("the given database now has the tenants %v", tenants.Data)
			}
			expectNoScratch(t, db)
			if encoded, err := json.Marshal(report); err != nil || strings.Contains(string(encoded), db) {
				t.Errorf("the report must encode, without the database's location: %s, %v", encoded, err)
			}
		})
	})

	t.Run("at a rate, on a temporary database", func(t *testing.T) {
		dir := t.TempDir()
		t.Setenv("TMPDIR", dir)
		t.Setenv("CHASQUI_MAX_BODY", "1KiB") // would refuse every publication
		report, err := bench.Run(t.Context(), bench.Options{Program: program, Events: 40, Tenants: 1, Rate: 400})
		servertest.Must(t, err)
		expectAllDelivered(t, report, 40)
		expectNoScratch(t, filepath.Join(dir, "any"))
	})

	t.Run("to HTTPS hosts", func(t *testing.T) { testHTTPS(t, program) })

	t.Run("while retention removes events", func(t *testing.T) { testRetention(t, program) })

	t.Run("with an outbox beside one in use", func(t *testing.T) { testOutbox(t, program) })

	t.Run("interrupted", func(t *testing.T) {
		testdb.OnBoth(t, func(t *testing.T, db string) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			_, err := bench.Run(ctx,
				bench.Options{
					Program: program, DB: db, Events: 100, Tenants: 1, Progress: onStage{"measuring", interrupt},
				})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want an interruption", err)
			}
			expectNoScratch(t, db)
		})
	})

	t.Run("a server that cannot start says why", func(t *testing.T) {
		t.Setenv("CHASQUI_MASTER_KEY", "short")
		if _, err := bench.Run(t.Context(), bench.Options{Program: program}); err == nil ||
			!strings.Contains(err.Error(), "CHASQUI_MASTER_KEY") {
			t.Errorf("got %v", err)
		}
	})
}

func testHTTPS(t *testing.T, program string) {
	if runtime.GOOS != "linux" {
		t.Skip("the servers trust the hosts through SSL_CERT_FILE")
	}
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, hangUp := range []bool{false, true} {
		report, err := bench.Run(t.Context(), bench.Options{
			Program: program, Events: 60, Publishers: 4, Tenants: 20,
			HTTPS: true, Delay: webhook.Duration(5 * time.Millisecond), HangUp: hangUp,
		})
		servertest.Must(t, err)
		expectAllDelivered(t, report, 60)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the runs left %v behind: %v", left, err)
	}
}

func testOutbox(t *testing.T, program string) {
	application := servertest.NewApplication(t, testdb.Database(t))
	application.Insert("real", `{"type":"a","data":1}`)
	report, err := bench.Run(t.Context(),
		bench.Options{Program: program, OutboxDB: application.URL, Events: 101, Publishers: 4, Tenants: 3})
	servertest.Must(t, err)
	expectAllDelivered(t, report, 101)
	if o := report.Outbox; o.Delivered != 101 || o.Repeated != 0 ||
		report.OutboxToPublish != o.EventsPerSecond/report.Publish.EventsPerSecond {
		t.Errorf("the outbox's path is %+v, at %v of publishing", o, report.OutboxToPublish)
	}
	if application.Count("error IS NULL") != 1 {
		t.Error("the outbox in use has changed")
	}
	expectNoScratch(t, application.URL)
}

func TestBadOptionsAreNamed(t *testing.T) {
	for flag, options := range map[string]bench.Options{
		"--events": {Events: -1}, "--publishers": {Publishers: 1 << 20}, "--rate": {Rate: -5},
		"--backlog": {Backlog: 10}, "--db": {DB: "mysql://user:secret@127.0.0.1/shop"},
		"--nodes": {Nodes: 2}, "--outbox": {Outbox: true}, "--retention": {Retention: webhook.Duration(webhook.Day)},
		"--publishers: must be at least --nodes": {
			DB: "postgres://user:secret@127.0.0.1/shop", Nodes: 3, Publishers: 2,
		},
	} {
		if _, err := bench.Run(t.Context(), options); err == nil || !strings.HasPrefix(err.Error(), flag) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

type onStage struct {
	name string
	do   func()
}

func (s onStage) Write(line []byte) (int, error) {
	if strings.HasPrefix(string(line), s.name) {
		s.do()
	}
	return len(line), nil
}

func expectAllDelivered(t *testing.T, report bench.Report, events int) {
	t.Helper()
	var text strings.Builder
	servertest.Must(t, report.WriteText(&text))
	for _, path := range []bench.Path{report.Publish, report.Receive} {
		if path.Delivered != events || path.Lost+path.Repeated+path.Refused != 0 || path.EventsPerSecond <= 0 ||
			path.Delivery.P50 <= 0 {
			t.Errorf("want %d events delivered once on each path:\n%s", events, &text)
		}
	}
	if runtime.GOOS == "linux" && !strings.Contains(text.String(), "peak memory was") {
		t.Errorf("no peak memory:\n%s", &text)
	}
}

func expectNoScratch(t *testing.T, db string) {
	t.Helper()
	if !database.IsPostgres(db) {
		files, err := os.ReadDir(filepath.Dir(db))
		servertest.Must(t, err)
		for _, file := range files {
			if file.IsDir() {
				t.Errorf("%s is left behind", file.Name())
			}
		}
		return
	}
	conn, err := pgx.Connect(t.Context(), db)
	servertest.Must(t, err)
	defer conn.Close(t.Context())
	var left int
	servertest.Must(t,
		conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'chasqui_bench%'").Scan(&left))
	if left > 0 {
		t.Errorf("%d schemas are left behind", left)
	}
}

func testRetention(t *testing.T, program string) {
	testdb.OnBoth(t, func(t *testing.T, db string) {
		options := bench.Options{
			Program: program, DB: db, Events: 200, Publishers: 6, Tenants: 3, Rate: 200, Nodes: 1,
			Retention: webhook.Duration(time.Second),
		}
		if database.IsPostgres(db) {
			options.Nodes = 3
		}
		report, err := bench.Run(t.Context(), options)
		servertest.Must(t, err)
		expectAllDelivered(t, report, 200)
		if report.Publish.Removed+report.Receive.Removed == 0 {
			t.Error("no event was removed during the measurement")
		}
		if len(report.AcceptedByNode) != options.Nodes || slices.Contains(report.AcceptedByNode, 0) {
			t.Errorf("the %d nodes accepted %v", options.Nodes, report.AcceptedByNode)
		}
		cpu, ownServer := report.Publish.CPU, os.Getenv("CHASQUI_TEST_POSTGRES") == ""
		if runtime.GOOS == "linux" && ownServer &&
			(report.CPUNote != "" || cpu.Nodes <= 0 || cpu.Postgres > 0 != database.IsPostgres(db)) {
			t.Errorf("the CPU time is %+v. %s", cpu, report.CPUNote)
		}
		expectNoScratch(t, db)
	})
}
