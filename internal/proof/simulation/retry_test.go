package simulation

import (
	"net/http"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// applyAnswer is the retry rule of docs/merchant/retries.md, and what a command during the attempt makes of it.
func (w *world) applyAnswer(d *delivery, r *request) {
	status, waiting := r.answer.StatusCode, d.afterwards
	if d.afterwards, d.sending = "", false; !r.extra {
		d.answers = append(d.answers, status)
	}
	schedule := d.to.settings.Schedule
	if d.to.deleted { // its settings went with it
		schedule = webhook.DefaultSchedule
	}
	switch {
	case webhook.Succeeds(status):
		w.end(d, webhook.Succeeded, "")
	case r.extra: // it costs nothing, so the delivery has the rest of its wait before it
		asked, late := r.heard.Add(min(r.retryAfter, webhook.Day)), r.heard.Sub(d.plannedAt)
		w.plan(d, latest(d.notBefore, asked.Add(-time.Millisecond)),
			latest(d.retryBy.Add(late), asked.Add(time.Millisecond)))
	case status == http.StatusGone && !w.isNewestAnnouncement(d.event):
		w.end(d, webhook.Failed, webhook.Gone)
	case isRejection(d.answers) && !w.isNewestAnnouncement(d.event):
		w.end(d, webhook.Failed, webhook.Rejected)
	case len(d.answers) > len(schedule) && !w.isNewestAnnouncement(d.event):
		w.end(d, webhook.Failed, webhook.Exhausted)
	default:
		gap, asked := float64(schedule[min(len(d.answers), len(schedule))-1]), min(r.retryAfter, webhook.Day)
		w.plan(d, r.heard.Add(max(time.Duration(gap*(1-jitter)), asked)-time.Millisecond),
			r.heard.Add(max(time.Duration(gap*(1+jitter)), asked)+time.Millisecond))
	}
	if waiting == "" {
		return
	}
	// The delivery's new place is before or after the events of the same commit; that does not show.
	if d.status != webhook.Pending && d.to.tenant.readAt != w.commits {
		places := d.to.tenant.places
		if w.followFeed(d.to.tenant); d.to.tenant.places != places {
			d.loosen()
		}
	}
	w.counts["commands during an attempt"]++
	w.obey(d, waiting)
}

func isRejection(answers []int) bool {
	run := answers[max(len(answers)-decisiveRun, 0):]
	return len(run) == decisiveRun && slices.Min(run) == slices.Max(run) &&
		(run[0] == http.StatusBadRequest || run[0] == http.StatusUnprocessableEntity)
}

// isNewestAnnouncement reports whether an event is a payment's newest payment.reconciled, which is retried without end.
func (w *world) isNewestAnnouncement(e *event) bool {
	if e.Type != webhook.TypeReconciled {
		return false
	}
	w.followFeed(e.tenant)
	return e.tenant.provider.byID[e.PaymentID()].announced == e
}
