package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type usageCommand struct {
	Month  string `placeholder:"MONTH" help:"A month in UTC, such as 2027-01. By default the present one."`
	Totals bool   `help:"Sum up each tenant's days."`
	CSV    bool   `help:"Write CSV."`
	connectionFlags
}

func (c *usageCommand) Help() string {
	return "With an operator key it covers all tenants, unless --tenant names one. A delivery counts once, on the " +
		"day on which its event was accepted."
}

func (c *usageCommand) Run(ctx context.Context, s *session) error {
	if c.CSV && s.json {
		return errors.New("choose either --csv or --json")
	}
	pages := pageReader[webhook.Usage](func(after string, size uint) (webhook.Page[webhook.Usage], error) {
		page, err := c.read(ctx, s, after, size)
		if err == nil && after == "" && len(page.Data) == 0 {
			err = s.checkTenantExists(ctx)
		}
		return page, err
	}).pages(everything)
	if !c.CSV {
		return showPages(s.printer, pages, table[webhook.Usage]{
			header: strings.Fields(strings.ToUpper(strings.Join(c.columns(), " "))), cells: c.cells,
			empty: "Nothing has been counted in that month.",
		})
	}
	rows := [][]string{c.columns()}
	return writePages(s.printer, pages, func(w io.Writer, items []webhook.Usage) error {
		for _, u := range items {
			// Only the id is a user's text. A spreadsheet should read the rest as dates and numbers.
			u.Tenant = sheet.KeepText(u.Tenant)
			rows = append(rows, c.cells(u))
		}
		defer func() { rows = nil }()
		return csv.NewWriter(w).WriteAll(rows)
	})
}

// read takes the month from the answer, so that a list that is read across the month's end stays in one month.
func (c *usageCommand) read(
	ctx context.Context, s *session, after string, size uint,
) (webhook.Page[webhook.Usage], error) {
	page, err := get[webhook.UsagePage](ctx, s, "/v1/usage", query{
		"month": c.Month, "tenant": s.tenant, "totals": onlyIf(c.Totals, "true"), "after": after,
		"limit": strconv.Itoa(int(size)),
	})
	if err == nil && page.Month == "" { // It would pass for a month in which there is nothing to bill.
		err = errors.New("the answer is not Chasqui's; check the URL")
	}
	if c.Month = page.Month; page.CompleteSince != nil && after == "" {
		s.remark("Warning: the figures are complete only from %s on. What is older was not counted, or is not kept.",
			page.CompleteSince)
	}
	return webhook.Page[webhook.Usage]{Data: page.Data, Next: page.Next}, err
}

func (c *usageCommand) columns() []string {
	return []string{
		"tenant", cmp.Or(onlyIf(c.Totals, "month"), "day"), "accepted", "succeeded_at_once", "succeeded_later",
		"failed", "pending", "deleted",
	}
}

func (c *usageCommand) cells(u webhook.Usage) []string {
	cells := []string{u.Tenant, cmp.Or(u.Day, c.Month)}
	for _, figure := range []int64{u.Accepted, u.SucceededAtOnce, u.SucceededLater, u.Failed, u.Pending} {
		cells = append(cells, strconv.FormatInt(figure, 10))
	}
	return append(cells, onlyIf(u.Deleted, "yes"))
}
