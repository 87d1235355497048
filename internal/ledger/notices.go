package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/ledger/micros"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// longestNoticeWait is more than any notice is planned ahead. One that is due later was planned by a clock that has since stepped back.
const longestNoticeWait = 2 * time.Minute

// noticeRecord is the stored form of a notice. Add fields, and never rename one.
type noticeRecord struct {
	Tenant     string `json:"tenant"`
	EndpointID string `json:"endpoint_id,omitzero"`
	SourceID   string `json:"source_id,omitzero"`
	EventID    string `json:"event_id,omitzero"`
	PaymentID  string `json:"payment_id,omitzero"`
	Reason     string `json:"reason,omitzero"`
	Count      int    `json:"count"` // always 0, since the row has the count
}

// addNotice leaves an event for the operator, to be published at dueAt. It is not published here,
// because the operator's tenant is in a lane that the transaction may not hold.
// Notices of one subject, type and time become one, with their count.
func (t *Txn) addNotice(subject stamp.Stamp, dueAt time.Time, eventType string, notice webhook.Notice) error {
	if notice.Tenant == webhook.OperatorTenant {
		return nil
	}
	data, err := json.Marshal(noticeRecord(notice))
	t.Exec(`INSERT INTO notices (due_at, subject, type, count, data) VALUES ($1, $2, $3, 1, $4)
		ON CONFLICT (due_at, subject, type) DO UPDATE SET count = notices.count + 1`, dueAt.UnixMicro(), subject, eventType, data)
	return err
}

// dueNotices returns the two ranges of due_at that are ready to publish, each followed by a limit.
func dueNotices(now time.Time, limit int) database.Args {
	return database.Args{{int64(0), now.UnixMicro(), limit}, {now.Add(longestNoticeWait).UnixMicro(), micros.Never, limit}}
}

// PublishNotices publishes the notices that are due, and reports whether there may be more.
func (l *Ledger) PublishNotices(ctx context.Context) (more bool, err error) {
	const fromNotices = " FROM notices WHERE due_at >= $1 AND due_at <= $2 ORDER BY due_at, subject LIMIT $3"
	var waiting stamp.Stamp
	err = l.Read(ctx, func(r *Reader) error {
		clock, err := r.ReadClock()
		if err != nil {
			return err
		}
		return r.QueryEach(database.Into(&waiting), "SELECT subject"+fromNotices, dueNotices(clock.Now, 1))
	})
	if err != nil || waiting == 0 {
		return false, err
	}

	var published database.Args
	err = l.Write(ctx, OperatorLane, func(t *Txn) error {
		var submissions []*Submission
		err := t.QueryEach(func(row database.Row) error {
			var dueAt int64
			var subject stamp.Stamp
			var eventType string
			var count int
			var data []byte
			if err := row.Scan(&dueAt, &subject, &eventType, &count, &data); err != nil {
				return err
			}
			submission, err := noticeSubmission(subject.Env(), eventType, count, data)
			submissions = append(submissions, submission)
			published.Add(dueAt, subject, eventType)
			return err
		}, "SELECT due_at, subject, type, count, data"+fromNotices+t.SkipLocked(), dueNotices(t.Now, StepSize)) // another lane may be counting one up
		if err != nil {
			return err
		}
		t.ExecEach("DELETE FROM notices WHERE due_at = $1 AND subject = $2 AND type = $3", published)
		return t.submit(submissions...)
	})
	return len(published) >= StepSize, err
}

func noticeSubmission(env webhook.Environment, eventType string, count int, data []byte) (*Submission, error) {
	var notice noticeRecord
	if err := json.Unmarshal(data, &notice); err != nil {
		return nil, err
	}
	notice.Count = count
	var entry webhook.Entry
	var err error
	entry.Type = eventType
	entry.Data, err = json.Marshal(webhook.Notice(notice))
	return &Submission{Tenant: webhook.Tenant{Env: env, ID: webhook.OperatorTenant}, Entries: []webhook.Entry{entry}}, err
}
