package node

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// crampedDB has room to change a row and, while it is full, none to add an attempt or a job.
type crampedDB struct {
	database.DB
	isFull bool
}

type crampedTx struct {
	database.Tx
	grows, isFull bool
}

func (db *crampedDB) Write(ctx context.Context) (database.Tx, error) {
	tx, err := db.DB.Write(ctx)
	return &crampedTx{Tx: tx, isFull: db.isFull}, err
}

func (tx *crampedTx) Bulk(each database.Scanner, statement database.Bulk, args database.Args) {
	tx.grows = tx.grows || len(args) > 0 && strings.HasPrefix(statement.SQLite, "INSERT INTO attempts")
	tx.Tx.Bulk(each, statement, args)
}

func (tx *crampedTx) ExecEach(sql string, args database.Args) {
	tx.grows = tx.grows || strings.HasPrefix(sql, "INSERT INTO jobs")
	tx.Tx.ExecEach(sql, args)
}

func (tx *crampedTx) Commit() error {
	if tx.grows && tx.isFull {
		return database.ErrDiskFull
	}
	return tx.Tx.Commit()
}

func TestAResultWithoutRoomKeepsItsLease(t *testing.T) {
	ctx, now, db := t.Context(), time.Now(), &crampedDB{DB: database.OpenMemory()}
	testdb.Check(t, schema.Migrate(ctx, db))
	s := store.New(db, store.Options{
		Now:      func() time.Time { return now },
		Defaults: webhook.Defaults{Schedule: webhook.DefaultSchedule, Timeout: webhook.DefaultTimeout},
	})
	defer s.Close()
	key, err := vault.ParseKey(vault.NewKey())
	testdb.Check(t, err)
	_, err = s.Unlock(ctx, vault.MasterKeys{key})
	testdb.Check(t, err)
	shop := webhook.Tenant{Env: webhook.Live, ID: "shop"}
	var config store.EndpointConfig
	config.URL, config.Status, config.Secret = "http://127.0.0.1/", webhook.Active, signing.NewSecret()
	_, err = s.CreateEndpoint(ctx, store.Action{Tenant: shop}, "", config)
	testdb.Check(t, err)

	w := idleWriter(s)
	w.writers = []*writer{w}
	entry := webhook.Entry{Envelope: webhook.Envelope{Head: webhook.Head{ID: "e", Type: "a"}, Data: []byte("{}")}}
	claims, err := s.Commit(ctx, store.Round{
		Submissions: []*store.Submission{{Tenant: shop, Entries: []webhook.Entry{entry}}},
		Budget:      &roundBudget{budget: w.budget},
	})
	if err != nil || len(claims) != 1 {
		t.Fatalf("got %d claims and %v", len(claims), err)
	}
	db.isFull = true
	w.commit(work{results: []store.Result{{Claim: claims[0], Answer: webhook.Answer{StatusCode: 200}, Started: now}}})
	now = now.Add(time.Hour)
	_, err = w.takeOver(ctx)
	testdb.Check(t, err)
	db.isFull = false
	w.commit(work{results: w.takeResults(0)})

	var state string
	testdb.Check(t, s.Read(ctx, func(r *store.Reader) error {
		return r.Query(database.Into(&state), "SELECT state FROM deliveries")
	}))
	if state != "succeeded" || w.cannotRecord.Load() {
		t.Errorf("the delivery is %s; leases are still left alone: %t", state, w.cannotRecord.Load())
	}
}

func TestAJobWithoutRoomDoesNotHoldUpOneThatRemoves(t *testing.T) {
	ctx, db := t.Context(), &crampedDB{DB: database.OpenMemory()}
	testdb.Check(t, schema.Migrate(ctx, db))
	l := store.New(db, store.Options{})
	defer l.Close()
	testdb.Check(t, l.Write(ctx, store.LaneOf(0), func(t *store.Txn) error {
		t.Exec("DELETE FROM jobs")
		t.AddJob(store.Job{Kind: store.JobKind("delete_states")}) // It ends by adding another.
		t.AddJob(store.Job{Kind: store.JobKind("delete_orders")})
		return nil
	}))
	db.isFull = true
	_, err := store.JobRunner{Store: l, Node: 1}.Step(ctx)
	testdb.Check(t, err)
	var left []store.JobKind
	testdb.Check(t, l.Read(ctx, func(r *store.Reader) error {
		return r.Query(database.Collect(&left), "SELECT kind FROM jobs")
	}))
	if len(left) != 1 || left[0] != store.JobKind("delete_states") {
		t.Errorf("the jobs %v are left", left)
	}
}
