package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const reportGap = int64(time.Minute / time.Microsecond)

// notify leaves an event for the operator, to be published at dueAt. It is not published here,
// because the operator's tenant is in a lane that the transaction may not hold.
// Notices of one subject, type and time become one, with their count.
func (t *txn) notify(subject Stamp, dueAt int64, eventType string, notice webhook.Notice) error {
	if notice.Tenant == webhook.OperatorTenant {
		return nil
	}
	data, err := json.Marshal(notice)
	t.Exec(`INSERT INTO notices (due_at, subject, type, count, data) VALUES ($1, $2, $3, 1, $4)
		ON CONFLICT (due_at, subject, type) DO UPDATE SET count = notices.count + 1`, dueAt, subject, eventType, data)
	return err
}

// reportFailure reports an endpoint's first failed delivery at once, and further ones a minute after the last report.
func (t *txn) reportFailure(q *queue, eventID string, reason webhook.Reason) error {
	if q.reportAt <= t.now {
		q.reportAt = max(q.reportAt+reportGap, t.now)
	}
	e := q.endpoint
	return t.notify(e.Ref, q.reportAt, webhook.TypeDeliveryFailed,
		webhook.Notice{Tenant: e.Tenant.ID, EndpointID: e.ID, EventID: eventID, Reason: string(reason)})
}

// PublishNotices publishes the notices that are due, and reports whether there may be more.
func (s *Store) PublishNotices(ctx context.Context) (more bool, err error) {
	var waiting Stamp
	err = s.read(ctx, func(r *reader) error {
		now, err := r.currentTime()
		r.Query(database.Into(&waiting), "SELECT subject FROM notices WHERE due_at <= $1 LIMIT 1", now)
		return err
	})
	if err != nil || waiting == 0 {
		return false, err
	}

	var published database.Args
	err = s.write(ctx, allLanes, func(t *txn) error {
		var submissions []*Submission
		t.Query(func(row database.Row) error {
			var dueAt int64
			var subject Stamp
			var notice webhook.Notice
			var entry webhook.Entry
			var data []byte
			var count int
			if err := row.Scan(&dueAt, &subject, &entry.Type, &count, &data); err != nil {
				return err
			}
			if err := json.Unmarshal(data, &notice); err != nil {
				return err
			}
			notice.Count = count
			entry.Data, err = json.Marshal(notice)
			operator := webhook.Tenant{Env: subject.env(), ID: webhook.OperatorTenant}
			submissions = append(submissions, &Submission{Tenant: operator, Entries: []webhook.Entry{entry}})
			published.Add(dueAt, subject, entry.Type)
			return err
		}, "SELECT due_at, subject, type, count, data FROM notices WHERE due_at <= $1 ORDER BY due_at, subject LIMIT $2", t.now, stepSize)
		if err := t.Flush(); err != nil {
			return err
		}
		t.ExecAll("DELETE FROM notices WHERE due_at = $1 AND subject = $2 AND type = $3", published)
		return t.submit(submissions...)
	})
	return len(published) == stepSize, err
}
