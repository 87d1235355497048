package testdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

const (
	urlVariable     = "CHASQUI_TEST_POSTGRES" // a server to use in place of a throwaway one
	requireVariable = "CHASQUI_TEST_NO_SKIP"  // turns a skip into a failure
	longVariable    = "CHASQUI_TEST_LONG"     // runs the tests that take long, and others at their full size
)

// Skip leaves out a test that needs a missing program, or fails it where skips are not allowed.
func Skip(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv(requireVariable) != "" {
		tb.Fatalf("%s, and %s is set", why, requireVariable)
	}
	fmt.Fprintf(os.Stderr, "SKIPPED %s: %s\n", tb.Name(), why)
	tb.Skip(why)
}

// Long leaves out a test that takes tens of seconds, unless it is asked for or skips are not allowed.
func Long(tb testing.TB) {
	tb.Helper()
	if os.Getenv(longVariable) == "" && os.Getenv(requireVariable) == "" {
		tb.Skipf("this takes long; set %s=1 to run it", longVariable)
	}
}

// Size returns the small size of a test's load, or the full one if long tests are asked for. The small one must still
// cross every boundary, such as a page or a step, that the full one does.
func Size(small, full int) int {
	if os.Getenv(longVariable) == "" {
		return small
	}
	return full
}

// Check ends the test if a server could not be had.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, ErrNotInstalled) {
		Skip(tb, "PostgreSQL is not installed and "+urlVariable+" is not set")
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// Database returns the URL of an empty database that lasts as long as the test.
// Its search path ends in Chasqui's schema, for a test's own SQL.
func Database(tb testing.TB) string {
	tb.Helper()
	return databaseLike(tb, "template1")
}

// Untouched is Database with PostgreSQL's own search path, which shows whether Chasqui finds its schema unaided.
func Untouched(tb testing.TB) string {
	tb.Helper()
	db := Database(tb)
	Exec(tb, db, "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I RESET search_path', current_database()); END $$")
	return db
}

func copyPostgres(tb testing.TB, db string) string {
	tb.Helper()
	address, err := url.Parse(db)
	Check(tb, err)
	return databaseLike(tb, strings.TrimPrefix(address.Path, "/"))
}

func newSQLite(tb testing.TB) string { return filepath.Join(tb.TempDir(), "chasqui.db") }

func copySQLite(tb testing.TB, db string) string {
	tb.Helper()
	folder := tb.TempDir()
	Check(tb, os.CopyFS(folder, os.DirFS(filepath.Dir(db))))
	return filepath.Join(folder, filepath.Base(db))
}

func databaseLike(tb testing.TB, template string) string {
	tb.Helper()
	db, drop, err := createDatabase(template)
	Check(tb, err)
	tb.Cleanup(drop)
	return db
}

func createDatabase(template string) (db string, drop func(), err error) {
	server, err := serverURL()
	if err != nil {
		return "", nil, err
	}
	address, err := url.Parse(server)
	if err != nil {
		return "", nil, err
	}
	name := "chasqui_test_" + strings.ToLower(rand.Text())
	address.Path = "/" + name
	drop = func() { _ = execute(server, "DROP DATABASE "+name+" WITH (FORCE)") }
	return address.String(), drop, execute(server,
		"CREATE DATABASE "+name+" TEMPLATE "+template, "ALTER DATABASE "+name+" SET search_path = public, chasqui")
}

// WithSetting returns a PostgreSQL URL whose sessions start with a setting.
func WithSetting(tb testing.TB, db, name, value string) string {
	tb.Helper()
	address, err := url.Parse(db)
	Check(tb, err)
	query := address.Query()
	query.Set(name, value)
	address.RawQuery = query.Encode()
	return address.String()
}

// Engine is a database engine that tests run on.
type Engine struct {
	Name string
	New  func(testing.TB) string // returns the --db value of an empty database
	// Copy returns that of a copy of a database that no server is using.
	Copy func(tb testing.TB, db string) string
}

// Engines lists both engines.
var Engines = []Engine{
	{"sqlite", newSQLite, copySQLite},
	{"postgres", Database, copyPostgres},
}

// OnBoth runs test on an empty database of each engine.
func OnBoth(t *testing.T, test func(t *testing.T, db string)) {
	t.Helper()
	for _, engine := range Engines {
		t.Run(engine.Name, func(t *testing.T) { test(t, engine.New(t)) })
	}
}

// Exec runs SQL that must succeed in a PostgreSQL database.
func Exec(tb testing.TB, db, sql string) {
	tb.Helper()
	Check(tb, execute(db, sql))
}

func execute(server string, statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err = conn.Exec(ctx, statement); err != nil {
			break
		}
	}
	return errors.Join(err, conn.Close(ctx))
}
