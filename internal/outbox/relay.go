package outbox

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/bug"
)

// The table is polled. A trigger with NOTIFY would make the application's commits take turns,
// and would work neither through a transaction pooler nor with prepared transactions.
const (
	// The pause between two looks is a part of the time since a row was last found, from minPause to maxPause.
	minPause      = 2 * time.Millisecond
	maxPause      = 16 * time.Millisecond
	quietPerPause = 4

	firstLine   = math.MinInt64
	linesAtOnce = 256
	stepTimeout = 15 * time.Second
	stopTimeout = 2 * time.Second
	// restTime is how long a line, or the whole outbox, is left alone after a failure.
	restTime  = time.Second
	warnEvery = time.Minute
)

// relay is the loop that reads batches and settles them. Each batch is stored by a goroutine of its own,
// so one that must wait holds up no other. Only the loop uses these fields.
type relay struct {
	*Outbox
	node int64

	reading bool // this node has the lease
	renewAt time.Time
	doubt   bool // a batch has failed, so the next renewal first checks that this node can store events

	from     int64               // the line at which the next look begins
	storing  map[int64]bool      // the lines that have a batch
	resting  map[int64]time.Time // the lines that are left alone after a failure, and until when
	floor    floor
	shares   shares
	done     chan *batch
	finished []*batch  // taken from done, and not yet settled
	foundAt  time.Time // when a look last found a row

	failing  bool
	warnedAt map[string]time.Time
}

func newRelay(o *Outbox) *relay {
	return &relay{
		Outbox: o, node: rand.Int64(), from: firstLine, floor: newFloor(), done: make(chan *batch),
		storing: map[int64]bool{}, resting: map[int64]time.Time{}, warnedAt: map[string]time.Time{},
	}
}

func (r *relay) run(ctx context.Context) {
	for ctx.Err() == nil {
		pause, err := r.step(ctx)
		if ctx.Err() == nil {
			r.report(err)
		}
		if err != nil {
			pause = restTime
			r.startOver()
		}
		r.wait(ctx, pause, err == nil)
	}
	for len(r.finished) < len(r.storing) {
		r.finished = append(r.finished, <-r.done)
	}
	if t := r.table.Load(); t != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		_ = r.settle(ctx, t) // the next reader finds that what is left has been stored
		_ = t.release(ctx, r.node)
	}
}

// startOver forgets what the looks have learnt. After a failover, other rows can have the seqs below the floor.
func (r *relay) startOver() { r.from, r.floor = firstLine, newFloor() }

// wait lets a pause pass, and gathers the batches that finish. If eager, the first of them ends it.
func (r *relay) wait(ctx context.Context, pause time.Duration, eager bool) {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for waiting := true; waiting; {
		select {
		case b := <-r.done:
			r.finished, waiting = append(r.finished, b), !eager
		case <-timer.C:
			waiting = false
		case <-ctx.Done():
			return
		}
	}
	for {
		select {
		case b := <-r.done:
			r.finished = append(r.finished, b)
		default:
			return
		}
	}
}

// step settles what is finished and starts what is new. It returns how long to wait for the next.
func (r *relay) step(running context.Context) (pause time.Duration, err error) {
	defer bug.Catch(&err)
	ctx, cancel := context.WithTimeout(running, stepTimeout)
	defer cancel()
	t, err := r.connect(ctx)
	if err != nil {
		return 0, err
	}
	if err := r.settle(ctx, t); err != nil {
		return 0, err
	}
	if err := r.renew(ctx, t); err != nil || !r.reading {
		return time.Until(r.renewAt), err
	}
	began := time.Now()
	batches, err := r.read(ctx, t)
	if err != nil {
		return 0, err
	}
	for _, b := range batches {
		r.storing[b.line], b.recode = true, t.setup.recode
		r.shares.take(b)
		go func() {
			if err := r.store(running, b); running.Err() == nil { // a stop is no failure
				b.err = err
			}
			b.rows = nil
			r.done <- b
		}()
	}
	if len(batches) > 0 {
		r.foundAt = time.Now()
	}
	pause = pauseAfter(time.Since(r.foundAt))
	switch {
	case r.from != firstLine: // there are further lines
		return 0, nil
	case len(batches) == 0:
		// Looks are slow while a row that cannot be stored keeps the floor below rows that cannot be vacuumed.
		// They must not then take a whole core of the application's database.
		return max(pause, min(time.Since(began), restTime)), nil
	}
	return pause, nil
}

// pauseAfter goes by time, and not by the number of empty looks. Each batch that finishes causes a look, so by that
// number a busy outbox would pass for an idle one between any two rows.
func pauseAfter(quiet time.Duration) time.Duration {
	return min(max(quiet/quietPerPause, minPause), maxPause)
}

// renew keeps the lease or asks for it, when that is due. A node that cannot store events lets it end.
func (r *relay) renew(ctx context.Context, t *table) (err error) {
	now := time.Now()
	if now.Before(r.renewAt) {
		return nil
	}
	maps.DeleteFunc(r.resting, func(_ int64, until time.Time) bool { return until.Before(now) })
	was, fit := r.reading, r.reading && !r.doubt || r.Ready(ctx) == nil
	r.reading, r.doubt = false, false
	before := t.setup
	if t.setup, err = t.inspect(ctx); err != nil {
		return err
	}
	if t.setup != before || !was {
		r.startOver()
	}
	if err := r.floor.raise(ctx, t); err != nil {
		return err
	}
	if t.setup.hidesRows { // The rows that it does show are still read.
		r.noteFailure()
		r.warn("row security may hide rows of the outbox, which would never become events; " + rowSecurityRemedy)
	}
	if fit {
		if r.reading, err = t.lease(ctx, r.node); err != nil {
			return err
		}
	}
	if r.renewAt = now.Add(renewEvery); r.reading && !was {
		r.Log.Info("this node reads the outbox")
	}
	return nil
}

// read returns a batch for each of the next lines that is free and has room.
func (r *relay) read(ctx context.Context, t *table) ([]*batch, error) {
	tx, err := t.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Close()
	tx.Exec(readUnconverted)
	if r.from == firstLine {
		r.floor.beginPass()
	}
	stopCounting := func() {}
	if r.floor.pass.from == noFloor {
		stopCounting = database.CountPages(tx, "chasqui_outbox", &r.floor.pass.pages)
	}
	heads, err := t.heads(tx, r.from, r.floor.pass.from)
	if err != nil {
		return nil, err
	}
	stopCounting()
	r.floor.sawWaiting(heads)
	if r.from = firstLine; len(heads) == linesAtOnce {
		r.from = heads[linesAtOnce-1].line + 1
	}
	now := time.Now()
	batches := r.shares.plan(slices.DeleteFunc(heads, func(h head) bool {
		return r.storing[h.line] || now.Before(r.resting[h.line])
	}))
	if err := t.fill(tx, batches); err != nil {
		return nil, err
	}
	if r.floor.sawRead(batches); r.from == firstLine {
		r.floor.endPass()
	}
	return batches, nil
}

// settle writes the verdicts of the finished batches and frees their lines. If it fails, their rows are read again.
func (r *relay) settle(ctx context.Context, t *table) error {
	if len(r.finished) == 0 {
		return nil
	}
	batches := r.finished
	r.finished = nil
	for _, b := range batches {
		delete(r.storing, b.line)
		r.shares.give(b)
	}
	settled, err := t.settle(ctx, batches)
	if err != nil {
		return err
	}
	for _, b := range batches {
		// A row that the application has locked is still there. Without a rest it would be read again and again.
		if b.err != nil || settled[b.line] < len(b.verdicts) {
			r.resting[b.line] = time.Now().Add(restTime)
		}
		if b.err != nil {
			r.doubt = true
			r.warn("events from the outbox could not be stored; their rows wait", "tenant", b.tenant.ID, "error", b.err)
		}
		if i := slices.IndexFunc(b.verdicts, func(v verdict) bool { return v.refusal != "" }); i >= 0 {
			r.warn("a row of the outbox is refused; its column error has the cause", "row", b.verdicts[i].id)
		}
	}
	return nil
}

// report logs that the outbox fails, and that it works again.
func (r *relay) report(err error) {
	switch {
	case err != nil:
		r.noteFailure()
		r.failing = r.warn("the outbox cannot be read; its rows wait", "error", withRemedy(err)) || r.failing
	case r.failing && !r.Failing():
		r.failing = false
		r.Log.Info("the outbox can be read again")
	}
}

// warn logs a message, unless it has lately done so. It reports whether it has logged.
func (r *relay) warn(message string, args ...any) bool {
	if time.Since(r.warnedAt[message]) < warnEvery {
		return false
	}
	r.warnedAt[message] = time.Now()
	r.Log.Warn(message, args...)
	return true
}
