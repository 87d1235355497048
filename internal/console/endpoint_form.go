package console

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/jsonfield"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxCatalogue is how many types are offered as checkboxes. Others can be typed.
const maxCatalogue = 100

type settings = webhook.EndpointSettings

// endpointFields has a field for each of an endpoint's settings, and for each part of tls and oauth.
var endpointFields = func() (fields []formField) {
	for _, setting := range webhook.Settings {
		switch {
		case slices.Contains([]string{"status", "format", "locked"}, setting.Key):
			// The status has buttons on the endpoint's page, and the other two are set through the API.
		case setting.ValueType().Kind() == reflect.Struct:
			for _, part := range jsonfield.Of(setting.ValueType()) {
				field := fieldOf[settings](setting.Key + "." + part.Key)
				if setting.Key == "tls" { // PEM has several lines.
					field.Control = linesControl
				}
				fields = append(fields, field)
			}
		default:
			field := fieldOf[settings](setting.Key)
			field.sorted = setting.Key == "event_types"
			field.Advanced = !slices.Contains([]string{"url", "description", "event_types"}, setting.Key)
			fields = append(fields, field)
		}
	}
	return fields
}()

// applyEndpointForm writes what the author has changed into s, and returns the faults of all fields.
func (v *visit) applyEndpointForm(inForce settings, hidden service.Fingerprints, s *settings) error {
	form := openForm(v, endpointFields, inForce)
	faults := errors.Join(form.apply(v, s, setIfValid), form.maskedConflicts(v, hidden))
	s.TLS, s.OAuth = webhook.NullIfZero(webhook.ZeroIfNull(s.TLS)), webhook.NullIfZero(webhook.ZeroIfNull(s.OAuth))
	return errors.Join(faults, checkAccess(inForce, s))
}

// setIfValid validates a field by itself first, since the service tells only the first fault of an endpoint.
func setIfValid(s *settings, field formField, text string) error {
	var alone settings
	if err := setField(&alone, field, text); err != nil {
		return err
	}
	alone.OAuth = nil // One part of a client is never valid alone, so checkAccess judges them together.
	_, invalidFilter := delivery.NewFilter(alone.Filter)
	joinedTypes := webhook.CheckTypedList(alone.EventTypes, s.EventTypes)
	if err := cmp.Or(invalidFilter, joinedTypes, alone.Validate()); err != nil {
		return err
	}
	return setField(s, field, text)
}

// checkAccess finds what is wrong with new certificates and with an OAuth client, whose fields are judged together.
// It takes what is at fault out of the settings, so that the service goes on to the rest.
func checkAccess(current settings, s *settings) error {
	was, typed := webhook.ZeroIfNull(current.TLS), webhook.ZeroIfNull(s.TLS)
	var ca, pair, client error
	if typed.CA != was.CA {
		ca = checkTLS(webhook.TLS{CA: typed.CA})
	}
	if typed.Key != webhook.Mask { // Only the service has the key that a mask stands for.
		pair = checkTLS(webhook.TLS{Certificate: typed.Certificate, Key: typed.Key})
	}
	if ca != nil || pair != nil {
		s.TLS = nil
	}
	if s.OAuth != nil {
		if client = apperr.Within("oauth", s.OAuth.Validate()); client != nil {
			s.OAuth = nil
		}
	}
	return errors.Join(ca, pair, client)
}

func checkTLS(part webhook.TLS) error {
	alone := settings{URL: "https://endpoint.invalid", TLS: webhook.NullIfZero(part)}
	_, err := alone.Resolve(settings{}, webhook.Credentials{}, false)
	return err
}

// withOtherFaults tries the valid rest of a refused form in dry runs, for the faults that only the service can find,
// such as a forbidden URL or a type that is not in the catalogue.
func (v *visit) withOtherFaults(faults error, tenant string, rest, before settings) error {
	return addOtherFaults(faults, endpointFields, rest, before, func(s settings) error {
		_, _, err := v.PutEndpoint(v.ctx, tenant, cmp.Or(v.id, webhook.NewID("ep_")),
			webhook.EndpointChange{EndpointSettings: s}, true)
		return err
	})
}

func createEndpoint(v *visit) error {
	v.tenant, v.id = cmp.Or(v.field("tenant"), v.tenant), ""
	var request webhook.NewEndpoint
	faults := v.applyEndpointForm(settings{}, nil, &request.EndpointSettings)
	if err := webhook.TenantSpelling.Check("tenant", v.tenant); err != nil {
		return v.withOtherFaults(errors.Join(err, faults), webhook.NewID("trial_"), request.EndpointSettings, settings{})
	} else if faults != nil {
		return v.withOtherFaults(faults, v.tenant, request.EndpointSettings, settings{})
	}
	endpoint, err := v.CreateEndpoint(v.ctx, v.tenant, request)
	if apperr.CodeOf(err) == apperr.CodeInvalid {
		return v.withOtherFaults(err, v.tenant, request.EndpointSettings, settings{})
	} else if err != nil {
		return err
	}
	v.id = endpoint.ID
	return v.doneWithEndpoint("created")
}

func editEndpoint(v *visit) error {
	var faults error
	var rest, before settings
	edit := func(change *webhook.EndpointChange, hidden service.Fingerprints) error {
		before = change.EndpointSettings
		faults = v.applyEndpointForm(change.InForce(v.Defaults()), hidden, &change.EndpointSettings)
		rest = change.EndpointSettings
		return faults
	}
	switch _, err := v.EditEndpoint(v.ctx, v.tenant, v.id, edit); {
	case faults != nil || apperr.CodeOf(err) == apperr.CodeInvalid:
		return v.withOtherFaults(cmp.Or(faults, err), v.tenant, rest, before)
	case err != nil:
		return err
	}
	return v.doneWithEndpoint("saved")
}

type endpointFormPage struct {
	ID         string // empty for a new endpoint
	Inputs     []input
	Shown      string
	Catalogue  []typeChoice
	OtherTypes string
}

type typeChoice struct {
	webhook.EventType
	Checked bool
}

// Input returns a field that has a place of its own on the page.
func (p endpointFormPage) Input(name string) input {
	return p.Inputs[slices.IndexFunc(p.Inputs, func(i input) bool { return i.Name == name })]
}

// Advanced returns the other fields that have one kind of control, so that those of one size stand together.
func (p endpointFormPage) Advanced(kind control) []input {
	return slices.DeleteFunc(slices.Clone(p.Inputs), func(i input) bool { return !i.Advanced || i.Control != kind })
}

// PartsOf returns the fields of tls or of oauth.
func (p endpointFormPage) PartsOf(group string) []input {
	return slices.DeleteFunc(slices.Clone(p.Inputs), func(i input) bool {
		return !strings.HasPrefix(i.Name, group+".")
	})
}

// HasAccess reports whether there are settings of TLS or OAuth.
func (p endpointFormPage) HasAccess() bool {
	return slices.ContainsFunc(append(p.PartsOf("tls"), p.PartsOf("oauth")...), func(i input) bool {
		return i.Text != ""
	})
}

func showEndpointForm(v *visit) error {
	if !v.Has(service.Manage) {
		return errForbidden
	}
	hidden, err := v.fingerprintsOf(v.EndpointFingerprints)
	if err != nil {
		return err
	}
	var endpoint webhook.Endpoint
	catalogue, err := v.EventTypes(v.ctx, webhook.Paging{Limit: maxCatalogue})
	if v.id == "" {
		v.tenant = cmp.Or(v.field("tenant"), v.tenant)
	} else if err == nil {
		endpoint, err = v.Endpoint(v.ctx, v.tenant, v.id)
	}
	if err != nil {
		return err
	}
	page := endpointFormPage{ID: v.id}
	page.Inputs, page.Shown = openForm(v, endpointFields, endpoint.EndpointSettings).inputs(v, endpoint.Warnings)
	page.Shown = v.withFingerprints(page.Shown, hidden)
	defaults := textsOf(endpointFields, settings{}.InForce(v.Defaults()))
	for i, input := range page.Inputs {
		page.Inputs[i].Default = defaults.Get(input.Name)
		page.Inputs[i].Locked = !v.Key.IsOperator() && slices.Contains(endpoint.Locked, input.path[0].Key)
	}
	types := splitAtCommas(page.Input("event_types").Text)
	if v.id == "" && !v.posted() { // The link in the first steps proposes the one type that a shop needs.
		types = splitAtCommas(v.query.Get("event_types"))
	}
	for _, entry := range catalogue.Data {
		page.Catalogue = append(page.Catalogue, typeChoice{entry, slices.Contains(types, entry.Name)})
		types = slices.DeleteFunc(types, func(name string) bool { return name == entry.Name })
	}
	slices.SortFunc(page.Catalogue, func(a, b typeChoice) int { return strings.Compare(a.Name, b.Name) })
	page.OtherTypes = strings.Join(types, ", ")
	return render(v, "endpoint_form", page)
}
