package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (c *ordersDiffCommand) compareOrders(report *monthReport, b *books) {
	var respelt []*bookedOrder
	var assumed []string
	for _, order := range b.orders {
		f := c.compareOrder(order, report.coverage)
		report.add(f)
		if order.spelt != "" {
			respelt = append(respelt, order)
		}
		if len(order.currencies) == 0 && c.Currency == "" {
			assumed = addDistinct(assumed, f.Currency)
		}
	}
	if len(respelt) > 0 {
		report.note("%s matched only without regard to letter case, spaces, # or leading zeros, such as %q with %q.",
			count(len(respelt), "order"), respelt[0].reference, respelt[0].spelt)
	}
	if c.AmountColumn == "" {
		report.note("Amounts were not compared; --amount-column does that.")
	} else if len(assumed) > 1 {
		report.note("Each row was taken to be in the currency of its payments (%s); --currency or --currency-column "+
			"checks that.", someOf(assumed))
	}
}

// compareOrder judges the rows of one order by the rule that stored orders follow.
func (c *ordersDiffCommand) compareOrder(booked *bookedOrder, sources coverage) finding {
	f := finding{Line: booked.line, Reference: booked.reference}
	renewals := 0
	var copies []payment.Copy
	for _, p := range booked.payments {
		if p.Payment.Renewal {
			renewals++
		} else {
			copies = append(copies, payment.Copy{OrderPayment: asOrderPayment(p), ChangedAt: p.ChangedAt.Std()})
		}
	}
	f.Payments = payment.WithoutCopies(copies, func(id string) payment.Issuer { return sources.issuers[id] })
	if len(booked.states) > 0 {
		f.FileState = booked.states[0]
	}
	if len(booked.amounts) == 1 {
		f.FileAmount = booked.amounts[0].Decimal
	}
	asked, err := c.askedFor(booked, f.Payments)
	if err != nil {
		f.Result, f.Detail = rowUnknown, err.Error()
		return f
	}
	if len(booked.amounts) > 0 && asked.Currency != "" {
		f.FileAmount = money.Format(asked.Amount, asked.Currency)
	}
	free := len(booked.amounts) > 0 && asked.Amount == 0
	asked.Amount = max(asked.Amount, 1) // the rule would call an order of nothing paid, whatever its payments
	settled := payment.SettleOrder(asked, f.Payments, time.Time{})
	f.State, f.Paid, f.Refunded, f.Currency = settled.State, settled.Paid, settled.Refunded, settled.Currency

	different, unreadable := findUncounted(settled, f.Payments)
	expected := cmp.Or(f.FileState, webhook.OrderPaid)
	if !statesAgree(expected, settled.State) && (!free || settled.State != webhook.OrderOpen) && unreadable == nil {
		different = append(different, describeState(settled, len(f.Payments)))
	}
	switch taken := countWhere(f.Payments, webhook.PaymentPaid); {
	case c.AmountColumn != "" && len(booked.amounts) == 0:
		different = append(different, "the row has no amount")
	case c.AmountColumn == "" && taken > 1:
		unreadable = append(unreadable,
			count(taken, "payment")+" are paid, and only --amount-column can tell parts from a double payment")
	}
	f.Result = cmp.Or(onlyIf(len(different) > 0, rowDiffers), onlyIf(len(unreadable) > 0, rowUnknown), rowAgrees)
	f.Detail = strings.Join(slices.Concat(different, unreadable,
		onlyIf(renewals > 0, []string{"left out: " + count(renewals, "renewal")}),
		onlyIf(booked.spelt != "", []string{"its payments have the reference " + booked.spelt})), "; ")
	return f
}

func asOrderPayment(e webhook.PaymentEntry) webhook.OrderPayment {
	p := e.Payment
	return webhook.OrderPayment{
		SourceID: e.SourceID, ID: e.ID, State: p.State, Amount: p.Amount, Refunded: p.Refunded, Currency: p.Currency,
	}
}

func countWhere(payments []webhook.OrderPayment, state webhook.PaymentState) (found int) {
	for _, p := range payments {
		found += onlyIf(p.State == state, 1)
	}
	return found
}

// askedFor returns the order that the rows stand for, or the reason why that cannot be told.
func (c *ordersDiffCommand) askedFor(booked *bookedOrder, payments []webhook.OrderPayment) (webhook.Order, error) {
	order := webhook.Order{Reference: booked.reference}
	currencies := booked.currencies
	if len(currencies) == 0 {
		currencies = addDistinct(nil, cmp.Or(strings.ToUpper(c.Currency), likeliestCurrency(payments)))
	}
	switch {
	case booked.reference == "":
		return order, errors.New("the row has no reference")
	case len(booked.states) > 1:
		return order, fmt.Errorf("its rows say both %s and %s", booked.states[0], booked.states[1])
	case len(currencies) > 1:
		return order, fmt.Errorf("its rows say both %s and %s", currencies[0], currencies[1])
	case len(currencies) == 1:
		order.Currency = currencies[0]
	}
	if len(booked.amounts) == 0 {
		// With no amount to reach, whatever has been paid is taken for the whole.
		order.Amount = payment.SettleOrder(order, payments, time.Time{}).Paid
		return order, nil
	}
	var err error
	order.Amount, err = c.totalOf(booked, order.Currency)
	return order, err
}

// likeliestCurrency is that of the payment which has come furthest, so that a declined card in another currency does
// not decide it.
func likeliestCurrency(payments []webhook.OrderPayment) (currency string) {
	for _, p := range payments {
		if p.State == webhook.PaymentPaid && p.Currency != nil {
			return *p.Currency
		} else if currency == "" || holdsMoney(p.State) || p.State == webhook.PaymentRefunded {
			currency = cmp.Or(webhook.ZeroIfNull(p.Currency), currency)
		}
	}
	return currency
}

// totalOf never chooses between two readings. Two rows of 50 can be two items or one total that is repeated, and the
// wrong guess would hide a double payment or a short one.
func (c *ordersDiffCommand) totalOf(booked *bookedOrder, currency string) (total int64, err error) {
	amounts, reading := booked.amounts, webhook.ZeroIfNull(c.RepeatedRows)
	alike, nothing := true, true
	for _, amount := range amounts {
		alike, nothing = alike && amount.Decimal == amounts[0].Decimal, nothing && amount.Decimal == "0"
	}
	_, known := money.Decimals(currency)
	switch {
	case nothing:
		return 0, nil
	case currency == "":
		return 1, nil // No payment names a currency, so none counts, and the order is open whatever its amount.
	case !known && c.AmountUnits == webhook.MajorUnits:
		return 0, fmt.Errorf("the decimals of the currency %s are not known", currency)
	case reading == sameAmounts && !alike:
		return 0, errors.New("its rows have different totals")
	case reading == sameAmounts:
		amounts = amounts[:1]
	case reading == "" && alike && len(amounts) > 1:
		return 0, fmt.Errorf("its %d rows each have %s; add --repeated-rows sum or --repeated-rows same", len(amounts),
			amounts[0].Decimal)
	}
	for _, amount := range amounts {
		part, err := c.minorUnits(amount, currency)
		if total += part; err != nil || total > money.Max {
			return 0, fmt.Errorf("%s is no amount of %s: %w", amount.Decimal, currency, cmp.Or(err, money.ErrTooLarge))
		}
	}
	return total, nil
}

// holdsMoney reports whether a payment in that state has brought money that was not given back, or may have.
func holdsMoney(state webhook.PaymentState) bool {
	return state == webhook.PaymentPaid || state == webhook.PaymentChargedBack || state == webhook.PaymentUnknown
}

// findUncounted names the money that the rule leaves out, which would otherwise hide behind an order that agrees.
func findUncounted(order webhook.Order, payments []webhook.OrderPayment) (different, unreadable []string) {
	for _, p := range payments {
		switch {
		case p.State == webhook.PaymentUnknown:
			unreadable = append(unreadable, "the status of "+p.ID+" has no state")
		case !holdsMoney(p.State):
		case p.Amount == nil || p.Currency == nil:
			unreadable = append(unreadable, "the amount or the currency of "+p.ID+" cannot be read")
		case !payment.CountsTowards(order, p):
			different = append(different, fmt.Sprintf("%s is %s, in another currency", p.ID,
				amountIn(webhook.Payment{Currency: p.Currency}, p.Amount)))
		}
	}
	return different, unreadable
}

// statesAgree reports whether the money is where the file expects it. An order that was called off agrees both if it
// was never paid and if all was given back.
func statesAgree(booked, found webhook.OrderState) bool {
	switch booked {
	case bookedPending:
		return found == webhook.OrderOpen
	case bookedCancelled, bookedFailed, webhook.OrderExpired:
		return found == webhook.OrderOpen || found == webhook.OrderRefunded
	default:
		return found == booked
	}
}

func describeState(order webhook.Order, payments int) string {
	switch {
	case payments == 0:
		return "no payment has this reference"
	case order.State == webhook.OrderOpen:
		return "nothing has been paid"
	case order.State == webhook.OrderPartlyPaid:
		return "less was paid"
	case order.State == webhook.OrderOverpaid:
		return "more was paid"
	}
	return "the state differs"
}

func (c *ordersDiffCommand) addMoneyWithoutRow(report *monthReport, b *books, payments []webhook.PaymentEntry) {
	refunded := 0
	for _, p := range slices.Backward(payments) {
		if !c.inPeriod(p) || p.Payment.Renewal {
			continue
		}
		refunded += onlyIf(p.Payment.State == webhook.PaymentRefunded, 1)
		if !holdsMoney(p.Payment.State) {
			continue
		}
		f := findingOf(p, moneyWithoutRow, "no row has this reference")
		if f.Reference == "" {
			f.Result, f.Detail = moneyWithoutReference, "the payment has no reference"
		} else if alike := b.byLooseKey[looseKey(f.Reference)]; len(alike) > 0 {
			f.Detail += fmt.Sprintf("; line %d has %s", alike[0].line, alike[0].reference)
		}
		f.Detail += onlyIf(!p.Announced, "; it was imported, so it may be older than the period")
		report.add(f)
	}
	if refunded > 0 {
		report.note("Left out, as refunded in full: %s without a row.", count(refunded, "payment"))
	}
}

// countRenewals accounts for the money that no row can: a renewal has the reference of the order that began it.
func (c *ordersDiffCommand) countRenewals(report *monthReport, payments []webhook.PaymentEntry) {
	sums := map[string]int64{}
	for _, p := range slices.Backward(payments) {
		if !p.Payment.Renewal || !c.inPeriod(p) || !holdsMoney(p.Payment.State) {
			continue
		}
		report.Renewals++
		f := findingOf(p, moneyOfRenewal, "it renews the subscription "+webhook.ZeroIfNull(p.Payment.Subscription))
		if sums[f.Currency] += f.Paid; c.Renewals {
			report.add(f)
		}
	}
	var totals []string
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		totals = append(totals, sumIn(currency, sums[currency]))
	}
	if report.Renewals > 0 && !c.Renewals {
		report.note("Renewals count towards no order. The period has %d, with %s paid; --renewals lists them.",
			report.Renewals, strings.Join(totals, " and "))
	}
}

func findingOf(e webhook.PaymentEntry, result verdict, detail string) finding {
	p := e.Payment
	return finding{
		Reference: referenceOf(e), Result: result, State: webhook.OrderState(p.State),
		Paid:     onlyIf(p.State == webhook.PaymentPaid, webhook.ZeroIfNull(p.Amount)),
		Refunded: webhook.ZeroIfNull(p.Refunded), Currency: webhook.ZeroIfNull(p.Currency),
		Payments: []webhook.OrderPayment{asOrderPayment(e)}, ChangedAt: e.ChangedAt,
		Detail: detail + onlyIf(p.Amount == nil, "; its amount cannot be read"),
	}
}
