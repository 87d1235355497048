package provider

import (
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// searchMercadoPago pages by time of last update and not by offset: a payment that is updated
// meanwhile moves to the end of the list, and an offset would then skip the one behind it.
func searchMercadoPago(s *step) error {
	run := s.resumeRun(364 * webhook.Day)
	answer, err := s.get("/v1/payments/search", searchQuery(run, s.now))
	if err != nil {
		return err
	}
	list, payments, err := answer.list("results")
	if err != nil {
		return err
	}
	paging := list.Get("paging.total")
	total := int(paging.Int())
	if paging.Type != gjson.Number || len(payments) == 0 && total > run.Offset {
		return answer.failure("the provider's list does not say how to go on")
	}
	for _, payment := range payments {
		id := scalar(payment.Get("id"))
		if id == "" {
			return answer.failure("the provider's list has a payment without an id")
		}
		s.page.Sightings = append(s.page.Sightings, webhook.Sighting{PaymentID: id, Mark: s.api.mark(payment)})
	}
	switch {
	case run.Crowded:
		run.stepThroughCrowd(len(payments), total)
	case len(payments) >= total:
		s.finishRun()
		return nil
	default:
		last, err := time.Parse(time.RFC3339, payments[len(payments)-1].Get("date_last_updated").Str)
		if err != nil {
			return answer.failure("the provider's list has a payment without a date_last_updated")
		}
		if second := last.UTC().Truncate(time.Second); second.After(run.From) {
			run.From = second
		} else {
			run.Crowded = true
		}
	}
	if run.From.After(run.Began) {
		s.finishRun()
	}
	return nil
}

// searchQuery asks for a little more than it needs at both ends, since no document says whether they are inclusive.
func searchQuery(run *run, now time.Time) url.Values {
	sort, end := "date_last_updated", now.Add(tolerance)
	if run.Crowded {
		sort, end = "id", run.From.Add(time.Second)
	}
	return url.Values{
		"range":      {"date_last_updated"},
		"begin_date": {webhook.Time(run.From.Add(-time.Millisecond)).String()},
		"end_date":   {webhook.Time(end).String()},
		"sort":       {sort},
		"criteria":   {"asc"},
		"limit":      {"100"},
		"offset":     {strconv.Itoa(run.Offset)},
	}
}

// stepThroughCrowd pages through one second that holds more than a page of payments. Only offsets
// can do that, so it goes from the last page to the first: a payment that leaves the second shifts
// the others towards the pages that are still to be read.
func (r *run) stepThroughCrowd(got, total int) {
	switch {
	case r.Stride == 0 && got < total:
		r.Stride, r.Offset = got, total-got
	case r.Offset > 0:
		r.Offset = max(min(r.Offset, total)-r.Stride, 0)
	default:
		r.From, r.Crowded, r.Stride = r.From.Add(time.Second), false, 0
	}
}
