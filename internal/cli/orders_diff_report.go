package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// These are the results for a payment that belongs to no row.
const (
	moneyWithoutRow       verdict = "no_row"
	moneyWithoutReference verdict = "no_reference"
	moneyOfRenewal        verdict = "renewal"
)

// finding is an order of the file beside what its payments come to, or a payment that belongs to no row.
type finding struct {
	Line       int                    `json:"line,omitzero"`
	Reference  string                 `json:"reference"`
	Result     verdict                `json:"result"`
	FileState  webhook.OrderState     `json:"file_state,omitzero"`
	FileAmount string                 `json:"file_amount,omitzero"`
	State      webhook.OrderState     `json:"state,omitzero"` // the payment's, if there is no row
	Paid       int64                  `json:"paid"`
	Refunded   int64                  `json:"refunded"`
	Currency   string                 `json:"currency,omitzero"`
	Payments   []webhook.OrderPayment `json:"payments"`
	ChangedAt  webhook.Time           `json:"changed_at,omitzero"` // of a payment without a row
	Detail     string                 `json:"detail"`
}

func (f finding) line() string { return onlyIf(f.Line > 0, strconv.Itoa(f.Line)) }

func (f finding) paymentNames() (names []string) {
	for _, p := range f.Payments {
		names = append(names, nameOfPayment(p.SourceID, p.ID))
	}
	return names
}

// monthReport lists what does not agree, and counts all.
type monthReport struct {
	Data   []finding `json:"data"`
	Orders int       `json:"orders"`
	tally
	WithoutRow int `json:"without_row"`
	Renewals   int `json:"renewals"`
	coverage
}

func (r *monthReport) add(f finding) {
	r.Orders += onlyIf(f.Line > 0, 1)
	r.WithoutRow += onlyIf(f.Line == 0, 1)
	r.count(f.Result)
	if f.Result != rowAgrees {
		r.Data = append(r.Data, f)
	}
}

func (r *monthReport) summary() string {
	return fmt.Sprintf("of %s: %s; %s without a row", count(r.Orders, "order"), r.inWords(),
		count(r.WithoutRow, "payment"))
}

var findingTable = table[finding]{
	header: []string{"LINE", "REFERENCE", "RESULT", "IN THE FILE", "AT THE PROVIDERS", "PAYMENTS", "DETAIL"},
	cells: func(f finding) []string {
		return []string{
			f.line(), f.Reference, string(f.Result), strings.TrimSpace(string(f.FileState) + " " + f.FileAmount),
			string(f.State) + onlyIf(f.Paid > 0, " "+sumIn(f.Currency, f.Paid)), someOf(f.paymentNames()), f.Detail,
		}
	},
}

var findingColumns = table[finding]{
	header: []string{
		"line", "reference", "result", "file_state", "state", "file_amount", "paid", "refunded", "currency", "payments",
		"changed_at", "detail",
	},
	cells: func(f finding) []string {
		return []string{
			f.line(), f.Reference, string(f.Result), string(f.FileState), string(f.State), f.FileAmount,
			sumAsFigure(f.Currency, f.Paid), sumAsFigure(f.Currency, f.Refunded), f.Currency,
			strings.Join(f.paymentNames(), " "), moment{f.ChangedAt}.parameter(), f.Detail,
		}
	},
}
