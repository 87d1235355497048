package console

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// A page has the timelines of so many deliveries, each with its last attempts. The report has them all.
	maxTimelines = 10
	maxSteps     = 30
	// soon is how near an attempt must be for the page to keep itself up to date.
	soon = time.Minute
)

type eventPage struct {
	webhook.Event
	Timelines       []timeline
	Targets         []webhook.Endpoint // that a replay can go to
	Payload, Report excerpt
	Dismissible     bool
	Busy            bool
}

// timeline is a delivery as the page tells it.
type timeline struct {
	webhook.Delivery
	Endpoint *webhook.Endpoint // nil if it has been deleted
	Standing string
	Steps    []step
	Earlier  int // attempts that are left out
	Folded   bool
}

// Paused reports whether the delivery waits for its endpoint to be resumed.
func (t timeline) Paused() bool { return t.Endpoint != nil && t.Endpoint.Status == webhook.Paused }

type step struct {
	webhook.Attempt
	Result    string // as explain takes it
	Succeeded bool
	Repeats   bool // the result of the step before
	Moved     bool // it went to another URL than the endpoint has now
	Last      bool
}

func showEvent(v *visit) error {
	event, err := v.Event(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	endpoints, err := v.Endpoints(v.ctx, v.tenant, webhook.Paging{Limit: webhook.MaxEndpoints})
	if err != nil {
		return err
	}
	report, err := json.Marshal(event.Report())
	if err != nil {
		return err
	}
	payload, _ := event.Payload()
	page := eventPage{Event: event, Payload: excerptOf(payload), Report: excerptOf(report)}
	for i, delivery := range event.Deliveries {
		t := timelineOf(delivery, endpoints.Data)
		t.Folded = i >= maxTimelines && t.EndpointID != v.query.Get("endpoint_id")
		page.Timelines = append(page.Timelines, t)
		page.Dismissible = page.Dismissible || t.Standing != "succeeded" && t.Standing != "dismissed"
		imminent := webhook.ZeroIfNull(t.NextAttemptAt).Std().Before(v.console.Now().Add(soon))
		page.Busy = page.Busy || t.Status == webhook.Pending && imminent && !t.Paused()
	}
	page.Targets = slices.DeleteFunc(slices.Clone(endpoints.Data), func(e webhook.Endpoint) bool { return e.Status == webhook.Disabled })
	return render(v, "event", page)
}

func timelineOf(d webhook.Delivery, endpoints []webhook.Endpoint) timeline {
	t := timeline{Delivery: d, Standing: deliveryStanding(d), Earlier: max(len(d.Attempts)-maxSteps, 0)}
	if i := slices.IndexFunc(endpoints, func(e webhook.Endpoint) bool { return e.ID == d.EndpointID }); i >= 0 {
		t.Endpoint = &endpoints[i]
	}
	shown := d.Attempts[t.Earlier:]
	for i, attempt := range shown {
		status := webhook.ZeroIfNull(attempt.StatusCode)
		s := step{
			Attempt: attempt, Result: failureOf(status, webhook.ZeroIfNull(attempt.Error)), Succeeded: webhook.Succeeds(status),
			Moved: t.Endpoint == nil || webhook.MaskURL(t.Endpoint.URL) != attempt.URL, Last: i == len(shown)-1,
		}
		s.Repeats = i > 0 && t.Steps[i-1].Result == s.Result
		t.Steps = append(t.Steps, s)
	}
	return t
}

func downloadPayload(v *visit) error {
	event, err := v.Event(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	if event.Data == nil {
		return v.download(event.ID+".bin", event.DataBase64)
	}
	return v.download(event.ID+".json", event.Data)
}

func downloadReport(v *visit) error {
	report, err := v.Report(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return v.download(report.EventID+"-report.json", text)
}

func replay(v *visit) error {
	if _, err := v.Replay(v.ctx, v.tenant, v.id, webhook.Replay{EndpointID: v.field("endpoint_id"), Reason: v.field("reason")}); err != nil {
		return err
	}
	return v.done(notice{Kind: "replayed"}, linkTo("event", v.tenant, v.id))
}

func dismiss(v *visit) error {
	affected, err := v.Dismiss(v.ctx, v.tenant, v.id, webhook.Dismissal{EndpointID: v.field("endpoint_id"), Reason: v.field("reason")})
	if err != nil {
		return err
	}
	return v.done(notice{"dismissed", affected.Deliveries}, linkTo("event", v.tenant, v.id))
}

func reprocess(v *visit) error {
	receipt, err := v.Reprocess(v.ctx, v.tenant, v.id, webhook.Reprocessing{Reason: v.field("reason")})
	if err != nil {
		return err
	}
	return v.done(notice{Kind: "reprocessed"}, linkTo("event", v.tenant, receipt.ID))
}
