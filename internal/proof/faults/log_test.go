//go:build unix

package faults

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// readDeliveries returns each event's delivery, which is nil for an event that Chasqui does not have.
func readDeliveries(ctx context.Context, api client.Client, events int) ([]*webhook.Delivery, error) {
	deliveries := make([]*webhook.Delivery, events)
	for tenant := range tenantCount {
		for query := (url.Values{"limit": {"1000"}}); ; {
			page, err := client.Call[webhook.Page[webhook.Event]](ctx, api, http.MethodGet,
				eventsPath(tenant)+"?"+query.Encode(), nil)
			if err != nil {
				return nil, err
			}
			for _, stored := range page.Data {
				event, err := strconv.Atoi(strings.TrimPrefix(stored.ID, "e"))
				if err != nil || event >= events || deliveries[event] != nil || len(stored.Deliveries) != 1 {
					return nil, fmt.Errorf("the event %s is unknown, stored twice or has %d deliveries", stored.ID,
						len(stored.Deliveries))
				}
				deliveries[event] = &stored.Deliveries[0]
			}
			if query.Set("after", page.Next); page.Next == "" {
				break
			}
		}
	}
	return deliveries, nil
}

// compareWithLog marks the requests that are in the attempt log, and fails if the log says what did not happen.
func compareWithLog(
	ctx context.Context, api client.Client, deliveries []*webhook.Delivery, requests [][]*request,
) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for event, delivery := range deliveries {
		seen := requests[event]
		switch {
		case delivery == nil || delivery.Status != webhook.Succeeded: // counted as lost
		case delivery.AttemptCount == 1 && len(seen) == 1 && seen[0].status == http.StatusOK:
			seen[0].logged = true
		default:
			group.Go(func() error {
				stored, err := client.Call[webhook.Event](ctx, api, http.MethodGet,
					eventsPath(tenantOf(event))+"/"+eventID(event), nil)
				if err == nil {
					err = matchAttempts(stored.Deliveries[0].Attempts, seen)
				}
				if err != nil {
					return fmt.Errorf("event %s: %w", eventID(event), err)
				}
				return nil
			})
		}
	}
	return group.Wait()
}

func matchAttempts(attempts []webhook.Attempt, requests []*request) error {
	var unanswered []webhook.Attempt
	for i, attempt := range attempts {
		status := webhook.ZeroIfNull(attempt.StatusCode)
		if attempt.Number != i+1 || webhook.Succeeds(status) != (i == len(attempts)-1) {
			return fmt.Errorf("attempt %d of %d has the number %d and the status %d", i+1, len(attempts),
				attempt.Number, status)
		}
		// A node that froze after the status line has no body to show.
		if attempt.Response == "" {
			unanswered = append(unanswered, attempt)
		} else if !markFirst(requests, func(r *request) bool {
			return r.mark == attempt.Response && r.status == status
		}) {
			return fmt.Errorf("attempt %d has the answer %d %q, which the receiver did not give", attempt.Number,
				status, attempt.Response)
		}
	}
	// These are known only by their time, and one without a status need not have reached the receiver.
	for _, attempt := range unanswered {
		status := webhook.ZeroIfNull(attempt.StatusCode)
		found := markFirst(requests, func(r *request) bool {
			return r.during(attempt) && !r.dropped && status == r.status
		}) ||
			status == 0 && markFirst(requests, func(r *request) bool { return r.during(attempt) })
		if !found && status != 0 {
			return fmt.Errorf("attempt %d has the status %d, which the receiver did not give", attempt.Number, status)
		}
	}
	// An attempt goes on over a new connection if a reused one is dropped, but only once.
	for _, attempt := range attempts {
		if i := slices.IndexFunc(requests, func(r *request) bool {
			return r.dropped && !r.logged && !r.resent && r.during(attempt)
		}); i >= 0 {
			requests[i].resent = true
		}
	}
	return nil
}

// during goes by when the node signed the request, since a starved receiver can take it up long after the attempt has
// timed out.
func (r *request) during(attempt webhook.Attempt) bool {
	const rounding = 2 * time.Millisecond // of the attempt's start and of its duration
	began := attempt.StartedAt.Std()
	return !r.arrived.Before(began) &&
		r.signed.Before(began.Add(time.Duration(attempt.DurationMS)*time.Millisecond+rounding))
}

func markFirst(requests []*request, matches func(*request) bool) bool {
	i := slices.IndexFunc(requests, func(r *request) bool { return !r.logged && matches(r) })
	if i >= 0 {
		requests[i].logged = true
	}
	return i >= 0
}
