package store

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// reachOf gives the webhook.Reach of the delivery d, or "" if its receiver cannot have the event. It goes by the
// attempts, since the delivery's state no longer shows a success once it has been replayed.
var reachOf = func() string {
	const attempted = "EXISTS (SELECT 1 FROM attempts a WHERE a.event = d.event AND a.endpoint = d.endpoint AND "
	lost := []string{"a.status_code = 0"}
	for _, cause := range webhook.FailuresBeforeSending {
		lost = append(lost, "a.error NOT LIKE '"+cause.Text("%")+"'")
	}
	return fmt.Sprintf(`CASE WHEN %[1]s a.status_code BETWEEN 200 AND 299) THEN '%[3]s'
		WHEN d.state = 'sending' THEN '%[4]s' WHEN d.lease_lost = 1 OR %[1]s %[2]s) THEN '%[5]s'
		WHEN %[1]s a.status_code <> 0) THEN '%[6]s' ELSE '' END`, attempted, strings.Join(lost, " AND "),
		webhook.ReachDelivered, webhook.ReachInFlight, webhook.ReachUnanswered, webhook.ReachErrored)
}()

// recipientCursor holds the stamps of an event and an endpoint.
const recipientCursor = "%x-%x"

// Recipients lists the endpoints that have or may have a retraction's events, newest event first. It reads the
// deliveries as they are now, so an attempt that was in flight shows how it has ended.
func (s *Store) Recipients(
	ctx context.Context, env webhook.Environment, id string, paging webhook.Paging,
) (page webhook.Page[webhook.Recipient], err error) {
	page.Data = []webhook.Recipient{}
	event, endpoint := stamp.Stamp(math.MaxInt64), stamp.Stamp(0)
	if paging.After != "" {
		_, err := fmt.Sscanf(paging.After, recipientCursor, &event, &endpoint)
		if err != nil || fmt.Sprintf(recipientCursor, event, endpoint) != paging.After || event.Env() != env {
			return page, stamp.BadCursor()
		}
	}
	err = s.list(ctx, func(r *Reader) error {
		x, err := r.retraction(env, id)
		if err != nil {
			return err
		}
		seq := r.AsIndexed("e.seq")
		return r.Query(func(row database.Row) error {
			if len(page.Data) == paging.Size() {
				page.Next = fmt.Sprintf(recipientCursor, event, endpoint)
				return nil
			}
			var to webhook.Recipient
			var ahead stamp.Stamp
			err := row.Scan(&event, &endpoint, &ahead, &to.Tenant, &to.TenantName, &to.EndpointID, &to.EventID,
				&to.EventType, &to.ResourceID, &to.Reach)
			to.AcceptedAt = (event - ahead).Time()
			page.Data = append(page.Data, to)
			return err
		}, `SELECT e.seq, d.endpoint, e.ahead, (SELECT t.id FROM tenants t WHERE t.ref = e.tenant),
			COALESCE((SELECT n.name FROM tenant_profiles n WHERE n.tenant = e.tenant), ''), `+endpointID+
			", e.id, e.type, e.resource_id, "+reachOf+" FROM events e"+r.IndexedBy("events_by_retraction")+
			"CROSS JOIN deliveries d WHERE e.retraction = $1 AND e.retraction <> 0 AND "+seq+` <= $2
			AND d.event = e.seq - 0 AND (e.seq - 0 < $2 OR d.endpoint + 0 < $3)
			AND (SELECT t.deleted FROM tenants t WHERE t.ref = e.tenant) = 0 AND `+reachOf+" <> '' ORDER BY "+seq+
			" DESC, d.endpoint + 0 DESC LIMIT $4", x.ref, event, endpoint, paging.Size()+1)
	})
	return page, err
}
