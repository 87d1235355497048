package server_test

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// runSQL runs a script in the engine's own shell, and returns the rows that it printed.
func runSQL(b *testing.B, db, script string) string {
	b.Helper()
	shell := exec.CommandContext(b.Context(), "sqlite3", "-bail", db)
	if database.IsPostgres(db) {
		shell = exec.CommandContext(b.Context(), "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", db)
		script = "SET search_path = chasqui;\n" + script
	}
	shell.Stdin = strings.NewReader(script)
	out, err := shell.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v: %s", shell.Path, err, out)
	}
	return string(out)
}

func stampsIn(d time.Duration) stamp.Stamp { return stamp.At(webhook.Test, d.Microseconds()) }

// copiedTable says how a table's rows are repeated. The columns that it does not name stay as they are, so a copy's
// body still has the pattern's id.
type copiedTable struct {
	name, from string
	stamp      string // the column that has the event's
	times, ids []string
	age        time.Duration // by how much the copies are older than their events
}

var copiedTables = []copiedTable{
	{name: "events", from: "events", stamp: "seq", ids: []string{"id", "resource_id"}},
	{name: "deliveries", from: "deliveries", stamp: "event", times: []string{"at"}},
	{name: "attempts", from: "attempts", stamp: "event", times: []string{"started_at"}},
	{name: "resources", from: "resources", stamp: "seq", ids: []string{"id"}},
	{name: "removed_events", from: "events", stamp: "seq", ids: []string{"id"}, age: 2 * storedSpan},
}

// leastRememberedRounds leaves a small database enough remembered ids for the steps that remove some.
const leastRememberedRounds = 100

// repeatPattern copies the rows of the newest events at even steps up to the present, under new ids. Publishing as many
// would take hours. To spare the disk, a large database remembers only one removed id for every four events.
func repeatPattern(b *testing.B, db string, rounds int) {
	first := strings.TrimSpace(runSQL(b, db,
		fmt.Sprintf("SELECT seq FROM events ORDER BY seq DESC LIMIT 1 OFFSET %d;", patternSize-1)))
	before, after := "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -3000000;", ""
	columnsOf := "SELECT name FROM pragma_table_info('%s');"
	if database.IsPostgres(db) {
		before, after = withoutScatteredIndexes(b, db)
		columnsOf = `SELECT column_name FROM information_schema.columns
			WHERE table_schema = 'chasqui' AND table_name = '%s';`
	}
	// Retention would doubt a clock that has jumped by weeks since the pattern was written.
	script := []string{before, "BEGIN; DELETE FROM retention_clock;"}
	var inserts []string
	step := (storedSpan - time.Hour) / time.Duration(rounds)
	for _, table := range copiedTables {
		script = append(script, fmt.Sprintf(
			"CREATE TEMP TABLE pattern_%s AS SELECT * FROM %s WHERE %s >= %s ORDER BY %[3]s;",
			table.name, table.from, table.stamp, first))
		columns := strings.Fields(runSQL(b, db, fmt.Sprintf(columnsOf, table.name)))
		for round := 1; round <= rounds && (table.age == 0 || round <= max(rounds/4, leastRememberedRounds)); round++ {
			inserts = append(inserts, table.insert(columns, round, time.Duration(round)*step-table.age))
		}
	}
	runSQL(b, db, strings.Join(append(append(script, inserts...), "COMMIT;", after), "\n"))
}

func (t copiedTable) insert(columns []string, round int, later time.Duration) string {
	changed := map[string]string{t.stamp: fmt.Sprintf("%s + %d", t.stamp, later.Microseconds()*stamp.Lanes)}
	for _, column := range t.times {
		changed[column] = fmt.Sprintf("%s + %d", column, later.Microseconds())
	}
	for _, column := range t.ids {
		// Large odd factors scatter the copies' ids over the range in which new ids fall.
		changed[column] = fmt.Sprintf("substr(%[1]s, 1, 4) || ((%[2]d + %[3]s %% 1000003 * 2246822519) %% 4294967296)"+
			" || substr(%[1]s, 15)", column, int64(round)*2654435761+int64(t.age/time.Hour), t.stamp)
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = cmp.Or(changed[column], column)
	}
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM pattern_%[1]s;",
		t.name, strings.Join(columns, ", "), strings.Join(values, ", "))
}

// withoutScatteredIndexes returns the SQL that drops the indexes into which PostgreSQL would insert slowly, and the SQL
// that builds them again. They are then denser than indexes that have grown.
func withoutScatteredIndexes(b *testing.B, db string) (drop, build string) {
	const indexes = ` FROM pg_indexes WHERE schemaname = 'chasqui' AND indexname IN ('events_by_id', 'events_by_origin',
		'events_by_tenant_type', 'events_by_resource', 'deliveries_by_endpoint', 'removed_events_by_id');`
	drop = runSQL(b, db, "SELECT 'DROP INDEX ' || indexname || ';'"+indexes)
	build = runSQL(b, db, "SELECT indexdef || ';'"+indexes+`SELECT 'ALTER TABLE resources ADD ' ||
		pg_get_constraintdef(oid) || ';' FROM pg_constraint WHERE conrelid = 'resources'::regclass AND contype = 'p';`)
	return drop + "ALTER TABLE resources DROP CONSTRAINT resources_pkey;",
		"SET maintenance_work_mem = '2GB';" + build + "VACUUM (FREEZE, ANALYZE); CHECKPOINT;"
}
