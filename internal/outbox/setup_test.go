package outbox_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/outbox"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

// startLogging starts a server that reads an outbox, and returns it with its log.
func startLogging(t *testing.T, url string) (*servertest.Node, *servertest.Output) {
	log := &servertest.Output{}
	return servertest.Start(t, sqlite(t), func(c *server.Config) {
		c.Outbox, c.Log = url, slog.New(slog.NewTextHandler(log, nil))
	}), log
}

// newEncodedApplication returns an application whose database has an encoding, and whose connections speak UTF-8.
func newEncodedApplication(t *testing.T, encoding string) *servertest.Application {
	owner := newApplication(t)
	name := owner.Pool.Config().ConnConfig.Database
	owner.Exec("CREATE DATABASE " + name + "_coded ENCODING " + encoding + " LOCALE 'C' TEMPLATE template0")
	t.Cleanup(func() { owner.Exec("DROP DATABASE " + name + "_coded WITH (FORCE)") })
	url := strings.Replace(owner.URL, name, name+"_coded", 1)
	return servertest.NewApplication(t, testdb.WithSetting(t, url, "client_encoding", "UTF8"))
}

func TestRowThatIsNotUTF8FailsAloneAndIsNamed(t *testing.T) {
	for _, encoding := range []string{"SQL_ASCII", "WIN1252"} {
		t.Run(encoding, func(t *testing.T) {
			t.Parallel()
			application := newEncodedApplication(t, encoding)
			const bad, id = `convert_from('\x81', getdatabaseencoding())`, "00000000-0000-0000-0000-0000000000ab"
			application.Insert("shop", event(`"ñ"`))
			application.Exec(`INSERT INTO chasqui_outbox (id, environment, tenant, event)
				VALUES ('` + id + `', 'live', 'shop', '{"type":"a","data":"' || ` + bad + ` || '"}')`)
			application.Insert("shop", event(`"€"`))
			n, log := startLogging(t, application.URL)
			servertest.Eventually(t, "the log names the row", func() bool { return log.Has(id) })
			application.Exec(insert+"VALUES ('live', "+bad+", $1), ("+bad+", 'shop', $1)", event(0))
			application.AwaitRead()
			wantData(n, `"ñ"`, `"€"`)
			if application.Count("error LIKE 'event: is not UTF-8%'") != 1 || application.Count("true") != 3 {
				t.Error("the bad rows are not left with their causes")
			}
		})
	}
}

func TestRowSecurityIsReportedUntilAPolicyShowsEveryRow(t *testing.T) {
	const policy, open = "CREATE POLICY p ON chasqui_outbox ", "CREATE POLICY open ON chasqui_outbox USING (true);"
	for name, c := range map[string]struct{ fault, remedy string }{
		"no policy":    {"", open},
		"some rows":    {policy + "USING (tenant = 'other')", open},
		"another role": {policy + "TO pg_monitor USING (true)", open},
		"only reading": {policy + "FOR SELECT USING (true)", open},
		"restricted":   {open + policy + "AS RESTRICTIVE USING (false)", "DROP POLICY p ON chasqui_outbox"},
		"the lease": {
			open + "ALTER TABLE chasqui_outbox_reader ENABLE ROW LEVEL SECURITY",
			"CREATE POLICY open ON chasqui_outbox_reader USING (true)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			application := newApplication(t)
			role := application.Pool.Config().ConnConfig.Database + "_reader"
			application.Exec("CREATE ROLE " + role + "; GRANT ALL ON chasqui_outbox, chasqui_outbox_reader TO " + role)
			t.Cleanup(func() { application.Exec("DROP OWNED BY " + role + "; DROP ROLE " + role) })
			application.Exec("ALTER TABLE chasqui_outbox ENABLE ROW LEVEL SECURITY;" + c.fault)
			application.Insert("shop", event(1))
			r := startReader(t, testdb.WithSetting(t, application.URL, "role", role), pass)
			servertest.Eventually(t, "the outbox is failing", r.Failing)
			application.Exec(c.remedy)
			application.AwaitRead()
			servertest.Eventually(t, "the outbox has recovered", func() bool { return !r.Failing() })
		})
	}
}

const publish = "ALTER TABLE chasqui_outbox REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR ALL TABLES"

func TestPublishedOutboxDeletesAndMarksItsRows(t *testing.T) {
	t.Parallel()
	application := newApplication(t)
	application.Exec(publish)
	application.Insert("shop", event(1), "bad")
	startReader(t, application.URL, pass)
	application.AwaitRead()
}

func TestOutboxWithTheColumnLineWorksOrNamesTheRemedy(t *testing.T) {
	t.Parallel()
	application := newApplication(t)
	application.Exec(`DROP INDEX chasqui_outbox_waiting;
		ALTER TABLE chasqui_outbox
			ADD line bigint GENERATED ALWAYS AS (hashtextextended(environment || ' ' || tenant, 0)) STORED;
		CREATE INDEX chasqui_outbox_waiting ON chasqui_outbox (line, seq) WHERE error IS NULL`)
	application.Insert("shop", event(1))
	n, log := startLogging(t, application.URL)
	application.AwaitRead()

	const remedy = "ALTER TABLE chasqui_outbox DROP COLUMN line"
	application.Exec(publish)
	application.Insert("shop", event(2))
	servertest.Eventually(t, "the row is deleted, or the log says how", func() bool {
		return application.Count("true") == 0 || log.Has(remedy)
	})
	application.Exec(remedy + ";" + outbox.Schema)
	application.Insert("shop", event(3))
	application.AwaitRead()
	wantData(n, "1", "2", "3")
}
