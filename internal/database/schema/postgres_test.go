package schema_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

func open(t *testing.T, location string) database.DB {
	t.Helper()
	db, err := database.Open(t.Context(), location)
	testdb.Check(t, err)
	t.Cleanup(func() { testdb.Check(t, db.Close()) })
	return db
}

func connect(t *testing.T, location string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), location)
	testdb.Check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// wantText compares the one column of a query's rows, in order and with spaces between them.
func wantText(t *testing.T, location, query, want string) {
	t.Helper()
	var got string
	sql := "SELECT COALESCE(string_agg(x::text, ' ' ORDER BY x::text), '') FROM (" + query + ") AS q(x)"
	testdb.Check(t, connect(t, location).QueryRow(t.Context(), sql).Scan(&got))
	if got != want {
		t.Errorf("%s gave %q, want %q", query, got, want)
	}
}

const installations = "SELECT schemaname FROM pg_tables WHERE tablename = 'lanes'"

// withRoles starts a server of its own, since roles belong to a whole server. It returns a maker of new databases,
// which runs an administrator's SQL and gives the URLs of the administrator and of the role app.
func withRoles(t *testing.T) func(t *testing.T, sql string) (admin, app string) {
	cluster, err := testdb.NewCluster("fsync=off")
	testdb.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	testdb.Exec(t, cluster.URL,
		"CREATE ROLE app LOGIN; CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE backup")
	made := 0
	return func(t *testing.T, sql string) (admin, app string) {
		made++
		name := fmt.Sprint("db", made)
		testdb.Exec(t, cluster.URL, "CREATE DATABASE "+name)
		admin = strings.Replace(cluster.URL, "/postgres?", "/"+name+"?", 1)
		testdb.Exec(t, admin, strings.ReplaceAll(sql, "$db", name))
		return admin, strings.Replace(admin, "postgres@", "app@", 1)
	}
}

func TestANewInstallationFindsASchemaAndFindsItAgain(t *testing.T) {
	newDatabase := withRoles(t)
	for name, c := range map[string]struct{ setUp, options, want string }{
		"beside an application": {want: "chasqui",
			setUp: `GRANT ALL ON DATABASE $db TO app; GRANT ALL ON SCHEMA public TO app;
			CREATE TABLE payments (id int); CREATE TABLE schema_versions (name text)`},
		"without rights on public": {
			want: "chasqui", setUp: "GRANT ALL ON DATABASE $db TO app; REVOKE ALL ON SCHEMA public FROM PUBLIC",
		},
		"made for it":            {want: "chasqui", setUp: "CREATE SCHEMA chasqui AUTHORIZATION app"},
		"with rights only there": {want: "public", setUp: "GRANT ALL ON SCHEMA public TO app"},
		"named after the role": {
			want: "app", setUp: "GRANT ALL ON DATABASE $db TO app; CREATE SCHEMA AUTHORIZATION app",
		},
		"set for the role": {want: "My hooks",
			setUp: `GRANT ALL ON DATABASE $db TO app; CREATE SCHEMA "My hooks" AUTHORIZATION app;
			ALTER ROLE app IN DATABASE $db SET search_path = "My hooks"`},
		"an empty search path": {
			want: "chasqui", setUp: "GRANT ALL ON DATABASE $db TO app; ALTER DATABASE $db SET search_path = ''",
		},
		"in the URL": {
			want: "hooks", options: "&search_path=hooks", setUp: "CREATE SCHEMA hooks AUTHORIZATION app",
		},
		"in the URL's options": {
			want: "hooks", options: "&options=-csearch_path%3Dhooks", setUp: "CREATE SCHEMA hooks AUTHORIZATION app",
		},
	} {
		t.Run(name, func(t *testing.T) {
			admin, app := newDatabase(t, c.setUp)
			testdb.Check(t, schema.Migrate(t.Context(), open(t, app+c.options)))
			testdb.Exec(t, admin, "REVOKE CREATE ON SCHEMA "+database.Quote(c.want)+" FROM app")
			testdb.Check(t, schema.Migrate(t.Context(), open(t, app+c.options)))
			wantText(t, admin, installations, c.want)
		})
	}
	t.Run("without any right", func(t *testing.T) {
		_, app := newDatabase(t, "")
		if err := schema.Migrate(t.Context(), open(t, app)); !strings.Contains(fmt.Sprint(err),
			"CREATE SCHEMA chasqui") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("beside one that it cannot reach", func(t *testing.T) {
		admin, app := newDatabase(t, "GRANT ALL ON DATABASE $db TO app; REVOKE ALL ON SCHEMA public FROM PUBLIC")
		testdb.Check(t, schema.Migrate(t.Context(), open(t, admin+"&search_path=public")))
		if schema.Migrate(t.Context(), open(t, app)) == nil {
			t.Error("the role was not refused")
		}
		wantText(t, admin, installations, "public")
	})
}

func TestOtherRolesCannotReachTheTables(t *testing.T) {
	newDatabase := withRoles(t)
	reachedBy := func(role string) string {
		return "SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('public', 'chasqui') " +
			"AND has_table_privilege('" + role + "', oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')"
	}
	const generous = "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, authenticated, backup, PUBLIC; CREATE TABLE orders ()"

	fresh, _ := newDatabase(t, generous)
	testdb.Check(t, schema.Migrate(t.Context(), open(t, fresh)))
	for _, role := range []string{"anon", "authenticated", "backup", "app"} {
		wantText(t, fresh, reachedBy(role), "orders")
	}

	old, _ := newDatabase(t, generous)
	testdb.Check(t, schema.MigrateTo(t.Context(), open(t, old+"&search_path=public"), 9))
	testdb.Exec(t, old, "GRANT ALL ON ALL TABLES IN SCHEMA public TO anon, authenticated, backup, PUBLIC")
	testdb.Check(t, schema.Migrate(t.Context(), open(t, old)))
	wantText(t, old, installations, "public")
	for _, role := range []string{"anon", "authenticated", "app"} {
		wantText(t, old, reachedBy(role), "orders")
	}
	wantText(t, old, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' EXCEPT "+reachedBy("backup"), "")
}

func TestInstallationsInOneDatabaseLeaveEachOtherAlone(t *testing.T) {
	location := testdb.Untouched(t)
	testdb.Exec(t, location, "CREATE SCHEMA other")
	one, other := open(t, location), open(t, testdb.WithSetting(t, location, "search_path", "other"))
	bystander := connect(t, location)
	_, err := bystander.Exec(t.Context(),
		fmt.Sprintf("SELECT pg_advisory_lock(%d); LISTEN chasqui_%[1]d", one.Dialect().Installation()))
	testdb.Check(t, err)
	testdb.Check(t, schema.Migrate(t.Context(), other))

	var senders [2]uint32
	for i, db := range []database.DB{other, one} {
		tx, err := db.Write(t.Context())
		testdb.Check(t, err)
		testdb.Check(t, tx.Query(database.Into(&senders[i]), "SELECT pg_backend_pid()"))
		tx.Notify()
		testdb.Check(t, tx.Commit())
		tx.Close()
	}
	heard, err := bystander.WaitForNotification(t.Context())
	testdb.Check(t, err)
	if heard.PID != senders[1] {
		t.Error("an installation has heard the other's notification")
	}
}

// lines passes on what is logged.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAMigrationGivesWayToABackup(t *testing.T) {
	location := testdb.Database(t)
	testdb.Check(t, schema.MigrateTo(t.Context(), open(t, location), 9))
	backup := connect(t, testdb.WithSetting(t, location, "application_name", "pg_dump"))
	_, err := backup.Exec(t.Context(), "BEGIN; LOCK TABLE lanes, events IN ACCESS SHARE MODE")
	testdb.Check(t, err)

	// A role's limit could end a long migration with an error, so the trigger refuses one that has not lifted it.
	testdb.Exec(t, location, `CREATE FUNCTION refuse_a_limit() RETURNS event_trigger LANGUAGE plpgsql AS $$
		BEGIN ASSERT current_setting('statement_timeout') = '0', 'the migration has a time limit'; END $$;
		CREATE EVENT TRIGGER refuse_a_limit ON ddl_command_start EXECUTE FUNCTION refuse_a_limit()`)
	db := open(t, testdb.WithSetting(t, location, "statement_timeout", "1min"))
	log, done := make(lines, 100), make(chan error, 1)
	go func() { done <- schema.Upgrade(t.Context(), db, slog.New(slog.NewTextHandler(log, nil))) }()
	for line := ""; !strings.Contains(line, "pg_dump"); {
		select {
		case line = <-log:
		case err := <-done:
			t.Fatalf("the migration ended with %v", err)
		}
	}
	testdb.Exec(t, location, "BEGIN; LOCK TABLE lanes IN ROW EXCLUSIVE MODE NOWAIT; COMMIT") // as a running node does

	testdb.Check(t, backup.Close(t.Context()))
	testdb.Check(t, <-done)
	wantText(t, location, "SELECT max(version) FROM schema_versions", fmt.Sprint(schema.Version))
}
