package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const holdPath = "/v1/hold"

type holdCommand struct {
	connectionFlags
	Reason string `placeholder:"TEXT" help:"Why, for the audit log and for other operators."`
	Lift   bool   `help:"End the hold, and send all that is due."`
}

func (c *holdCommand) Run(ctx context.Context, s *session) error {
	// Whoever names a tenant means that one alone, and must not stop or restart all the others by mistake.
	if s.tenant != "" {
		return fmt.Errorf("a hold is for every tenant, not only %s; it needs an operator key, and neither --tenant "+
			"nor CHASQUI_TENANT. `chasqui endpoints pause` stops one endpoint", s.tenant)
	}
	key, err := get[webhook.Key](ctx, s, "/v1/key", nil)
	if err != nil {
		return err
	}
	if c.Lift {
		return c.lift(ctx, s, key.Environment)
	}
	hold, err := call[webhook.Hold](ctx, s, http.MethodPut, holdPath, webhook.HoldRequest{Reason: c.Reason})
	if err != nil {
		return err
	}
	return s.say(hold, "The deliveries of %s are held since %s. Events are still accepted, and wait until "+
		"`chasqui hold --lift`.", key.Environment, hold.Since)
}

func (c *holdCommand) lift(ctx context.Context, s *session, env webhook.Environment) error {
	before, err := get[webhook.Hold](ctx, s, holdPath, nil)
	if err != nil {
		return err
	}
	_, err = call[json.RawMessage](ctx, s, http.MethodDelete, holdPath, webhook.HoldRequest{Reason: c.Reason})
	if err != nil {
		return err
	}
	if before.AtStart {
		s.remark("A server was started with --hold, which holds both environments. Remove that flag or " +
			"CHASQUI_HOLD, or its next start holds them again.")
	}
	if !before.Held {
		return s.say(webhook.Hold{}, "The deliveries of %s were not held.", env)
	}
	return s.say(webhook.Hold{}, "Lifted the hold of %s. All that is due is being sent.", env)
}

// isHeld reports whether a hold is known to stop the deliveries of the session's tenant.
func (s *session) isHeld(ctx context.Context) bool {
	hold, err := get[webhook.Hold](ctx, s, holdPath, nil)
	return err == nil && hold.Held && s.tenant != webhook.OperatorTenant
}
