package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestProblemsOfManyTenantsTakeNoMoreRoundTripsThanThoseOfFew(t *testing.T) {
	// Each of these gives every one of the tenants a problem of its kind.
	for kind, cause := range map[webhook.ProblemKind]func(*fixture, []webhook.Tenant){
		webhook.ProblemTypeMistyped: func(f *fixture, tenants []webhook.Tenant) {
			f.addToEach(tenants, "ep", webhook.EndpointSettings{EventTypes: []string{"payment.updatd"}})
			f.publishToEach(tenants, "a", 200)
		},
		webhook.ProblemWrongEnvironment: func(f *fixture, tenants []webhook.Tenant) {
			for _, tenant := range tenants {
				f.addToEach([]webhook.Tenant{{Env: webhook.Test, ID: tenant.ID}}, "ep", webhook.EndpointSettings{})
			}
			f.publishToEach(tenants, "a", 200)
		},
		webhook.ProblemEndpointChallenged: func(f *fixture, tenants []webhook.Tenant) {
			f.addToEach(tenants, "ep", webhook.EndpointSettings{})
			for _, tenant := range tenants {
				claim, answer := f.publishTo(tenant, "a")[0], webhook.Answer{StatusCode: 202, Challenged: true}
				f.commit(Round{Results: []Result{{Claim: claim, Started: claim.NotBefore, Answer: answer}}})
			}
		},
		webhook.ProblemEventRefused: func(f *fixture, tenants []webhook.Tenant) {
			schedule := webhook.Schedule{webhook.Duration(time.Second), webhook.Duration(webhook.Day)}
			f.addToEach(tenants, "ep", webhook.EndpointSettings{Schedule: schedule})
			f.publishToEach(tenants, "a", 500)
			f.publishToEach(tenants, "between", 200)
			f.advance(time.Minute)
			f.answer(500, f.poll()...)
			f.publishToEach(tenants, "after", 200)
		},
	} {
		t.Run(string(kind), func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				queriesWith := func(from, count int) int {
					cause(f, merchants("merchant", from, count))
					f.advance(time.Hour)
					f.must(f.SaveTallies(ctx))
					f.finish(f.JudgeMishaps)
					return f.counted.Queries(func() {
						f.finish(f.TidyMishaps)
						tenants := map[string]bool{}
						for _, p := range ok(f.Problems(ctx, everyTenant))(f) {
							f.want(p.Kind, kind)
							tenants[p.Tenant] = true
						}
						f.want(len(tenants), from+count)
					})
				}
				few := queriesWith(0, 2)
				f.want(queriesWith(2, 10), few)
			})
		})
	}
}

func TestProblemsOfManySourcesTakeNoMoreRoundTripsThanThoseOfFew(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		queriesWith := func(ids []string, problems int) int {
			for _, id := range ids {
				_, claims := f.receive(f.addSource(id, lookups()), "1", "")
				f.answer(200, claims...)
			}
			f.advance(time.Hour)
			return f.counted.Queries(func() {
				found := ok(f.Problems(ctx, everyTenant))(f)
				f.want(len(found), problems)
				f.want(found[0].Kind, webhook.ProblemNoPaymentIDs)
			})
		}
		ids := numbered(12)
		few := queriesWith(ids[:2], 2)
		f.want(queriesWith(ids[2:], 12), few)
	})
}
