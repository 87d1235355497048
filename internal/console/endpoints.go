package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// endpointView is an endpoint with its own problems.
type endpointView struct {
	webhook.Endpoint
	Problems []webhook.OpenProblem
	onHold   bool
}

func viewOfEndpoint(e webhook.Endpoint, problems []webhook.OpenProblem, hold webhook.Hold) endpointView {
	return endpointView{e, problemsWhere(problems, func(p webhook.OpenProblem) bool {
		return p.IsAbout(webhook.AboutEndpoint, e.Tenant, e.ID)
	}), hold.Stops(e.Tenant)}
}

// Condition is the endpoint's health as a badge names it.
func (e endpointView) Condition() string {
	switch {
	case e.Status != webhook.Active:
		return string(e.Status)
	case e.Health.FailingSince != nil:
		return "failing"
	case e.Health.Missed > 0: // One good answer does not bring back what was lost before it.
		return "behind"
	case len(e.Problems) > 0:
		return "troubled"
	case e.onHold:
		return "on_hold"
	}
	return "healthy"
}

func showEndpoints(v *visit) error {
	page, err := v.Endpoints(v.ctx, v.tenant, webhook.EndpointFilter{Paging: v.paging()})
	if err != nil {
		return err
	}
	var tenants []string
	for _, e := range page.Data {
		tenants = append(tenants, e.Tenant)
	}
	problems, err := v.ProblemsNear(v.ctx, tenants...)
	if err != nil {
		return err
	}
	hold, err := v.holdToShow()
	if err != nil {
		return err
	}
	endpoints := list[endpointView]{Pager: v.pager(page.Next)}
	for _, e := range page.Data {
		endpoints.Items = append(endpoints.Items, viewOfEndpoint(e, problems, hold))
	}
	return render(v, "endpoints", endpoints)
}

type endpointPage struct {
	endpointView
	ByOperator bool
	Verify     webhook.Format
	Events     []webhook.Event // each with its delivery to this endpoint alone
	Revealed   webhook.SigningSecret
}

// Locks reports whether the reader is kept from changing a setting.
func (p endpointPage) Locks(setting string) bool {
	return !p.ByOperator && slices.Contains(p.Locked, setting)
}

// LockedSettings leaves out the format, which is always the operator's.
func (p endpointPage) LockedSettings() []string {
	return slices.DeleteFunc(slices.Clone(p.Locked), func(setting string) bool { return setting == "format" })
}

// Labelled returns the settings that have a label in their tags and a value, each with its text.
func (p endpointPage) Labelled() (shown []input) {
	for _, name := range webhook.SettingNames(func(s webhook.Setting) bool { return s.Label != "" }) {
		field := fieldOf[settings](name)
		if text := textsOf([]formField{field}, p.EndpointSettings).Get(name); text != "" {
			shown = append(shown, input{formField: field, Text: text})
		}
	}
	return shown
}

// Conditions are the filter's, as they are typed.
func (p endpointPage) Conditions() []string {
	return slices.Collect(strings.Lines(conditionLines(p.Filter)))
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
		events.Data[i].Deliveries = slices.DeleteFunc(event.Deliveries, func(d webhook.Delivery) bool {
			return d.EndpointID != v.id
		})
	}
	// The secret is shown once, after the form that asked for it, so that reloading neither shows nor rotates it again.
	var secret webhook.SigningSecret
	if slices.Contains([]string{"created", "revealed", "rotated", "rotated_later"}, v.notice.Kind) {
		if secret, err = v.EndpointSecret(v.ctx, v.tenant, v.id); err != nil {
			return err
		}
	}
	format, err := v.FormatOf(v.ctx, endpoint)
	if err != nil {
		return err
	}
	problems, err := v.AllProblems(v.ctx, v.tenant)
	if err != nil {
		return err
	}
	hold, err := v.holdToShow()
	if err != nil {
		return err
	}
	return render(v, "endpoint", endpointPage{
		viewOfEndpoint(endpoint, problems, hold), v.Key.IsOperator(), format, events.Data, secret,
	})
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
	overlap, err := optionalField("overlap", v.field("overlap"), parseDuration)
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
		shown, wanted := webhook.EndpointStatus(v.field(shownField)), webhook.EndpointStatus(v.field("status"))
		switch stored := cmp.Or(change.Status, webhook.Active); {
		case wanted == "":
			return apperr.Invalid("status", "is required")
		// Pause must not undo a disabling that its page did not show.
		case shown != "" && stored != shown && stored != wanted:
			return errChanged
		}
		change.Status = wanted
		return nil
	})
	if err != nil {
		return err
	}
	return v.doneWithEndpoint(string(endpoint.Status))
}

func sendTest(v *visit) error { return v.sendTestEvent(webhook.TestRequest{}) }

func (v *visit) sendTestEvent(request webhook.TestRequest) error {
	receipt, err := v.SendTest(v.ctx, v.tenant, v.id, request)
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
