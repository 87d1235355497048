package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// These are shown in place of data that the server has not returned.
const (
	hiddenData = "(hidden from the scope support)"
	erasedData = "(erased, so the event cannot be sent again)"
)

var eventTable = table[webhook.Event]{
	header: []string{"EVENT", "TENANT", "TYPE", "RESOURCE", "ACCEPTED", "ATTEMPTS", "STATUS"},
	cells: func(e webhook.Event) []string {
		attempts, reason := 0, webhook.Reason("")
		for _, d := range e.Deliveries {
			attempts, reason = attempts+d.AttemptCount, cmp.Or(reason, webhook.ZeroIfNull(d.Reason))
		}
		status := cmp.Or(string(e.Status()), onlyIf(e.Withheld, "withheld (test mode)"), "no endpoint") +
			onlyIf(e.Status() == webhook.Failed, " ("+string(reason)+")")
		return []string{
			e.ID, e.Tenant, e.Type, webhook.ZeroIfNull(e.Resource).ID, e.AcceptedAt.String(),
			strconv.Itoa(attempts), status,
		}
	},
	empty: "No events found.",
}

// showEvent prints an event that a call returned, or returns the call's error.
func (s *session) showEvent(e webhook.Event, err error) error {
	if err != nil {
		return err
	}
	return s.show(e, func(t *text) {
		t.field("Event", e.ID)
		t.field("Type", e.Type)
		t.field("Tenant", fmt.Sprintf("%s (%s)", e.Tenant, e.Environment))
		t.field("Resource", resourceOf(e.Head))
		writePayment(t, e.Payment)
		if e.Source != nil {
			t.field("Source",
				fmt.Sprintf("%s (%s)%s", e.Source.ID, e.Source.Provider,
					onlyIf(e.Source.EventID != "", ", there "+e.Source.EventID)))
		}
		if e.To != nil {
			t.field("Only to", e.To.EndpointID+onlyIf(e.To.URL != "", ", at "+e.To.URL))
		}
		t.field("Reprocess of", e.ReprocessOf)
		t.field("Accepted", when(&e.AcceptedAt))
		t.field("Retracted", onlyIf(e.RetractionID != "", "By "+e.RetractionID+". It is never sent again."))
		t.field("Withdrawn", onlyIf(e.Withdrawn && e.RetractionID == "",
			"The operator has dismissed it, and only the operator can replay it."))
		data, _ := e.Payload()
		t.field("Data", cmp.Or(onlyIf(e.Erased, erasedData), onlyIf(e.Hidden, hiddenData), excerpt(oneLine(data))))
		writeTimelines(t, e.Deliveries, e.Erased || e.RetractionID != "", e.Withheld)
	})
}

// showReport prints a report that a call returned, or returns the call's error.
func (s *session) showReport(r webhook.Report, err error) error {
	if err != nil {
		return err
	}
	return s.show(r, func(t *text) {
		t.field("Event", r.EventID)
		t.field("Payment", webhook.ZeroIfNull(r.PaymentID))
		t.field("Environment", string(r.Environment))
		t.field("Tenant", r.Tenant)
		t.field("Type", r.Type)
		t.field("Happened", r.Timestamp.String())
		t.field("Accepted", r.AcceptedAt.String())
		t.field("Data", onlyIf(r.Erased, erasedData))
		writeTimelines(t, r.Deliveries, r.Erased, r.Withheld)
	})
}

func resourceOf(h webhook.Head) string {
	r := h.Resource
	if r == nil {
		return ""
	}
	return r.Type + " " + r.ID + onlyIf(r.Version != nil, fmt.Sprint(", version ", webhook.ZeroIfNull(r.Version))) +
		onlyIf(r.Status != "", ", "+r.Status)
}

func writeTimelines(t *text, deliveries []webhook.Delivery, erased, withheld bool) {
	if withheld {
		t.line("")
		t.line("It is of the provider's test mode and came to a live source, so it is stored and never sent.")
	} else if len(deliveries) == 0 {
		t.line("")
		t.line("No endpoint wanted this event when it was accepted.%s",
			onlyIf(!erased, " A replay with --endpoint sends it to one."))
	}
	for _, d := range deliveries {
		t.line("")
		t.line("To %s: %s", d.EndpointID, d.Status)
		if earlier := d.AttemptCount - len(d.Attempts); earlier > 0 {
			t.line("  Not shown: %s, which the console and the API list.", count(earlier, "earlier attempt"))
		}
		address := ""
		for _, a := range d.Attempts {
			if a.URL != address {
				address = a.URL
				t.line("  POST %s", address)
			}
			t.row(fmt.Sprintf("  %d", a.Number), a.StartedAt.String(), fmt.Sprintf("%d ms", a.DurationMS),
				onlyIf(a.Trigger != webhook.BySchedule, "("+string(a.Trigger)+") ")+resultOf(a))
		}
		if outlook := outlookOf(d); outlook != "" && !erased {
			t.line("  %s", outlook)
		}
	}
}

// resultOf says in plain words how an attempt went.
func resultOf(a webhook.Attempt) string {
	if a.StatusCode == nil {
		return webhook.ZeroIfNull(a.Error)
	}
	code := *a.StatusCode
	status := strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
	if webhook.Succeeds(code) {
		return status + ": delivered"
	}
	if a.Location == webhook.Mask || a.Response == webhook.Mask {
		return status + ": " + meaningOf(code) + "; its answer is hidden"
	}
	return status + ": " + meaningOf(code) + onlyIf(a.Location != "", "; it points to "+a.Location) +
		onlyIf(excerpt(a.Response) != "", "; it said “"+excerpt(a.Response)+"”")
}

func meaningOf(statusCode int) string {
	switch {
	case statusCode == http.StatusUnauthorized, statusCode == http.StatusForbidden:
		return "the receiver denied access, so check its secret and credentials"
	case statusCode == http.StatusNotFound:
		return "the receiver has nothing at this path"
	case statusCode == http.StatusGone:
		return "the receiver asked for no more attempts"
	case statusCode == http.StatusTooManyRequests:
		return "the receiver asked for fewer requests"
	case statusCode >= http.StatusInternalServerError:
		return "the receiver failed"
	case statusCode >= http.StatusBadRequest:
		return "the receiver refused the request"
	}
	return "a redirect is never followed"
}

var failedBecause = map[webhook.Reason]string{
	webhook.Exhausted:        "The attempts have run out. A replay or a recovery sends it again.",
	webhook.Gone:             "An answer of 410 ends the attempts. A replay or a recovery sends it again.",
	webhook.Rejected:         "The same refusal five times running ends the attempts. A replay or a recovery sends it again.",
	webhook.Dismissed:        "It was dismissed. A recovery skips it, and a replay sends it again.",
	webhook.EndpointDisabled: "The endpoint was disabled. Once that is resumed, a replay or a recovery sends it again.",
	webhook.EndpointDeleted:  "The endpoint was deleted. A replay can send the event to another.",
}

// outlookOf says what happens to a delivery next.
func outlookOf(d webhook.Delivery) string {
	switch {
	case d.Status != webhook.Pending:
		return failedBecause[webhook.ZeroIfNull(d.Reason)]
	case d.NextAttemptAt == nil:
		return "An attempt is under way."
	case time.Until(d.NextAttemptAt.Std()) < -time.Second:
		return "The next attempt has been due since " + when(d.NextAttemptAt) +
			". A hold, or the endpoint's pause, limits or order, can keep it waiting."
	}
	return "The next attempt is at " + when(d.NextAttemptAt) + "."
}
