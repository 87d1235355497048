package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Feed returns a tenant's events after a position, oldest first.
func (s *Store) Feed(ctx context.Context, name webhook.Tenant, query webhook.FeedQuery) (feed webhook.Feed, err error) {
	feed.Data = []json.RawMessage{}
	err = s.list(ctx, func(r *Reader) error {
		var owner, removed stamp.Stamp
		if err := r.Query(database.Into(&owner, &removed),
			"SELECT ref, removed FROM tenants WHERE id = $1 AND env = $2", name.ID, name.Env); err != nil {
			return err
		}
		streams, err := r.streams(owner, "")
		if err != nil {
			return err
		}
		after, err := r.feedStart(name, streams, query, removed)
		if err != nil {
			return err
		}
		found, err := r.eventsAfter(streams, after, 0, query.Size()+1)
		if err != nil {
			return err
		}
		seqs, err := r.fitFeed(found[:min(len(found), query.Size())])
		if err != nil {
			return err
		}
		if len(seqs) > 0 {
			after = seqs[len(seqs)-1]
		}
		feed.Next, feed.More = after.Cursor(), len(seqs) < len(found)
		return r.readEvents(func(row database.Row) error {
			var seq, retraction stamp.Stamp
			var stored []byte
			// A retracted event is left out only here, so that the cursor passes it and no later request reads it again.
			if err := row.Scan(&seq, &retraction, &stored); err != nil || retraction != 0 {
				return err
			}
			body, err := r.payload(seq, stored)
			if feed.Data = append(feed.Data, body); query.Cursors {
				feed.Cursors = append(feed.Cursors, seq.Cursor())
			}
			return err
		}, "SELECT seq, retraction, body FROM events WHERE seq = $1", seqs)
	})
	if damaged, found := errors.AsType[damagedEvent](err); found {
		if query.Limit = damaged.place; query.Limit > 0 {
			return s.Feed(ctx, name, query)
		}
		err = s.nameDamage(ctx, damaged)
	}
	return feed, err
}

// eventsAfter returns, in order, the first events of each stream that come after a stamp and are not older than a time.
func (r *Reader) eventsAfter(
	streams database.Args, after, since stamp.Stamp, limit int,
) (found []stamp.Stamp, err error) {
	seq := r.AsIndexed("e.seq")
	query, args := "SELECT e.seq FROM events e"+r.IndexedBy("events_by_origin")+"WHERE "+inStream+" AND "+seq+" > $3",
		streams.With(after, limit)
	if since != 0 {
		query, args = query+" AND e.seq - e.ahead >= $5", args.With(since)
	}
	err = r.QueryEach(database.Collect(&found), query+" ORDER BY "+seq+" LIMIT $4", args)
	slices.Sort(found)
	return found, err
}

// feedStart returns the stamp after which to read, unless retention has removed an event beyond it.
func (r *Reader) feedStart(
	name webhook.Tenant, streams database.Args, query webhook.FeedQuery, removed stamp.Stamp,
) (after stamp.Stamp, err error) {
	first := stamp.At(name.Env, 0)
	switch {
	case query.After != "":
		after, err = stamp.ParseCursor(name.Env, query.After)
	case !query.Since.IsZero():
		after = max(stamp.At(name.Env, query.Since.Std().UnixMicro())-1, first)
		if after >= removed {
			after, err = r.skipOlder(name, streams, after)
		}
	default:
		after = max(removed, first)
	}
	if err == nil && after < removed {
		err = &apperr.Error{Code: apperr.CodeGone, Next: removed.Cursor(),
			Message: "retention has removed events that this position had not reached; go on with ?after=" +
				removed.Cursor() + " and look the payments up"}
	}
	return after, err
}

// skipOlder corrects a position that was made from a time. After the clock has stepped back, events from before
// that time can have stamps beyond it, and the position must move past those.
func (r *Reader) skipOlder(name webhook.Tenant, streams database.Args, after stamp.Stamp) (stamp.Stamp, error) {
	var aheadUntil int64
	err := r.Query(database.Into(&aheadUntil),
		"SELECT ahead_until FROM lanes WHERE lane = $1"+newest, stamp.Home(name).Lane())
	lastAhead := stamp.At(name.Env, aheadUntil+1) - 1
	if err != nil || lastAhead <= after {
		return after, err
	}
	found, err := r.eventsAfter(streams, after, after+1, 1)
	if len(found) == 0 {
		return lastAhead, err
	}
	return found[0] - 1, err
}
