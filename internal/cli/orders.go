package cli

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type ordersCommand struct {
	connectionFlags
	Put    ordersPutCommand    `cmd:"" help:"Say what an order costs, so that order.reconciled tells when it is paid." example:"chasqui orders put A-1042 --tenant acme --amount 1250.00 --currency ARS --expires 2d"`
	Show   ordersShowCommand   `cmd:"" help:"Show an order and its payments." example:"chasqui orders show A-1042 --tenant acme"`
	List   ordersListCommand   `cmd:"" help:"List a tenant's orders, newest first." example:"chasqui orders list --tenant acme --state partly_paid --since 30d"`
	Delete ordersDeleteCommand `cmd:"" help:"Forget an order. Its payments stay." example:"chasqui orders delete A-1042 --tenant acme"`
	Diff   ordersDiffCommand   `cmd:"" help:"Compare a file of your orders with all sources, and list orders that differ and money that has no row." example:"chasqui orders diff --tenant acme --file orders.csv --reference-column order --amount-column total --since 2026-01-01 --until 2026-02-01"`
}

type orderArgument struct {
	Reference string `arg:"" help:"Your order number, which its payments have as their reference."`
}

// deadline is a time on the command line: a date, or how long from now.
type deadline struct{ moment }

func (d *deadline) UnmarshalText(given []byte) error {
	if ahead, err := webhook.ParseDuration(string(given)); err == nil && ahead >= 0 {
		d.Time = webhook.Time(time.Now().Add(ahead.Std()))
	} else if d.moment.UnmarshalText(given) != nil {
		return fmt.Errorf("%.60q must be how long from now, such as 2d, or a time such as 2026-01-31T15:04", given)
	}
	return nil
}

type ordersPutCommand struct {
	orderArgument
	Amount   string   `required:"" placeholder:"AMOUNT" help:"What is to be paid, in major units and with its decimals, such as 12.00."`
	Currency string   `required:"" placeholder:"CODE" help:"Its currency, such as USD."`
	Expires  deadline `placeholder:"TIME" help:"When it expires if nothing has been paid: in 2d, or at 2026-01-31T15:04. By default never."`
	Checkout []string `placeholder:"SOURCE=ID" sep:"none" help:"A checkout or a payment to watch for it. Can be repeated."`
}

func (c *ordersPutCommand) Help() string {
	return "For an order that exists, it replaces the amount, the currency and the expiry."
}

func (c *ordersPutCommand) request() (request webhook.OrderRequest, err error) {
	if request.Currency, err = currencyIn(c.Currency); err != nil {
		return request, fmt.Errorf("--currency: %w", err)
	}
	places, _ := money.Decimals(request.Currency)
	// Shift would take 1.000 for one, where much of the world means a thousand.
	_, decimals, _ := strings.Cut(c.Amount, ".")
	if request.Amount, err = money.Shift(c.Amount, places); err != nil || request.Amount == 0 || len(decimals) > places {
		return request, fmt.Errorf("--amount: must be above zero and written as %s is in %s, not as %.60q",
			money.Format(123456, request.Currency), request.Currency, c.Amount)
	}
	// The API and `chasqui sample` take minor units, so a whole number could be meant either way.
	if decimals == "" && places > 0 {
		return request, fmt.Errorf("--amount: %s could be major or minor units; write it as %s or as %s", c.Amount,
			money.Format(request.Amount, request.Currency),
			money.Format(request.Amount/int64(math.Pow10(places)), request.Currency))
	}
	for _, checkout := range c.Checkout {
		source, id, _ := strings.Cut(checkout, "=")
		if source == "" || id == "" {
			return request, fmt.Errorf("--checkout: %.60q must be a source's id, = and the provider's id", checkout)
		}
		request.Checkouts = append(request.Checkouts, webhook.Checkout{SourceID: source, ID: id})
	}
	request.ExpiresAt = c.Expires.Time
	return request, nil
}

func (c *ordersPutCommand) Run(ctx context.Context, s *session) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	return c.callAndShow(ctx, s, http.MethodPut, request)
}

type ordersShowCommand struct{ orderArgument }

func (c *ordersShowCommand) Run(ctx context.Context, s *session) error {
	return c.callAndShow(ctx, s, http.MethodGet, nil)
}

func (a orderArgument) callAndShow(ctx context.Context, s *session, method string, body any) error {
	path, err := s.shopPath(ctx, "orders", a.Reference)
	if err != nil {
		return err
	}
	order, err := call[webhook.OrderEntry](ctx, s, method, path, body)
	if err != nil {
		return err
	}
	return s.show(order, func(t *text) {
		t.field("Order", order.Reference)
		t.field("State", string(order.State))
		t.field("Amount", sumIn(order.Currency, order.Amount))
		t.field("Paid", sumIn(order.Currency, order.Paid))
		t.field("Refunded", onlyIf(order.Refunded > 0, sumIn(order.Currency, order.Refunded)))
		t.field("Expires", when(onlyIf(!order.ExpiresAt.IsZero(), &order.ExpiresAt)))
		t.field("Version", strconv.FormatInt(order.Version, 10)+onlyIf(!order.Announced, " (not sent)"))
		t.field("Created", when(&order.CreatedAt))
		t.field("Changed", when(&order.ChangedAt))
		t.line("")
		orderPaymentTable.write(t, order.Payments)
	})
}

var orderPaymentTable = table[webhook.OrderPayment]{
	header: []string{"PAYMENT", "SOURCE", "STATE", "AMOUNT", "REFUNDED"},
	cells: func(p webhook.OrderPayment) []string {
		shape := webhook.Payment{Refunded: p.Refunded, Currency: p.Currency}
		return []string{p.ID, p.SourceID, string(p.State), amountIn(shape, p.Amount), refundOf(shape)}
	},
	empty: "It has no payments.",
}

type ordersListCommand struct {
	State string `placeholder:"STATE" help:"open, authorized, partly_paid, paid, overpaid, refunded, charged_back or expired."`
	spanFlags
	listFlags
}

func (c *ordersListCommand) Run(ctx context.Context, s *session) error {
	path, err := s.shopPath(ctx, "orders")
	if err != nil {
		return err
	}
	filter := query{"state": c.State, "since": c.Since.parameter(), "until": c.Until.parameter()}
	return showOrExport(ctx, s, path, filter, c.listFlags, orderTable, orderColumns)
}

var orderTable = table[webhook.OrderEntry]{
	header: []string{"ORDER", "STATE", "AMOUNT", "PAID", "REFUNDED", "CREATED"},
	cells: func(o webhook.OrderEntry) []string {
		return []string{
			o.Reference, string(o.State), sumIn(o.Currency, o.Amount), onlyIf(o.Paid > 0, sumIn(o.Currency, o.Paid)),
			onlyIf(o.Refunded > 0, sumIn(o.Currency, o.Refunded)), o.CreatedAt.String(),
		}
	},
	empty: "No orders found.",
}

var orderColumns = table[webhook.OrderEntry]{
	header: []string{
		"reference", "state", "amount", "paid", "refunded", "currency", "created_at", "changed_at", "expires_at",
	},
	cells: func(o webhook.OrderEntry) []string {
		return []string{
			o.Reference, string(o.State), sumAsFigure(o.Currency, o.Amount), sumAsFigure(o.Currency, o.Paid),
			sumAsFigure(o.Currency, o.Refunded), o.Currency, o.CreatedAt.String(), o.ChangedAt.String(),
			moment{o.ExpiresAt}.parameter(),
		}
	},
}

type ordersDeleteCommand struct{ orderArgument }

func (c *ordersDeleteCommand) Run(ctx context.Context, s *session) error {
	path, err := s.shopPath(ctx, "orders", c.Reference)
	if err != nil {
		return err
	}
	if _, err := call[struct{}](ctx, s, http.MethodDelete, path, nil); err != nil {
		return err
	}
	return s.say(deletion{c.Reference}, "Deleted the order %s.", c.Reference)
}

func sumIn(currency string, sum int64) string {
	return amountIn(webhook.Payment{Currency: &currency}, &sum)
}

func sumAsFigure(currency string, sum int64) string {
	if sum == 0 {
		return "0"
	}
	return figureIn(webhook.Payment{Currency: &currency}, &sum)
}
