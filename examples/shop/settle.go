package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/chasqui-hooks/chasqui/receiver"
)

// settle stores an order's highest version, and ships the order once. The inbox marks the event as done in the same
// transaction, so a crash cannot ship an order twice. After an error the event is run again later.
func settle(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
	order := event.Order
	if order == nil {
		return nil
	}
	text, err := json.Marshal(order)
	if err != nil {
		return err
	}
	var fulfilled bool
	err = tx.QueryRowContext(ctx,
		"UPDATE orders SET version = $1, reconciled = $2 WHERE reference = $3 AND version <= $1 RETURNING fulfilled",
		event.Resource.Version, string(text), order.Reference).Scan(&fulfilled)
	if errors.Is(err, sql.ErrNoRows) {
		// Either a higher version is stored, or the order is not ours, since each of ours is stored before it is put.
		return nil
	}
	if err != nil || fulfilled || !order.Covered() {
		return err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO shipments (reference) VALUES ($1)", order.Reference); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "UPDATE orders SET fulfilled = TRUE WHERE reference = $1", order.Reference)
	return err
}
