package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/bug"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Lanes is a set of lanes, with one bit for each.
type Lanes uint32

// allLanes stops every writer on every node. Nothing routine takes it.
const allLanes Lanes = 1<<stamp.Lanes - 1

// operatorLane holds the operator's tenant, and whatever belongs to no tenant.
var operatorLane = LaneOfTenant(webhook.Tenant{ID: webhook.OperatorTenant})

// LaneOf returns the lane of a row.
func LaneOf(ref stamp.Stamp) Lanes { return 1 << ref.Lane() }

// LaneOfTenant returns the lane of all a tenant's rows.
func LaneOfTenant(tenant webhook.Tenant) Lanes { return LaneOf(stamp.Home(tenant)) }

// numbers lists the lanes in the one order in which all writers lock them.
func (s Lanes) numbers() (numbers []int) {
	for number := range stamp.Lanes {
		if s&(1<<number) != 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Each returns the lanes one by one.
func (s Lanes) Each() (each []Lanes) {
	for _, number := range s.numbers() {
		each = append(each, 1<<number)
	}
	return each
}

// checkSchema refuses work once a newer version has migrated the database, since this one cannot know what has changed.
func checkSchema(version int) error {
	if version > schema.Version {
		return apperr.Errorf(apperr.CodeUnavailable,
			"a newer version of Chasqui has migrated the database (schema %d; this node knows up to %d): upgrade this node", version, schema.Version)
	}
	return nil
}

const (
	// roundPatience is how long work on behalf of many tenants waits for a lane that someone else holds.
	roundPatience     = 500 * time.Millisecond
	busyCheckPatience = 20 * time.Millisecond
)

// BusyError says that nothing was changed, because someone else has held one of these lanes for long.
type BusyError struct{ Lanes Lanes }

func (e BusyError) Error() string {
	return fmt.Sprint("another transaction holds one of the lanes ", e.Lanes.numbers())
}

// isBusy reports whether an error is a BusyError.
func isBusy(err error) bool { return errors.As(err, new(BusyError)) }

// locks are this process's own locks, which come before the database's. Each serves its waiters in order.
type locks struct {
	// perLane has a lock for each lane, which guards the lane's cache. On SQLite, which has one writer, all lanes share
	// one lock.
	perLane [stamp.Lanes]chan struct{}
	// admission lets only one call of Write at a time wait for a lane's lock. Rounds skip it, so a round waits behind
	// one such call at most, however many requests want the lane.
	admission [stamp.Lanes]chan struct{}
	// together lets only one call of SubmitTogether at a time wait for its lanes.
	together chan struct{}
	// sourceCalls gathers the calls that wait for a lane and can share its transaction.
	sourceCalls *sourceCalls
}

func newLocks(shared bool) (l locks) {
	l.together, l.sourceCalls = make(chan struct{}, 1), &sourceCalls{}
	for number := range stamp.Lanes {
		l.perLane[number], l.admission[number] = make(chan struct{}, 1), make(chan struct{}, 1)
		if !shared {
			l.perLane[number] = l.perLane[0]
		}
	}
	return l
}

// takeAll takes the locks of some lanes, in order, or none of them.
func takeAll(ctx context.Context, locks *[stamp.Lanes]chan struct{}, lanes Lanes) (release func(), err error) {
	var taken []chan struct{}
	release = func() {
		for _, lock := range taken {
			<-lock
		}
	}
	for _, number := range lanes.numbers() {
		if len(taken) > 0 && taken[0] == locks[number] {
			continue
		}
		if err := acquire(ctx, locks[number]); err != nil {
			release()
			return nil, err
		}
		taken = append(taken, locks[number])
	}
	return release, nil
}

// Write runs body with the lanes locked, and commits. Body runs at most once.
// A panic rolls the transaction back and becomes its error.
func (s *Store) Write(ctx context.Context, lanes Lanes, body func(*Txn) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.options.TxTimeout)
	defer cancel()
	release, err := takeAll(ctx, &s.locks.admission, lanes)
	if err != nil {
		return err
	}
	defer release()
	for {
		// Each try gives up after roundPatience and frees its locks and its connection, so waiting for one stuck lane
		// does not block the others.
		if err := s.writeUnlessBusy(ctx, lanes, body); !isBusy(err) || ctx.Err() != nil {
			return err
		}
	}
}

// writeUnlessBusy is Write for a caller that has work in other lanes too. It soon gives up with a BusyError.
func (s *Store) writeUnlessBusy(ctx context.Context, lanes Lanes, body func(*Txn) error) error {
	return s.withLanes(ctx, lanes, roundPatience, func(t *Txn) error { return t.run(body) })
}

// IsBusy reports whether someone else holds a lane.
func (s *Store) IsBusy(ctx context.Context, lane Lanes) bool {
	return isBusy(s.withLanes(ctx, lane, busyCheckPatience, func(*Txn) error { return nil }))
}

// withLanes calls use with a transaction that holds the lanes. It returns a BusyError if it has not got them within
// patience. On SQLite it waits up to txTimeout, since all lanes share one lock and giving up would let no other work go
// on.
func (s *Store) withLanes(ctx context.Context, lanes Lanes, patience time.Duration, use func(*Txn) error) (err error) {
	defer bug.Catch(&err)
	ctx, cancel := context.WithTimeout(ctx, s.options.TxTimeout)
	defer cancel()
	waiting := ctx
	if s.Shared() {
		waiting, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	release, err := takeAll(waiting, &s.locks.perLane, lanes)
	if err != nil && ctx.Err() == nil {
		return busy(lanes)
	} else if err != nil {
		return err
	}
	defer release()
	if err := acquire(ctx, s.writers); err != nil {
		return err
	}
	defer func() { <-s.writers }()

	t, err := s.begin(ctx, lanes, patience)
	if errors.Is(err, database.ErrLockTimeout) {
		return busy(lanes)
	} else if err != nil {
		return err
	}
	defer t.Close()
	return use(t)
}

func busy(lanes Lanes) error {
	return &apperr.Error{
		Code: apperr.CodeUnavailable, Message: "the database is too busy; try again shortly", Cause: BusyError{lanes},
	}
}

// A lane belongs to the node that has lately been writing in it. The others leave its due work to that
// node, so they neither queue for its lock nor outdate its cache. Ownership only saves work: any node
// can still write in any lane, and the lock on its row is the only fence.
const (
	// ownershipTime is how long after its last write a node keeps a lane.
	ownershipTime = 2 * time.Second
	// ownerPatience is how overdue work must be before a node that does not own its lane takes it.
	ownerPatience = time.Second
)

// OwnLanesAs makes this process a node that can own lanes. It must be called before the store is shared.
func (s *Store) OwnLanesAs(node int64) { s.node = node }

// takeOwnership makes a node the lane's owner, unless another is.
func (l *lane) takeOwnership(node int64, now time.Time) {
	if node != 0 && (l.owner == node || !l.isOwned(now)) {
		l.owner, l.ownedUntil = node, now.Add(ownershipTime).UnixMicro()
	}
}

// isOwned reports whether some node owns the lane now. An ownership that ends later than a new one would was given
// before the clock was set back. It does not count, or a dead node could keep the lane for as long as the clock went
// back.
func (l laneRow) isOwned(now time.Time) bool {
	return now.UnixMicro() < l.ownedUntil && l.ownedUntil <= now.Add(ownershipTime+pace.Lookahead).UnixMicro()
}

// othersLanes returns the lanes that other nodes own.
func (r *Reader) othersLanes(now time.Time) (lanes Lanes, err error) {
	if !r.store.Shared() {
		return 0, nil
	}
	err = r.Query(func(row database.Row) error {
		var number int
		var stored laneRow
		err := row.Scan(&number, &stored.ownedUntil)
		if stored.isOwned(now) {
			lanes |= 1 << number
		}
		return err
	}, "SELECT lane, owned_until FROM "+r.laneRows()+" WHERE owner <> $1", r.store.node)
	return lanes, err
}
