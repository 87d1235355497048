package service

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Hold says whether the environment is held. A merchant is not told why, since the reason is written for operators.
func (c Caller) Hold(ctx context.Context) (webhook.Hold, error) {
	if err := c.check(Read, c.Key.Tenant); err != nil {
		return webhook.Hold{}, err
	}
	hold, err := c.store.Hold(ctx, c.Key.Environment)
	if !c.Key.IsOperator() {
		hold = webhook.Hold{Held: hold.Held, Since: hold.Since}
	}
	return hold, err
}

// PlaceHold stops the environment's attempts, and reports whether they were not stopped before.
func (c Caller) PlaceHold(ctx context.Context, request webhook.HoldRequest) (webhook.Hold, bool, error) {
	act, err := c.actOnEach(Administer, request.Reason)
	if err != nil {
		return webhook.Hold{}, false, err
	}
	return c.store.PlaceHold(ctx, act)
}

// LiftHold lets the environment's attempts go on.
func (c Caller) LiftHold(ctx context.Context, reason string) error {
	act, err := c.actOnEach(Administer, reason)
	if err != nil {
		return err
	}
	return c.store.LiftHold(ctx, act)
}
