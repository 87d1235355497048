package mercadopago

import (
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/provider"
)

func isIPN(r provider.Request) bool {
	return strings.TrimSpace(r.Query.Get("data.id")) == "" && r.Query.Has("topic")
}

// UnsignedHint reads a legacy IPN. That of a chargeback has the chargeback's id, and so names no payment.
func (p mercadoPago) UnsignedHint(r provider.Request) (paymentID string, isUnsigned bool) {
	if !isIPN(r) {
		return "", false
	}
	switch id, topic := r.Query.Get("id"), r.Query.Get("topic"); {
	case !isNumber(id) || id[0] == '0': // zeros in front would give one payment many ids
	case topic == "payment":
		return id, true
	case topic == "merchant_order" && p.LookupPath == paymentRoute:
		return merchantOrderPrefix + id, true
	}
	return "", true
}
