package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
)

// newOrder is what the checkout knows once it has created a payment at the provider.
type newOrder struct {
	Source    string `json:"source"`
	PaymentID string `json:"payment_id"`
	Amount    int64  `json:"amount"`
}

type order struct {
	newOrder
	Watched   bool   `json:"watched"`
	Status    string `json:"status"`
	Refunded  int64  `json:"refunded"`
	Shipments int    `json:"shipments"`
}

// takeOrder can be repeated: a payment has one order.
func (s *shop) takeOrder(w http.ResponseWriter, r *http.Request) {
	var o newOrder
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&o); err != nil {
		http.Error(w, "the order is not readable as JSON: "+err.Error(), http.StatusBadRequest)
		return
	}
	if o.Source == "" || o.PaymentID == "" || o.Amount <= 0 {
		http.Error(w, "an order needs a source, a payment_id and an amount in cents above 0", http.StatusBadRequest)
		return
	}
	var amount int64
	err := s.db.QueryRowContext(r.Context(), `INSERT INTO orders (source, payment_id, amount) VALUES ($1, $2, $3)
		ON CONFLICT DO UPDATE SET amount = amount RETURNING amount`, o.Source, o.PaymentID, o.Amount).Scan(&amount)
	if err != nil {
		unavailable(w, err)
		return
	}
	if amount != o.Amount {
		http.Error(w, "that payment has an order of another amount", http.StatusConflict)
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
	orders, err := s.orders(r.Context(), "WHERE source = $1 AND payment_id = $2", r.PathValue("source"), r.PathValue("payment_id"))
	switch {
	case err != nil:
		unavailable(w, err)
	case len(orders) == 0:
		http.Error(w, "that payment has no order", http.StatusNotFound)
	default:
		reply(w, orders[0])
	}
}

func (s *shop) orders(ctx context.Context, where string, args ...any) ([]order, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT source, payment_id, amount, watched, status, refunded,
		(SELECT COUNT(*) FROM shipments s WHERE s.source = o.source AND s.payment_id = o.payment_id) FROM orders o `+where, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	orders := []order{}
	for rows.Next() {
		var o order
		if err := rows.Scan(&o.Source, &o.PaymentID, &o.Amount, &o.Watched, &o.Status, &o.Refunded, &o.Shipments); err != nil {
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
