package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/vault"
)

type databaseFlag struct {
	DB string `shared:"" default:"chasqui.db" help:"A SQLite file or a postgres:// URL."`
}

// requireDatabase refuses a SQLite file that does not exist, which opening it would create.
func requireDatabase(location string) error {
	if database.IsPostgres(location) {
		return nil
	}
	_, err := os.Stat(location)
	switch {
	// This may be a connection string with a password, so the error does not quote it.
	case err != nil && strings.ContainsAny(location, "@="):
		return errors.New("the database must be a SQLite file that exists, or a URL that starts with postgres://")
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no database at %s; give the path that the server has as --db", location)
	}
	return err
}

func openExisting(ctx context.Context, location string) (*store.Store, error) {
	if err := requireDatabase(location); err != nil {
		return nil, err
	}
	return store.OpenCurrent(ctx, location)
}

// openOrCreate says so if the database is new, since a mistyped --db would otherwise go unnoticed until the server
// refused the key.
func openOrCreate(ctx context.Context, location string, out printer) (*store.Store, error) {
	s, created, err := store.OpenOrCreate(ctx, location)
	if created {
		if database.IsPostgres(location) {
			location = "the URL of --db" // The URL can hold a password.
		}
		out.remark("Created a new database at %s. If a server has one already, give that as --db.", location)
	}
	return s, err
}

// masterKeyOf says where a SQLite database's master key is.
func masterKeyOf(path string) string {
	// The variables come first, as for the server. A key file beside the database may then hold an older key.
	if os.Getenv(vault.KeyVariable+"_FILE") != "" {
		return "the contents of the file that " + vault.KeyVariable + "_FILE names"
	}
	if os.Getenv(vault.KeyVariable) != "" {
		return "the key that " + vault.KeyVariable + " has here"
	}
	if _, err := os.Stat(vault.NextKeyFile(path)); err == nil {
		return "the contents of both " + vault.KeyFile(path) + " and " + vault.NextKeyFile(path) +
			", since a change of key is unfinished"
	}
	if _, err := os.Stat(vault.KeyFile(path)); err == nil {
		return "the contents of " + vault.KeyFile(path)
	}
	return "the key that the server is given in its environment, since there is no " + vault.KeyFile(path)
}

type dbCommand struct {
	Backup  dbBackupCommand  `cmd:"" help:"Write a consistent copy of a SQLite database, which may be in use." example:"chasqui db backup /backups/chasqui-monday.db"`
	Copy    dbCopyCommand    `cmd:"" help:"Copy everything from SQLite to an empty PostgreSQL database. Stop the server first." example:"chasqui db copy --from chasqui.db --to postgres://chasqui@db.internal/chasqui"`
	Migrate dbMigrateCommand `cmd:"" help:"Upgrade the database to this version, as serve does at its start." example:"chasqui db migrate --db /var/lib/chasqui/chasqui.db"`
	Rekey   dbRekeyCommand   `cmd:"" help:"Move the database, which may be in use, to a new master key." example:"chasqui db rekey --db /var/lib/chasqui/chasqui.db"`
}

type dbBackupCommand struct {
	File string `arg:"" help:"The new file."`
	databaseFlag
}

func (c *dbBackupCommand) Run(ctx context.Context, streams Streams) error {
	if database.IsPostgres(c.DB) {
		return errors.New("this backs up SQLite only; use pg_dump for PostgreSQL, and keep CHASQUI_MASTER_KEY too")
	}
	if err := requireDatabase(c.DB); err != nil {
		return err
	}
	if err := database.Backup(ctx, c.DB, c.File); err != nil {
		return err
	}
	recordBackup(ctx, c.DB)
	return printer{Streams: streams}.show(nil, func(t *text) {
		t.line("Wrote %s.", c.File)
		t.line("Keep the master key too, in another place: %s. Without it no server can use the backup.",
			masterKeyOf(c.DB))
	})
}

// recordBackup lets the console tick its step off. It ignores errors, since the backup is whole all the same, and one
// is most needed of a database that takes no write: one of an older version, or on a full disk.
func recordBackup(ctx context.Context, location string) {
	if s, err := store.OpenCurrent(ctx, location); err == nil {
		defer s.Close()
		_ = s.Reach(ctx, store.BackupMade)
	}
}

type dbCopyCommand struct {
	From string `required:"" placeholder:"FILE" help:"The SQLite database."`
	To   string `required:"" placeholder:"URL" help:"The postgres:// URL of an empty database."`
}

func (c *dbCopyCommand) Run(ctx context.Context, streams Streams) (err error) {
	if database.IsPostgres(c.From) || !database.IsPostgres(c.To) {
		return errors.New("--from must be a SQLite file, and --to a URL that starts with postgres://")
	}
	if err := requireDatabase(c.From); err != nil {
		return err
	}
	release, err := database.Reserve(c.From)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	source, err := store.OpenCurrent(ctx, c.From)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	defer source.Close()
	target, _, err := store.OpenOrCreate(ctx, c.To)
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	defer target.Close()

	out, rows := printer{Streams: streams}, 0
	progress := out.progress()
	err = source.CopyTo(ctx, target, func(p store.TableProgress) {
		if p.Copied < p.Total {
			progress("%s: %d of %d rows", p.Table, p.Copied, p.Total)
		} else if p.Total > 0 {
			rows += p.Total
			out.remark("%s: %s", p.Table, count(p.Total, "row"))
		}
	})
	if err != nil {
		return err
	}
	return out.show(nil, func(t *text) {
		t.line("Copied %s, and the counts match. Pending deliveries go on once a server starts on PostgreSQL.",
			count(rows, "row"))
		t.line("On every node, set CHASQUI_MASTER_KEY to %s.", masterKeyOf(c.From))
		t.line("Do not serve %s again, or those deliveries are sent from both.", c.From)
	})
}

type dbMigrateCommand struct{ databaseFlag }

func (c *dbMigrateCommand) Help() string {
	return "Back up first, since older versions cannot use the database afterwards. On SQLite, stop the server. " +
		"On PostgreSQL, older nodes that are running refuse work from then on."
}

func (c *dbMigrateCommand) Run(ctx context.Context, streams Streams) (err error) {
	if err := requireDatabase(c.DB); err != nil {
		return err
	}
	db, err := database.Open(ctx, c.DB)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	from, err := schema.Stored(ctx, db)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(streams.Err, nil))
	s, out := store.New(db, store.Options{Log: log}), printer{Streams: streams}
	if from == schema.Version {
		if unfinished, err := s.HasOldData(ctx); err != nil {
			return err
		} else if !unfinished {
			return out.say(nil, "The database has schema %d already, so nothing was changed.", from)
		}
	}
	if !db.Shared() {
		// The migration is refused while a server runs on the file. That older server would refuse all work afterwards,
		// and its lock would keep the new one from starting.
		release, failure := database.Reserve(c.DB)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, release()) }()
	}
	if err := schema.Upgrade(ctx, db, log); err != nil {
		return err
	}
	if err := c.convert(ctx, s, log); err != nil {
		return err
	}
	if from == schema.Version {
		return out.say(nil, "The database has schema %d already.", from)
	}
	return out.say(nil, "Migrated the database from schema %d to %d.", from, schema.Version)
}

// convert does the rest of what a server does at its first start after an upgrade. A deploy's own step may not be
// given the master key, and then leaves that to the server.
func (c *dbMigrateCommand) convert(ctx context.Context, s *store.Store, log *slog.Logger) error {
	// Unlocking would tie the database to this command's key.
	if used, err := s.HasMasterKey(ctx); err != nil || !used {
		return err
	}
	keys, err := vault.KeysFromEnvironment()
	if err != nil {
		return err
	}
	if len(keys) == 0 && !s.Shared() {
		if keys, err = vault.ReadKeyFiles(c.DB); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(keys) == 0 {
		log.Info("without " + vault.KeyVariable + ", old data is left for the server to convert at its start")
		return nil
	}
	if _, err := s.Unlock(ctx, keys); err != nil || s.Shared() {
		return err
	}
	return s.WipeOldRemains(ctx, c.DB, log)
}
