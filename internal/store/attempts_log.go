package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// environmentBit is where attempts_by_time finds the environment in a stamp.
	environmentBit = 61
	// A search reads the log in windows, each twice the last. After the longest it ends the page, full or not.
	firstWindow, longestWindow = 2_000, 128_000
	// loggedBytes is about what the names of a logged attempt's further fields take in an answer.
	loggedBytes = 60
)

// These subqueries find the tenant, the event and the endpoint of the attempt a. They are not joins, because PostgreSQL
// could then choose to scan the other table for each attempt.
const (
	attemptTenant = "FROM tenants t WHERE t.ref = (SELECT p.tenant FROM endpoints p WHERE p.ref = a.endpoint)"
	attemptNames  = "(SELECT t.id " + attemptTenant + `), (SELECT e.id FROM events e WHERE e.seq = a.event),
		(SELECT e.type FROM events e WHERE e.seq = a.event), (SELECT p.id FROM endpoints p WHERE p.ref = a.endpoint)`
)

// logPosition is an attempt's place in the log: when it began, and its key to settle ties.
type logPosition struct {
	startedAt       int64
	event, endpoint stamp.Stamp
	number          int32
}

const logCursor = "%x-%x-%x-%x"

func (p logPosition) cursor() string {
	return fmt.Sprintf(logCursor, p.startedAt, p.event, p.endpoint, p.number)
}

func parseLogCursor(env webhook.Environment, cursor string) (p logPosition, err error) {
	_, err = fmt.Sscanf(cursor, logCursor, &p.startedAt, &p.event, &p.endpoint, &p.number)
	if err != nil || p.cursor() != cursor || p.event.Env() != env {
		return p, stamp.BadCursor()
	}
	return p, nil
}

// AttemptLog lists the attempts of an environment by when they began, newest first. It leaves out deleted tenants.
func (s *Store) AttemptLog(
	ctx context.Context, env webhook.Environment, filter webhook.AttemptFilter,
) (page webhook.Page[webhook.LoggedAttempt], err error) {
	page.Data = []webhook.LoggedAttempt{}
	q := logSearch{
		env: stamp.At(env, 0), since: filter.Since.Std().UnixMicro(), before: logPosition{startedAt: math.MaxInt64},
		limit: filter.Size() + 1,
	}
	if !filter.Until.IsZero() {
		q.before.startedAt = filter.Until.Std().UnixMicro()
	}
	if filter.After != "" {
		after, err := parseLogCursor(env, filter.After)
		if err != nil {
			return page, err
		}
		if after.startedAt < q.before.startedAt {
			q.before = after
		}
	}
	err = s.list(ctx, func(r *Reader) (err error) {
		if q.Reader = r; filter.Tenant != "" {
			if q.tenant, err = r.tenantRef(webhook.Tenant{Env: env, ID: filter.Tenant}); err != nil || q.tenant == 0 {
				return err
			}
		}
		unread, err := q.run(s.longestWindow)
		if err != nil {
			return err
		}
		page.Data, err = r.showLogged(q.found[:min(len(q.found), filter.Size())])
		if shown := len(page.Data); err == nil && shown < len(q.found) {
			page.Next = q.found[shown-1].cursor()
		} else if unread {
			page.Next = q.before.cursor()
		}
		return err
	})
	return page, err
}

// logSearch finds the attempts of one page in the index by time. A second index by tenant would make every event about
// 5% slower, so a tenant's attempts are picked from those of all tenants.
type logSearch struct {
	*Reader
	env, tenant stamp.Stamp // the environment's first stamp; 0 for all tenants
	since       int64
	before      logPosition
	limit       int
	found       []logPosition
}

var inLog = fmt.Sprintf("WHERE (a.event >> %d) = $1 AND a.started_at >= $2 AND a.started_at <= $3", environmentBit)

// run reads the log backwards until the page is full, and moves q.before past what it has read. It gives up once a
// window would exceed longest, so that a search for a quiet tenant cannot read the whole log. It then reports that some
// is unread, and the caller's cursor goes on from there.
func (q *logSearch) run(longest int) (unread bool, err error) {
	for window := firstWindow; err == nil && len(q.found) < q.limit; window *= 2 {
		if window > longest {
			return true, nil
		}
		from := q.since
		err = q.Query(database.Into(&from), "SELECT a.started_at FROM attempts a"+q.IndexedBy("attempts_by_time")+inLog+
			" ORDER BY a.started_at DESC LIMIT 1 OFFSET $4", q.env>>environmentBit, q.since,
			q.before.startedAt-1, window)
		if err = cmp.Or(err, q.walk(from)); from == q.since {
			break
		}
		q.before = logPosition{startedAt: from, event: q.env}
	}
	return false, err
}

func (q *logSearch) walk(from int64) error {
	wanted, args := "(SELECT t.deleted "+attemptTenant+") = 0",
		[]any{
			q.env >> environmentBit, from, q.before.startedAt, q.before.event, q.before.endpoint, q.before.number,
			q.limit - len(q.found),
		}
	if q.tenant != 0 {
		wanted, args = "(SELECT p.tenant FROM endpoints p WHERE p.ref = a.endpoint) = $8", append(args, q.tenant)
	}
	return q.Query(func(row database.Row) error {
		var p logPosition
		err := row.Scan(&p.startedAt, &p.event, &p.endpoint, &p.number)
		q.found = append(q.found, p)
		return err
	}, "SELECT a.started_at, a.event, a.endpoint, a.number FROM attempts a"+q.IndexedBy("attempts_by_time")+inLog+
		" AND "+wanted+`
		AND (a.started_at < $3 OR (a.event, a.endpoint, a.number) < ($4, $5, $6))
		ORDER BY a.started_at DESC, a.event DESC, a.endpoint DESC, a.number DESC LIMIT $7`, args...)
}

// showLogged returns as many of the attempts as fit in a page, in the order given.
func (r *Reader) showLogged(positions []logPosition) ([]webhook.LoggedAttempt, error) {
	shown, room := []webhook.LoggedAttempt{}, webhook.PageBytes
	scan := func(row database.Row) error {
		var l webhook.LoggedAttempt
		a, err := r.scanAttempt(row, &l.Tenant, &l.EventID, &l.EventType, &l.EndpointID)
		if err != nil {
			return err
		}
		if room -= a.size() + loggedBytes + encodedSize(l.Tenant, l.EventID, l.EventType, l.EndpointID); room >= 0 {
			l.Attempt = a.Attempt
			shown = append(shown, l)
		}
		return nil
	}
	for some := range slices.Chunk(positions, attemptsAtOnce) {
		var args database.Args
		for _, p := range some {
			args.Add(p.event, p.endpoint, p.number)
		}
		err := r.QueryEach(scan,
			"SELECT "+attemptColumns+", "+attemptNames+
				" FROM attempts a WHERE a.event = $1 AND a.endpoint = $2 AND a.number = $3", args)
		if err != nil || room < 0 {
			return shown, err
		}
	}
	return shown, nil
}
