package store

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type writeCounter struct {
	database.DB
	writes atomic.Int64
}

func (c *writeCounter) Write(ctx context.Context) (database.Tx, error) {
	c.writes.Add(1)
	return c.DB.Write(ctx)
}

// writesOf counts the writing transactions of some work.
func (f *fixture) writesOf(work func()) int64 {
	counter := &writeCounter{DB: f.counted.DB}
	f.counted.DB = counter
	defer func() { f.counted.DB = counter.DB }()
	work()
	return counter.writes.Load()
}

func importRowOf(id, url string) *ImportRow {
	return &ImportRow{Act: act, ID: id, Edit: func(config EndpointConfig) (EndpointConfig, error) {
		if config.URL = url; url == "" {
			return config, apperr.Invalid("url", "is required")
		}
		return config, nil
	}}
}

func TestImportCommitsInStepsAndARerunChangesNothing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		imported := func(dryRun bool) (created int, writes int64) {
			var rows []*ImportRow
			for i := range 2 * importStep {
				rows = append(rows, importRowOf(fmt.Sprint("ep", i), "https://shop.example"))
			}
			writes = f.writesOf(func() { f.must(f.ImportEndpoints(ctx, rows, dryRun)) })
			for _, row := range rows {
				f.want(row.Done, true)
				created += oneIf(row.Created)
			}
			return created, writes
		}
		audited := func() int {
			return len(ok(f.SearchAudit(ctx, shop.Env, webhook.AuditFilter{Paging: webhook.Paging{Limit: 200}}))(f).Data)
		}
		f.want(fmt.Sprint(imported(true)), "128 0")
		f.want(fmt.Sprint(imported(false)), "128 2")
		f.want(audited(), 128)
		f.want(fmt.Sprint(imported(false)), "0 2")
		f.want(audited(), 128)
	})
}

func TestImportLeavesUndoneWhatNeedsACallOfItsOwn(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("waiting", webhook.EndpointSettings{Status: webhook.Paused})
		f.receive(f.addSource("psp", nil), "1", "pay1")
		for _, id := range []string{"idle", "gone"} {
			f.addEndpoint(id, webhook.EndpointSettings{})
		}
		f.must(f.DeleteEndpoint(ctx, act, "gone"))
		const moved = "https://moved.example"
		rows := []*ImportRow{
			importRowOf("bad", ""), importRowOf("new", moved), importRowOf("new", moved),
			importRowOf("waiting", moved), importRowOf("idle", moved), importRowOf("gone", moved),
		}
		f.must(f.ImportEndpoints(ctx, rows, false))
		var done, stored []bool
		for _, row := range rows {
			e, _ := f.Endpoint(ctx, shop, row.ID)
			done, stored = append(done, row.Done), append(stored, e.URL == moved)
		}
		f.want(done, "[false true false false true true]")
		f.want(stored, "[false true true false true false]")
	})
}

// together makes some calls while the lane is taken, so that all of them wait, and counts their transactions.
func together[Call any](f *fixture, shared *sharedWrites[Call], count int, call func(i int)) int64 {
	waiting := func() int {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		return len(webhook.ZeroIfNull(shared.forming[sourceName{shop, "psp"}]).calls)
	}
	return f.writesOf(func() {
		release := ok(takeAll(ctx, &f.locks.admission, LaneOfTenant(shop)))(f)
		var calls sync.WaitGroup
		for i := range count {
			calls.Go(func() { call(i) })
		}
		for waiting() < count {
			runtime.Gosched()
		}
		release()
		calls.Wait()
	})
}

func TestWaitingBackfillsShareACommitAndFailAlone(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		var failures atomic.Int64
		put := func(prefix, firstAccount string) int64 {
			return together(f, &f.locks.sourceCalls.backfills, 10, func(i int) {
				request := webhook.WatchRequest{Backfill: true}
				if i == 0 {
					request.Account = firstAccount
				}
				id := fmt.Sprint(prefix, i)
				if shown, err := f.PutWatch(ctx, shop, "psp", id, request); err != nil || shown.PaymentID != id {
					failures.Add(1)
				}
			})
		}
		f.want([]int64{put("a", ""), failures.Load()}, "[1 0]")
		put("b", "acct_1") // Only Stripe has accounts.
		f.want(failures.Load(), 1)
		f.want(len(ok(f.RecordAndLease(ctx, source.Ref, nil, 100))(f).Requests), 19)
	})
}

func TestWaitingProbesShareACommitWithinTheRateLimit(t *testing.T) {
	onBoth(t, func(f *fixture) {
		settings := lookups()
		settings.RateLimit = 100
		f.addSource("psp", settings)
		probes, errs := make([]Probe, 20), make([]error, 20)
		f.want(together(f, &f.locks.sourceCalls.probes, len(probes), func(i int) {
			probes[i], errs[i] = f.ReserveProbe(ctx, shop, "psp", webhook.LookupRequest{PaymentID: fmt.Sprint("p", i)})
		}), 1)
		starts := map[int64]bool{}
		for i, probe := range probes {
			if f.must(errs[i]); probe.Wait == 0 {
				f.want([]any{probe.Query.PaymentID, starts[probe.StartAt.UnixMicro()]}, fmt.Sprintf("[p%d false]", i))
				starts[probe.StartAt.UnixMicro()] = true
			}
		}
		f.want(len(starts), 4)
	})
}
