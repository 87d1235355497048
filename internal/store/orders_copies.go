package store

import (
	"cmp"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// paymentCopy is a payment.Copy as it is scanned.
type paymentCopy struct {
	webhook.OrderPayment
	changedAt int64
}

// withoutCopies returns each of an order's payments once, however many of the tenant's sources have it.
func (r *Reader) withoutCopies(name webhook.Tenant, found []paymentCopy) (_ []webhook.OrderPayment, failure error) {
	copies := make([]payment.Copy, len(found))
	for i, p := range found {
		copies[i] = payment.Copy{OrderPayment: p.OrderPayment, ChangedAt: time.UnixMicro(p.changedAt)}
	}
	payments := payment.WithoutCopies(copies, func(sourceID string) payment.Issuer {
		source, err := r.sourceEvenIfDamaged(name, sourceID)
		if err == nil {
			return payment.IssuerOf(source.InForce)
		}
		if apperr.CodeOf(err) != apperr.CodeNotFound {
			failure = cmp.Or(failure, err)
		}
		return payment.Issuer{}
	})
	return payments, failure
}
