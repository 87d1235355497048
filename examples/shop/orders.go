package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
)

// newOrder is what the checkout knows once it has created a payment at the provider.
type newOrder struct {
	Reference string `json:"reference"`
	Amount    int64  `json:"amount"`
	Currency  string `json:"currency"`
	ExpiresAt string `json:"expires_at,omitzero"` // in RFC 3339
	Source    string `json:"source"`
	PaymentID string `json:"payment_id"`       // whichever id the provider gave, such as a Checkout Session's
	Account   string `json:"account,omitzero"` // if the payment is in a connected account
}

type order struct {
	newOrder
	Watched    bool            `json:"watched"`
	Reconciled json.RawMessage `json:"reconciled"` // null until Chasqui has told of the order
	Shipments  int             `json:"shipments"`
}

// takeOrder stores a new order. A client can safely send it again: the same order is accepted, and a different one
// under the same reference is refused.
func (s *shop) takeOrder(w http.ResponseWriter, r *http.Request) {
	var o newOrder
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&o); err != nil {
		http.Error(w, "the order is not readable as JSON: "+err.Error(), http.StatusBadRequest)
		return
	}
	o.Currency = strings.ToUpper(o.Currency)
	if o.Reference == "" || o.Amount < 1 || o.Currency == "" || o.Source == "" || o.PaymentID == "" {
		http.Error(w, "an order needs a reference, an amount of 1 or more, a currency, a source and a payment_id",
			http.StatusBadRequest)
		return
	}
	var same bool
	err := s.db.QueryRowContext(r.Context(),
		`INSERT INTO orders (reference, amount, currency, source, payment_id, account, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO UPDATE SET amount = amount
		RETURNING (amount, currency, source, payment_id, account, expires_at) = ($2, $3, $4, $5, $6, $7)`,
		o.Reference, o.Amount, o.Currency, o.Source, o.PaymentID, o.Account, o.ExpiresAt).Scan(&same)
	if err != nil {
		unavailable(w, err)
		return
	}
	if !same {
		http.Error(w, "another order has that reference", http.StatusConflict)
		return
	}
	select {
	case s.ordered <- struct{}{}:
	default:
	}
	reply(w, o)
}

func (s *shop) listOrders(w http.ResponseWriter, r *http.Request) {
	orders, err := s.orders(r.Context(), "")
	if err != nil {
		unavailable(w, err)
		return
	}
	reply(w, orders)
}

func (s *shop) showOrder(w http.ResponseWriter, r *http.Request) {
	orders, err := s.orders(r.Context(), "WHERE reference = $1", r.PathValue("reference"))
	switch {
	case err != nil:
		unavailable(w, err)
	case len(orders) == 0:
		http.Error(w, "no order has that reference", http.StatusNotFound)
	default:
		reply(w, orders[0])
	}
}

func (s *shop) orders(ctx context.Context, where string, args ...any) ([]order, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT reference, amount, currency, source, payment_id, account, watched,
		expires_at, reconciled, (SELECT COUNT(*) FROM shipments s WHERE s.reference = o.reference)
		FROM orders o `+where, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	orders := []order{}
	for rows.Next() {
		var o order
		if err := rows.Scan(&o.Reference, &o.Amount, &o.Currency, &o.Source, &o.PaymentID, &o.Account, &o.Watched,
			&o.ExpiresAt, (*[]byte)(&o.Reconciled), &o.Shipments); err != nil {
			return nil, err
		}
		orders = append(orders, o)
	}
	return orders, rows.Err()
}

func reply[T any](w http.ResponseWriter, answer T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer)
}

func unavailable(w http.ResponseWriter, err error) {
	slog.Error("the database failed", "error", err)
	http.Error(w, "the shop's database failed; try again", http.StatusServiceUnavailable)
}
