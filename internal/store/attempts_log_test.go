package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// logged reads the whole log page by page, and names each attempt as in "shop e1 ep 2".
func (f *fixture) logged(env webhook.Environment, filter webhook.AttemptFilter) (list []string) {
	f.t.Helper()
	for {
		page := ok(f.AttemptLog(ctx, env, filter))(f)
		for _, a := range page.Data {
			list = append(list, fmt.Sprint(a.Tenant, " ", a.EventID, " ", a.EndpointID, " ", a.Number))
		}
		if filter.After = page.Next; page.Next == "" {
			return list
		}
	}
}

// deliverFor gives another tenant an endpoint, and one attempt of one event.
func (f *fixture) deliverFor(tenant webhook.Tenant, eventID string) {
	f.t.Helper()
	change := webhook.EndpointChange{
		EndpointSettings: webhook.EndpointSettings{URL: "https://other.example/"}, Secret: signing.NewSecret(),
	}
	ok(f.CreateEndpoint(ctx, Action{Tenant: tenant}, "theirs", EndpointConfig{EndpointChange: change}))(f)
	submission := f.submission(event(eventID))
	submission.Tenant = tenant
	f.answer(200, f.commit(Round{Submissions: []*Submission{submission}})...)
}

func TestTheAttemptLogGoesByWhenAttemptsBegan(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(200, f.publish("old")...)
		f.advance(time.Hour)
		second := webhook.Time(f.now())
		f.deliverFor(webhook.Tenant{Env: webhook.Live, ID: "cafe"}, "coffee")
		f.deliverFor(webhook.Tenant{Env: webhook.Test, ID: "shop"}, "trial")
		f.advance(time.Hour)
		third := webhook.Time(f.now())
		ok(f.Replay(ctx, act, "old", webhook.Replay{}))(f)
		f.answer(200, f.poll()...)
		f.must(f.DeleteEndpoint(ctx, act, "ep"))

		for want, filter := range map[string]webhook.AttemptFilter{
			"shop old ep 2, cafe coffee theirs 1, shop old ep 1": {},
			"shop old ep 2, cafe coffee theirs 1":                {Since: second},
			"cafe coffee theirs 1":                               {Since: second, Until: third},
			"shop old ep 2, shop old ep 1":                       {Tenant: "shop"},
			"shop old ep 2":                                      {Tenant: "shop", Since: third},
			"shop old ep 1":                                      {Tenant: "shop", Until: third},
			"":                                                   {Tenant: "nobody"},
		} {
			for _, filter.Limit = range []int{1, 50} {
				f.want(strings.Join(f.logged(webhook.Live, filter), ", "), want)
			}
		}
		f.want(f.logged(webhook.Test, webhook.AttemptFilter{}), "[shop trial theirs 1]")

		cursor := ok(f.AttemptLog(ctx, webhook.Live, webhook.AttemptFilter{Paging: webhook.Paging{Limit: 1}}))(f).Next
		for _, after := range []string{cursor, "x", "1-2-3", "1-2-3-4-5", "1-2-3-ffffffffff"} {
			f.want(code(f.AttemptLog(ctx, webhook.Test, webhook.AttemptFilter{Paging: webhook.Paging{After: after}})),
				apperr.CodeInvalid)
		}

		f.must(f.DeleteTenant(ctx, act))
		f.want(f.logged(webhook.Live, webhook.AttemptFilter{Paging: webhook.Paging{Limit: 1}}),
			"[cafe coffee theirs 1]")
		f.want(f.logged(webhook.Live, webhook.AttemptFilter{Tenant: "shop"}), "[]")
		f.want(ok(f.SearchAudit(ctx, webhook.Live, webhook.AuditFilter{Tenant: "shop"}))(f).Data[0].Action,
			"tenant.delete")
	})
}

func TestTheAttemptLogHasEachAttemptOnceOverManyEndpoints(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const endpoints, events = 33, 4
		for _, id := range numbered(endpoints) {
			f.addEndpoint(id, webhook.EndpointSettings{})
		}
		for pair := range slices.Chunk(numbered(events), 2) { // The clock stands still, so pages end within ties.
			f.answer(200, f.publish(pair...)...)
			f.advance(time.Second)
		}
		whole := f.logged(webhook.Live, webhook.AttemptFilter{Paging: webhook.Paging{Limit: webhook.MaxLimit}})
		f.want(len(slices.Compact(slices.Sorted(slices.Values(whole)))), endpoints*events)
		for _, tenant := range []string{"", "shop"} {
			f.want(f.logged(webhook.Live, webhook.AttemptFilter{Tenant: tenant, Paging: webhook.Paging{Limit: 7}}),
				whole)
		}
	})
}

func TestAQuietTenantsAttemptsAreFoundBehindManyOthers(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.longestWindow = 2 * firstWindow
		cafe := webhook.AttemptFilter{Tenant: "cafe"}
		f.deliverFor(webhook.Tenant{Env: webhook.Live, ID: "cafe"}, "coffee")
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(200, f.publish("busy")...)
		f.tamper(`WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < $1)
			INSERT INTO attempts (event, endpoint, number, triggered, url, started_at, duration, status_code, error, location, response)
			SELECT event, endpoint, n, '', '', started_at + n / 3, 0, 200, '', '', '' FROM attempts, numbers
			WHERE event = (SELECT seq FROM events WHERE id = 'busy')`, 2*f.longestWindow)
		first := ok(f.AttemptLog(ctx, webhook.Live, cafe))(f)
		f.want(len(first.Data) == 0 && first.Next != "", true)
		f.want(f.logged(webhook.Live, cafe), "[cafe coffee theirs 1]")
	})
}

func TestAPageOfTheAttemptLogEndsByItsSize(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const attempts = 200
		f.addEndpoint("ep", webhook.EndpointSettings{MaxInFlight: new(attempts)})
		var round Round
		for _, claim := range f.publish(numbered(attempts)...) {
			answer := webhook.Answer{StatusCode: 200, Response: strings.Repeat("\x01", webhook.MaxResponse)}
			round.Results = append(round.Results, Result{Claim: claim, Started: claim.NotBefore, Answer: answer})
		}
		f.commit(round)
		filter := webhook.AttemptFilter{Paging: webhook.Paging{Limit: webhook.MaxLimit}}
		f.want(len(ok(f.AttemptLog(ctx, webhook.Live, filter))(f).Data) < attempts, true)
		f.want(len(f.logged(webhook.Live, filter)), attempts)
	})
}

func TestTheAuditLogIsFilteredByTrueTimes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.advance(webhook.Day)
		f.addEndpoint("ahead", webhook.EndpointSettings{})
		f.advance(-webhook.Day) // From here on, stamps run ahead of the clock.
		first := webhook.Time(f.now())
		f.addEndpoint("first", webhook.EndpointSettings{})
		f.advance(time.Minute)
		second := webhook.Time(f.now())
		f.addEndpoint("second", webhook.EndpointSettings{})

		for want, filter := range map[string]webhook.AuditFilter{
			"[first]": {Since: first, Until: second}, "[second ahead]": {Since: second}, "[]": {Until: first},
		} {
			for _, filter.Tenant = range []string{"", "shop"} {
				var targets []string
				for _, entry := range ok(f.SearchAudit(ctx, webhook.Live, filter))(f).Data {
					targets = append(targets, entry.Target)
				}
				f.want(targets, want)
			}
		}
	})
}
