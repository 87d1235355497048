package console

import (
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// daysOfAMonth lets one page hold all of a tenant's month.
const daysOfAMonth = 31

// showUsage lists each tenant's month or, for one tenant, its days and their sums.
func showUsage(v *visit) error {
	filter := webhook.UsageFilter{
		Month: v.query.Get("month"), Tenant: v.tenant, Totals: v.tenant == service.AllTenants, Paging: v.paging(),
	}
	filter.Limit = daysOfAMonth
	page, err := v.Usage(v.ctx, filter)
	if err := v.showInvalid(err); err != nil {
		return err
	}
	var totals webhook.UsagePage
	if v.problem != nil {
		page.Month = filter.Month
	} else if !filter.Totals {
		totals, err = v.Usage(v.ctx, webhook.UsageFilter{Month: page.Month, Tenant: v.tenant, Totals: true})
		if err != nil {
			return err
		}
	}
	return render(v, "usage", struct {
		webhook.UsagePage
		Totals []webhook.Usage
		Pager  pager
	}{page, totals.Data, v.pager(page.Next)})
}
