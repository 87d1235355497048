// Package bench measures real servers, each in a process of its own, on both paths of an event:
// published and delivered, and received from a provider and forwarded. The outbox can be a third.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/version"
)

const (
	maxWarmUp = 2000
	// maxRound bounds the requests that are built ahead and held in memory.
	maxRound = 25_000
)

// Run makes one measurement. It leaves no process, file or table behind, also when ctx ends early.
func Run(ctx context.Context, options Options) (Report, error) {
	options, err := options.complete()
	if err != nil {
		return Report{}, err
	}
	db, remove, err := scratchDatabase(ctx, options.DB)
	if err != nil {
		return Report{}, err
	}
	removeOutbox := func() error { return nil }
	if options.Outbox {
		if options.OutboxDB, removeOutbox, err = scratchOutbox(ctx, options.OutboxDB); err != nil {
			return Report{}, errors.Join(err, remove())
		}
	}
	report, err := runOn(ctx, options, db)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the benchmark was interrupted: %w", ctx.Err())
	}
	return report, errors.Join(err, removeOutbox(), remove())
}

func runOn(ctx context.Context, options Options, db string) (report Report, err error) {
	report = Report{
		Version: version.Number(), Engine: "sqlite", System: runtime.GOOS + "/" + runtime.GOARCH,
		Processors: runtime.NumCPU(), Options: options, EventBytes: eventBytes,
	}
	if database.IsPostgres(db) {
		report.Engine = "postgres"
	}
	r := &rig{Options: options}
	var trust []string
	if options.HTTPS {
		if r.issuer, err = newIssuer(); err != nil {
			return report, fmt.Errorf("make an authority for the hosts: %w", err)
		}
		defer func() { err = errors.Join(err, os.Remove(r.issuer.rootFile)) }()
		trust = []string{"SSL_CERT_FILE=" + r.issuer.rootFile}
	}
	if r.nodes, err = startNodes(ctx, options, append(childEnvironment(db), trust...)); err == nil {
		err = r.measure(ctx, db, &report)
	}
	// The nodes stop before the endpoints do, or they would be kept busy with failed attempts.
	for _, node := range r.nodes {
		peak, crash := node.stop()
		report.PeakMemoryMiB, err = max(report.PeakMemoryMiB, float64(peak)/(1<<20)), errors.Join(err, crash)
	}
	r.close()
	return report, err
}

func (r *rig) measure(ctx context.Context, db string, report *Report) error {
	if err := r.setUp(ctx, db); err != nil {
		return err
	}
	count := 2 * ((r.Events-1)/(2*maxRound) + 1)
	r.announce("warming up")
	if err := r.playEach(ctx, min(r.Events/10+1, maxWarmUp)); err != nil {
		return err
	}
	if r.Retention != 0 {
		r.announce("running until retention removes events")
		if err := r.reachSteadyState(ctx, share(r.Events, count, 0)); err != nil {
			return err
		}
	}

	// The paths take turns as A B B A, so that neither has the smaller database or the warmer cache.
	turns := slices.Clone(r.routes)
	lookupsBefore := r.lookups.Load()
	for i := range count {
		r.announce("measuring, round %d of %d", i+1, count)
		for _, turn := range turns {
			played, err := r.play(ctx, turn, share(r.Events, count, i))
			if err != nil {
				return err
			}
			if failure := r.sink.failure.Load(); failure != nil {
				return fmt.Errorf("an endpoint stopped listening; use fewer --tenants, or raise ulimit -n: %w", *failure)
			}
			turn.rounds = append(turn.rounds, played)
		}
		slices.Reverse(turns)
	}
	report.Lookups = int(r.lookups.Load() - lookupsBefore)
	published, received := r.routes[0].rounds, r.routes[1].rounds
	report.Publish, report.Receive = summarize(published), summarize(received)
	report.CPUNote, report.AcceptedByNode = r.cpu.unread, acceptedByNode(r.Nodes, slices.Concat(published, received))
	if r.Outbox {
		report.Outbox = summarize(r.routes[2].rounds)
	}
	if report.Publish.EventsPerSecond > 0 {
		report.OutboxToPublish = report.Outbox.EventsPerSecond / report.Publish.EventsPerSecond
		report.ReceiveToPublish = report.Receive.EventsPerSecond / report.Publish.EventsPerSecond
	}
	return r.readBackground(ctx, report)
}

// playEach plays one round on each path without measuring it.
func (r *rig) playEach(ctx context.Context, events int) error {
	for _, w := range r.routes {
		if _, err := r.play(ctx, w, events); err != nil {
			return err
		}
	}
	return nil
}

// share is the size of part i when total is split evenly into so many parts.
func share(total, parts, i int) int { return (total + parts - 1 - i) / parts }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
