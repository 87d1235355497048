package console

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/mask"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// A page shows the timelines of this many deliveries, each with its last attempts. Links lead to the rest.
	maxTimelines   = 10
	maxAttemptRows = 30
	// soon is how near an attempt must be for the page to keep itself up to date.
	soon = time.Minute
)

type eventPage struct {
	webhook.Event
	Timelines       []timeline
	Targets         []webhook.Endpoint // that a replay can go to
	Lacking         []webhook.Endpoint // those of them whose delivery has not succeeded
	Payload, Report excerpt
	Dispatch        dispatchView
	HasSource       bool // that the visitor can open
	Sendable        bool // It is not erased, retracted, or an event of test mode that a live source has stored.
	Dismissible     bool
	Busy            bool
}

// timeline is a delivery as the page tells it.
type timeline struct {
	webhook.Delivery
	Endpoint *webhook.Endpoint // nil if it has been deleted
	Standing string
	Rows     []attemptRow
	// Earlier and Later count the attempts that are left out, and the links show them.
	Earlier, Later          int
	EarlierLink, LatestLink string
	Folded                  bool
	Hidden, Erased          bool // as its event is
	Retracted               bool
}

// Paused reports whether the delivery waits for its endpoint to be resumed.
func (t timeline) Paused() bool { return t.Endpoint != nil && t.Endpoint.Status == webhook.Paused }

// attemptRow is an attempt in a timeline.
type attemptRow struct {
	webhook.Attempt
	Result    string // as explain takes it
	Succeeded bool
	Repeats   bool // It has the same result as the attempt before it.
	Moved     bool // it went to another URL than the endpoint has now
	Last      bool
}

func showEvent(v *visit) error {
	event, err := v.Event(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	endpoints, err := v.endpointsFor(event)
	if err != nil {
		return err
	}
	report, err := json.Marshal(v.branded(event.Report()))
	if err != nil {
		return err
	}
	payload, _ := event.Payload()
	page := eventPage{
		Event: event, Payload: excerptOf(payload), Report: excerptOf(report), Dispatch: v.dispatched(endpoints),
	}
	if page.HasSource, err = v.canOpenSource(event.SourceID()); err != nil {
		return err
	}
	chosen := -1
	for i, delivery := range event.Deliveries {
		if delivery.EndpointID == v.query.Get("endpoint_id") {
			chosen = i // If the id has been used again, the last is the one whose attempts can be listed.
		}
	}
	for i, delivery := range event.Deliveries {
		if i == chosen {
			if delivery.Attempts, err = v.chosenAttempts(delivery.EndpointID); err != nil {
				return err
			}
		}
		t := timelineOf(delivery, endpoints)
		t.LatestLink = linkTo("event", v.tenant, v.id, "endpoint_id", t.EndpointID)
		t.EarlierLink = linkTo("event", v.tenant, v.id, "endpoint_id", t.EndpointID, "after", strconv.Itoa(t.Earlier+1))
		t.Hidden, t.Erased = event.Hidden, event.Erased
		t.Retracted = event.RetractionID != ""
		t.Folded = i >= maxTimelines && t.EndpointID != v.query.Get("endpoint_id")
		page.Timelines = append(page.Timelines, t)
		page.Dismissible = page.Dismissible || t.Standing != "succeeded" && t.Standing != "dismissed"
		imminent := webhook.ZeroIfNull(t.NextAttemptAt).Std().Before(v.console.Now().Add(soon))
		page.Busy = page.Busy || t.Status == webhook.Pending && imminent && !t.Paused()
	}
	page.Dismissible = page.Dismissible && event.RetractionID == ""
	page.Sendable = !event.Erased && event.RetractionID == "" && !event.Withheld
	if page.Sendable && (v.Key.IsOperator() || !event.Withdrawn) {
		page.Targets = slices.DeleteFunc(slices.Clone(endpoints), func(e webhook.Endpoint) bool {
			return e.Status == webhook.Disabled
		})
		page.Lacking = lacking(event, page.Targets)
	}
	return render(v, "event", page)
}

// endpointLabels returns all of the tenant's endpoints. It keeps only the fields that an event's page shows, since a
// tenant can have a thousand, each with certificates.
func (v *visit) endpointLabels() (all []webhook.Endpoint, err error) {
	for paging := (webhook.Paging{Limit: webhook.MaxLimit}); ; {
		page, err := v.Endpoints(v.ctx, v.tenant, webhook.EndpointFilter{Paging: paging})
		for _, e := range page.Data {
			all = append(all, webhook.Endpoint{
				ID: e.ID, CreatedAt: e.CreatedAt, EndpointSettings: webhook.EndpointSettings{
					URL: e.URL, Status: e.Status, Description: e.Description,
				},
			})
		}
		if paging.After = page.Next; err != nil || page.Next == "" {
			return all, err
		}
	}
}

// chosenAttempts returns the part of a delivery's attempts that the address asks for, oldest first.
func (v *visit) chosenAttempts(endpointID string) ([]webhook.Attempt, error) {
	page, err := v.Attempts(v.ctx, v.tenant, v.id, endpointID,
		webhook.Paging{Limit: maxAttemptRows, After: v.query.Get("after")})
	slices.Reverse(page.Data)
	return page.Data, err
}

func timelineOf(d webhook.Delivery, endpoints []webhook.Endpoint) timeline {
	t := timeline{
		Delivery: d, Endpoint: endpointIn(endpoints, d.EndpointID), Standing: deliveryStanding(d),
		Earlier: d.AttemptCount,
	}
	shown := d.Attempts[max(len(d.Attempts)-maxAttemptRows, 0):]
	if len(shown) > 0 {
		t.Earlier, t.Later = shown[0].Number-1, max(d.AttemptCount-shown[len(shown)-1].Number, 0)
	}
	for i, attempt := range shown {
		status := webhook.ZeroIfNull(attempt.StatusCode)
		s := attemptRow{
			Attempt: attempt, Result: webhook.ResultText(status, webhook.ZeroIfNull(attempt.Error)),
			Succeeded: webhook.Succeeds(status), Moved: t.Endpoint == nil || mask.URL(t.Endpoint.URL) != attempt.URL,
			Last: i == len(shown)-1,
		}
		s.Repeats = i > 0 && t.Rows[i-1].Result == s.Result
		t.Rows = append(t.Rows, s)
	}
	return t
}

func downloadPayload(v *visit) error {
	event, err := v.Event(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	switch {
	case event.Erased:
		return errErased
	case event.Hidden:
		return errHidden
	case event.Data == nil:
		return v.download(event.ID+".bin", event.DataBase64)
	}
	return v.download(event.ID+".json", event.Data)
}

func downloadReport(v *visit) error {
	report, err := v.Report(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(v.branded(report), "", "  ")
	if err != nil {
		return err
	}
	return v.download(report.EventID+"-report.json", text)
}

func dismiss(v *visit) error {
	affected, err := v.Dismiss(v.ctx, v.tenant, v.id,
		webhook.Dismissal{EndpointID: v.field("endpoint_id"), Reason: v.field("reason")})
	if err != nil {
		return err
	}
	kind := "dismissed"
	if affected.Deliveries == 0 {
		kind = "warn_none_dismissed"
	}
	return v.done(notice{Kind: kind, Count: affected.Deliveries}, linkTo("event", v.tenant, v.id))
}
