// Package dispatch commits events in groups and decides which deliveries go out next.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/guard"
	"github.com/chasqui-hooks/chasqui/internal/send"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// horizon is how far ahead due queues are kept in memory. It must exceed the time between polls.
const horizon = 2 * time.Second

// Dispatcher is one node's engine.
type Dispatcher struct {
	store   *store.Store
	sender  send.Sender
	log     *slog.Logger
	budget  *budget
	writers []*writer
	running sync.WaitGroup
}

// Start starts a dispatcher, which takes over the store's OnQueueDue.
func Start(s *store.Store, sender send.Sender, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{store: s, sender: sender, log: log, budget: newBudget(time.Now)}
	for range s.Writers() {
		d.writers = append(d.writers, newWriter(d))
	}
	s.OnQueueDue(d.schedule)
	for _, w := range d.writers {
		d.running.Go(w.run)
	}
	return d
}

// Submit returns once the submission is on disk or has been refused.
func (d *Dispatcher) Submit(ctx context.Context, submission *store.Submission) ([]webhook.Receipt, error) {
	if err := d.writers[d.store.WriterOfTenant(submission.Tenant)].submit(ctx, submission); err != nil {
		return nil, err
	}
	return submission.Receipts, submission.Err
}

// Poll finds the work that this node has not been told of.
func (d *Dispatcher) Poll(ctx context.Context) error {
	d.budget.forgetIdle()
	due, err := d.store.DueQueues(ctx, horizon)
	d.schedule(due)
	return err
}

// StopAttempts keeps new attempts from starting. Events are still accepted.
func (d *Dispatcher) StopAttempts() { d.budget.close() }

// Stop lets the attempts in flight finish, and records them.
func (d *Dispatcher) Stop() {
	d.StopAttempts()
	for _, w := range d.writers {
		w.stop()
	}
	d.running.Wait()
}

func (d *Dispatcher) schedule(list []store.Due) {
	now := time.Now()
	for _, due := range list {
		if due.In <= horizon {
			d.writers[d.store.WriterOf(due.Endpoint)].schedule(due, now)
		}
	}
}

// attempt makes a claimed attempt, unless the node has been frozen for so long that another may have the delivery.
func (d *Dispatcher) attempt(claim store.Claim) store.Result {
	time.Sleep(time.Until(claim.NotBefore))
	started := time.Now()
	if started.After(claim.NotAfter) {
		return store.Result{Claim: claim}
	}
	e := claim.Endpoint
	request := send.Request{
		Target:  guard.Target{URL: e.URL, Env: e.Tenant.Env, ByTenant: e.Config.ByTenant},
		Headers: e.InForce.Headers, Keys: claim.Keys(), Timeout: e.InForce.Timeout.Std(),
		EventID: claim.EventID, Body: claim.Body, ContentType: "application/json",
	}
	claim.Body = nil // a result may wait through an outage, and need not hold the body
	result := store.Result{Claim: claim, Started: started}
	if e.InForce.Body == webhook.BodyData {
		envelope, err := webhook.ParseEnvelope(request.Body)
		if err != nil {
			result.Answer.Error = "stored event: it cannot be read; the database is damaged"
			return result
		}
		request.Body, request.ContentType = envelope.Payload()
		request.ProviderHeaders = webhook.ZeroIfNull(envelope.Source).Headers
	}
	result.Answer = d.sender.Send(request)
	result.Duration = time.Since(started)

	level := slog.LevelInfo
	if webhook.Succeeds(result.Answer.StatusCode) {
		level = slog.LevelDebug
	}
	d.log.LogAttrs(context.Background(), level, "attempt",
		slog.String("environment", string(e.Tenant.Env)), slog.String("tenant", e.Tenant.ID), slog.String("endpoint", e.ID),
		slog.String("event", claim.EventID), slog.Int("status", result.Answer.StatusCode), slog.String("error", result.Answer.Error))
	return result
}
