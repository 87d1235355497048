package console

import (
	"cmp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func healthOf(e webhook.Endpoint) string {
	switch {
	case e.Status != webhook.Active:
		return string(e.Status)
	case e.Health.FailingSince != nil:
		return "failing"
	}
	return "healthy"
}

func showEndpoints(v *visit) error {
	page, err := v.Endpoints(v.ctx, v.tenant, webhook.EndpointFilter{Paging: v.paging()})
	if err != nil {
		return err
	}
	return render(v, "endpoints", listOf(v, page))
}

type endpointPage struct {
	webhook.Endpoint
	Events []webhook.Event // each with its delivery to this endpoint alone
}

func showEndpoint(v *visit) error {
	endpoint, err := v.Endpoint(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	events, err := v.Events(v.ctx, v.tenant, webhook.EventFilter{EndpointID: v.id, Paging: webhook.Paging{Limit: 10}})
	if err != nil {
		return err
	}
	for i, event := range events.Data {
		events.Data[i].Deliveries = slices.DeleteFunc(event.Deliveries, func(d webhook.Delivery) bool { return d.EndpointID != v.id })
	}
	// The secret is shown once, after the form that asked for it, so that reloading neither shows nor rotates it again.
	if slices.Contains([]string{"created", "revealed", "rotated", "rotated_later"}, v.notice.Kind) {
		secret, err := v.EndpointSecret(v.ctx, v.tenant, v.id)
		if err != nil {
			return err
		}
		endpoint.Secret = secret.Secret
	}
	return render(v, "endpoint", endpointPage{endpoint, events.Data})
}

func (v *visit) doneWithEndpoint(kind string) error {
	return v.done(notice{Kind: kind}, linkTo("endpoint", v.tenant, v.id))
}

func revealSecret(v *visit) error {
	if !v.Has(service.Manage) {
		return errForbidden
	}
	if _, err := v.Endpoint(v.ctx, v.tenant, v.id); err != nil {
		return err
	}
	return v.doneWithEndpoint("revealed")
}

func rotateSecret(v *visit) error {
	overlap, err := optionalField("overlap", v.field("overlap"), webhook.ParseDuration)
	if err != nil {
		return err
	}
	secret, err := v.RotateSecret(v.ctx, v.tenant, v.id, webhook.Rotation{Overlap: overlap})
	if err != nil {
		return err
	}
	if secret.SignsFrom != nil {
		return v.doneWithEndpoint("rotated_later")
	}
	return v.doneWithEndpoint("rotated")
}

func setStatus(v *visit) error {
	endpoint, err := v.UpdateEndpoint(v.ctx, v.tenant, v.id, func(change *webhook.EndpointChange) error {
		if change.Status = webhook.EndpointStatus(v.field("status")); change.Status == "" {
			return webhook.Invalid("status", "is required")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return v.doneWithEndpoint(string(endpoint.Status))
}

func sendTest(v *visit) error {
	receipt, err := v.SendTest(v.ctx, v.tenant, v.id, webhook.TestRequest{})
	if err != nil {
		return err
	}
	return v.done(notice{Kind: "tested"}, linkTo("event", v.tenant, receipt.ID))
}

func deleteEndpoint(v *visit) error {
	if err := v.DeleteEndpoint(v.ctx, v.tenant, v.id); err != nil {
		return err
	}
	return v.done(notice{Kind: "deleted"}, link("endpoints", "tenant", v.tenant))
}

type recoveryPage struct {
	webhook.Endpoint
	Since, Until string
	Counted      bool
	Count        int
}

func (v *visit) recovery() (request webhook.Recovery, err error) {
	var untilErr error
	request.Since, err = v.timeField("since")
	request.Until, untilErr = v.timeField("until")
	request.Reason = v.field("reason")
	return request, cmp.Or(err, untilErr)
}

// showRecovery counts what a recovery would send, and offers to start it.
func showRecovery(v *visit) error {
	endpoint, err := v.Endpoint(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	if !v.r.Form.Has("since") {
		since := v.console.Now().Add(-7 * webhook.Day)
		if failing := endpoint.Health.FailingSince; failing != nil && failing.Std().Add(-webhook.Day).Before(since) {
			since = failing.Std().Add(-webhook.Day)
		}
		v.r.Form.Set("since", since.UTC().Truncate(webhook.Day).Format(inputTime))
	}
	page := recoveryPage{Endpoint: endpoint, Since: v.r.Form.Get("since"), Until: v.r.Form.Get("until")}
	request, err := v.recovery()
	if err == nil {
		var affected webhook.Affected
		affected, err = v.Recover(v.ctx, v.tenant, v.id, webhook.Recovery{Since: request.Since, Until: request.Until, DryRun: true})
		page.Count, page.Counted = affected.Deliveries, err == nil
	}
	if webhook.CodeOf(err) == webhook.CodeInvalid {
		v.problem = problemOf(err)
	} else if err != nil {
		return err
	}
	return render(v, "endpoint_recover", page)
}

func recoverEndpoint(v *visit) error {
	request, err := v.recovery()
	if err != nil {
		return err
	}
	affected, err := v.Recover(v.ctx, v.tenant, v.id, request)
	if err != nil {
		return err
	}
	return v.done(notice{"recovered", affected.Deliveries}, linkTo("endpoint", v.tenant, v.id))
}
