package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// verdict is how a row compares with the provider.
type verdict string

const (
	rowAgrees    verdict = "agrees"
	rowDiffers   verdict = "differs"
	rowUnknown   verdict = "unknown"   // there is no such payment, or its state or amount cannot be read
	rowUnchecked verdict = "unchecked" // the provider has not answered
)

const notAsked = "the run stopped before this row had an answer"

// difference is a row of the file beside what the provider says of its payment.
type difference struct {
	Line       int                  `json:"line"`
	PaymentID  string               `json:"payment_id"`
	SameAs     string               `json:"same_as,omitzero"`
	Result     verdict              `json:"result"`
	FileState  webhook.PaymentState `json:"file_state,omitzero"`
	FileAmount string               `json:"file_amount,omitzero"`
	Payment    *webhook.Payment     `json:"payment"`
	Detail     string               `json:"detail"`
}

func (c *reconcileDiffCommand) compare(o order, lookup webhook.LookupResult) difference {
	d := difference{Line: o.line, PaymentID: o.PaymentID,
		SameAs: onlyIf(lookup.PaymentID != o.PaymentID, lookup.PaymentID), FileState: o.state,
		FileAmount: o.amount.Decimal, Payment: lookup.Payment}
	switch {
	case o.PaymentID == "":
		d.Result, d.Detail = rowUnknown, "the row has no payment id"
	case lookup.Outcome == webhook.LookupNotFound:
		d.Result, d.Detail = rowUnknown, "the provider does not know this id"
	case lookup.Outcome == webhook.LookupNoPayment:
		d.Result, d.Detail = rowUnknown,
			strings.Join(append([]string{"the provider knows this id, and it has no payment of its own"},
				lookup.Warnings...), "; ")
	case lookup.Outcome != webhook.LookupFound || lookup.Payment == nil:
		d.Result, d.Detail = rowUnchecked, cmp.Or(webhook.ZeroIfNull(lookup.Error), notAsked)
	default:
		d.Result, d.Detail = c.judge(o, lookup)
	}
	return d
}

// judge compares a row with a payment that was found.
func (c *reconcileDiffCommand) judge(o order, lookup webhook.LookupResult) (result verdict, detail string) {
	var different, unreadable []string
	p := *lookup.Payment
	switch {
	case c.StateColumn == "":
	case p.State == webhook.PaymentUnknown:
		unreadable = append(unreadable,
			fmt.Sprintf("the provider's status %q has no state", webhook.ZeroIfNull(lookup.Status)))
	case p.State != o.state:
		different = append(different, "the state differs")
	}
	if c.AmountColumn != "" {
		currency := webhook.ZeroIfNull(p.Currency)
		_, known := money.Decimals(currency)
		amount, err := c.minorUnits(o.amount, currency)
		switch {
		case p.Amount == nil || !known && (c.AmountUnits == webhook.MajorUnits || o.amount.Currency != ""):
			unreadable = append(unreadable, "the provider's amount or currency cannot be read")
		case o.amount.Decimal == "":
			different = append(different, "the row has no amount")
		case cmp.Or(o.amount.Currency, currency) != currency:
			different = append(different, "the row's currency is "+o.amount.Currency)
		case err != nil:
			different = append(different, "the amount differs: "+err.Error())
		case amount != *p.Amount:
			different = append(different, "the amount differs")
		}
	}
	result = cmp.Or(onlyIf(len(different) > 0, rowDiffers), onlyIf(len(unreadable) > 0, rowUnknown), rowAgrees)
	return result, strings.Join(slices.Concat(different, unreadable, lookup.Warnings), "; ")
}

// diffReport lists the rows that do not agree, and counts all.
type diffReport struct {
	Data []difference `json:"data"`
	Rows int          `json:"rows"`
	tally
	Unchecked int `json:"unchecked"`
}

func (r *diffReport) add(d difference) {
	r.count(d.Result)
	r.Unchecked += onlyIf(d.Result == rowUnchecked, 1)
	if d.Result != rowAgrees {
		r.Data = append(r.Data, d)
	}
}

func (r *diffReport) summary() string {
	return fmt.Sprintf("of %s: %s, %d unchecked", count(r.Rows, "row"), r.inWords(), r.Unchecked)
}

var differenceTable = table[difference]{
	header: []string{"LINE", "PAYMENT", "RESULT", "IN THE FILE", "AT THE PROVIDER", "DETAIL"},
	cells: func(d difference) []string {
		p := webhook.ZeroIfNull(d.Payment)
		return []string{strconv.Itoa(d.Line), d.PaymentID + onlyIf(d.SameAs != "", " ("+d.SameAs+")"), string(d.Result),
			strings.TrimSpace(string(d.FileState) + " " + d.FileAmount),
			strings.TrimSpace(stateOf(p) + " " + amountIn(p, p.Amount)), d.Detail}
	},
}

var differenceColumns = table[difference]{
	header: []string{
		"line", "payment_id", "result", "file_state", "state", "file_amount", "amount", "refunded", "currency",
		"reference", "same_as", "detail",
	},
	cells: func(d difference) []string {
		p := webhook.ZeroIfNull(d.Payment)
		return []string{strconv.Itoa(d.Line), d.PaymentID, string(d.Result), string(d.FileState),
			string(p.State), d.FileAmount, figureIn(p, p.Amount), figureIn(p, p.Refunded),
			webhook.ZeroIfNull(p.Currency), webhook.ZeroIfNull(p.Reference), d.SameAs, d.Detail}
	},
}
