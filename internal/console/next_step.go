package console

import (
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var nextStepWords = map[string]string{
	"step.replay":     "Replay it once the server is fixed.",
	"step.read_only":  "Your access is read only. Ask someone with more access to replay it.",
	"step.enable":     "It cannot be replayed while its endpoint is disabled. Enable the endpoint, then replay it.",
	"step.ask_enable": "It cannot be replayed while its endpoint is disabled. Ask someone with full access to enable it.",
	"step.paused":     "Its endpoint is paused, so a replay waits until that is resumed.",
	"step.resume":     "It is sent once its endpoint is resumed.",
	"step.held":       "Deliveries are on hold, so a replay waits until the hold is lifted.",
	"step.lift":       "It is sent once the hold is lifted.",
	"step.elsewhere":  "It cannot be replayed to a deleted endpoint, but a replay can send it to another.",
	"step.nowhere":    "It cannot be replayed until there is an endpoint that is enabled.",

	"way.endpoint":  "Go to the endpoint",
	"way.endpoints": "Go to endpoints",
	"way.hold":      "Lift the hold",
}

// nextStep says what stands between a delivery and its endpoint, and leads to the page on which that can be changed.
type nextStep struct{ Word, Way, Link string }

// NextStep is nil if the delivery needs nobody, or if the page already says why the event cannot be sent again.
func (f frame) NextStep(event eventPage, t timeline) *nextStep {
	toEndpoint := func(word string) *nextStep {
		return &nextStep{word, "endpoint", linkTo("endpoint", event.Tenant, t.EndpointID)}
	}
	toHold := func(word string) *nextStep {
		if !f.Administers {
			return &nextStep{Word: word}
		}
		return &nextStep{word, "hold", link("hold")}
	}
	waits := t.Status == webhook.Pending && t.NextAttemptAt != nil
	switch {
	case waits && t.Paused():
		return toEndpoint("resume")
	case waits && f.Hold.Held:
		return toHold("lift")
	case t.Status != webhook.Failed || !event.Sendable || event.Withdrawn && !f.Key.IsOperator():
		return nil
	case t.Endpoint == nil && len(event.Targets) == 0:
		return &nextStep{"nowhere", "endpoints", link("endpoints", "tenant", event.Tenant)}
	case t.Endpoint != nil && t.Endpoint.Status == webhook.Disabled && f.Manages:
		return toEndpoint("enable")
	case t.Endpoint != nil && t.Endpoint.Status == webhook.Disabled:
		return toEndpoint("ask_enable")
	case !f.Repairs:
		return &nextStep{Word: "read_only"}
	case t.Endpoint == nil:
		return &nextStep{Word: "elsewhere"}
	case t.Paused():
		return toEndpoint("paused")
	case f.Hold.Held:
		return toHold("held")
	case t.Standing != "dismissed":
		return &nextStep{Word: "replay"}
	}
	return nil
}

// RetractLink leads to the count of a retraction of this event alone. It is "" if none could take the event.
func (p eventPage) RetractLink() string {
	if p.Source != nil || webhook.IsReconciled(p.Type) || p.Tenant == webhook.OperatorTenant || p.RetractionID != "" {
		return ""
	}
	return link("retract", "tenant", p.Tenant, "ids", p.ID, "since", p.AcceptedAt.Std().UTC().Format(inputTime))
}
