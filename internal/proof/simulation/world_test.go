package simulation

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/store"
)

// A world's life is measured in polls, since idle nodes cost the same for each poll, however long it is.
const (
	stormPolls     = 700  // with traffic, faults and commands
	calmPolls      = 3000 // at most, in which all must come to rest
	retentionPolls = 300
	auditPolls     = 10

	tightBudget = 16

	bursts = 10
	// burstLength is short whatever the poll, so that faults and commands meet attempts in flight.
	burstLength = 10 * time.Second
)

var ctx = context.Background()

// world is one database, its nodes and all that is around them. Its seed decides everything.
type world struct {
	scheduler
	poll  time.Duration
	large bool // it has thousands of payments
	// stormy gives a world six times the faults. Most are calmer, since a fault excuses much that is near it.
	stormy bool
	budget int // each node's credits for open attempts

	db    database.DB
	clock clock
	nodes []*process // the newest process of each node
	// observer is a store without a node, which no fault reaches. The checks read through it.
	observer *store.Store
	commits  int
	// backup is a copy of the database from the storm. Once that is restored, only what shops hear is checked.
	backup   database.DB
	restored bool
	heldAt   time.Time // when the hold that stands was placed
	// troubleUntil is when the last fault ended, or will end.
	troubleUntil time.Time
	// crowdedUntil is until when attempts have held part of a tight budget, which any endpoint may have had to wait
	// for.
	crowdedUntil time.Time

	tenants   []*tenant
	endpoints map[string]*endpoint
	providers []*provider
	requests  []*request
	errands   int // what publishers, providers and applications have yet to get done
	ids       int

	counts  counts
	trace   hash.Hash64
	traceTo io.Writer
	broken  error
}

func newWorld(seed uint64) *world {
	w := &world{
		scheduler: scheduler{Rand: rand.New(rand.NewPCG(seed, 0)), now: epoch},
		// The storm lasts 12 minutes, 6 hours or 32 days.
		poll:      []time.Duration{66 * time.Minute, time.Second, 30 * time.Second}[seed%3],
		large:     seed > 100 && seed%4 == 0, // the first worlds are all small, so that a short run is quick
		stormy:    seed%5 == 3 || seed%5 == 4,
		endpoints: map[string]*endpoint{}, counts: counts{}, trace: fnv.New64a(), traceTo: io.Discard,
	}
	if w.budget = node.MaxAttempts; seed%7 == 2 && !w.large {
		w.budget = tightBudget
	}
	return w
}

// run lives through a storm and the calm after it, and returns the first promise that was broken.
func (w *world) run() (err error) {
	w.db, w.backup = database.OpenMemory(), database.OpenMemory()
	defer func() {
		// After a panic a transaction can still be open, and closing would wait for it.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		} else {
			err = errors.Join(err, w.db.Close(), w.backup.Close())
		}
	}()
	if err := errors.Join(schema.Migrate(ctx, w.db), schema.Migrate(ctx, w.backup)); err != nil {
		return err
	}
	w.populate()
	for range bursts {
		w.after(w.upTo(w.polls(stormPolls-paymentPolls)), w.burst)
	}
	w.after(w.upTo(w.polls(stormPolls-paymentPolls)), w.backUp)
	w.runFor(stormPolls, func() bool { return false })

	w.calmDown()
	w.runToRest(w.unfinishedDelivery)
	w.liveThroughAHold()
	w.repairShops()
	w.runToRest(func() error { return errors.Join(w.unfinishedDelivery(), w.unsettledPayment()) })
	if w.poll < time.Hour { // With longer polls the endpoint would fail for so long that it is disabled.
		w.recoverFromAnAlarm()
	}
	if w.finalAudit(); w.broken == nil {
		w.liveThroughARestore()
	}
	w.counts["hours"] = int(w.now.Sub(epoch).Hours())
	return w.broken
}

func (w *world) populate() {
	w.observer = w.openStore(w.db, w.dbNow, func() time.Time { return w.now })
	for range 2 {
		t := w.addTenant()
		for range 2 + w.IntN(2) {
			w.addEndpoint(t, w.observer)
		}
	}
	for _, kind := range providerKinds {
		w.addProvider(w.addTenant(), kind)
	}
	w.nodes = make([]*process, 2+w.IntN(3))
	for number := range w.nodes {
		w.boot(number)
	}
}

// burst is a few busy seconds, and some stragglers.
func (w *world) burst() {
	spread := func(count int, work func()) {
		for range count {
			w.after(w.upTo(pick(w, burstLength, burstLength, burstLength, w.polls(paymentPolls/2))), work)
		}
	}
	spread(w.IntN(12), w.publish)
	if w.stormy {
		spread(w.IntN(30), w.injectFault)
	} else {
		spread(w.IntN(5), w.injectFault)
	}
	spread(w.IntN(16), w.operate)
	spread(w.IntN(6), w.changeTemper)
	if w.oneIn(4 * bursts) {
		w.flood()
	}
	if w.oneIn(4 * bursts) {
		w.pileUp()
	}
	if w.oneIn(3 * bursts) {
		w.fanOutWidely()
	}
	if w.large {
		for range w.IntN(5000) {
			begin := w.beginPlainPayment
			if w.oneIn(10) {
				begin = w.beginPayment
			}
			w.after(w.inWave(w.upTo(burstLength), time.Second), begin)
		}
	}
	spread(w.IntN(12), w.beginPayment)
}

// answerWave is the time between two waves of answers in a large world.
const answerWave = 500 * time.Millisecond

// inWave lengthens a wait in a large world, so that it ends together with many others. A transaction
// then carries dozens of payments, as on a busy server, and a million of them take minutes, not hours.
func (w *world) inWave(wait, every time.Duration) time.Duration {
	if !w.large {
		return wait
	}
	return w.now.Add(wait + every - 1).Truncate(every).Sub(w.now)
}

// runFor lets polls pass, with an audit now and then, until done says so or a promise is broken.
func (w *world) runFor(polls int, done func() bool) {
	for ; polls > 0 && w.broken == nil && !done(); polls -= auditPolls {
		audited, limit := false, w.added+maxTasksPerAudit
		w.after(w.polls(auditPolls), func() {
			if audited = true; !w.restored {
				w.audit()
			}
		})
		for !audited && w.broken == nil {
			if w.step(); w.added > limit {
				w.failf("progress: the nodes are spinning")
			}
		}
	}
}

// maxTasksPerAudit ends a world that never comes to rest. A large one can take over 500,000 in one burst.
const maxTasksPerAudit = 20_000_000

// runToRest waits until all errands are done and unfinished finds nothing.
func (w *world) runToRest(unfinished func() error) {
	w.runFor(calmPolls, func() bool { return w.errands == 0 && unfinished() == nil })
	if w.errands > 0 {
		w.failf("progress: %d requests to the nodes never succeeded", w.errands)
	}
	if err := unfinished(); err != nil {
		w.failf("%w", err)
	}
}

func (w *world) polls(count int) time.Duration { return time.Duration(count) * w.poll }

func (w *world) retention() time.Duration { return w.polls(retentionPolls) }

func (w *world) failingAfter() time.Duration { return w.polls(30) }

func (w *world) newID(prefix string) string {
	w.ids++
	return fmt.Sprint(prefix, w.ids)
}

// tracef adds a line to the trace.
func (w *world) tracef(format string, args ...any) {
	line := fmt.Appendf(nil, "%14.6f ", w.now.Sub(epoch).Seconds())
	line = append(fmt.Appendf(line, format, args...), '\n')
	_, _ = w.trace.Write(line)
	_, _ = w.traceTo.Write(line)
}

// failf ends the world after the present task. A message begins with the name of its check.
func (w *world) failf(format string, args ...any) {
	if w.broken == nil {
		w.broken = fmt.Errorf(format, args...)
		w.tracef("BROKEN %v", w.broken)
	}
}

// must is for calls that no fault can reach.
func (w *world) must(err error) {
	if err != nil {
		w.failf("error: %w", err)
	}
}

// expect fails the world unless an error is nil, an injected one, or has one of the codes.
func (w *world) expect(err error, codes ...apperr.Code) {
	for _, code := range append(codes, apperr.CodeUnavailable) {
		if apperr.CodeOf(err) == code {
			return
		}
	}
	w.must(err)
}
