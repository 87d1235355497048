package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"text/template"

	"github.com/chasqui-hooks/chasqui/internal/database"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrationLock is the advisory lock under which nodes that start together take turns.
const migrationLock = 0x63686173717569

// dialect holds the words of a schema that differ between the engines.
type dialect struct {
	Postgres  bool
	Serial    string // a primary key of one integer
	Text      string // compares byte by byte
	Bytes     string
	Clustered string // stores the rows in their primary key
	Hot       string // leaves room to update rows in place
}

var (
	sqliteDialect   = dialect{Serial: "INTEGER PRIMARY KEY", Text: "TEXT", Bytes: "BLOB", Clustered: " WITHOUT ROWID"}
	postgresDialect = dialect{Postgres: true, Serial: "BIGINT PRIMARY KEY", Text: `TEXT COLLATE "C"`, Bytes: "BYTEA", Hot: " WITH (fillfactor = 30)"}
)

// rewrites holds what SQL cannot do of a migration. Each runs after the file that it is listed under.
var rewrites = map[string]func(database.Tx) error{
	"0002_mask_attempts.sql": maskStoredAttempts,
}

// migrate brings the schema up to date in one transaction.
func migrate(ctx context.Context, db database.DB) error {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return err
	}
	return migrateThrough(ctx, db, files)
}

func migrateThrough(ctx context.Context, db database.DB, files []fs.DirEntry) error {
	tx, err := db.Write(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()

	words := sqliteDialect
	if db.Shared() {
		words = postgresDialect
		tx.Exec("SET LOCAL lock_timeout = 0")
		tx.Exec("SELECT pg_advisory_xact_lock($1)", migrationLock)
	}
	var version int
	tx.Script("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER NOT NULL PRIMARY KEY)")
	tx.Query(database.Into(&version), "SELECT COALESCE(MAX(version), 0) FROM schema_versions")
	if err := tx.Flush(); err != nil {
		return err
	}
	if version > len(files) {
		return fmt.Errorf("the database is from a newer version of Chasqui (schema %d; this one knows up to %d): upgrade this binary", version, len(files))
	}
	for i, file := range files[version:] {
		var script strings.Builder
		if err := template.Must(template.ParseFS(migrationFiles, "migrations/"+file.Name())).Execute(&script, words); err != nil {
			return err
		}
		tx.Script(script.String())
		if rewrite := rewrites[file.Name()]; rewrite != nil {
			if err := rewrite(tx); err != nil {
				return err
			}
		}
		tx.Exec("INSERT INTO schema_versions (version) VALUES ($1)", version+i+1)
	}
	if version == 0 {
		tx.ExecAll("INSERT INTO lanes VALUES ($1, 0, 0)", database.Each(allLanes.numbers()))
	}
	return tx.Commit()
}
