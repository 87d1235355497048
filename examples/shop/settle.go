package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/chasqui-hooks/chasqui/receiver"
)

// settle gives an order the state that Chasqui looked up. Its writes commit together with the
// event's done mark, and after an error the event is run again later.
func settle(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
	if event.Type != "payment.reconciled" {
		return nil // the provider's own webhooks are only hints, and Chasqui has acted on them
	}
	source, payment := event.Source.ID, event.Resource

	var version, amount int64
	var fulfilled bool
	err := tx.QueryRowContext(ctx, "SELECT version, amount, fulfilled FROM orders WHERE source = $1 AND payment_id = $2",
		source, payment.ID).Scan(&version, &amount, &fulfilled)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return fmt.Errorf("the payment %s has no order yet", payment.ID)
	case err != nil:
		return err
	case payment.Version < version:
		return nil // a newer state overtook it
	}

	paid, refunded, err := readPayment(event)
	if err != nil {
		return err
	}
	if paid && refunded < amount && !fulfilled {
		fulfilled = true
		if _, err := tx.ExecContext(ctx, "INSERT INTO shipments (source, payment_id) VALUES ($1, $2)", source, payment.ID); err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, "UPDATE orders SET version = $1, status = $2, refunded = $3, fulfilled = $4 WHERE source = $5 AND payment_id = $6",
		payment.Version, payment.Status, refunded, fulfilled, source, payment.ID)
	return err
}

// readPayment is all that the shop knows of providers. The event's data is the provider's answer to the lookup.
func readPayment(event receiver.Event) (paid bool, refundedCents int64, err error) {
	type refundable struct {
		Refunded int64 `json:"refunded_cents"`
	}
	switch status := event.Resource.Status; event.Source.Provider {
	case "chasqui": // a platform that runs Chasqui; the inner data is the platform's own
		var answer struct{ Data refundable }
		err = json.Unmarshal(event.Data, &answer)
		return status == "paid", answer.Data.Refunded, err
	case "stripe":
		var intent struct {
			Charge struct {
				Refunded int64 `json:"amount_refunded"`
			} `json:"latest_charge"`
		}
		err = json.Unmarshal(event.Data, &intent)
		return status == "succeeded", intent.Charge.Refunded, err
	case "mercadopago":
		var payment struct {
			Refunded float64 `json:"transaction_amount_refunded"`
		}
		err = json.Unmarshal(event.Data, &payment)
		return status == "approved", int64(math.Round(payment.Refunded * 100)), err
	case "hmac": // a made-up provider that Chasqui knows by settings alone
		var answer struct{ Charge refundable }
		err = json.Unmarshal(event.Data, &answer)
		return status == "paid", answer.Charge.Refunded, err
	}
	return false, 0, fmt.Errorf("the shop cannot read payments of the provider %q", event.Source.Provider)
}
