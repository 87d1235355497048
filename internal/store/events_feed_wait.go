package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A commit wakes the requests that wait on its own node. What other processes have written is polled for, once for all
// requests and only while some wait, because a NOTIFY with each event would make all commits take turns.
const (
	sharedFeedPoll = 20 * time.Millisecond
	// ownFeedPoll is for SQLite, where another process can revoke a key but stores no events.
	ownFeedPoll = 250 * time.Millisecond
	// feedPollRest makes the pause after a look so many times as long as the look, so that thousands of waiting
	// requests take no more than a tenth of one connection.
	feedPollRest = 9
)

// feedWaits are the requests that wait for news in a feed on this node.
type feedWaits struct {
	sync.Mutex
	byTenant map[webhook.Tenant][]*FeedWait
	joined   chan struct{} // holds a signal once a request has come
	ended    chan struct{} // is closed when the node no longer lets requests wait
}

// FeedWait is one request's place among those that wait.
type FeedWait struct {
	store  *Store
	tenant webhook.Tenant
	owner  fair.Owner
	key    webhook.Key
	woken  chan struct{} // holds a signal, so that news which comes between a read and the wait is not lost
	after  atomic.Pointer[stamp.Stamp]
	seen   *laneMark // the lane as it was when the poll last checked this request; only the poll uses it
}

// laneMark is the part of a lane's row that shows whether anything, and whether any key, can have changed.
type laneMark struct{ lastStamp, revision int64 }

var errTooManyWaits = apperr.Errorf(apperr.CodeRateLimited,
	"%d requests already wait for this tenant's feed; let one end first, or leave out wait", webhook.MaxFeedWaits)

// JoinFeed gives a request a place, which it must leave. It must come before the read that finds the feed empty,
// or an event that is stored in between would wake nobody. The operator's places are counted apart from the tenant's.
func (s *Store) JoinFeed(tenant webhook.Tenant, owner fair.Owner, key webhook.Key) (*FeedWait, error) {
	s.feeds.Lock()
	defer s.feeds.Unlock()
	taken := 0
	for _, other := range s.feeds.byTenant[tenant] {
		if other.owner == owner {
			taken++
		}
	}
	if taken >= webhook.MaxFeedWaits {
		return nil, errTooManyWaits
	}
	w := &FeedWait{store: s, tenant: tenant, owner: owner, key: key, woken: make(chan struct{}, 1)}
	s.feeds.byTenant[tenant] = append(s.feeds.byTenant[tenant], w)
	leaveSignal(s.feeds.joined)
	return w, nil
}

// Leave gives the place back.
func (w *FeedWait) Leave() {
	feeds := &w.store.feeds
	feeds.Lock()
	defer feeds.Unlock()
	others := slices.DeleteFunc(feeds.byTenant[w.tenant], func(other *FeedWait) bool { return other == w })
	if feeds.byTenant[w.tenant] = others; len(others) == 0 {
		delete(feeds.byTenant, w.tenant)
	}
}

// Await reports whether there may be events after a cursor before the deadline comes or the node drains. It fails once
// the key is revoked or expires, so that a request never shows an event that was stored after that.
func (w *FeedWait) Await(ctx context.Context, cursor string, deadline <-chan time.Time) (news bool, err error) {
	after, err := stamp.ParseCursor(w.tenant.Env, cursor)
	if err != nil {
		return false, err
	}
	w.after.Store(&after)
	select {
	case <-w.woken:
	case <-deadline:
		return false, nil
	case <-w.store.feeds.ended:
		return false, nil
	case <-ctx.Done():
		return false, nil
	}
	_, err = w.store.checkKey(ctx, "id = $1", w.key.ID)
	return err == nil, err
}

// WaitingForFeed counts the requests that have read a tenant's feed to its end, and wait for more.
func (s *Store) WaitingForFeed(tenant webhook.Tenant) int {
	return len(slices.DeleteFunc(s.feeds.all(), func(w *FeedWait) bool {
		return w.tenant != tenant || w.after.Load() == nil
	}))
}

func leaveSignal(box chan<- struct{}) {
	select {
	case box <- struct{}{}:
	default:
	}
}

func (f *feedWaits) wake(tenants []webhook.Tenant) {
	if len(tenants) == 0 {
		return
	}
	f.Lock()
	defer f.Unlock()
	for _, tenant := range tenants {
		for _, w := range f.byTenant[tenant] {
			leaveSignal(w.woken)
		}
	}
}

func (f *feedWaits) all() []*FeedWait {
	f.Lock()
	defer f.Unlock()
	return slices.Concat(slices.Collect(maps.Values(f.byTenant))...)
}

// WatchFeeds wakes waiting requests for what other processes write. When ctx ends, so do all waits, later ones too.
// It is called once.
func (s *Store) WatchFeeds(ctx context.Context) {
	defer close(s.feeds.ended)
	gap := ownFeedPoll
	if s.Shared() {
		gap = sharedFeedPoll
	}
	for next := time.After(0); ; {
		var joined <-chan struct{}
		if next == nil {
			joined = s.feeds.joined
		}
		select {
		case <-ctx.Done():
			return
		case <-joined:
			next = time.After(gap)
		case <-next:
			next = nil
			if waits := s.feeds.all(); len(waits) > 0 {
				began := time.Now()
				// A look that fails marks nothing as seen, so the next one finds what it has missed.
				if err := s.lookAtFeeds(ctx, waits); err != nil {
					s.options.Log.Debug("the feeds for which requests wait could not be checked", "error", err)
				}
				next = time.After(max(gap, min(feedPollRest*time.Since(began), time.Second)))
			}
		}
	}
}

const selectKeyValid = "SELECT count(*) FROM keys WHERE id = $1 AND revoked_at = 0"

// selectFeedEnded runs only on PostgreSQL. It reads one entry of events_by_origin for each of the tenant's streams.
const selectFeedEnded = `SELECT count(*) WHERE NOT EXISTS (SELECT FROM tenants t,
	LATERAL (SELECT '' AS source_id UNION ALL SELECT source_id FROM streams WHERE tenant = t.ref) s,
	LATERAL (SELECT FROM events e WHERE e.tenant = t.ref AND e.source_id = s.source_id AND e.tenant > 0
		AND (e.seq + 0) > $3 ORDER BY (e.seq + 0) LIMIT 1) later
	WHERE t.id = $1 AND t.env = $2)`

// lookAtFeeds checks only the requests whose lanes have changed. It reads the lanes in the same snapshot as the keys
// and events, so whatever it does not see changes a lane again for the next look.
func (s *Store) lookAtFeeds(ctx context.Context, waits []*FeedWait) error {
	waits = slices.DeleteFunc(waits, func(w *FeedWait) bool { return w.after.Load() == nil })
	var marks [stamp.Lanes]laneMark
	err := s.Read(ctx, func(r *Reader) error {
		var now int64
		r.queueNow(&now)
		if err := r.Query(func(row database.Row) error {
			var number int
			var mark laneMark
			err := row.Scan(&number, &mark.lastStamp, &mark.revision)
			marks[number] = mark
			return err
		}, "SELECT lane, last_stamp, revision FROM "+r.laneRows()); err != nil {
			return err
		}
		var keys, feeds waitCheck
		for _, w := range waits {
			if w.key.CheckExpiry(micros.Time(now)) != nil { // An expiry changes no lane.
				leaveSignal(w.woken)
			}
			mark := marks[stamp.Home(w.tenant).Lane()]
			if w.seen == nil || w.seen.revision != mark.revision {
				keys.add(w, w.key.ID)
			}
			if s.Shared() && (w.seen == nil || *w.seen != mark) {
				feeds.add(w, w.tenant.ID, w.tenant.Env, *w.after.Load())
			}
		}
		if err := keys.wakeUnless(r, selectKeyValid); err != nil {
			return err
		}
		return feeds.wakeUnless(r, selectFeedEnded)
	})
	if err != nil {
		return err
	}
	for _, w := range waits {
		w.seen = &marks[stamp.Home(w.tenant).Lane()]
	}
	return nil
}

// waitCheck asks one question for each of some requests, in one round trip.
type waitCheck struct {
	waits []*FeedWait
	args  database.Args
}

func (c *waitCheck) add(w *FeedWait, args ...any) {
	c.waits = append(c.waits, w)
	c.args.Add(args...)
}

// wakeUnless wakes each request for which the query, which returns exactly one row, counts 0.
func (c *waitCheck) wakeUnless(r *Reader, query string) error {
	var counts []int
	err := r.QueryEach(database.Collect(&counts), query, c.args)
	for i, count := range counts {
		if count == 0 {
			leaveSignal(c.waits[i].woken)
		}
	}
	return err
}
