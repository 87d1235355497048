package store

import (
	"cmp"
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/bug"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Txn is a writing transaction that holds some lanes. It gathers the changes that the rules make
// to deliveries, queues and watches, and writes them in bulk before it commits.
type Txn struct {
	Reader
	Clock
	// Rules changes deliveries and queues that this transaction has loaded.
	Rules delivery.Rules

	mode     RoundMode
	held     Lanes
	revised  Lanes
	requeued Lanes // in which the row of a queue has changed
	wrote    bool

	queues       []*queue
	recordSets   []*recordSet
	claims       []Claim
	dueSources   []stamp.Stamp
	observations []Observation
	news         []webhook.Tenant // whose feeds have new events
	mishaps      map[mishapKey]mishap
	usage        [stamp.Lanes][]usageEntry

	// These wait for saveRecords.
	paymentChanges []paymentChange
	orders         []*orderWork
}

// run lets body make its changes, and commits them.
func (t *Txn) run(body func(*Txn) error) (err error) {
	committed := false
	defer func() {
		for _, number := range t.held.numbers() {
			switch l := &t.store.lanes[number]; {
			case !committed: // the cache holds changes that the database does not
				l.forget()
			case t.revised&(1<<number) != 0:
				l.forgetSettings()
				fallthrough
			default:
				l.trim()
			}
		}
	}()
	t.followClock()
	if err := body(t); err != nil {
		return err
	}
	err = t.commit()
	committed = err == nil
	return err
}

// begin locks the lanes in the database, and then reads the clock.
func (s *Store) begin(ctx context.Context, lanes Lanes, patience time.Duration) (*Txn, error) {
	tx, err := s.db.Write(ctx)
	if err != nil {
		return nil, err
	}
	t := &Txn{Reader: Reader{tx, s.db.Dialect(), s}, held: lanes}
	var version int
	tx.QueueLockTimeout(patience)
	tx.Bulk(func(row database.Row) error {
		var number int
		var stored laneRow
		var inFlight []byte
		err := row.Scan(&number, &version, &stored.lastStamp, &stored.revision, &stored.writtenAt, &stored.aheadFrom,
			&stored.aheadUntil, &stored.fanOuts, &stored.owner, &stored.ownedUntil, &stored.queuesRevision, &inFlight,
			&stored.recentUsage, &stored.usageBatch)
		if err == nil {
			s.lanes[number].refresh(stored, inFlight)
		}
		return err
	}, lockLanes, database.Each(lanes.numbers()))
	t.Clock, err = t.readClock()
	if err = cmp.Or(err, checkSchema(version)); err != nil {
		t.Close()
		return nil, err
	}
	t.Rules = delivery.Rules{Now: t.Now, Random: s.options.Random, NewStamp: t.newStamp}
	return t, nil
}

func (t *Txn) commit() error {
	// A node must not write to a schema that a newer version has migrated. begin reads the version from the lanes that
	// it locks, so a transaction without lanes checks it here. That comes last, since its writes may have waited for
	// the migration.
	if t.held == 0 {
		if err := t.checkSchema(); err != nil {
			return err
		}
	}
	// The records come first, since the events of their orders make deliveries.
	if err := t.saveRecords(); err != nil {
		return err
	}
	if err := t.saveDeliveries(); err != nil {
		return err
	}
	for _, q := range t.queues {
		t.noteDamage(q)
	}
	t.saveMishaps()
	if err := t.saveUsage(); err != nil {
		return err
	}
	due := t.saveQueues()
	if t.wrote {
		t.saveLanes()
		if t.Rules.Budget == nil && len(due) > 0 { // a round serves what it makes due, so no other node need hear of it
			t.Notify()
		}
	}
	// This commits even if nothing was written. An answer such as "duplicate" promises that an earlier commit is safe,
	// but that one may have timed out before PostgreSQL's standby had it. Locking a lane writes to the log, so this
	// commit waits until the standby has everything before it.
	if err := t.Commit(); err != nil {
		return err
	}
	// The changes are stored by now, and an error would make the caller store them again.
	if err := bug.Try(func() { t.announce(due) }); err != nil {
		t.store.options.Log.Error("a commit could not be announced", "error", err)
	}
	return nil
}

func (t *Txn) saveLanes() {
	var rows database.Args
	for _, number := range t.held.numbers() {
		l := &t.store.lanes[number]
		l.lastStamp, l.writtenAt = max(l.lastStamp+1, t.Now.UnixMicro()), t.Now.UnixMicro()
		if t.revised&(1<<number) != 0 {
			l.revision = l.lastStamp
		}
		// Raising queuesRevision makes other nodes drop their cached queues. A write outside a round always does, since
		// it may have changed a delivery that another node has in flight and has cached.
		if t.requeued&(1<<number) != 0 || t.Rules.Budget == nil || !t.store.Shared() {
			l.queuesRevision = l.lastStamp
		}
		l.takeOwnership(t.store.node, t.Now)
		rows.Add(l.lastStamp, l.revision, l.writtenAt, l.aheadFrom, l.aheadUntil, l.fanOuts, l.owner, l.ownedUntil,
			l.queuesRevision, l.inFlight.encode(), l.recentUsage, l.usageBatch, number)
	}
	t.apply(updateLanes, rows)
}

// announce tells this node's other parts what a commit has changed.
func (t *Txn) announce(due []Due) {
	t.store.onQueueDue(due)
	t.store.feeds.wake(t.news)
	for _, source := range t.dueSources {
		t.store.onSourceDue(source)
	}
	t.store.observe(t.Now, t.observations)
}

// Exec queues an ordinary statement that changes something.
func (t *Txn) Exec(sql string, args ...any) { t.ExecEach(sql, database.Args{args}) }

// ExecEach is Exec once for each list of arguments.
func (t *Txn) ExecEach(sql string, args database.Args) {
	t.wrote = t.wrote || len(args) > 0
	t.Tx.ExecEach(sql, args)
}

// apply queues one of the round's statements that change something.
func (t *Txn) apply(statement database.Bulk, args database.Args) {
	t.wrote = t.wrote || len(args) > 0
	t.Bulk(nil, statement, args)
}

func (t *Txn) lane(ref stamp.Stamp) *lane {
	if t.held&LaneOf(ref) == 0 {
		panic("store: the transaction does not hold this lane")
	}
	return &t.store.lanes[ref.Lane()]
}

// newStamp returns a new stamp in the same environment and lane as the given one. It is higher than all before it in
// that lane, even if the clock has been set back.
func (t *Txn) newStamp(beside stamp.Stamp) stamp.Stamp {
	l := t.lane(beside)
	l.lastStamp, t.wrote = max(l.lastStamp+1, t.Now.UnixMicro()), true
	return stamp.At(beside.Env(), l.lastStamp) | stamp.Stamp(beside.Lane())
}

// newTimedStamp is newStamp for a row whose time is read from its stamp. It also says how far the stamp is ahead of the
// clock. The row must store that, or it would show a time in the future after the clock has been set back.
func (t *Txn) newTimedStamp(beside stamp.Stamp) stamp.Timed {
	drawn, now := stamp.Timed{Stamp: t.newStamp(beside)}, t.Now.UnixMicro()
	if l := t.lane(beside); micros.Duration(l.lastStamp-now) > aheadTolerance {
		drawn.Ahead = stamp.Stamp(l.lastStamp-now) * stamp.Lanes
		l.aheadFrom, l.aheadUntil = min(cmp.Or(l.aheadFrom, now), now), l.lastStamp
	}
	return drawn
}

// revise makes every node forget the settings and keys that it has cached of the transaction's lanes.
func (t *Txn) revise() { t.revised, t.wrote = t.held, true }
