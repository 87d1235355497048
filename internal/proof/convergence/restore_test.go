//go:build unix

package convergence

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// restoreTime is how long a restore keeps Chasqui away, which is less than any real one takes.
const restoreTime = 4 * time.Second

// backup is a copy of the database of the shop's Chasqui, made without its knowledge.
type backup struct {
	db      string
	watched string // the references of the orders that it has, as a JSON array
	madeAt  time.Time
}

// whileDown kills all nodes of the shop's Chasqui, and starts them again after some work.
func (w *world) whileDown(work func()) {
	for _, node := range w.nodes {
		node.Kill()
	}
	work()
	for _, node := range w.nodes {
		node.start()
	}
}

func (w *world) backUp() (b backup) {
	w.whileDown(func() {
		b.db, b.madeAt = w.engine.Copy(w.t, w.db), time.Now()
		row := w.books.db.QueryRowContext(w.ctx, "SELECT json_group_array(reference) FROM orders WHERE watched")
		servertest.Must(w.t, row.Scan(&b.watched))
	})
	return b
}

// restore puts the backup in the database's place. The shop then does what the manual asks: it puts the orders and
// the watches again that it has put since the backup, and has the payments announced that it has heard of since.
func (w *world) restore(b backup) {
	w.whileDown(func() {
		<-time.After(restoreTime)
		for _, node := range w.nodes {
			node.Command[slices.Index(node.Command, w.db)] = b.db
		}
		w.db = b.db
		w.restores++
		_, err := w.books.db.ExecContext(w.ctx,
			"UPDATE orders SET watched = FALSE WHERE reference NOT IN (SELECT value FROM json_each($1))", b.watched)
		servertest.Must(w.t, err)
	})
	// Versions can run a few seconds ahead of the clock, but never behind it.
	firstLost := webhook.NextVersion(0, b.madeAt)
	var heard map[paymentKey]int64
	servertest.Must(w.t, w.books.read(w.ctx, time.Now(), func() { heard = maps.Clone(w.books.changedAt) }))
	var puts errgroup.Group
	puts.SetLimit(32)
	for _, p := range w.purchases {
		for _, each := range w.begun(p) {
			announce := slices.ContainsFunc(each.mock.Truth(each.id).IDs, func(id string) bool {
				return heard[paymentKey{each.source, id}] >= firstLost
			})
			w.mu.Lock()
			watchIsLost := each.watchedAt.After(b.madeAt)
			w.mu.Unlock()
			if announce || watchIsLost {
				request := webhook.WatchRequest{Reference: p.Reference, Announce: announce}
				puts.Go(func() error { return each.watch(request) })
			}
		}
	}
	servertest.Must(w.t, puts.Wait())
}
