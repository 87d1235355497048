// Package schema creates the database's tables and brings those of an older release up to date.
//
// The files in migrations are templates that serve both engines. Read in order, they describe every table.
package schema

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"text/template"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

//go:embed migrations/*.sql
var files embed.FS

// migration is a file of SQL, and optionally a function that runs after it and does what SQL cannot.
type migration struct {
	file  string
	after func(database.Tx) error
}

var migrations = [...]migration{
	{file: "0001_schema.sql", after: addLanes},
	{file: "0002_mask_attempts.sql", after: maskStoredAttempts},
	{file: "0003_payments.sql"},
	{file: "0004_jobs_and_clock.sql"},
	{file: "0005_fair_shares.sql"},
	{file: "0006_platform.sql"},
	{file: "0007_protection.sql"},
	{file: "0008_unsigned_hints.sql"},
	{file: "0009_console.sql"},
	{file: "0010_bad_days.sql"},
	{file: "0011_problems.sql"},
	{file: "0012_hold.sql"},
	{file: "0013_retraction.sql"},
	{file: "0014_subscriptions.sql"},
	{file: "0015_orders.sql"},
	{file: "0016_certificates.sql"},
	{file: "0017_usage.sql"},
	{file: "0018_key_expiry.sql"},
}

// Version is the schema that this binary reads and writes.
const Version = len(migrations)

// engineSyntax has the pieces of SQL that differ between the engines. The migrations use its fields by name.
type engineSyntax struct {
	Postgres  bool
	Serial    string // a primary key of one integer
	Text      string // compares byte by byte
	Bytes     string
	Clustered string // stores the rows in their primary key
	Hot       string // leaves room to update rows in place
}

var (
	sqliteSyntax = engineSyntax{
		Serial: "INTEGER PRIMARY KEY", Text: "TEXT", Bytes: "BLOB", Clustered: " WITHOUT ROWID",
	}
	postgresSyntax = engineSyntax{
		Postgres: true, Serial: "BIGINT PRIMARY KEY", Text: `TEXT COLLATE "C"`, Bytes: "BYTEA",
		Hot: " WITH (fillfactor = 30)",
	}

	// The first migration is released and cannot change. It has PostgreSQL's part of some indexes in comments.
	postgresComments = strings.NewReplacer("/*pg , (seq + 0)*/", ", (seq + 0)", "/*pg + 0*/", "+ 0")
)

// Migrate is Upgrade with the default log.
func Migrate(ctx context.Context, db database.DB) error { return Upgrade(ctx, db, slog.Default()) }

// Upgrade brings the schema up to date. It is one transaction, so a process that is killed leaves the old schema whole.
// If another program holds a table, it gives way, says so and tries again.
func Upgrade(ctx context.Context, db database.DB, log *slog.Logger) error {
	for {
		err := MigrateTo(ctx, db, Version)
		if !errors.Is(err, database.ErrLockTimeout) {
			return err
		}
		log.Warn("the migration has been undone, since it could not get a lock; it will be tried again")
		if err := outwaitBlockers(ctx, db, log); err != nil {
			return err
		}
	}
}

// MigrateTo migrates to the given version, and does not try again after a lock timeout. Tests use it to make the
// database of an older release.
func MigrateTo(ctx context.Context, db database.DB, target int) error {
	stored, err := Stored(ctx, db)
	if err != nil || stored == target { // With nothing to migrate, a start needs no write and no right to create.
		return err
	}
	tx, err := db.Write(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	dialect := db.Dialect()
	err = migrate(tx, dialect, target)
	if err != nil && dialect.Postgres && stored == 0 && apperr.CodeOf(err) != apperr.CodeUnavailable {
		return fmt.Errorf(
			"create Chasqui's tables in the schema %s: %w; it needs an empty schema in which it may create: "+
				"have an administrator run CREATE SCHEMA chasqui AUTHORIZATION <its role>, or name one with ?search_path= in the URL",
			database.Quote(dialect.Schema), err)
	}
	return err
}

func migrate(tx database.Tx, dialect database.Dialect, target int) error {
	if dialect.Postgres {
		tx.Exec(database.Unhurried)
		tx.QueueLockTimeout(0) // Nodes that start together take turns, and one that waits here holds up no other.
		tx.Exec("SELECT pg_advisory_xact_lock($1)", dialect.Installation())
		tx.QueueLockTimeout(lockPatience)
		createSchema(tx, dialect.Schema)
	}
	tx.Script("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER NOT NULL PRIMARY KEY)")
	from, err := readVersion(tx, target)
	if err != nil || from == target {
		return err
	}
	if dialect.Postgres && from > 0 {
		// Running nodes lock a lane before all else, so they wait here and cannot deadlock with the migration.
		tx.Exec("LOCK TABLE lanes IN ACCESS EXCLUSIVE MODE")
	}
	for version := from; version < target; version++ {
		if err := migrations[version].apply(tx, dialect.Postgres); err != nil {
			return fmt.Errorf("migrate to schema %d: %w", version+1, err)
		}
		tx.Exec("INSERT INTO schema_versions (version) VALUES ($1)", version+1)
	}
	if dialect.Postgres {
		if err := makePrivate(tx, dialect.Schema, from, target); err != nil {
			return err
		}
	}
	if target == Version {
		tx.Exec("UPDATE lanes SET schema_version = $1", Version)
	}
	return tx.Commit()
}

// Stored returns the version of a database's schema, or 0 if it has no tables yet, and changes nothing. A version that
// is newer than this binary's is an error.
func Stored(ctx context.Context, db database.DB) (int, error) {
	tx, err := db.Read(ctx)
	if err != nil {
		return 0, err
	}
	defer tx.Close()
	countTables, table := "SELECT COUNT(*) FROM sqlite_schema WHERE name = $1", "schema_versions"
	if dialect := db.Dialect(); dialect.Postgres {
		countTables, table = "SELECT COUNT(to_regclass($1))", database.Quote(dialect.Schema)+"."+table
	}
	var tables int
	if err := tx.Query(database.Into(&tables), countTables, table); err != nil || tables == 0 {
		return 0, err
	}
	return readVersion(tx, Version)
}

func readVersion(tx database.Tx, newest int) (version int, err error) {
	err = tx.Query(database.Into(&version), "SELECT COALESCE(MAX(version), 0) FROM schema_versions")
	if version > newest {
		err = fmt.Errorf("the database is from a newer version of Chasqui (schema %d; this one knows up to %d): "+
			"upgrade this binary", version, newest)
	}
	return version, err
}

func (m migration) script(postgres bool) (string, error) {
	var script strings.Builder
	file := template.Must(template.ParseFS(files, "migrations/"+m.file))
	if !postgres {
		err := file.Execute(&script, sqliteSyntax)
		return script.String(), err
	}
	err := file.Execute(&script, postgresSyntax)
	return postgresComments.Replace(script.String()), err
}

func (m migration) apply(tx database.Tx, postgres bool) error {
	script, err := m.script(postgres)
	if err != nil {
		return err
	}
	tx.Script(script)
	if m.after != nil {
		return m.after(tx)
	}
	return tx.Flush()
}

func addLanes(tx database.Tx) error {
	for lane := range stamp.Lanes {
		tx.Exec("INSERT INTO lanes VALUES ($1, 0, 0)", lane)
	}
	return tx.Flush()
}
