package provider

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var stripe = kind{
	name:      "stripe",
	newReader: stripeReader,
	reconcile: webhook.Reconcile{
		BaseURL:       "https://api.stripe.com",
		LookupPath:    "/v1/payment_intents/{id}?expand[]=latest_charge",
		StatusField:   "status",
		FinalStatuses: []string{"succeeded", "canceled"},
		ChangeFields:  []string{"latest_charge.amount_refunded", "latest_charge.disputed"},
	},
	catchUp: readStripeEvents,
}

var errStripeTestMode = &Refusal{webhook.RefusedUnverifiable,
	"this is an event of Stripe's test mode, which has secrets of its own, and the source is live: send test events to a source in the environment test"}

func stripeReader(_ webhook.SourceSettings, secrets []string) (reader, error) {
	return func(r Request, now time.Time) (webhook.Arrival, error) {
		timestamp, signatures := timeAndSignatures(r.Header.Get("Stripe-Signature"), "t")
		if timestamp == "" || len(signatures) == 0 {
			return webhook.Arrival{}, unsigned("the header Stripe-Signature with t and v1")
		}
		err := verifyHMAC(secrets, signatures, inHex, []byte(timestamp+"."), r.Body)
		if errors.Is(err, errWrongSecret) && r.Live && isFalse(r.Body, "livemode") {
			err = errStripeTestMode
		}
		if err != nil {
			return webhook.Arrival{}, err
		}
		if err := checkClock(timestamp, now); err != nil {
			return webhook.Arrival{}, err
		}
		return describeStripeEvent(r.Body), nil
	}, nil
}

func describeStripeEvent(body []byte) webhook.Arrival {
	arrival := webhook.Arrival{EventID: field(body, "id"), Type: field(body, "type"), Account: cmp.Or(field(body, "account"), field(body, "context"))}
	switch {
	case strings.HasPrefix(arrival.Type, "payment_intent."):
		arrival.PaymentID = field(body, "data.object.id")
	case field(body, "related_object.type") == "payment_intent": // a thin event
		arrival.PaymentID = field(body, "related_object.id")
	default: // a charge, refund, dispute or Checkout Session
		arrival.PaymentID = cmp.Or(field(body, "data.object.payment_intent"), field(body, "data.object.payment_intent.id"))
	}
	return arrival
}

// readStripeEvents gives events oldest first, although Stripe lists them newest first: it walks
// back to the oldest page of the window, and keeps the pages on its way forward again.
func readStripeEvents(s *step) error {
	run := s.resumeRun(30 * webhook.Day)
	query := url.Values{"limit": {"100"}, "created[gte]": {strconv.FormatInt(run.From.Unix(), 10)}}
	switch {
	case run.Forward:
		query.Set("ending_before", s.at.Cursor)
	case s.at.Cursor != "":
		query.Set("starting_after", s.at.Cursor)
	}
	answer, err := s.get("/v1/events", query)
	if err != nil {
		return err
	}
	list, events, err := answer.list("data")
	if err != nil {
		return err
	}
	hasMore := list.Get("has_more")
	seeking := s.at.Cursor != "" && !run.Forward
	if !hasMore.IsBool() || len(events) == 0 && (hasMore.Bool() || seeking) {
		return answer.failure("the provider's list does not say how to go on")
	}
	if hasMore.Bool() && !run.Forward {
		// From the last but one, so that the oldest page cannot turn out to be empty.
		return s.follow(answer, events[max(len(events)-2, 0)].Get("id").Str)
	}
	for _, event := range slices.Backward(events) {
		body := []byte(event.Raw)
		s.page.Arrivals = append(s.page.Arrivals, withBody(describeStripeEvent(body), jsonType, body))
	}
	newerPages := seeking
	if run.Forward {
		newerPages = hasMore.Bool() && events[0].Get("created").Int() <= run.Began.Unix()
	}
	if !newerPages {
		s.finishRun()
		return nil
	}
	run.Forward = true
	return s.follow(answer, events[0].Get("id").Str)
}
