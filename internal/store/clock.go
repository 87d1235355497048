package store

import (
	"context"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// All nodes take the time from the database, whose clock can be set back or ahead. Three things limit the harm:
//   - Stamps never fall, so the order of events holds. A row stores how far its stamp ran ahead of the clock.
//   - After a step back, the jobs in clock_rewind.go move due times back, so that no retry waits out the step.
//   - Retention does not count a jump ahead as time that has passed, so that it deletes nothing early.

const (
	// jumpTolerance is by how much the database's clock and the node's monotonic one can drift apart between two
	// readings before that counts as a jump.
	jumpTolerance = 5 * time.Second
	// stepBackTolerance is the least step back that is worth moving a lane's due times for.
	stepBackTolerance = time.Second
	// aheadTolerance is how far a stamp can run ahead of the clock and still serve as its row's time. Each stamp
	// takes a microsecond, so a large batch puts them a few milliseconds ahead of a clock that is right.
	aheadTolerance = 100 * time.Millisecond
)

// Clock is one reading of the database's clock.
type Clock struct {
	Now time.Time

	// jumped is how far the clock has jumped ahead while this node has run, less the steps back that followed.
	jumped time.Duration
	// started is when this node first read the clock. It cannot know of a jump before that.
	started time.Time
	// steady is the moment of this reading on the node's monotonic clock.
	steady time.Time
}

// earliest is the time without the jumps ahead. It never runs faster than the node's monotonic clock, so an age
// that is measured against it has really passed. That also holds when a clock that was behind is put right,
// which would otherwise make the events that were stored meanwhile look old.
func (c Clock) earliest() time.Time { return c.Now.Add(-c.jumped) }

// local turns a time of the database into one of the node's monotonic clock.
func (c Clock) local(at time.Time) time.Time { return c.steady.Add(at.Sub(c.Now)) }

// clockWatch finds the jumps of the database's clock, by comparing it with the node's monotonic one.
type clockWatch struct {
	trusting bool // is set in tests that move the clock by hand to let time pass, which must not count as a jump

	mu          sync.Mutex
	now, steady time.Time // one moment on both clocks
	jumped      time.Duration
	started     time.Time
}

// observe takes a reading of the database's clock that was made between two moments of the monotonic one.
// It also returns by how much the clock has jumped since the last reading, which is negative for a step back.
func (w *clockWatch) observe(now, asked, answered time.Time) (clock Clock, jump time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.trusting && w.started.IsZero() {
		w.started = now
	}
	if !w.trusting && !w.now.IsZero() {
		passed := now.Sub(w.now)
		if least := passed - answered.Sub(w.steady); least > jumpTolerance {
			jump = least
		} else if most := passed - asked.Sub(w.steady); most < -jumpTolerance {
			jump = most
		}
	}
	if jump != 0 {
		w.now, w.jumped = w.now.Add(jump), w.jumped+jump
		if w.jumped <= jumpTolerance {
			// A step back that undoes more than this node has seen may undo a jump that the node started in.
			w.started, w.jumped = w.started.Add(min(w.jumped, 0)), 0
		}
	} else if answered.Sub(asked) < time.Second { // A slow answer does not show when the clock was read.
		w.now, w.steady = now, answered
	}
	return Clock{Now: now, jumped: w.jumped, started: w.started, steady: answered}, jump
}

// readClock sends what the transaction has queued, and then reads the time that all nodes agree on.
func (r *Reader) readClock() (Clock, error) {
	options := r.store.options
	var now int64
	asked := options.Steady()
	if options.Now == nil {
		r.QueueClock(&now)
	}
	if err := r.Flush(); err != nil {
		return Clock{}, err
	}
	if options.Now != nil {
		now = options.Now().UnixMicro()
	}
	clock, jump := r.store.clock.observe(micros.Time(now), asked, options.Steady())
	if jump != 0 {
		options.Log.Warn("the database's clock has jumped, and this node's monotonic clock has not",
			"by", jump.Round(time.Second).String(), "retention_is_delayed_by", clock.jumped.Round(time.Second).String())
	}
	return clock, nil
}

// queueNow reads the time along with the next query, which spares a round trip.
func (r *Reader) queueNow(now *int64) {
	if injected := r.store.options.Now; injected != nil {
		*now = injected().UnixMicro()
	} else {
		r.QueueClock(now)
	}
}

// followClock starts the jobs that move a lane's due times back, if the lane's last write lies in the future.
// That shows by how much the clock has stepped back, even if no node was running when it did.
func (t *Txn) followClock() {
	now := t.Now.UnixMicro()
	for _, number := range t.held.numbers() {
		l := &t.store.lanes[number]
		if back := micros.Duration(l.writtenAt - now); back > stepBackTolerance {
			t.AddJob(Job{Kind: jobRewindQueues, Subject: stamp.Stamp(number), Shift: back})
			t.AddJob(Job{Kind: jobRewindSources, Subject: stamp.Stamp(number), Shift: back})
		}
	}
}

// FollowClock finds the lanes that were written later than the clock now shows. Locking one starts the job
// that moves its due times back; without this, a lane in which everything waits would never be locked.
func (s *Store) FollowClock(ctx context.Context) error {
	var lanes []int
	err := s.Read(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if err != nil {
			return err
		}
		return r.Query(database.Collect(&lanes), "SELECT lane FROM "+r.laneRows()+" WHERE written_at > $1",
			clock.Now.Add(stepBackTolerance).UnixMicro())
	})
	for i := 0; err == nil && i < len(lanes); i++ {
		err = s.Write(ctx, 1<<lanes[i], func(*Txn) error { return nil })
	}
	return err
}

// stampsOf returns the stamps that rows with their time in a span can have. Those are the span's
// own, unless stamps have run ahead of the clock; then each row's time must be checked too.
func (r *Reader) stampsOf(times stamp.Span) (stamp.Span, error) {
	env := times.Low.Env()
	if times.High == stamp.All(env).High {
		return times, nil
	}
	var last int64
	err := r.Query(database.Into(&last),
		"SELECT COALESCE(MAX(ahead_until), 0) FROM "+r.laneRows()+" WHERE ahead_from < $1", times.High.Micros())
	return stamp.Span{Low: times.Low, High: max(times.High, stamp.At(env, last+1))}, err
}
