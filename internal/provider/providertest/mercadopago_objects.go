package providertest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

type mercadoPagoStatus struct {
	Status string `json:"status"`
	Detail string `json:"status_detail"`
}

type mercadoPagoPayment struct {
	ID json.Number `json:"id"`
	mercadoPagoStatus
	CollectorID       int         `json:"collector_id"`
	CurrencyID        string      `json:"currency_id"`
	Amount            json.Number `json:"transaction_amount"`
	Refunded          json.Number `json:"transaction_amount_refunded"`
	ExternalReference string      `json:"external_reference,omitzero"`
	DateCreated       string      `json:"date_created"`
	DateLastUpdated   string      `json:"date_last_updated"`

	PointOfInteraction json.RawMessage `json:"point_of_interaction,omitzero"`
}

// mercadoPagoOrder has its amounts as text. Its payment's id is not the one at /v1/payments.
type mercadoPagoOrder struct {
	ID string `json:"id"`
	mercadoPagoStatus
	Currency          string `json:"currency"`
	TotalAmount       string `json:"total_amount"`
	ExternalReference string `json:"external_reference,omitzero"`
	CreatedDate       string `json:"created_date"`
	LastUpdatedDate   string `json:"last_updated_date"`
	Transactions      struct {
		Payments []orderTransaction `json:"payments"`
		Refunds  []orderTransaction `json:"refunds,omitzero"`
	} `json:"transactions"`
}

type orderTransaction struct {
	ID       string `json:"id"`
	Status   string `json:"status"`
	Amount   string `json:"amount"`
	Refunded string `json:"refunded_amount,omitzero"`
}

const mercadoPagoTime = "2006-01-02T15:04:05.000Z07:00"

var mercadoPagoZone = time.FixedZone("", -4*60*60)

func mercadoPagoDate(at time.Time) string {
	return at.Truncate(time.Second).In(mercadoPagoZone).Format(mercadoPagoTime)
}

func orderID(prefix string, number int) string { return fmt.Sprintf("%s01JM%022d", prefix, number) }

// shortMajor spells an amount with as few decimals as it needs.
func (p payment) shortMajor(amount int64) string {
	whole, fraction, _ := strings.Cut(p.major(amount), ".")
	return strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), ".")
}

// hasChargeback is true of a lost mediation too, which this mock ends with a chargeback.
func hasChargeback(p payment) bool {
	return p.stage == Chargeback || p.before == Chargeback || p.stage == Lost
}

func paymentStatus(p payment) mercadoPagoStatus {
	switch {
	case p.stage == Pending:
		return mercadoPagoStatus{"pending", "pending_waiting_payment"}
	case p.stage == Processing:
		return mercadoPagoStatus{"in_process", "pending_contingency"}
	case p.stage == Failed:
		return mercadoPagoStatus{"rejected", "cc_rejected_other_reason"}
	case p.stage == Expired:
		return mercadoPagoStatus{"cancelled", "expired"}
	case p.stage == Disputed:
		return mercadoPagoStatus{"in_mediation", "pending"}
	case hasChargeback(p):
		return mercadoPagoStatus{
			"charged_back", [...]string{Chargeback: "in_process", Won: "reimbursed", Lost: "settled"}[p.stage],
		}
	case p.fullyRefunded():
		return mercadoPagoStatus{"refunded", "refunded"}
	case p.refunded > 0:
		return mercadoPagoStatus{"approved", "partially_refunded"}
	}
	return mercadoPagoStatus{"approved", "accredited"}
}

func orderStatus(p payment) mercadoPagoStatus {
	switch ofPayment := paymentStatus(p); {
	case p.stage == Pending:
		return mercadoPagoStatus{"action_required", "waiting_payment"}
	case p.stage == Processing:
		return mercadoPagoStatus{"processing", "in_process"}
	case p.stage == Failed:
		return mercadoPagoStatus{"failed", "failed"}
	case p.stage == Expired:
		return mercadoPagoStatus{"expired", "expired"}
	case hasChargeback(p), p.fullyRefunded() && p.number%2 == 1:
		return ofPayment
	default: // in Checkout Pro even a full refund keeps this status
		return mercadoPagoStatus{"processed", ofPayment.Detail}
	}
}

func paymentOf(p payment, spell func(amount int64) string) mercadoPagoPayment {
	return mercadoPagoPayment{
		ID: json.Number(numericID(firstPaymentID, p.number)), mercadoPagoStatus: paymentStatus(p),
		ExternalReference: p.Reference, CurrencyID: p.Currency, Amount: json.Number(spell(p.Amount)),
		Refunded: json.Number(spell(p.refunded)), CollectorID: mercadoPagoUser, DateCreated: mercadoPagoDate(p.created),
		DateLastUpdated: mercadoPagoDate(p.updated), PointOfInteraction: subscriptionDataOf(p),
	}
}

func preapprovalID(number int) string { return fmt.Sprintf("2c93%028x", number) }

func (*mercadoPago) subscriptionID(number int) string { return preapprovalID(number) }

func subscriptionDataOf(p payment) []byte {
	if !p.ofSubscription() {
		return nil
	}
	return fmt.Appendf(nil,
		`{"type":"SUBSCRIPTIONS","transaction_data":{"subscription_id":%q,"subscription_sequence":{"number":%d}}}`,
		preapprovalID(p.first().number), slices.Index(p.first().renewals, p.number)+2)
}

func orderOf(p payment) mercadoPagoOrder {
	order := mercadoPagoOrder{
		ID: p.id, mercadoPagoStatus: orderStatus(p), Currency: p.Currency, TotalAmount: p.major(p.Amount),
		ExternalReference: p.Reference, CreatedDate: mercadoPagoDate(p.created),
		LastUpdatedDate: mercadoPagoDate(p.updated),
	}
	paid := orderTransaction{ID: orderID("PAY", p.number), Status: order.Status, Amount: order.TotalAmount}
	if p.refunded > 0 {
		paid.Refunded = p.major(p.refunded)
		order.Transactions.Refunds = []orderTransaction{
			{ID: orderID("REF", p.number), Status: "processed", Amount: paid.Refunded},
		}
	}
	order.Transactions.Payments = []orderTransaction{paid}
	return order
}

func chargebackOf(p payment) []byte {
	return fmt.Appendf(nil, `{"id":%q,"payment_id":%s,"amount":%s,"currency_id":%q,"last_modified":%q}`,
		numericID(firstChargebackID, p.number), numericID(firstPaymentID, p.number), p.major(p.Amount-p.refunded),
		p.Currency, mercadoPagoDate(p.updated))
}

func merchantOrderOf(p payment) []byte {
	status := "opened"
	if p.wasPaid() {
		status = "closed"
	}
	return fmt.Appendf(nil, `{"id":%s,"status":%q,"external_reference":%s,"total_amount":%[4]s,"payments":[`+
		`{"id":%[5]s,"status":%[6]q,"transaction_amount":%[4]s,"amount_refunded":%[7]s,"currency_id":%[8]q}]}`,
		numericID(firstMerchantOrderID, p.number), status, encode(p.Reference), p.major(p.Amount),
		numericID(firstPaymentID, p.number), paymentStatus(p).Status, p.major(p.refunded), p.Currency)
}
