package console

import (
	"errors"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// recoveryPage counts what a recovery would send, of one endpoint or of all, and offers to start it.
type recoveryPage struct {
	Endpoint          *webhook.Endpoint
	Since, Until      string
	Reason            string
	Unsent, Delivered bool // what it includes
	Count             *webhook.RecoveryOfAll
}

func (v *visit) recovery(dryRun bool) (webhook.Recovery, error) {
	since, sinceErr := v.timeField("since")
	until, untilErr := v.timeField("until")
	// Without a start, the recovery reaches back to the beginning, so that a long outage is not cut short.
	if since.IsZero() {
		since = webhook.Time(time.Unix(0, 0))
	}
	request := webhook.Recovery{Since: since, Until: until, DryRun: dryRun}
	for _, kind := range v.r.Form["include"] {
		request.Include = append(request.Include, webhook.Inclusion(kind))
	}
	if !dryRun {
		request.Reason = v.field("reason")
	}
	return request, errors.Join(sinceErr, untilErr)
}

func (v *visit) recoverOne(dryRun bool) (count webhook.RecoveryOfAll, err error) {
	request, err := v.recovery(dryRun)
	if err != nil {
		return count, err
	}
	affected, err := v.Recover(v.ctx, v.tenant, v.id, request)
	count.Deliveries, count.InFlight = affected.Deliveries, affected.InFlight
	count.RetainedSince, count.Breakdown = affected.RetainedSince, affected.Breakdown
	return count, err
}

func (v *visit) recoverEach(dryRun bool) (count webhook.RecoveryOfAll, err error) {
	request, err := v.recovery(dryRun)
	if err != nil {
		return count, err
	}
	return v.RecoverAll(v.ctx, request)
}

func (v *visit) showCount(endpoint *webhook.Endpoint, recovery func(dryRun bool) (webhook.RecoveryOfAll, error)) error {
	page := recoveryPage{
		Endpoint: endpoint, Since: v.r.Form.Get("since"), Until: v.r.Form.Get("until"), Reason: v.field("reason"),
		Unsent:    slices.Contains(v.r.Form["include"], string(webhook.IncludeUnsent)),
		Delivered: slices.Contains(v.r.Form["include"], string(webhook.IncludeDelivered)),
	}
	switch count, err := recovery(true); {
	case err == nil:
		page.Count = &count
	case apperr.CodeOf(err) == apperr.CodeInvalid:
		v.problem = problemOf(err)
	default:
		return err
	}
	return render(v, "endpoint_recover", page)
}

func showRecovery(v *visit) error {
	endpoint, err := v.Endpoint(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	return v.showCount(&endpoint, v.recoverOne)
}

func showRecoveryOfAll(v *visit) error {
	// This recovers for every tenant, so the page must not seem to be about the one that the address names.
	v.tenant = v.Key.Tenant
	return v.showCount(nil, v.recoverEach)
}

func recoverEndpoint(v *visit) error {
	count, err := v.recoverOne(false)
	if err != nil {
		return err
	}
	return v.done(recovered(count), linkTo("endpoint", v.tenant, v.id))
}

func recoverAll(v *visit) error {
	count, err := v.recoverEach(false)
	if err != nil {
		return err
	}
	return v.done(recovered(count), root)
}

func recovered(count webhook.RecoveryOfAll) notice {
	switch {
	case len(count.Disabled) > 0:
		return notice{Kind: "warn_recovered_some", Count: count.Deliveries, Also: len(count.Disabled)}
	case count.InFlight > 0:
		return notice{Kind: "recovered_in_flight", Count: count.Deliveries, Also: count.InFlight}
	}
	return notice{Kind: "recovered", Count: count.Deliveries}
}
