package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// repeatedAmounts says what the amounts mean when an order has several rows.
type repeatedAmounts string

const (
	sumAmounts  repeatedAmounts = "sum"
	sameAmounts repeatedAmounts = "same"
)

type ordersDiffCommand struct {
	ReferenceColumn string `required:"" placeholder:"NAME" help:"The column with your order numbers, which payments have as their reference."`
	Since           moment `required:"" placeholder:"TIME" help:"When the file's period begins, such as 30d or 2026-01-01. Money from then on needs a row."`
	Until           moment `placeholder:"TIME" help:"When it ends; that moment is not included. By default now."`
	comparisonFlags
	CurrencyColumn string           `placeholder:"NAME" help:"The column with your currencies."`
	Currency       string           `placeholder:"CODE" help:"The currency of each row that names none. By default that of its payments."`
	RepeatedRows   *repeatedAmounts `enum:"sum,same" placeholder:"HOW" help:"For an order on several rows: sum if each has a part, or same if each has the total."`
	Renewals       bool             `help:"Also list the period's renewals of subscriptions, which are otherwise only counted."`
	SkipSource     []string         `placeholder:"ID" help:"A source whose health does not matter, such as one without payments."`
}

func (c *ordersDiffCommand) Help() string {
	return "It reads the payments that are stored, asks no provider and needs no orders to have been put. It exits 0 " +
		"if all agrees, 1 if something differs, and 3 if it could not finish or a source may lack payments."
}

func (c *ordersDiffCommand) Validate() error {
	if !c.Until.IsZero() && !c.Until.Std().After(c.Since.Std()) {
		return errors.New("--until must be after --since")
	}
	if _, err := currencyIn(c.Currency); err != nil {
		return fmt.Errorf("--currency: %w", err)
	}
	return cmp.Or(c.check(), c.words().check())
}

func (c *ordersDiffCommand) inPeriod(p webhook.PaymentEntry) bool {
	at := p.ChangedAt.Std()
	return !at.Before(c.Since.Std()) && (c.Until.IsZero() || at.Before(c.Until.Std()))
}

func (c *ordersDiffCommand) Run(ctx context.Context, s *session) error {
	if c.CSV && s.json {
		return errCSVAndJSON
	}
	path, err := s.shopPath(ctx, "payments")
	if err != nil {
		return err
	}
	input, err := readInput(ctx, c.File, s.In)
	if err != nil {
		return err
	}
	books, err := c.readBooks(input)
	if err != nil {
		return err
	}
	report := monthReport{Data: []finding{}}
	if report.coverage, err = c.surveySources(ctx, s); err != nil {
		return err
	}
	// A payment from outside the period can belong to a row inside it, as a deposit or a late boleto does.
	payments, err := readPayments(ctx, s, path, func(p webhook.PaymentEntry) bool {
		return c.inPeriod(p) || len(books.byLooseKey[looseKey(referenceOf(p))]) > 0
	})
	if err != nil {
		return err
	}
	withoutRow := books.take(payments)
	if err := books.checkSpelling(); err != nil {
		return err
	}
	c.compareOrders(&report, books)
	c.addMoneyWithoutRow(&report, books, withoutRow)
	c.countRenewals(&report, payments)
	if err := c.print(s, report); err != nil {
		return err
	}
	return conclude(s, report)
}

func (c *ordersDiffCommand) print(s *session, report monthReport) error {
	if c.CSV {
		return findingColumns.writeCSV(s.Out, report.Data, true)
	}
	return s.show(report, func(t *text) {
		if len(report.Data) > 0 {
			findingTable.write(t, report.Data)
		}
	})
}

// conclude says "No differences" only if nothing limits that, since a reader stops at those words.
func conclude(s *session, report monthReport) error {
	for _, note := range report.Notes {
		s.remark("Note: %s", note)
	}
	for _, gap := range report.Gaps {
		s.remark("Warning: %s", gap)
	}
	switch {
	case len(report.Gaps) > 0 || report.SourcesHidden && len(report.Data) == 0:
		return fmt.Errorf("could not finish, since payments may be missing or out of date: %s", report.summary())
	case len(report.Data) > 0:
		return negativeResult{errors.New(report.summary())}
	case len(report.Notes) > 0:
		s.remark("What is stored agrees with %s, within the limits noted above.", count(report.Orders, "order"))
	default:
		s.remark("No differences in %s, and no money without a row.", count(report.Orders, "order"))
	}
	return nil
}

func referenceOf(p webhook.PaymentEntry) string { return webhook.ZeroIfNull(p.Payment.Reference) }

func nameOfPayment(sourceID, id string) string { return sourceID + "/" + id }

// mostPasses bounds how often readPayments goes back for what has changed meanwhile.
const mostPasses = 10

// readPayments returns those of a tenant's payments that are wanted. A payment that changes while the list is being
// read moves to its beginning, and would be missed, so the beginning is read again until it holds nothing new.
func readPayments(
	ctx context.Context, s *session, path string, wanted func(webhook.PaymentEntry) bool,
) (payments []webhook.PaymentEntry, err error) {
	places, progress, read := map[string]int{}, s.progress(), 0
	var newest moment
	for range mostPasses {
		pages := export[webhook.PaymentEntry]{path: path, filter: query{"changed_since": newest.parameter()}}
		before, pagesRead := newest, 0
		for after := ""; pagesRead == 0 || after != ""; pagesRead++ {
			page, err := pages.read(ctx, s, after, webhook.MaxLimit)
			if err != nil {
				return nil, err
			}
			if after == "" && len(page.Data) > 0 {
				newest.Time = page.Data[0].ChangedAt
			}
			for _, p := range page.Data {
				name := nameOfPayment(p.SourceID, p.ID)
				if place, seen := places[name]; seen {
					payments[place] = p
				} else if wanted(p) {
					places[name], payments = len(payments), append(payments, p)
				}
			}
			after, read = page.Next, read+len(page.Data)
			progress("%d payments read so far.", read)
		}
		if pagesRead == 1 || newest.Std().Equal(before.Std()) {
			return payments, nil
		}
	}
	return nil, errors.New("the payments change faster than they can be read; try again when the server is less busy")
}
