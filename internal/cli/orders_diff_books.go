package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A shop's file has states that no order has, and they all mean that it expects no money.
const (
	bookedPending   webhook.OrderState = "pending"
	bookedFailed    webhook.OrderState = "failed"
	bookedCancelled webhook.OrderState = "cancelled"
)

var bookedStates = append(slices.Clone(webhook.OrderStates), bookedPending, bookedFailed, bookedCancelled)

// bookedOrder is what the rows with one reference say, and the payments that belong to them.
type bookedOrder struct {
	reference string // "" for a row that has none
	line      int    // of its first row
	// Empty cells are left out of these, since some exports fill them only on an order's first row.
	states     []webhook.OrderState
	amounts    []sheet.Amount
	currencies []string

	formatted error // set if the reference looks like a number that a spreadsheet has formatted
	payments  []webhook.PaymentEntry
	spelt     string // the payments' reference, if it is not exactly the file's
}

// books are the orders of a merchant's file.
type books struct {
	orders      []*bookedOrder
	byReference map[string]*bookedOrder
	byLooseKey  map[string][]*bookedOrder
}

func (c *ordersDiffCommand) words() stateWords[webhook.OrderState] {
	return stateWords[webhook.OrderState]{c.Map, bookedStates}
}

func (c *ordersDiffCommand) readBooks(input []byte) (*books, error) {
	b := &books{byReference: map[string]*bookedOrder{}, byLooseKey: map[string][]*bookedOrder{}}
	others := []string{c.StateColumn, c.AmountColumn, c.CurrencyColumn}
	return b, readRows(input, c.ReferenceColumn, others, func(line int, cells []string) error {
		order, err := b.orderOf(line, cells[0])
		if err != nil {
			return err
		}
		// A row without a reference is listed as unknown. Its faults are not reported, since it may be a row of totals.
		return onlyIf(order.reference != "", c.addCells(order, cells[1], cells[2], cells[3]))
	})
}

// orderOf returns the order that a cell names, which is new unless an earlier row has named it.
func (b *books) orderOf(line int, cell string) (*bookedOrder, error) {
	reference, err := sheet.Text(cell)
	if err := cmp.Or(err, webhook.CheckReference(reference), refuseTotals(reference)); err != nil {
		return nil, err
	}
	if order := b.byReference[reference]; order != nil {
		return order, nil
	}
	order := &bookedOrder{reference: reference, line: line, formatted: sheet.CheckUnformatted(cell)}
	if b.orders = append(b.orders, order); reference != "" {
		b.byReference[reference] = order
	}
	if key := looseKey(reference); key != "" {
		b.byLooseKey[key] = append(b.byLooseKey[key], order)
	}
	return order, nil
}

func (c *ordersDiffCommand) addCells(order *bookedOrder, stateCell, amountCell, currencyCell string) error {
	amount, badAmount := c.amountOf(amountCell)
	if amount.Decimal != "" {
		order.amounts = append(order.amounts, amount)
	}
	currency, badCurrency := currencyIn(currencyCell)
	order.currencies = addDistinct(addDistinct(order.currencies, currency), amount.Currency)
	var badState error
	if c.StateColumn != "" && (stateCell != "" || len(order.states) == 0) {
		var state webhook.OrderState
		state, badState = c.words().stateOf(stateCell)
		order.states = addDistinct(order.states, state)
	}
	return cmp.Or(badState, badAmount, badCurrency)
}

// addDistinct appends a word unless it is empty or in the list already.
func addDistinct[Word ~string](words []Word, word Word) []Word {
	if word == "" || slices.Contains(words, word) {
		return words
	}
	return append(words, word)
}

// currencyIn returns a currency's code in capitals, or "" for no text.
func currencyIn(text string) (string, error) {
	code := strings.ToUpper(text)
	if _, known := money.Decimals(code); !known && code != "" {
		return "", fmt.Errorf("%.60q is not a currency's code of ISO 4217, such as USD", text)
	}
	return code, nil
}

// looseKey is what a reference keeps when a spreadsheet or a typist changes its letter case, its spaces, a # before it
// or, in a number, its leading zeros.
func looseKey(reference string) string {
	key := strings.TrimPrefix(sheet.Squeeze(reference), "#")
	if key != "" && strings.Trim(key, "0123456789") == "" {
		return cmp.Or(strings.TrimLeft(key, "0"), "0")
	}
	return key
}

// take gives each order its payments, and returns those that have no row. A reference in another spelling counts only
// where it can mean nothing else: at a shop that has both 7 and 007, one's money must not pay for the other.
func (b *books) take(payments []webhook.PaymentEntry) (withoutRow []webhook.PaymentEntry) {
	spellings := map[string][]string{}
	for _, p := range payments {
		key := looseKey(referenceOf(p))
		spellings[key] = addDistinct(spellings[key], referenceOf(p))
	}
	for _, p := range payments {
		reference := referenceOf(p)
		order := b.byReference[reference]
		if order == nil {
			key := looseKey(reference)
			if len(b.byLooseKey[key]) != 1 || len(spellings[key]) != 1 {
				withoutRow = append(withoutRow, p)
				continue
			}
			order = b.byLooseKey[key][0]
			order.spelt = reference
		}
		order.payments = append(order.payments, p)
	}
	return withoutRow
}

// checkSpelling refuses references such as 1.234 or 1234.0, unless a payment shows that the shop does write them so.
func (b *books) checkSpelling() error {
	var faults badLines
	for _, order := range b.orders {
		if order.formatted != nil && len(order.payments) > 0 {
			return nil
		} else if order.formatted != nil && !faults.full() {
			faults.add(order.line, order.formatted)
		}
	}
	return faults.err()
}
