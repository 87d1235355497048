package webhook

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// MonthLayout is how a month is written.
const MonthLayout = "2006-01"

// UsageFilter selects a month's figures.
type UsageFilter struct {
	Month  string `query:"month" doc:"A month in UTC, such as 2027-01; by default the present one."`
	Tenant string `query:"tenant" doc:"Only this tenant's."`
	Totals bool   `query:"totals" doc:"Gives one item for each tenant, with the sums of its days."`
	Paging
}

// FirstDay returns the beginning of the month, or the zero time if the filter names none.
func (f UsageFilter) FirstDay() (time.Time, error) {
	first, err := time.Parse(MonthLayout, f.Month)
	if f.Month != "" && (err != nil || first.Before(time.Unix(0, 0))) {
		return first, apperr.Invalid("month", "must be a year and a month, such as 2027-01")
	}
	return first, nil
}

// Usage is a tenant's figures for a day or a month. A delivery counts once, on the day on which its event was accepted.
type Usage struct {
	Tenant          string `json:"tenant" doc:"The tenant's id."`
	Deleted         bool   `json:"deleted" doc:"The tenant has been deleted. A newer one may have the same id."`
	Day             string `json:"day,omitzero" doc:"The day in UTC, such as 2027-01-31; absent with totals."`
	Accepted        int64  `json:"accepted" doc:"The events that were stored. A duplicate is not one."`
	SucceededAtOnce int64  `json:"succeeded_at_once" doc:"Their deliveries whose first attempt succeeded."`
	SucceededLater  int64  `json:"succeeded_later" doc:"Those that succeeded after a failed attempt, or after they had failed."`
	Failed          int64  `json:"failed" doc:"Those that have failed or been dismissed, and have never succeeded."`
	Pending         int64  `json:"pending" doc:"Those that have yet to succeed or fail."`
}

// UsagePage is part of a month's figures.
type UsagePage struct {
	Month         string  `json:"month" doc:"The month, such as 2027-01."`
	Data          []Usage `json:"data" doc:"The oldest tenant first, and its days in order. Days without events are left out."`
	Next          string  `json:"next,omitzero" doc:"The cursor to give as after for the next page; absent on the last page."`
	CompleteSince *Time   `json:"complete_since,omitzero" doc:"Present if the month began before this time, before which nothing was counted or is kept."`
}
