package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestDeletedTenantIsGoneAtOnceAndItsRowsGoInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		everyone, testShop := webhook.Tenant{Env: webhook.Live}, webhook.Tenant{Env: webhook.Test, ID: shop.ID}
		neighbour := f.submission(event("pay1:theirs"))
		neighbour.Tenant.ID = "neighbour"
		f.commit(Round{Submissions: []*Submission{neighbour}})
		f.fillEveryTable()
		f.addEndpoint("busy", webhook.EndpointSettings{})
		key, testKey := ok(f.CreateKey(ctx, act, webhook.NewKey{}))(f),
			ok(f.CreateKey(ctx, Action{Tenant: testShop}, webhook.NewKey{}))(f)
		portal := ok(f.CreateKey(ctx, Action{Tenant: everyone}, webhook.NewKey{}))(f)
		portal.Tenant = shop.ID
		session, testSession :=
			ok(f.CreateSession(ctx, portal, time.Hour))(f), ok(f.CreateSession(ctx, testKey, time.Hour))(f)

		other := f.peer()
		f.must(other.DeleteTenant(ctx, act))
		f.want(apperr.CodeOf(other.DeleteTenant(ctx, act)), apperr.CodeNotFound)
		f.want([]apperr.Code{code(f.Authenticate(ctx, key.Token)), code(f.Session(ctx, session))},
			"[unauthorized unauthorized]")
		f.want([]apperr.Code{
			code(f.FindSource(ctx, "psp")), code(f.Event(ctx, shop, "kept")), code(f.Tenant(ctx, shop)),
		}, "[not_found not_found not_found]")
		f.want(ok(f.Session(ctx, testSession))(f).ID, testKey.ID)
		for _, filter := range []webhook.EventFilter{
			{}, {Status: webhook.Pending}, {EndpointID: "ep"}, {SourceID: "psp"}, {ResourceID: "pay2"},
			{Type: "payment.updated"},
		} {
			for _, e := range ok(f.Events(ctx, everyone, filter))(f).Data {
				f.want(e.Tenant, "neighbour")
			}
		}
		overview := ok(f.Overview(ctx, everyone))(f)
		f.want([]int{
			len(ok(f.Endpoints(ctx, everyone, webhook.EndpointFilter{}))(f).Data), len(overview.Failing), len(f.poll()),
		}, "[0 0 0]")
		f.want(len(ok(f.Tenants(ctx, webhook.Live, webhook.TenantFilter{}))(f).Data), 1)

		for more := true; more; {
			f.wantRowsAtMost(30*StepSize, "a step", func() { more = ok(f.runner().Step(ctx))(f) })
		}
		for table, left := range map[string]int{
			"events": 0, "removed_events": 1, "resources": 1, "states": 1, "deliveries": 0, "attempts": 0,
			"kept_events": 0, "fan_outs": 0, "payments": 0, "watches": 0, "last_webhooks": 0,
			"sources": 0, "reconcilers": 0, "refusals": 0, "streams": 0, "tenant_profiles": 0, "repeats": 0, "jobs": 0,
			"endpoints WHERE id <> ''": 0, "lanes WHERE fan_outs <> 0": 0,
		} {
			f.want(fmt.Sprint(table, f.count(table)), fmt.Sprint(table, left))
		}
		f.want(ok(f.State(ctx, neighbour.Tenant, "payment", "pay1", nil))(f).Version, 1)
		f.want(f.count("audit WHERE action = 'tenant.delete' AND tenant_id = 'shop'"), 1)
	})
}

func TestIDOfADeletedTenantBeginsAnewOnEveryNode(t *testing.T) {
	for _, purged := range []bool{false, true} {
		t.Run(fmt.Sprint("purged: ", purged), func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				f.addEndpoint("ep", webhook.EndpointSettings{})
				inFlight := f.publish("pay1:1")
				f.tamper("UPDATE endpoints SET config = $1", []byte("damaged"))
				other := f.peer()
				f.must(other.DeleteTenant(ctx, act))
				if purged {
					other.finishJobs()
				}
				f.want(len(f.answer(410, inFlight...))+len(f.publish("pay1:1")), 0)
				other.addEndpoint("ep", webhook.EndpointSettings{})
				f.want(ids(f.publish("pay1:2")), "[pay1:2]")
				f.finishJobs()
				f.want([]any{
					ok(f.State(ctx, shop, "payment", "pay1", nil))(f).Version, f.count("events"),
					f.count("attempts"), f.notices(),
				}, "[2 2 0 []]")
			})
		})
	}
}

func TestDeletingATenantThatHasOnlyAPortalSessionEndsThat(t *testing.T) {
	onBoth(t, func(f *fixture) {
		portal := ok(f.CreateKey(ctx, Action{Tenant: webhook.Tenant{Env: webhook.Live}}, webhook.NewKey{}))(f)
		portal.Tenant = shop.ID
		session := ok(f.CreateSession(ctx, portal, time.Hour))(f)
		f.must(f.DeleteTenant(ctx, act))
		f.want([]apperr.Code{code(f.Session(ctx, session)), code(f.Tenant(ctx, shop))}, "[unauthorized not_found]")
	})
}
