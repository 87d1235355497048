package node

import (
	"log/slog"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
)

// A wake at the very start of a worker's last run makes its loop run it once more.
func TestWorkerThatHasEndedLeavesItsSuccessorAlone(t *testing.T) {
	s, err := store.Open(t.Context(), migrated.SQLite(t), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	n := New(s, Options{World: stillWorld{}, Log: slog.New(slog.DiscardHandler)})
	const source = 1
	n.wakeSource(source)
	first := n.sources.workers[source]
	if first.run(); len(n.sources.workers) != 0 {
		t.Fatal("a worker without work has not ended")
	}
	n.wakeSource(source)
	if first.run(); n.sources.workers[source] == nil {
		t.Error("the worker has ended a second time, in its successor's place")
	}
}
