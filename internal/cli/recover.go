package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type recoverCommand struct {
	Endpoint string              `arg:"" optional:"" help:"The endpoint's id."`
	All      bool                `help:"Every endpoint of every tenant, in place of one. It needs an operator key."`
	Since    moment              `required:"" placeholder:"TIME" help:"Events accepted since then: 2d, 2026-01-31 or an RFC 3339 time."`
	Until    moment              `placeholder:"TIME" help:"And before then."`
	Include  []webhook.Inclusion `enum:"unsent,delivered" placeholder:"KIND" help:"Also send events that are unsent (wanted now, and never given a delivery), delivered, or both."`
	DryRun   bool                `help:"Count the deliveries and change nothing."`
	Reason   string              `placeholder:"TEXT" help:"Why, for the audit log."`
	Wait     webhook.Duration    `default:"30s" help:"Stop following after this long without progress; 0s does not follow at all."`
	connectionFlags
}

func (c *recoverCommand) Help() string {
	return "Failed deliveries get a whole new schedule, waiting ones become due now, and dismissed ones are skipped. " +
		"The command follows them, and fails if some do not arrive. The server goes on without it. " +
		"With --all it names the disabled endpoints, which are left out, and the paused ones, and fails if there are any."
}

func (c *recoverCommand) Validate() error {
	if c.All == (c.Endpoint != "") {
		return errors.New("name one endpoint, or give --all")
	}
	return nil
}

func (c *recoverCommand) endpoint() endpointArgument { return endpointArgument{c.Endpoint} }

func (c *recoverCommand) span() string {
	return "since " + c.Since.String() + onlyIf(!c.Until.IsZero(), " and before "+c.Until.String())
}

func (c *recoverCommand) recovery(dryRun bool) webhook.Recovery {
	return webhook.Recovery{
		Since: c.Since.Time, Until: c.Until.Time, Include: c.Include, Reason: c.Reason, DryRun: dryRun,
	}
}

// sought names the deliveries that the recovery looks for.
func (c *recoverCommand) sought() string {
	kinds := []string{"failed"}
	for _, kind := range c.Include {
		kinds = append(kinds, string(kind))
	}
	return strings.Join(kinds, ", ") + " or waiting delivery"
}

// counted writes how many deliveries a recovery has found.
func counted(deliveries int, of webhook.Breakdown) string {
	return onlyIf(of.AtLeast, "at least ") + count(deliveries, "delivery")
}

// breakdown writes what the inclusions have added to a count, as a sentence to append.
func breakdown(of webhook.Breakdown) string {
	return onlyIf(of.Unsent+of.Delivered > 0,
		fmt.Sprintf(" Never sent before: %d. Delivered before: %d.", of.Unsent, of.Delivered))
}

func (c *recoverCommand) Run(ctx context.Context, s *session) (err error) {
	if c.All {
		return c.recoverAll(ctx, s)
	}
	if s.tenant, err = c.endpoint().tenant(ctx, s); err != nil {
		return err
	}
	span := c.span()
	affected, err := c.request(ctx, s, c.DryRun)
	s.warnOfRetention(affected.RetainedSince)
	switch {
	case err != nil:
		return err
	case affected.Deliveries == 0 && !affected.AtLeast:
		return s.say(affected, "Nothing to recover: %s has no %s of the events accepted %s.",
			c.Endpoint, c.sought(), span)
	case c.DryRun:
		return s.say(affected, "Would send %s to %s, of the events accepted %s.%s Nothing was changed.",
			counted(affected.Deliveries, affected.Breakdown), c.Endpoint, span, breakdown(affected.Breakdown))
	}
	err = s.say(affected, "Sending %s to %s, of the events accepted %s.%s",
		counted(affected.Deliveries, affected.Breakdown), c.Endpoint, span, breakdown(affected.Breakdown))
	if err != nil || c.Wait <= 0 {
		return err
	}
	return c.followWith(ctx, s, nil, c.follow)
}

// followWith follows a recovery to its end. During a hold it returns unsent, which names what lifting will not send.
func (c *recoverCommand) followWith(
	ctx context.Context, s *session, unsent error, follow func(context.Context, *session) error,
) (err error) {
	// Following a recovery during a hold could only end in "no progress".
	if s.isHeld(ctx) {
		s.remark("Deliveries are on hold, so these wait until the operator lifts it.")
		return unsent
	}
	if c.Until.IsZero() { // later events are not part of this recovery
		c.Until.Time = webhook.Time(time.Now())
	}
	// From here on a count asks what has yet to arrive, and would otherwise find all that has just been delivered.
	c.Include = nil
	if err = follow(ctx, s); ctx.Err() != nil {
		return errors.New("interrupted; the recovery goes on in the server")
	}
	return err
}

func (c *recoverCommand) request(ctx context.Context, s *session, dryRun bool) (webhook.Affected, error) {
	return callAt[webhook.Affected](ctx, s, http.MethodPost, c.endpoint(), "/recover", c.recovery(dryRun))
}

// follow shows the endpoint's backlog until the recovered deliveries have ended, or it has stopped shrinking.
func (c *recoverCommand) follow(ctx context.Context, s *session) error {
	progress, fewest, advanced := s.progress(), math.MaxInt, time.Now()
	for pause(ctx) {
		endpoint, pending, err := c.poll(ctx, s)
		health := endpoint.Health
		if left := health.Recovering + health.Waiting + health.InFlight; left < fewest {
			fewest, advanced = left, time.Now()
		}
		switch {
		case err != nil:
			return fmt.Errorf("the recovery has begun, but cannot be followed: %w", err)
		case !pending:
			return c.conclude(ctx, s, health)
		case endpoint.Status == webhook.Paused:
			s.remark("The endpoint is paused, so they wait until `chasqui endpoints resume %s`.", c.Endpoint)
			return nil
		case time.Since(advanced) >= c.Wait.Std():
			return fmt.Errorf(
				"no progress for %s, with %s%s; the server goes on trying them on the endpoint's schedule", c.Wait,
				backlogOf(health), lastFailureOf(health))
		}
		progress("%s%s", backlogOf(health), lastFailureOf(health))
	}
	return ctx.Err()
}

// poll reads the endpoint, and reports whether any recovered delivery is still pending. The endpoint's health alone
// cannot tell, because it also counts the deliveries of newer events.
func (c *recoverCommand) poll(ctx context.Context, s *session) (endpoint webhook.Endpoint, pending bool, err error) {
	if endpoint, err = callAt[webhook.Endpoint](ctx, s, http.MethodGet, c.endpoint(), "", nil); err != nil ||
		endpoint.Health.Recovering > 0 {
		return endpoint, true, err
	}
	filter := query{
		"endpoint_id": c.Endpoint, "status": string(webhook.Pending), "since": c.Since.String(),
		"until": c.Until.String(),
	}
	events, err := list[webhook.Event](ctx, s, s.listPath("events"), filter, pagingFlags{Limit: 1})
	return endpoint, len(events.Data) > 0, err
}

func (c *recoverCommand) conclude(ctx context.Context, s *session, health webhook.EndpointHealth) error {
	failed, err := c.request(ctx, s, true)
	if err != nil {
		return err
	}
	if failed.Deliveries > 0 {
		return fmt.Errorf("%s failed again%s; `chasqui events list --endpoint %s --status failed` lists them",
			count(failed.Deliveries, "delivery"), lastFailureOf(health), c.Endpoint)
	}
	s.remark("Done: none of them is waiting or failed any more.")
	return nil
}

func lastFailureOf(h webhook.EndpointHealth) string {
	return onlyIf(h.FailingSince != nil, " (last failure: "+webhook.ZeroIfNull(h.LastFailure)+")")
}
