package database_test

import (
	"context"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

func TestConnectionThatStaysSilentIsReplaced(t *testing.T) {
	t.Parallel()
	cluster, err := testdb.NewCluster("fsync=off")
	testdb.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	link := testdb.NewLink(t, cluster)
	db := open(t, testdb.WithSetting(t, testdb.URL(link.Address), "pool_max_conns", "1"))
	commit := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second) // The store gives a transaction this long.
		defer cancel()
		tx, err := db.Write(ctx)
		if err != nil {
			return err
		}
		defer tx.Close()
		return tx.Commit()
	}

	// The transaction begins before the silence. One that gave up before it had sent anything would leave the silent
	// connection in the pool.
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	tx, err := db.Write(ctx)
	testdb.Check(t, err)
	defer tx.Close()
	testdb.Check(t, tx.Flush())
	link.Sever()
	time.AfterFunc(100*time.Millisecond, giveUp)
	if err := tx.Commit(); apperr.CodeOf(err) != apperr.CodeUnavailable {
		t.Fatalf("over a silent connection: %v", err)
	}
	tx.Close()
	if err := commit(); err != nil {
		t.Fatalf("after a connection was given up: %v", err)
	}

	link.Sever()
	// the pool tests a connection that has been idle for a second, by a clock of its own
	<-time.After(1100 * time.Millisecond)
	if err := commit(); err != nil {
		t.Fatalf("after an idle connection went silent: %v", err)
	}
}
