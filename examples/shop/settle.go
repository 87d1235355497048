package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chasqui-hooks/chasqui/receiver"
)

// settle records a payment, and ships its order if it pays for that. Its writes commit together
// with the event's done mark, and after an error the event is run again later.
func settle(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
	payment := event.Payment
	if payment == nil {
		return nil // the provider's own webhooks are only hints, and Chasqui has acted on them
	}
	if payment.Reference == "" {
		return nil // if it is ours, our watch will give it a reference, and that makes a new version
	}

	var amount int64
	var currency string
	var fulfilled bool
	err := tx.QueryRowContext(ctx, "SELECT amount, currency, fulfilled FROM orders WHERE reference = $1",
		payment.Reference).Scan(&amount, &currency, &fulfilled)
	if errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("there is no order %q yet", payment.Reference)
	} else if err != nil {
		return err
	}

	text, err := json.Marshal(payment)
	if err != nil {
		return err
	}
	stored, err := tx.ExecContext(ctx, `INSERT INTO payments (source, id, version, reference, payment) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO UPDATE SET version = $3, reference = $4, payment = $5 WHERE version <= $3`,
		event.Source.ID, event.Resource.ID, event.Resource.Version, payment.Reference, string(text))
	if err != nil {
		return err
	}
	if rows, err := stored.RowsAffected(); err != nil || rows == 0 {
		return err // without a row, a newer version has overtaken this one
	}

	covered := payment.Amount != nil && *payment.Amount == amount && payment.Currency == currency
	if payment.State != receiver.Paid || !covered || fulfilled {
		return nil
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO shipments (reference) VALUES ($1)", payment.Reference); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "UPDATE orders SET fulfilled = TRUE WHERE reference = $1", payment.Reference)
	return err
}
