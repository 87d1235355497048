package receiver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/receiver"
)

// A payment's event comes three times, and an older one comes after it. The order ends right.
func Example() {
	ctx, db := context.Background(), shopDatabase()
	defer db.Close()
	inbox, err := receiver.Open(ctx, db, receiver.Options{Secrets: []string{secret}})
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/webhooks", inbox)

	const (
		paid    = `{"type":"payment.reconciled","resource":{"type":"payment","id":"pay_1","version":2,"status":"paid"}}`
		pending = `{"type":"payment.reconciled","resource":{"type":"payment","id":"pay_1","version":1,"status":"pending"}}`
	)
	fmt.Println(send(mux, "evt_2", paid), send(mux, "evt_2", paid), send(mux, "evt_2", paid),
		send(mux, "evt_1", pending))

	// A server says `go inbox.Run(ctx, …)` here.
	err = inbox.RunDue(ctx, func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
		if event.Type != "payment.reconciled" {
			return nil
		}
		payment := event.Resource
		var status string
		// An order that is not there yet gives an error, so the event waits for it.
		err := tx.QueryRowContext(ctx, `UPDATE orders SET
			status  = CASE WHEN version <= $1 THEN $2 ELSE status END,
			version = CASE WHEN version <= $1 THEN $1 ELSE version END
			WHERE payment_id = $3 RETURNING status`, payment.Version, payment.Status, payment.ID).Scan(&status)
		fmt.Println("after", event.ID, "the order is", status)
		return err
	})
	if err != nil {
		panic(err)
	}
	// Output:
	// 200 200 200 200
	// after evt_2 the order is paid
	// after evt_1 the order is paid
}

// A payment has one shape at every provider, and its reference names the order.
func ExamplePayment() {
	ctx, db := context.Background(), shopDatabase()
	defer db.Close()
	inbox, err := receiver.Open(ctx, db, receiver.Options{Secrets: []string{secret}})
	if err != nil {
		panic(err)
	}
	send(inbox, "evt_1",
		`{"type":"orders.paid","source":{"provider":"shopify","headers":{"X-Shopify-Api-Version":"2026-01"}}}`)
	send(inbox, "evt_2", `{"type":"payment.reconciled","source":{"provider":"stripe","account":"acct_1"},
		"payment":{"state":"paid","amount":5000,"refunded":1250,"currency":"USD","reference":"order-1","dispute":null}}`)

	err = inbox.RunDue(ctx, func(_ context.Context, _ *sql.Tx, event receiver.Event) error {
		switch p := event.Payment; {
		case p == nil:
			fmt.Println(event.Type, "in version", event.Headers["X-Shopify-Api-Version"], "has no payment")
		case p.State == receiver.Paid && p.Amount != nil && p.Refunded != nil:
			fmt.Println(p.Reference, "leaves", *p.Amount-*p.Refunded, p.Currency, "cents in", event.Source.Account)
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	// Output:
	// orders.paid in version 2026-01 has no payment
	// order-1 leaves 3750 USD cents in acct_1
}

// An order says whether it is paid, however many payments that took.
func ExampleOrder() {
	ctx, db := context.Background(), shopDatabase()
	defer db.Close()
	inbox, err := receiver.Open(ctx, db, receiver.Options{Secrets: []string{secret}})
	if err != nil {
		panic(err)
	}
	send(inbox, "evt_1", `{"type":"order.reconciled","resource":{"type":"order","id":"A-1","version":7},
		"order":{"reference":"A-1","state":"paid","amount":1000,"currency":"ARS","paid":1000,"refunded":0,"payments":[
		{"source_id":"mp","id":"77","state":"paid","amount":600},
		{"source_id":"mp","id":"78","state":"paid","amount":400}]}}`)
	send(inbox, "evt_2", `{"type":"order.reconciled","order":{"state":"paid","amount":"unreadable"}}`)
	send(inbox, "evt_3", `{"type":"cart.closed","order":{"state":"paid"}}`)
	send(inbox, "evt_4", `{"type":"payment.reconciled","payment":{"state":"paid","subscription":"sub_1"}}`)

	err = inbox.RunDue(ctx, func(_ context.Context, _ *sql.Tx, event receiver.Event) error {
		switch o := event.Order; {
		case o != nil && o.Covered():
			fmt.Println(o.Reference, "has", o.Paid, o.Currency, "from", len(o.Payments), "payments")
		case event.Payment != nil:
			fmt.Println("a payment of", event.Payment.Subscription, "is", event.Payment.State)
		default:
			fmt.Println(event.ID, "ships nothing")
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	// Output:
	// A-1 has 1000 ARS from 2 payments
	// evt_2 ships nothing
	// evt_3 ships nothing
	// a payment of sub_1 is paid
}

func ExampleInbox_Run() {
	ctx, stop := context.WithCancel(context.Background())
	db := shopDatabase()
	defer db.Close()
	inbox, err := receiver.Open(ctx, db, receiver.Options{
		Secrets:    []string{secret},
		RetryAfter: func(attempt int) time.Duration { return time.Duration(attempt) * time.Millisecond },
	})
	if err != nil {
		panic(err)
	}
	send(inbox, "evt_1", `{"type":"payment.succeeded"}`)

	inbox.Run(ctx, func(_ context.Context, _ *sql.Tx, event receiver.Event) error {
		fmt.Println(event.ID, "attempt", event.Attempt)
		if event.Attempt == 1 {
			return errors.New("its order is not here yet")
		}
		stop()
		return nil
	})
	// Output:
	// evt_1 attempt 1
	// evt_1 attempt 2
}

func ExampleInbox_Reprocess() {
	ctx, db := context.Background(), shopDatabase()
	defer db.Close()
	inbox, err := receiver.Open(ctx, db, receiver.Options{Secrets: []string{secret}})
	if err != nil {
		panic(err)
	}
	book := func(_ context.Context, _ *sql.Tx, event receiver.Event) error {
		fmt.Println("booking", event.ID)
		return nil
	}
	send(inbox, "evt_1", `{"type":"payment.succeeded"}`)
	err = errors.Join(
		inbox.RunDue(ctx, book),
		inbox.Reprocess(ctx, "evt_1", "accounting: its ledger entry was deleted by mistake"),
		inbox.RunDue(ctx, book),
	)
	if err != nil {
		panic(err)
	}
	fmt.Println(inbox.Reprocess(ctx, "evt_1", ""))
	// Output:
	// booking evt_1
	// booking evt_1
	// reprocessing needs a reason: say who decided it, and why
}

func ExampleVerifier() {
	verifier, err := receiver.NewVerifier("whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=")
	if err != nil {
		panic(err)
	}
	header := http.Header{
		"Webhook-Id":        {"msg_1"},
		"Webhook-Timestamp": {"1700000000"},
		"Webhook-Signature": {"v1,vid8QGFQayAH+fFNbIe5wJPPHyksK2KWk34b5ceBg1U="},
	}
	body, sent := []byte(`{"id":"evt_1","note":"café"}`), time.Unix(1700000000, 0)

	fmt.Println(receiver.ID(header), verifier.VerifyAt(header, body, sent))
	fmt.Println(verifier.VerifyAt(header, body, sent.Add(time.Hour)))
	fmt.Println(errors.Is(verifier.Verify(header, []byte("{}")), receiver.ErrSignature))
	// Output:
	// msg_1 <nil>
	// the signed time is more than 5 minutes off: it is 1h0m0s in the past; check both clocks
	// true
}

func shopDatabase() *sql.DB {
	db := must(sql.Open("sqlite", ":memory:"))
	db.SetMaxOpenConns(1)
	must(db.Exec(`CREATE TABLE orders (payment_id TEXT PRIMARY KEY, status TEXT, version BIGINT);
		INSERT INTO orders VALUES ('pay_1', 'new', 0)`))
	return db
}

// send plays the sender and returns the answer's status.
func send(handler http.Handler, id, body string) int {
	return post(handler, signed(secret, id, time.Now(), body), body).Code
}
