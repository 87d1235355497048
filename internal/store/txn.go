package store

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/bug"
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// reader is a transaction, as far as reading goes.
type reader struct {
	database.Tx
	store *Store
}

// read runs queries on one snapshot. Those that are still queued when body returns run too.
func (s *Store) read(ctx context.Context, body func(*reader) error) (err error) {
	defer bug.Catch(&err)
	ctx, cancel := context.WithTimeout(ctx, txTimeout)
	defer cancel()
	tx, err := s.db.Read(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := body(&reader{tx, s}); err != nil {
		return err
	}
	return tx.Commit()
}

// clock queues a reading of the time that all nodes agree on.
func (r *reader) clock(micros *int64) {
	if now := r.store.options.Now; now != nil {
		*micros = now().UnixMicro()
		return
	}
	r.Clock(micros)
}

// txn is a writing transaction that holds some lanes. It gathers changes to deliveries and queues,
// and writes them in bulk.
type txn struct {
	reader
	now     int64
	began   time.Time // now, on this node's own clock
	held    laneSet
	revised laneSet
	wrote   bool

	budget       Budget // nil unless the transaction can lease deliveries
	claims       []Claim
	queues       []*queue
	created      []*delivery
	changed      []*delivery
	releases     []release
	books        []*book
	dueSources   []Stamp
	observations []Observation
}

func (t *txn) Exec(sql string, args ...any) {
	t.wrote = true
	t.Tx.Exec(sql, args...)
}

func (t *txn) ExecAll(sql string, args database.Args) {
	t.wrote = t.wrote || len(args) > 0
	t.Tx.ExecAll(sql, args)
}

func (t *txn) lane(ref Stamp) *lane {
	if t.held&laneOf(ref) == 0 {
		panic("store: the transaction does not hold this lane")
	}
	return &t.store.lanes[ref.lane()]
}

// stamp draws a new stamp in the environment and the lane of another.
func (t *txn) stamp(beside Stamp) Stamp {
	l := t.lane(beside)
	l.clock, t.wrote = max(l.clock+1, t.now), true
	return stampAt(beside.env(), l.clock) | Stamp(beside.lane())
}

// revise makes every node forget what it has cached of these lanes.
func (t *txn) revise(lanes laneSet) { t.revised |= lanes }

// write runs body with the lanes locked, and commits. Body runs at most once.
// A panic rolls the transaction back and becomes its error.
func (s *Store) write(ctx context.Context, lanes laneSet, body func(*txn) error) (err error) {
	defer bug.Catch(&err)
	ctx, cancel := context.WithTimeout(ctx, txTimeout)
	defer cancel()
	leave, err := s.enter(ctx, lanes)
	if err != nil {
		return err
	}
	defer leave()

	t, err := s.begin(ctx, lanes)
	for errors.Is(err, database.ErrLockTimeout) { // the node that was in the way has been evicted
		t, err = s.begin(ctx, lanes)
	}
	if err != nil {
		return err
	}
	defer t.Close()

	stale := lanes // unless the commit succeeds, the caches hold changes that the database does not
	defer func() {
		for _, number := range stale.numbers() {
			s.lanes[number].forget()
		}
	}()
	if err := body(t); err != nil {
		return err
	}
	if err := t.commit(); err != nil {
		return err
	}
	stale = t.revised
	return nil
}

// enter passes the gates of the lanes, in order.
func (s *Store) enter(ctx context.Context, lanes laneSet) (leave func(), err error) {
	var passed []chan struct{}
	leave = func() {
		for _, gate := range passed {
			<-gate
		}
	}
	numbers := lanes.numbers()
	for i, gate := range s.gates {
		if !slices.ContainsFunc(numbers, func(number int) bool { return number%len(s.gates) == i }) {
			continue
		}
		select {
		case gate <- struct{}{}:
			passed = append(passed, gate)
		case <-ctx.Done():
			leave()
			return nil, &webhook.Error{Code: webhook.CodeUnavailable, Message: "the database is too busy; try again shortly", Cause: ctx.Err()}
		}
	}
	return leave, nil
}

func (s *Store) begin(ctx context.Context, lanes laneSet) (*txn, error) {
	tx, err := s.db.Write(ctx)
	if err != nil {
		return nil, err
	}
	t := &txn{reader: reader{tx, s}, held: lanes}
	var number int
	var clock, revision int64
	t.QueryAll(func(row database.Row) error {
		err := row.Scan(&number, &clock, &revision)
		s.lanes[number].refresh(clock, revision)
		return err
	}, "SELECT lane, last_stamp, revision FROM lanes WHERE lane = $1 FOR UPDATE", database.Each(lanes.numbers()))
	t.clock(&t.now)
	if err := t.Flush(); err != nil {
		t.Close()
		return nil, err
	}
	t.began = time.Now()
	return t, nil
}

func (t *txn) commit() error {
	if err := t.saveDeliveries(); err != nil {
		return err
	}
	for _, b := range t.books {
		b.save(t)
	}
	due := t.saveQueues()
	if !t.wrote {
		// An answer such as "duplicate" vouches for an earlier commit, which may have timed out before
		// the standby had it. The lanes' locks are logged, so this commit waits for all that came before.
		err := t.Commit()
		t.store.onQueueDue(due)
		return err
	}

	var lanes database.Args
	for _, number := range t.held.numbers() {
		l := &t.store.lanes[number]
		l.clock = max(l.clock+1, t.now)
		if t.revised&(1<<number) != 0 {
			l.revision = l.clock
		}
		lanes.Add(number, l.clock, l.revision)
	}
	t.ExecAll("UPDATE lanes SET last_stamp = $2, revision = $3 WHERE lane = $1", lanes)
	if t.budget == nil && len(due) > 0 { // a round serves what it makes due, so no other node need hear of it
		t.Notify()
	}
	if err := t.Commit(); err != nil {
		return err
	}

	// The changes are stored by now, and an error would make the caller store them again.
	if err := bug.Try(func() { t.announce(due) }); err != nil {
		slog.Error("a commit could not be announced", "error", err)
	}
	return nil
}

// announce tells this node's other parts what a commit has changed.
func (t *txn) announce(due []Due) {
	t.store.onQueueDue(due)
	for _, source := range t.dueSources {
		t.store.onSourceDue(source)
	}
	t.store.observe(t.now, t.observations)
}

// local turns a time of the database into one of this node's monotonic clock.
func (t *txn) local(micros int64) time.Time { return t.began.Add(durationOf(micros - t.now)) }

// currentTime flushes the transaction and returns the time that all nodes agree on.
func (r *reader) currentTime() (micros int64, err error) {
	r.clock(&micros)
	err = r.Flush()
	return micros, err
}
