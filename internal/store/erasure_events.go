package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var errErased = apperr.Errorf(apperr.CodeConflict, "the event's payload has been erased, so it cannot be sent again")

// auditErasure refuses an erasure that would end pending deliveries without force, and records any other.
func (t *Txn) auditErasure(act Action, action, target, detail string, pending int, force bool) error {
	if pending > 0 && !force {
		return apperr.Errorf(apperr.CodeConflict,
			`deliveries are pending (%d); wait for them, or end them with "force": true or --force`, pending)
	}
	if pending > 0 {
		detail = strings.TrimPrefix(fmt.Sprintf("%s; ended %d pending", detail, pending), "; ")
	}
	t.Audit(act, action, target, detail)
	return nil
}

// EraseEvent erases one event, and returns how many pending deliveries it has ended.
func (s *Store) EraseEvent(ctx context.Context, act Action, id string, force bool) (pending int, err error) {
	err = s.writeFor(ctx, act, func(t *Txn) error {
		event, err := t.event(act.Tenant, id)
		if err == nil || event.Seq.Stamp != 0 && isUnreadable(err) {
			err = t.checkFannedOut(act.Tenant, event.Seq.Stamp)
		}
		if err != nil {
			return err
		}
		done, err := t.erase(event.Seq.Stamp, "")
		pending = done.Pending
		return cmp.Or(err, t.auditErasure(act, "event.erase", id, "", pending, force))
	})
	return pending, err
}

// erasedEvent says what erasing an event took.
type erasedEvent struct {
	Pending int // deliveries that it has ended
	Rows    int // about how much work it was
}

// erasingStep is at most how many events one transaction erases.
const erasingStep = 100

// erasedRowBytes is how much of a body costs as much as a row.
const erasedRowBytes = 16 << 10

// erase takes the payload and the receivers' answers from an event, and ends its deliveries.
// Given a kind of resource, it leaves alone an event that is about another.
func (t *Txn) erase(seq stamp.Stamp, kind string) (done erasedEvent, err error) {
	var stored []byte
	if err := t.Query(database.Into(&stored), "SELECT body FROM events WHERE seq = $1", seq); err != nil {
		return done, err
	}
	done.Rows = 1 + len(stored)/erasedRowBytes
	event, err := t.envelope(seq, stored)
	// A damaged body can still hold the payer's data, so it is replaced too.
	if isUnreadable(err) {
		event, err = t.envelopeOfRow(seq, kind)
	}
	about := webhook.ZeroIfNull(event.Resource).Type
	if event.Source != nil { // A webhook that names no resource can still be filed under a payment.
		about = webhook.PaymentResource
	}
	if err != nil || kind != "" && kind != about {
		return done, err
	}
	deliveries, err := t.deliveriesOfEvents(seq)
	if err != nil {
		return done, err
	}
	for _, d := range deliveries {
		if done.Rows += 1 + d.Attempts; d.State.Status() == webhook.Pending && d.Afterwards != delivery.CommandErase {
			done.Pending++
		}
		t.Rules.Erase(d)
	}
	body, err := event.WithoutPayload().Bytes()
	t.Exec("UPDATE events SET body = $2 WHERE seq = $1", seq, t.restoredPayload(seq, body, stored))
	t.Exec("UPDATE attempts SET location = '', response = '', sealed_answer = $2 WHERE event = $1", seq, []byte{})
	t.Exec("DELETE FROM erasures_due WHERE seq = $1", seq)
	t.Purge()
	return done, err
}

// isUnreadable reports whether an error of Reader.envelope means that the body is damaged. It is false if the node only
// lacks a new data key, which passes.
func isUnreadable(err error) bool {
	return err != nil && apperr.CodeOf(err) != apperr.CodeUnavailable
}

// envelopeOfRow rebuilds the head of an event whose body is damaged from its other columns. No column has the kind of
// its resource, so the caller gives that, or "" if it does not know.
func (t *Txn) envelopeOfRow(seq stamp.Stamp, kind string) (event webhook.Envelope, err error) {
	var resourceID, sourceID string
	var ahead stamp.Stamp
	err = t.Query(database.Into(&event.ID, &event.Type, &resourceID, &sourceID, &ahead),
		"SELECT id, type, resource_id, source_id, ahead FROM events WHERE seq = $1", seq)
	event.Timestamp, event.Environment = (seq - ahead).Time(), seq.Env()
	if sourceID != "" {
		event.Source, kind = &webhook.Origin{ID: sourceID}, webhook.PaymentResource
	}
	if resourceID != "" && kind != "" {
		event.Resource = &webhook.Resource{Type: kind, ID: resourceID}
	}
	return event, err
}

// eventsAbout returns the first events in a span that name a resource's id at its source. A published one can be about
// another kind.
func (r *Reader) eventsAbout(key resourceKey, within stamp.Span, limit int) (events []stamp.Stamp, err error) {
	seq := r.AsIndexed("e.seq")
	err = r.Query(database.Collect(&events),
		"SELECT e.seq FROM events e"+r.IndexedBy("events_by_resource")+"WHERE "+aboutResource+
			" AND "+seq+" >= $4 AND "+seq+" < $5 ORDER BY "+seq+" LIMIT CAST($6 AS bigint)", key.ID, key.Tenant,
		key.SourceID, within.Low, within.High, limit)
	return events, err
}

// aboutResource is the condition of events_by_resource for the event e, with a resource's id, tenant and source as $1,
// $2 and $3.
const aboutResource = "e.resource_id = $1 AND e.resource_id <> '' AND e.tenant = $2 AND e.source_id = $3"

// eraseState erases a resource's state, if that is older than a stamp and not in an event.
func (t *Txn) eraseState(key resourceKey, before stamp.Stamp) {
	t.Exec(`UPDATE states SET data = $5, status = $7, erased = 1
		WHERE seq = (SELECT r.seq FROM resources r WHERE r.id = $1 AND r.tenant = $2 AND r.type = $3
		AND r.source_id = $4 AND r.seq < $6)`,
		key.ID, key.Tenant, key.Kind, key.SourceID, []byte(webhook.NoData()), before, []byte{})
	t.Purge()
}

// paymentIDs loads the records of a source's payment under all of its ids. The source may have been deleted.
func (t *Txn) paymentIDs(key resourceKey) ([]*payment.Record, error) {
	b, err := t.recordsBySourceID(key.Tenant, key.SourceID)
	if err != nil {
		return nil, err
	}
	record, err := b.resolve(&t.Reader, key.ID)
	if err != nil {
		return nil, err
	}
	records := []*payment.Record{record}
	for i := 0; err == nil && i < len(records); i++ {
		var aliases []string
		err = t.Query(database.Collect(&aliases), "SELECT id FROM payments"+t.IndexedBy("payments_by_same_as")+
			"WHERE tenant = $1 AND source_id = $2 AND same_as = $3 AND same_as <> ''", key.Tenant, key.SourceID,
			records[i].ID)
		err = cmp.Or(err, b.load(&t.Reader, aliases...))
		for _, id := range aliases {
			if alias := b.Record(id); !slices.Contains(records, alias) {
				records = append(records, alias)
			}
		}
	}
	return records, err
}
