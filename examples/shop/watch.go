package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const watchesAtOnce = 16

// A checkout tells Chasqui what to ask the provider for, so that the order settles even if no webhook comes.
type checkout struct {
	SourceID string `json:"source_id"`
	ID       string `json:"id"`
	Account  string `json:"account,omitzero"`
}

// watchOrders puts every order at Chasqui, which then watches its checkout. An order is marked as watched only once
// Chasqui has confirmed, and is tried again until then. So the shop can sell while Chasqui is down, and no order is
// forgotten if either of them crashes.
func (s *shop) watchOrders(ctx context.Context) {
	for ctx.Err() == nil {
		ordered := s.ordered
		if err := s.watchUnwatched(ctx); err != nil {
			slog.Warn("orders are not watched yet; trying again", "error", err)
			ordered = nil // New orders must not cut the pause short, or a busy shop would retry without a break.
		}
		select {
		case <-ctx.Done():
		case <-ordered:
		case <-time.After(time.Second):
		}
	}
}

// watchUnwatched returns the last failure. One order's failure does not hold up the others.
func (s *shop) watchUnwatched(ctx context.Context) error {
	orders, failure := s.orders(ctx, "WHERE NOT watched")
	for group := range slices.Chunk(orders, watchesAtOnce) {
		results := make(chan error)
		for _, o := range group {
			go func() { results <- s.watch(ctx, o) }()
		}
		for range group {
			failure = cmp.Or(<-results, failure)
		}
	}
	return failure
}

func (s *shop) watch(ctx context.Context, o order) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	address := s.tenantURL + "/orders/" + url.PathEscape(o.Reference)
	body, err := json.Marshal(struct {
		Amount    int64      `json:"amount"`
		Currency  string     `json:"currency"`
		ExpiresAt string     `json:"expires_at,omitzero"`
		Checkouts []checkout `json:"checkouts"`
	}{o.Amount, o.Currency, o.ExpiresAt, []checkout{{o.Source, o.PaymentID, o.Account}}})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.chasquiKey)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("PUT %s: %s: %s", address, response.Status, answer)
	}
	_, err = s.db.ExecContext(ctx, "UPDATE orders SET watched = TRUE WHERE reference = $1", o.Reference)
	return err
}
