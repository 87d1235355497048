package store

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// byShop is an act of the tenant's own key.
var byShop = Action{Actor: webhook.Actor{ID: "key_2"}, Tenant: shop, ByTenant: true}

func TestTenantAddsFewerEndpointsThanTheOperator(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoints(webhook.MaxEndpointsByTenant-1, webhook.EndpointSettings{})
		ok(f.putEndpoint(byShop, "last"))(f)
		f.want(code(f.putEndpoint(byShop, "more")), apperr.CodeInvalid)
		ok(f.putEndpoint(act, "more"))(f)
		ok(f.putEndpoint(byShop, "more"))(f)
	})
}

func TestEndpointsOfATenantsOwnDoNotFailABatch(t *testing.T) {
	onBoth(t, func(f *fixture) {
		config := EndpointConfig{ByTenant: true}
		config.URL, config.Status = "https://shop.example", webhook.Paused
		// The limit counts before filters, so this one only spares the test its deliveries.
		f.must(json.Unmarshal([]byte(`[{"field": "event", "eq": "e0000"}]`), &config.Filter))
		f.insertEndpoints(shop, numbered(101), config) // An earlier release allowed this.
		var events []webhook.Publication
		for _, id := range numbered(webhook.MaxBatch - 1) {
			events = append(events, event(id))
		}
		other := f.submission(event("other"))
		other.Tenant.ID = "cafe"
		f.must(f.SubmitTogether(ctx, []*Submission{f.submission(events...), other}))
		f.want([]int{f.count("events"), f.count("deliveries")}, "[1000 101]")
	})
}

func TestAllowancesBoundWhatATenantLeavesBehind(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.addSource("psp", lookups())
		key, n := ok(f.CreateKey(ctx, act, webhook.NewKey{}))(f), 0
		for _, c := range []struct {
			kind   string
			lasts  time.Duration // for it to become whole again
			action func(by Action) apperr.Code
		}{
			{"endpoints", 5 * webhook.Day, func(by Action) apperr.Code {
				return code(f.putEndpoint(by, fmt.Sprint("ep", n)))
			}},
			{"tests", 2 * webhook.Day, func(by Action) apperr.Code {
				return code(f.SendTest(ctx, by, "ep", f.submission(event(fmt.Sprint("e", n))).Entries[0]))
			}},
			{"watches", 10 * webhook.Day, func(by Action) apperr.Code {
				return code(f.PutWatch(ctx, shop, "psp", fmt.Sprint("pay", n),
					webhook.WatchRequest{ByTenant: by.ByTenant}))
			}},
			{"sessions", webhook.Day, func(by Action) apperr.Code {
				holder := key
				if !by.ByTenant {
					holder.Tenant = ""
				}
				return code(f.CreateSession(ctx, holder, time.Hour))
			}},
			{"changes", 10 * webhook.Day, func(by Action) apperr.Code { return code(f.RevealSecret(ctx, by, "ep")) }},
		} {
			do := func(by Action) apperr.Code { n++; return c.action(by) }
			spendUntil := func(at time.Time) {
				f.tamper("UPDATE allowances SET full_at = $1 WHERE kind = $2", at.UnixMicro(), c.kind)
			}
			f.want(do(byShop), "")
			f.want(f.count(fmt.Sprintf("allowances WHERE kind = '%s' AND full_at > %d", c.kind, f.now().UnixMicro())),
				1)
			spendUntil(f.now().Add(c.lasts))
			f.want([]apperr.Code{do(byShop), do(act)}, []apperr.Code{apperr.CodeRateLimited, ""})
			f.advance(10 * time.Minute)
			f.want(do(byShop), "")
			spendUntil(f.now().Add(365 * webhook.Day)) // So it looks after the clock has stepped back.
			f.want(do(byShop), "")
		}
	})
}

func TestTenantCannotRecoverADeliveryWithoutEnd(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", noRetry)
		since := webhook.Recovery{Since: webhook.Time(f.now())}
		f.answer(500, f.publish("worn", "new")...)
		f.tamper("UPDATE deliveries SET attempts = $1 WHERE event = (SELECT seq FROM events WHERE id = 'worn')",
			webhook.MaxReplayedAttempts)
		f.want(ok(f.Recover(ctx, byShop, "ep", since, nil))(f).Deliveries, 1)
		f.want(ids(f.poll()), "[new]")
		ok(f.Recover(ctx, act, "ep", since, nil))(f)
		f.want(ids(f.poll()), "[worn]")
	})
}

func TestRecoveriesThatOverlapBecomeOne(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Disabled})
		var times [5]webhook.Time
		const part = StepSize + 100
		for i := range 4 {
			times[i] = webhook.Time(f.now())
			f.publish(numbered((i + 1) * part)[i*part:]...)
			f.advance(time.Minute)
		}
		f.setStatus(webhook.Paused)
		recoverParts := func(from, until int) []int {
			ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: times[from], Until: times[until]}, nil))(f)
			return []int{f.count("jobs"), ok(f.Endpoint(ctx, shop, "ep"))(f).Health.Recovering}
		}
		f.want(recoverParts(0, 1), []int{1, 100})
		f.want(recoverParts(3, 4), []int{2, 200})
		f.want(recoverParts(0, 2), []int{2, 2*part + 100})
		f.want(recoverParts(1, 4), []int{1, 4 * part})
		ok(f.RecoverAll(ctx, act, webhook.Recovery{Since: times[0]}))(f)
		f.want(recoverParts(0, 4), []int{1, 4 * part})
		f.finishJobs()
		f.want(f.count("deliveries WHERE state = 'failed'"), 0)
	})
}

func TestJobsTakeTurnsByTenant(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoints(200, webhook.EndpointSettings{})
		cafe := act
		cafe.Tenant.ID = "cafe"
		ok(f.putEndpoint(cafe, "ep"))(f)
		f.tamper(`INSERT INTO jobs (ref, kind, subject, next_row, end_row, from_time, to_time, remaining, shift, name, owner,
			leased_until) SELECT ref, 'recover', ref, 0, 0, 0, 0, 0, 0, '', 0, CASE id WHEN 'ep' THEN 1 ELSE 0 END FROM endpoints`)
		ok(f.runner().Step(ctx))(f)
		f.want([]int{f.count("jobs"), f.count("jobs WHERE leased_until = 1")}, "[199 0]")
	})
}
