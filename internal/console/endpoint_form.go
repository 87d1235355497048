package console

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// endpointForm is an endpoint's settings as they are typed. An empty field means the default.
type endpointForm struct {
	ID                                        string // empty for a new endpoint
	URL, Description, EventTypes, Headers     string
	Schedule, Timeout, MaxInFlight, RateLimit string
	Ordered, DataOnly                         bool
}

func formOf(e webhook.Endpoint) endpointForm {
	f := endpointForm{
		ID: e.ID, URL: e.URL, Description: e.Description, EventTypes: strings.Join(e.EventTypes, ", "),
		Schedule: gaps(e.Schedule), Timeout: e.Timeout.String(), MaxInFlight: strconv.Itoa(*e.MaxInFlight),
		Ordered: e.Ordered, DataOnly: e.Body == webhook.BodyData,
	}
	if e.RateLimit != nil {
		f.RateLimit = strconv.FormatFloat(*e.RateLimit, 'f', -1, 64)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		f.Headers += name + ": " + e.Headers[name] + "\n"
	}
	return f
}

func gaps(schedule webhook.Schedule) string {
	texts := make([]string, len(schedule))
	for i, gap := range schedule {
		texts[i] = gap.String()
	}
	return strings.Join(texts, ", ")
}

func (v *visit) postedEndpoint() endpointForm {
	return endpointForm{
		ID: v.id, URL: v.field("url"), Description: v.field("description"), EventTypes: v.field("event_types"), Headers: v.field("headers"),
		Schedule: v.field("schedule"), Timeout: v.field("timeout"), MaxInFlight: v.field("max_in_flight"), RateLimit: v.field("rate_limit"),
		Ordered: v.field("ordered") != "", DataOnly: v.field("data_only") != "",
	}
}

// withoutLineBreaks does what a browser does to the value of an input.
var withoutLineBreaks = strings.NewReplacer("\r", "", "\n", "")

// apply writes the form into settings. A value that is still as it was shown is left alone, so that
// an endpoint that follows one of the server's defaults goes on following it.
func (f endpointForm) apply(shown endpointForm, s *webhook.EndpointSettings) error {
	var errs [5]error
	s.URL, s.EventTypes, s.Ordered = f.URL, splitTypes(f.EventTypes, s.EventTypes), f.Ordered
	if f.Description != strings.TrimSpace(withoutLineBreaks.Replace(shown.Description)) {
		s.Description = f.Description
	}
	s.Headers, errs[0] = parseHeaders(f.Headers)
	s.RateLimit, errs[1] = optionalField("rate_limit", f.RateLimit, parseRate)
	if f.Schedule != shown.Schedule {
		s.Schedule, errs[2] = parseSchedule(f.Schedule)
	}
	if f.Timeout != shown.Timeout {
		s.Timeout, errs[3] = optionalField("timeout", f.Timeout, webhook.ParseDuration)
	}
	if f.MaxInFlight != shown.MaxInFlight {
		s.MaxInFlight, errs[4] = optionalField("max_in_flight", f.MaxInFlight, strconv.Atoi)
	}
	if f.DataOnly != shown.DataOnly {
		if s.Body = webhook.BodyEvent; f.DataOnly {
			s.Body = webhook.BodyData
		}
	}
	return cmp.Or(errs[:]...)
}

func optionalField[T any](name, text string, parse func(string) (T, error)) (*T, error) {
	if text == "" {
		return nil, nil
	}
	value, err := parse(text)
	if err != nil {
		return nil, webhook.Invalid(name, "%.40q cannot be read", text)
	}
	return &value, nil
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(rate) { // which no range check would catch
		return 0, strconv.ErrSyntax
	}
	return rate, err
}

// splitTypes keeps a stored type whole, since a provider's type can have a space in it.
func splitTypes(text string, stored []string) (types []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); slices.Contains(stored, item) {
			types = append(types, item)
		} else {
			types = append(types, splitList(item)...)
		}
	}
	return types
}

func splitList(text string) []string {
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(items) == 0 {
		return nil
	}
	return items
}

func parseSchedule(text string) (schedule webhook.Schedule, err error) {
	for _, item := range splitList(text) {
		gap, err := webhook.ParseDuration(item)
		if err != nil {
			return nil, webhook.Invalid("schedule", "%s", err)
		}
		schedule = append(schedule, gap)
	}
	return schedule, nil
}

func parseHeaders(text string) (headers webhook.Headers, err error) {
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); name == "" && !ok {
			continue
		}
		if _, twice := headers[name]; twice || !ok {
			return nil, webhook.Invalid("headers", "must be one to a line, as Name: value, and each name once")
		}
		if headers == nil {
			headers = webhook.Headers{}
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}

func showEndpointForm(v *visit) error {
	switch {
	case !v.Has(service.Manage):
		return errForbidden
	case v.posted() || v.id == "":
		return render(v, "endpoint_form", v.postedEndpoint())
	}
	endpoint, err := v.Endpoint(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	return render(v, "endpoint_form", formOf(endpoint))
}

func createEndpoint(v *visit) error {
	v.tenant = cmp.Or(v.field("tenant"), v.tenant)
	var request webhook.NewEndpoint
	if err := v.postedEndpoint().apply(endpointForm{}, &request.EndpointSettings); err != nil {
		return err
	}
	endpoint, err := v.CreateEndpoint(v.ctx, v.tenant, request)
	if err != nil {
		return err
	}
	v.id = endpoint.ID
	return v.doneWithEndpoint("created")
}

func editEndpoint(v *visit) error {
	before, err := v.Endpoint(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	_, err = v.UpdateEndpoint(v.ctx, v.tenant, v.id, func(change *webhook.EndpointChange) error {
		return v.postedEndpoint().apply(formOf(before), &change.EndpointSettings)
	})
	if err != nil {
		return err
	}
	return v.doneWithEndpoint("saved")
}
