//go:build unix

package convergence

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
	"time"

	_ "modernc.org/sqlite"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/receiver"
)

type paymentKey struct{ source, paymentID string }

// announcement is one payment.reconciled.
type announcement struct {
	receiver.Payment
	version int64
}

// shopBooks reads the shop's database, which tells its progress without adding to its load.
type shopBooks struct {
	db *sql.DB

	mu        sync.Mutex
	readAt    time.Time
	unwatched map[string]bool // the orders that had not been put at that time

	inboxRead int64 // the last row that the next two have
	announced map[paymentKey][]announcement
	changedAt map[paymentKey]int64 // the highest version of any event that named the payment, or its order's
}

// await returns once the books, read after the call, meet a condition.
func (b *shopBooks) await(ctx context.Context, condition func() bool) error {
	const every = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, 3*servertest.Patience) // kills can cut several lookups short in a row
	defer cancel()
	for met := false; !met; {
		since := time.Now()
		<-time.After(every)
		if err := b.read(ctx, since, func() { met = condition() }); err != nil {
			return err
		}
	}
	return nil
}

// read shows the books as they were after a time. All who ask at about the same time share one reading.
func (b *shopBooks) read(ctx context.Context, since time.Time, look func()) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if readAt := time.Now(); !b.readAt.After(since) {
		if err := errors.Join(b.readUnwatched(ctx), b.readInbox(ctx)); err != nil {
			return err
		}
		b.readAt = readAt
	}
	look()
	return ctx.Err()
}

func (b *shopBooks) readUnwatched(ctx context.Context) error {
	var text []byte
	err := b.db.QueryRowContext(ctx, "SELECT json_group_object(reference, json('true')) FROM orders WHERE NOT watched").
		Scan(&text)
	if err != nil {
		return err
	}
	clear(b.unwatched)
	return json.Unmarshal(text, &b.unwatched)
}

// readInbox adds the shop's new events to announced, also those that it ignored or that were overtaken.
func (b *shopBooks) readInbox(ctx context.Context) error {
	rows, err := b.db.QueryContext(ctx, "SELECT seq, body FROM webhook_events WHERE seq > $1 ORDER BY seq", b.inboxRead)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var body []byte
		var event struct {
			Source   receiver.Source   `json:"source"`
			Resource receiver.Resource `json:"resource"`
			Payment  *receiver.Payment `json:"payment"`
			Order    receiver.Order    `json:"order"`
		}
		if err := rows.Scan(&b.inboxRead, &body); err != nil {
			return err
		}
		if err := json.Unmarshal(body, &event); err != nil {
			return err
		}
		version := event.Resource.Version
		if key := (paymentKey{event.Source.ID, event.Resource.ID}); event.Payment != nil {
			b.announced[key] = append(b.announced[key], announcement{*event.Payment, version})
			b.changedAt[key] = max(b.changedAt[key], version)
		}
		for _, listed := range event.Order.Payments {
			key := paymentKey{listed.SourceID, listed.ID}
			b.changedAt[key] = max(b.changedAt[key], version)
		}
	}
	return rows.Err()
}

func (b *shopBooks) waitingEvents(ctx context.Context) (count int, err error) {
	err = b.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM webhook_events WHERE due_at IS NOT NULL").Scan(&count)
	return count, err
}
