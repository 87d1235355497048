package store

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAPublishedStatusGoesWhereItsStateGoes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f = f.encrypting()
		publish := func(id, status string) {
			p := event(id)
			p.Resource.Status = status
			s := f.submission(p)
			f.commit(Round{Submissions: []*Submission{s}})
			f.must(s.Err)
		}
		statuses := func(ids ...string) (found []string) {
			for _, id := range ids {
				state := ok(f.State(ctx, shop, webhook.PaymentResource, id, nil))(f)
				found = append(found, state.Status+"/"+state.EventType)
			}
			return found
		}
		for _, id := range []string{"kept:1", "early:1", "late:1"} {
			publish(id, "approved")
		}
		ok(f.PutState(ctx, shop, webhook.PaymentResource, "put",
			webhook.StateChange{Data: json.RawMessage("1"), Status: "approved"}))(f)
		ok(f.erasePayment("early", false))(f)
		const want = "[approved/payment.updated /payment.updated approved/]"
		f.want(statuses("kept", "early", "put"), want)

		f.want(f.expire(2*time.Hour), "[]")
		f.want(statuses("kept", "early", "put"), want)
		var stored [][]byte
		f.must(f.Read(ctx, func(r *Reader) error {
			return r.Query(database.Collect(&stored), "SELECT status FROM states")
		}))
		f.want([]any{len(stored), bytes.Contains(bytes.Join(stored, nil), []byte("approved"))}, "[4 false]")

		ok(f.erasePayment("late", false))(f)
		publish("kept:2", "rejected")
		f.want(statuses("kept", "late"), "[rejected/payment.updated /payment.updated]")
		f.retractIDs("kept:2")
		f.want(statuses("kept"), "[approved/payment.updated]")
	})
}
