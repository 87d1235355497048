package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Feed returns a tenant's events after a position, oldest first.
func (s *Store) Feed(ctx context.Context, name webhook.Tenant, query webhook.FeedQuery) (feed webhook.Feed, err error) {
	feed.Data = []json.RawMessage{}
	err = s.read(ctx, func(r *reader) error {
		var owner, removed Stamp
		r.Query(database.Into(&owner, &removed), "SELECT ref, removed FROM tenants WHERE id = $1 AND env = $2", name.ID, name.Env)
		if err := r.Flush(); err != nil {
			return err
		}
		after, err := feedStart(name.Env, query, removed)
		if err != nil {
			return err
		}

		origins, err := r.origins(owner, "")
		if err != nil {
			return err
		}
		var found []Stamp
		r.QueryAll(database.Collect(&found), "SELECT e.seq FROM events e INDEXED BY events_by_origin WHERE "+ofOrigin+
			" AND "+listedSeq+" > $3 ORDER BY "+listedSeq+" LIMIT $4", origins.With(after, query.Size()+1))
		if err := r.Flush(); err != nil {
			return err
		}
		slices.Sort(found)
		seqs, err := r.fitPage(found[:min(len(found), query.Size())])
		if len(seqs) > 0 {
			after = seqs[len(seqs)-1]
		}
		feed.Next, feed.More = after.cursor(), len(seqs) < len(found)
		r.QueryAll(func(row database.Row) error {
			var body []byte
			err := row.Scan(&body)
			feed.Data = append(feed.Data, body)
			return err
		}, "SELECT body FROM events WHERE seq = $1", database.Each(seqs))
		return err
	})
	return feed, err
}

// feedStart returns the stamp after which to read, unless retention has removed an event beyond it.
func feedStart(env webhook.Environment, query webhook.FeedQuery, removed Stamp) (after Stamp, err error) {
	first := stampAt(env, 0)
	switch {
	case query.After != "":
		after, err = parseCursor(env, query.After)
	case !query.Since.IsZero():
		after = max(stampAt(env, query.Since.Std().UnixMicro())-1, first)
	default:
		after = max(removed, first)
	}
	if err == nil && after < removed {
		err = &webhook.Error{Code: webhook.CodeGone, Next: removed.cursor(),
			Message: "retention has removed events that this position had not reached; go on with ?after=" + removed.cursor() + " and look the payments up"}
	}
	return after, err
}
