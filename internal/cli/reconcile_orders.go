package cli

import (
	"cmp"

	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// order is what a row of the merchant's file says of a payment.
type order struct {
	webhook.LookupRequest // without an id if the row has none
	line                  int
	state                 webhook.PaymentState
	amount                sheet.Amount // zero for an empty cell
}

func (c *reconcileDiffCommand) words() stateWords[webhook.PaymentState] {
	return stateWords[webhook.PaymentState]{c.Map, webhook.PaymentStates}
}

func (c *reconcileDiffCommand) readOrders(input []byte) (orders []order, err error) {
	others := []string{c.StateColumn, c.AmountColumn, c.AccountColumn}
	err = readRows(input, c.IDColumn, others, func(line int, cells []string) error {
		o, err := c.orderOf(cells[0], cells[1], cells[2], cells[3])
		o.line = line
		orders = append(orders, o)
		return err
	})
	return orders, err
}

func (c *reconcileDiffCommand) orderOf(id, state, amount, account string) (o order, err error) {
	var badState, badAmount error
	if c.StateColumn != "" {
		o.state, badState = c.words().stateOf(state)
	}
	o.amount, badAmount = c.amountOf(amount)
	// A row without an id is listed as unknown. Its other cells are not checked, since it may be a row of totals.
	if id == "" {
		return o, nil
	}
	o.Account = cmp.Or(account, c.Account)
	o.PaymentID, err = paymentIDIn(id)
	return o, cmp.Or(err, o.Validate(), badState, badAmount)
}
