package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// environmentBit is where attempts_by_time finds the environment in a stamp.
	environmentBit = 61
	// endpointsAtOnce is how many endpoints are read before the search narrows to what can still enter the page.
	endpointsAtOnce = 16
	// loggedBytes is about what the names of a logged attempt's further fields take in an answer.
	loggedBytes = 60
)

// These name what the attempt a belongs to. PostgreSQL could turn a join around, and walk the other table for each row.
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
		return p, webhook.Invalid("after", "is not a cursor of this list; use the next of an earlier answer")
	}
	return p, nil
}

func newestFirst(a, b logPosition) int {
	return cmp.Or(cmp.Compare(b.startedAt, a.startedAt), cmp.Compare(b.event, a.event), cmp.Compare(b.endpoint, a.endpoint), cmp.Compare(b.number, a.number))
}

// AttemptLog lists the attempts of an environment by when they began, newest first. It leaves out deleted tenants.
func (s *Store) AttemptLog(ctx context.Context, env webhook.Environment, filter webhook.AttemptFilter) (page webhook.Page[webhook.LoggedAttempt], err error) {
	page.Data = []webhook.LoggedAttempt{}
	q := logSearch{since: filter.Since.Std().UnixMicro(), before: logPosition{startedAt: math.MaxInt64}, limit: filter.Size() + 1}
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
	err = s.list(ctx, func(r reader) (err error) {
		if q.reader = r; filter.Tenant == "" {
			err = q.walkEnvironment(env)
		} else {
			err = q.walkTenant(webhook.Tenant{Env: env, ID: filter.Tenant})
		}
		if err != nil {
			return err
		}
		page.Data, err = r.showLogged(q.found[:min(len(q.found), filter.Size())])
		if shown := len(page.Data); err == nil && shown < len(q.found) {
			page.Next = q.found[shown-1].cursor()
		}
		return err
	})
	return page, err
}

// logSearch finds the positions of a page in an index, so that its time follows the size of the page.
type logSearch struct {
	reader
	since  int64
	before logPosition
	limit  int
	found  []logPosition
}

func (q *logSearch) walkEnvironment(env webhook.Environment) error {
	return q.walk("attempts_by_time", fmt.Sprintf("(a.event >> %d) = $1 AND (SELECT t.deleted %s) = 0", environmentBit, attemptTenant),
		[]stamp.Stamp{stamp.At(env, 0) >> environmentBit})
}

// walkTenant merges the logs of a tenant's endpoints, the deleted ones too.
func (q *logSearch) walkTenant(name webhook.Tenant) error {
	var endpoints []stamp.Stamp
	err := q.Query(database.Collect(&endpoints),
		"SELECT ref FROM endpoints WHERE tenant = (SELECT t.ref FROM tenants t WHERE t.id = $1 AND t.env = $2 AND t.deleted = 0)", name.ID, name.Env)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(endpoints, endpointsAtOnce) {
		if err := q.walk("attempts_by_endpoint", q.AsIndexed("a.endpoint")+" = $1", some); err != nil {
			return err
		}
	}
	return nil
}

// walk reads a page for each value of an index's first column, and keeps the newest of all that it has found.
func (q *logSearch) walk(index, condition string, values []stamp.Stamp) error {
	err := q.QueryEach(func(row database.Row) error {
		var p logPosition
		err := row.Scan(&p.startedAt, &p.event, &p.endpoint, &p.number)
		q.found = append(q.found, p)
		return err
	}, "SELECT a.started_at, a.event, a.endpoint, a.number FROM attempts a"+q.IndexedBy(index)+"WHERE "+condition+`
		AND a.started_at >= $2 AND a.started_at <= $3 AND (a.started_at < $3 OR (a.event, a.endpoint, a.number) < ($4, $5, $6))
		ORDER BY a.started_at DESC, a.event DESC, a.endpoint DESC, a.number DESC LIMIT $7`,
		database.Each(values).With(q.since, q.before.startedAt, q.before.event, q.before.endpoint, q.before.number, q.limit))
	slices.SortFunc(q.found, newestFirst)
	if len(q.found) >= q.limit {
		q.found, q.since = q.found[:q.limit], q.found[q.limit-1].startedAt
	}
	return err
}

// showLogged returns as many of the attempts as fit in a page, in the order given.
func (r reader) showLogged(positions []logPosition) ([]webhook.LoggedAttempt, error) {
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
		err := r.QueryEach(scan, "SELECT "+attemptColumns+", "+attemptNames+" FROM attempts a WHERE a.event = $1 AND a.endpoint = $2 AND a.number = $3", args)
		if err != nil || room < 0 {
			return shown, err
		}
	}
	return shown, nil
}
