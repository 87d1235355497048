package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type reconcileDiffCommand struct {
	sourceArgument
	IDColumn string `required:"" placeholder:"NAME" help:"The column with the provider's ids of the payments."`
	comparisonFlags
	AccountColumn string `placeholder:"NAME" help:"The column with the connected Stripe accounts."`
	Account       string `placeholder:"ID" help:"The connected Stripe account, for each row that has none."`
}

func (c *reconcileDiffCommand) Help() string {
	return "It stores nothing and sends no event. It exits 0 if all rows agree, 1 if some differ or are unknown, and 3 if it could not finish."
}

func (c *reconcileDiffCommand) Validate() error { return cmp.Or(c.check(), c.words().check()) }

func (c *reconcileDiffCommand) Run(ctx context.Context, s *session) error {
	if c.CSV && s.json {
		return errCSVAndJSON
	}
	input, err := readInput(ctx, c.File, s.In)
	if err != nil {
		return err
	}
	orders, err := c.readOrders(input)
	if err != nil {
		return err
	}
	path, err := c.path(ctx, s)
	if err != nil {
		return err
	}
	source, err := get[webhook.Source](ctx, s, path, nil)
	if err != nil {
		return err
	}
	found, stopped := newLookups(s, path, webhook.ZeroIfNull(source.Reconcile).RateLimit).askAll(ctx, orders)

	report := diffReport{Data: []difference{}, Rows: len(orders)}
	for _, o := range orders {
		report.add(c.compare(o, found[o.LookupRequest]))
	}
	if err := c.print(s, report); err != nil {
		return err
	}
	s.remark("Money that has no row was not looked for. `chasqui orders diff` lists it.")
	switch {
	case report.Unchecked > 0:
		return errors.Join(fmt.Errorf("could not finish: %s", report.summary()), stopped)
	case len(report.Data) > 0:
		return negativeResult{errors.New(report.summary())}
	}
	s.remark("No differences in %s.%s", count(report.Rows, "row"), onlyIf(c.StateColumn+c.AmountColumn == "",
		" Only that the provider has each payment was checked; --state-column and --amount-column compare more."))
	return nil
}

func (c *reconcileDiffCommand) print(s *session, report diffReport) error {
	if c.CSV {
		return differenceColumns.writeCSV(s.Out, report.Data, true)
	}
	return s.show(report, func(t *text) {
		// The table leaves out the rows that an early stop never reached, since they can be the whole file. The summary
		// counts them.
		if asked := slices.DeleteFunc(slices.Clone(report.Data), func(d difference) bool {
			return d.Detail == notAsked
		}); len(asked) > 0 {
			differenceTable.write(t, asked)
		}
	})
}
