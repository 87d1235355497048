package console

import (
	"fmt"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type overviewPage struct {
	webhook.Overview
	Total  webhook.Activity
	Chart  chart
	Events []webhook.Event

	FirstSteps service.FirstSteps
}

// SuccessRate is the percentage of attempts that succeeded, rounded down so that a failure never shows as 100.
func (p overviewPage) SuccessRate() float64 {
	return float64(1000*p.Total.Succeeded/max(p.Attempts(), 1)) / 10
}

// Attempts counts those of the last 24 hours.
func (p overviewPage) Attempts() int64 { return p.Total.Succeeded + p.Total.Failed }

func showOverview(v *visit) error {
	overview, err := v.Overview(v.ctx, v.tenant)
	if err != nil {
		return err
	}
	latest, err := v.Events(v.ctx, v.tenant, webhook.EventFilter{Paging: webhook.Paging{Limit: 6}})
	if err != nil {
		return err
	}
	page := overviewPage{Overview: overview, Chart: chartOf(overview.Hours), Events: latest.Data}
	if page.FirstSteps, err = v.FirstSteps(v.ctx); err != nil {
		return err
	}
	for _, hour := range overview.Hours {
		page.Total.Accepted += hour.Accepted
		page.Total.Succeeded += hour.Succeeded
		page.Total.Failed += hour.Failed
	}
	return render(v, "overview", page)
}

// chart is laid out in percentages, so that it fits any width while its text keeps its size.
type chart struct {
	Top, Middle int64
	Bars        []bar
}

type bar struct {
	webhook.Activity
	Clock                                    string
	SucceededY, SucceededH, FailedY, FailedH string
}

func chartOf(hours []webhook.Activity) chart {
	var highest int64
	for _, hour := range hours {
		highest = max(highest, hour.Succeeded+hour.Failed)
	}
	c := chart{Middle: roundUp((highest + 1) / 2)}
	c.Top = 2 * c.Middle
	percent := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	for _, hour := range hours {
		succeeded, failed := float64(hour.Succeeded)/float64(c.Top), float64(hour.Failed)/float64(c.Top)
		if hour.Failed > 0 {
			// The bar has a least height, or one failure among thousands would be invisible.
			failed = max(failed, 0.01)
		}
		c.Bars = append(c.Bars, bar{
			Activity: hour, Clock: hour.Hour.Std().UTC().Format("15:04"),
			SucceededY: percent(1 - succeeded), SucceededH: percent(succeeded),
			FailedY: percent(max(1-succeeded-failed, 0)), FailedH: percent(failed),
		})
	}
	return c
}

// roundUp returns the next number that has one significant digit.
func roundUp(n int64) int64 {
	unit := int64(1)
	for n > 10*unit {
		unit *= 10
	}
	return max((n+unit-1)/unit*unit, 1)
}
