package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// fillEveryTable leaves a row in each table. A new table needs a line here, or the tests below fail.
func (f *fixture) fillEveryTable() {
	f.publish("pay1:removed")
	f.addEndpoint("ep", webhook.EndpointSettings{})
	claims := f.publish("kept", "gone")
	f.answer(500, claims[0])
	f.answer(410, claims[1])
	f.expire(2 * time.Hour)

	f.setStatus(webhook.Paused)
	f.publish(numbered(wideEvents + copyRows + 1)[wideEvents:]...)
	ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: webhook.Time(f.now())}, nil))(f)
	source := f.addSource("psp", lookups())
	f.receive(source, "1", "pay2")
	ok(f.PutWatch(ctx, shop, "psp", "pay2", webhook.WatchRequest{Reference: "order-2"}))(f)
	f.CountRefusal(source, webhook.RefusedClock, "late", f.now())
	f.CountAccepted(source, f.now())
	f.must(f.SaveTallies(ctx))
	ok(f.CreateSession(ctx, ok(f.CreateKey(ctx, Action{Tenant: shop, Repeat: Repeat{Key: "k"}}, webhook.NewKey{}))(f),
		time.Hour))(f)
	put(f.PutFormat(ctx, act, webhook.FormatSvix, signing.Svix, new(true)))(f)
	put(f.PutEventType(ctx, act, webhook.EventType{Name: "paid"}))(f)
	put(f.PutTenant(ctx, act, func(*webhook.TenantProfile) error { return nil }))(f)
	f.must(f.Write(ctx, 0, func(t *Txn) error {
		keepEnvelope(t, []byte(`{"event":"id"}`))
		return nil
	}))
	put(f.PutOrder(ctx, shop, "order-2", webhook.OrderRequest{Amount: 100, Currency: "ARS"}))(f)
	f.publishWide()
	f.retractIDs("e0000")
	f.placeHold()
	f.liftHold()
	f.must(f.Reach(ctx, BackupMade))
	ok(f.SwapCertificate(ctx, "shop", &Certificate{}))(f)
	ok(f.SwapAlertMemory(ctx, AlertMemory{JSON: []byte("{}")}))(f)
	f.must(f.Write(ctx, 0, func(t *Txn) error {
		t.Exec("INSERT INTO compaction_due (id) VALUES (0)")
		t.Exec("INSERT INTO erasures_due (seq) VALUES (1)")
		t.Exec("INSERT INTO usage_start (id, at) VALUES (0, 1)")
		t.apply(addUsage, database.Args{{202503, 1, 20250302, 1, 0, 0, 0, 0}})
		t.apply(insertUsageBatches, database.Args{{1, 0, encodeUsage(make([]usageEntry, 1))}})
		t.raiseMisfit(misfitKey{reference: "order-3", kind: webhook.ProblemOrderOverpaid}, 1)
		return nil
	}))
}

func put[T any](_ T, _ bool, err error) func(*fixture) { return func(f *fixture) { f.must(err) } }

// dump returns the rows of every table, as text.
func (f *fixture) dump() map[string]string {
	catalogue := "SELECT name FROM sqlite_schema WHERE type = 'table'"
	if f.Shared() {
		catalogue = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()"
	}
	tables := map[string]string{}
	f.must(f.Read(ctx, func(r *Reader) error {
		var names []string
		f.must(r.Query(database.Collect(&names), catalogue))
		for _, name := range names {
			var rows []string
			f.must(r.Query(func(row database.Row) error {
				values, err := row.Values()
				rows = append(rows, fmt.Sprintln(values...))
				return err
			}, "SELECT * FROM "+name))
			slices.Sort(rows)
			tables[name] = strings.Join(rows, "")
		}
		return nil
	}))
	return tables
}

func (f *fixture) wantSameAs(original map[string]string) {
	copied := f.dump()
	f.want(len(copied), len(original))
	for table, rows := range original {
		if rows == "" || copied[table] != rows {
			f.t.Errorf("the table %s has %d bytes in the original and %d in the copy", table, len(rows),
				len(copied[table]))
		}
	}
}

func TestCopyMovesEveryTable(t *testing.T) {
	t.Parallel()
	postgres := testdb.Database(t)
	f := newFixture(t, filepath.Join(t.TempDir(), "chasqui.db"))
	f.fillEveryTable()
	target := *f
	target.db, target.Store = postgres, ok(Open(ctx, postgres, Options{}))(f)
	defer target.Close()
	copied := map[string]int{}
	f.must(f.CopyTo(ctx, target.Store, func(p TableProgress) { copied[p.Table] = p.Copied }))
	f.want(copied["events"], copyRows+4+wideEvents)
	target.wantSameAs(f.dump())

	if err := f.CopyTo(ctx, target.Store, func(TableProgress) {}); err == nil ||
		!strings.Contains(err.Error(), "not empty") {
		t.Errorf("a second copy: %v", err)
	}
	node := target.peer()
	node.setStatus(webhook.Active)
	f.want(slices.Contains(ids(node.poll()), "kept"), true)
}

func TestBackupHoldsEveryTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, filepath.Join(t.TempDir(), "an odd name?#%.db"))
	f.fillEveryTable()
	backup := *f
	backup.db = filepath.Join(t.TempDir(), "backup.db")
	f.must(database.Backup(ctx, f.db, backup.db))
	backup.peer().wantSameAs(f.dump())
	if err := database.Backup(ctx, f.db, backup.db); err == nil {
		t.Error("a backup replaced an existing file")
	}
}

func TestCopyIsNotBoundByTheRolesStatementTimeout(t *testing.T) {
	t.Parallel()
	postgres := testdb.Database(t)
	f := newFixture(t, filepath.Join(t.TempDir(), "chasqui.db"))
	f.publish("one")
	target := ok(Open(ctx, testdb.WithSetting(t, postgres, "statement_timeout", "1min"), Options{}))(f)
	defer target.Close()
	testdb.Exec(t, postgres, "ALTER TABLE events ADD CHECK (current_setting('statement_timeout') = '0')")
	f.must(f.CopyTo(ctx, target, func(TableProgress) {}))
}
