package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// lookupTries is how often a lookup may fail before its row stays unchecked.
	lookupTries = 3
	// busyTries is how often the server may answer 503, which is routine under a low rate limit.
	busyTries = 60
	// failedRun is after how many failed payments in a row the command stops asking, since the rest would probably fail
	// too.
	failedRun = 5

	retryGap    = 500 * time.Millisecond
	longestWait = 30 * time.Second
)

// lookups asks a source's provider about payments, through the server.
type lookups struct {
	*session
	path         string
	window       *lookupWindow
	wait         func(context.Context, time.Duration)
	failedInARow atomic.Int32
	busyRemark   sync.Once
}

func newLookups(s *session, sourcePath string, rateLimit float64) *lookups {
	return &lookups{session: s, path: sourcePath + "/lookups", window: newLookupWindow(rateLimit), wait: waitFor}
}

// askAll asks once for each payment. After an error, those that were not reached have no outcome.
func (l *lookups) askAll(ctx context.Context, orders []order) (map[webhook.LookupRequest]webhook.LookupResult, error) {
	found := map[webhook.LookupRequest]webhook.LookupResult{}
	var requests []webhook.LookupRequest
	for _, o := range orders {
		if _, seen := found[o.LookupRequest]; !seen && o.PaymentID != "" {
			found[o.LookupRequest], requests = webhook.LookupResult{}, append(requests, o.LookupRequest)
		}
	}
	results := make([]webhook.LookupResult, len(requests))
	asking, stop := context.WithCancelCause(ctx) // a stop also ends the waits of the other lookups
	defer stop(nil)
	_, err := l.manyInParallel(asking, l.window.most, len(requests), "looked up", func(i int) (err error) {
		l.window.enter()
		defer func() { l.window.leave(err == nil && results[i].Outcome != webhook.LookupFailed) }()
		if results[i], err = l.ask(asking, requests[i]); err == nil {
			err = l.reasonToStop(results[i])
		}
		if err != nil {
			stop(err)
		}
		return err
	})
	for i, request := range requests {
		found[request] = results[i]
	}
	if err != nil && ctx.Err() == nil {
		err = context.Cause(asking)
	}
	return found, err
}

// ask looks a payment up, and tries again after a failure that may pass. An error means that the request to Chasqui
// failed. A failure at the provider is in the result.
func (l *lookups) ask(ctx context.Context, request webhook.LookupRequest) (webhook.LookupResult, error) {
	for failures, busy := 0, 0; ; {
		result, err := call[webhook.LookupResult](ctx, l.session, http.MethodPost, l.path, request)
		if refusal, ok := errors.AsType[*client.Error](err); ok &&
			(refusal.Status == http.StatusServiceUnavailable || refusal.Status == http.StatusTooManyRequests) {
			if busy++; busy == busyTries {
				return result, err
			}
			if busy == lookupTries {
				l.busyRemark.Do(func() { l.remark("Waiting: %s", refusal.Detail) })
			}
			l.wait(ctx, min(max(refusal.RetryAfter, retryGap), longestWait))
			continue
		}
		mayPass := temporary(err) || result.Outcome == webhook.LookupFailed && !refusedForGood(result.ProviderStatus())
		if failures++; !mayPass || failures == lookupTries || ctx.Err() != nil {
			return result, err
		}
		l.wait(ctx, retryGap*time.Duration(failures))
	}
}

// reasonToStop returns an error if the other payments would fail as this one did.
// A single 403 is no such sign, since it can be about one payment of another account.
func (l *lookups) reasonToStop(result webhook.LookupResult) error {
	status, cause := result.ProviderStatus(), webhook.ZeroIfNull(result.Error)
	switch {
	case result.Outcome != webhook.LookupFailed:
		l.failedInARow.Store(0)
	case status == http.StatusUnauthorized:
		return fmt.Errorf(
			"the provider refuses the source's token (%s); set another with `chasqui sources update --reconcile-token`",
			cause)
	case refusedForGood(status) && status != http.StatusForbidden: // it is about this id alone
	case l.failedInARow.Add(1) >= failedRun:
		return fmt.Errorf("stopped after the lookups of %d payments in a row failed: %s", failedRun, cause)
	}
	return nil
}

func refusedForGood(status int) bool {
	return status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict &&
		status != http.StatusTooManyRequests
}
