package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const recoverAllPath = "/v1/recover"

func (c *recoverCommand) recoverAll(ctx context.Context, s *session) error {
	if s.tenant != "" {
		return fmt.Errorf(
			"--all recovers every tenant, not only %s; it needs an operator key, and neither --tenant nor CHASQUI_TENANT", s.tenant)
	}
	affected, err := c.requestAll(ctx, s, c.DryRun)
	if !c.DryRun && mayHaveArrived(err) {
		return fmt.Errorf("%w; the recovery may have begun for some endpoints, and is safe to repeat%s", err,
			onlyIf(c.recovery(false).Includes(webhook.IncludeDelivered), ", though those then get their events twice"))
	} else if err != nil {
		return err
	}
	s.warnOfRetention(affected.RetainedSince)
	if affected.Deliveries+affected.InFlight+len(affected.Disabled) == 0 {
		// With a key of the wrong environment, finding nothing would look as if all were well.
		key, err := get[webhook.Key](ctx, s, "/v1/key", nil)
		if err != nil {
			return err
		}
		s.remark("This key covers only the environment %s.", key.Environment)
	}
	if err := s.show(affected, func(t *text) { c.writeAffected(t, affected) }); err != nil || c.DryRun {
		return err
	}
	if c.Wait <= 0 || affected.Deliveries+affected.InFlight == 0 && !affected.AtLeast {
		return heldBack(affected)
	}
	return c.followWith(ctx, s, heldBack(affected), func(ctx context.Context, s *session) error {
		return c.followAll(ctx, s, affected)
	})
}

func (c *recoverCommand) requestAll(ctx context.Context, s *session, dryRun bool) (webhook.RecoveryOfAll, error) {
	return call[webhook.RecoveryOfAll](ctx, s, http.MethodPost, recoverAllPath, c.recovery(dryRun))
}

func (c *recoverCommand) writeAffected(t *text, r webhook.RecoveryOfAll) {
	deliveries, endpoints := sentNow(r)
	what := fmt.Sprintf("%s to %s, of the events accepted %s.%s", counted(deliveries, r.Breakdown),
		count(endpoints, "active endpoint"), c.span(), breakdown(r.Breakdown))
	switch {
	case deliveries == 0 && !r.AtLeast:
		t.line("No active endpoint has a %s of the events accepted %s.", c.sought(), c.span())
	case c.DryRun:
		t.line("Would send %s Nothing was changed.", what)
	default:
		t.line("Sending %s", what)
	}
	if r.InFlight > 0 {
		t.line("In flight now: %s. A recovery sends each again if it fails.", count(r.InFlight, "attempt"))
	}
	writeMissedBy(t, "Disabled, and left out. Run `chasqui endpoints resume` on each, and recover again:", r.Disabled)
	writeMissedBy(t, "Paused. A recovery's deliveries wait until `chasqui endpoints resume`:", r.Paused)
}

func writeMissedBy(t *text, heading string, endpoints []webhook.MissedBy) {
	if len(endpoints) == 0 {
		return
	}
	t.line("")
	t.line("%s", heading)
	table[webhook.MissedBy]{
		header: []string{"ENDPOINT", "TENANT", "DELIVERIES"},
		cells: func(m webhook.MissedBy) []string {
			return []string{m.EndpointID, m.Tenant, strconv.Itoa(m.Deliveries)}
		},
	}.write(t, endpoints)
}

// followAll shows the recovery's progress, until no active endpoint has anything left or nothing has advanced for
// --wait. It polls the server's stored sums. Those include other deliveries, so only a count can tell that the recovery
// is over. A count reads every delivery, so one is made only when the sums have stopped falling, and ever more rarely.
func (c *recoverCommand) followAll(ctx context.Context, s *session, begun webhook.RecoveryOfAll) error {
	const unfollowed = "the recovery has begun, but cannot be followed: %w"
	progress, advanced := s.progress(), time.Now()
	unreached, waiting, undelivered := newLow(), newLow(), newLow()
	gap, countAt := pollGap, time.Now()
	for pause(ctx) {
		sums, err := get[webhook.RecoveryProgress](ctx, s, recoverAllPath, nil)
		if err != nil {
			return fmt.Errorf(unfollowed, err)
		}
		progress("%s waiting%s", count(sums.Waiting, "delivery"),
			onlyIf(sums.Deliveries > 0, fmt.Sprintf("; the server has yet to reach %d", sums.Deliveries)))
		running := sums.Endpoints > 0
		if running && unreached.falls(sums.Deliveries+sums.Endpoints) || !running && waiting.falls(sums.Waiting) {
			advanced = time.Now()
			continue
		}
		if time.Since(advanced) < c.Wait.Std() && (running || time.Now().Before(countAt)) {
			continue
		}
		left, err := c.requestAll(ctx, s, true)
		if err != nil {
			return fmt.Errorf(unfollowed, err)
		}
		// This count has no inclusions, so it may not name an endpoint that was left out for being disabled.
		left.Disabled = begun.Disabled
		deliveries, endpoints := sentNow(left)
		switch {
		case deliveries+left.InFlight == 0 && !left.AtLeast && !running:
			s.remark("Done: no active endpoint has any of them waiting or failed any more.")
			return heldBack(left)
		case undelivered.falls(deliveries + left.InFlight):
			advanced = time.Now()
		case time.Since(advanced) >= c.Wait.Std():
			return errors.Join(fmt.Errorf("no progress for %s, with %s to %s waiting or failed, %d in flight; the "+
				"server goes on with those that have attempts left, and `chasqui endpoints list --missed` lists the "+
				"endpoints", c.Wait, counted(deliveries, left.Breakdown), count(endpoints, "endpoint"), left.InFlight),
				heldBack(left))
		}
		gap = min(2*gap, c.Wait.Std())
		countAt = time.Now().Add(gap)
	}
	return ctx.Err()
}

// low is the lowest value that a figure has had.
type low int

func newLow() *low { return new(low(math.MaxInt)) }

// falls notes a value, and reports whether it is the lowest so far.
func (l *low) falls(value int) bool {
	fell := low(value) < *l
	*l = min(*l, low(value))
	return fell
}

// sentNow counts the deliveries that go to active endpoints, and those endpoints.
func sentNow(r webhook.RecoveryOfAll) (deliveries, endpoints int) {
	return r.Deliveries - deliveriesOf(r.Paused), r.Endpoints - len(r.Paused)
}

func deliveriesOf(endpoints []webhook.MissedBy) (sum int) {
	for _, missed := range endpoints {
		sum += missed.Deliveries
	}
	return sum
}

// heldBack returns an error that names the disabled and the paused endpoints, which the recovery cannot send to, or nil
// if there are none.
func heldBack(r webhook.RecoveryOfAll) error {
	unsent := func(status webhook.EndpointStatus, endpoints []webhook.MissedBy) error {
		var names []string
		for _, missed := range endpoints {
			names = append(names, missed.EndpointID+" of "+missed.Tenant)
		}
		return onlyIf(len(names) > 0, fmt.Errorf("not sent: %s to %s (%s)",
			count(deliveriesOf(endpoints), "delivery"), count(len(names), string(status)+" endpoint"), someOf(names)))
	}
	return errors.Join(unsent(webhook.Disabled, r.Disabled), unsent(webhook.Paused, r.Paused))
}
