package service

import (
	"encoding/json"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/echo"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// What publishers, providers and receivers wrote is kept from a caller without ReadPayloads here, and nowhere else.
// Every event, feed, state and attempt in an answer passes through one of these.

var (
	nullData   = json.RawMessage("null")
	maskedJSON = json.RawMessage(`"` + webhook.Mask + `"`)
)

func (c Caller) viewEvent(e webhook.Event, err error) (webhook.Event, error) {
	if !c.Has(ReadPayloads) {
		e.Envelope, e.Hidden = withoutPayload(e.Head), true
	}
	e.Withheld = e.Environment == webhook.Test && c.Key.Environment == webhook.Live
	if e.To != nil {
		e.To = &webhook.Target{EndpointID: e.To.EndpointID, URL: c.viewURL(e.To.URL)}
	}
	for _, delivery := range e.Deliveries {
		viewEach(delivery.Attempts, c.viewAttempt)
	}
	return e, err
}

func (c Caller) viewFeed(feed webhook.Feed, err error) (webhook.Feed, error) {
	if err != nil {
		return webhook.Feed{}, err
	}
	if c.Has(ReadPayloads) {
		return feed, nil
	}
	for i, body := range feed.Data {
		event, err := webhook.ParseEnvelope(body)
		if err == nil {
			feed.Data[i], err = json.Marshal(webhook.FeedEvent{Envelope: withoutPayload(event.Head), Hidden: true})
		}
		if err != nil {
			return webhook.Feed{}, err
		}
	}
	return feed, nil
}

func (c Caller) viewState(s webhook.State, err error) (webhook.State, error) {
	if !c.Has(ReadPayloads) {
		s.Data, s.Hidden = nullData, true
	}
	return s, err
}

// viewAttempt does not hide the attempt's error, which is in Chasqui's own words and never quotes the receiver.
func (c Caller) viewAttempt(a webhook.Attempt, err error) (webhook.Attempt, error) {
	if !c.Has(Manage) {
		a = echo.HidePath(a)
	}
	if !c.Has(ReadPayloads) {
		a.Location, a.Response = maskText(a.Location), maskText(a.Response)
	}
	a.Error = c.rewordFailure(a.Error)
	return a, err
}

func (c Caller) viewLoggedAttempt(a webhook.LoggedAttempt, err error) (webhook.LoggedAttempt, error) {
	a.Attempt, err = c.viewAttempt(a.Attempt, err)
	return a, err
}

func withoutPayload(head webhook.Head) webhook.Envelope {
	if head.Source != nil {
		head.Source = new(*head.Source)
		head.Source.Headers = nil
	}
	return webhook.Envelope{Head: head, Data: nullData}
}

func maskText(text string) string {
	if text == "" {
		return ""
	}
	return webhook.Mask
}

// maskOperands hides what a filter compares with, since that tells what is in each event that passed it.
func maskOperands(filter []webhook.Condition) []webhook.Condition {
	filter = slices.Clone(filter)
	for i := range filter {
		c := &filter[i]
		for _, operand := range []*json.RawMessage{&c.Eq, &c.Ne, &c.Gt, &c.Gte, &c.Lt, &c.Lte} {
			if *operand != nil {
				*operand = maskedJSON
			}
		}
		if c.In != nil {
			c.In = []json.RawMessage{maskedJSON}
		}
	}
	return filter
}
