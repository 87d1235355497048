package mercadopago

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxMatches bounds the requests for a reference that very many payments have. Catch-up finds the rest.
const maxMatches = 5 * pageSize

// searches reports whether a source's references and ids are those that Mercado Pago's search knows.
func searches(r webhook.Reconcile) bool {
	return r.LookupPath == paymentRoute && (r.ReferenceField == "" || r.ReferenceField == "external_reference")
}

// Search finds the payments with a reference, and the orders of the Orders API, which catch-up does not list.
func (p mercadoPago) Search(
	ctx context.Context, client provider.Doer, search payment.Search,
) (matches []payment.ListedPayment, err error) {
	search.Until = search.Until.Add(provider.Tolerance)
	search.From = pace.Later(search.From, search.Until.Add(-364*webhook.Day)) // The search reaches back no further.
	var entries []gjson.Result
	if p.Settle != webhook.SettleOrders {
		if entries, err = p.paymentsWith(ctx, client, search); err != nil {
			return nil, err
		}
	}
	if p.Settle != webhook.SettlePayments {
		orders, err := p.ordersWith(ctx, client, search)
		if err != nil {
			return nil, err
		}
		entries = append(entries, orders...)
	}
	for _, entry := range entries {
		// Nothing promises that the search is exact. A-1 must not bring the payments of a-1 or A-10.
		if provider.Scalar(entry.Get("external_reference")) == search.Reference {
			matches = append(matches, payment.ListedPayment{
				PaymentID: provider.Scalar(entry.Get("id")), Fingerprint: p.Fingerprint([]byte(entry.Raw)),
			})
		}
	}
	return matches, nil
}

// paymentsWith reads the newest first, since the attempt that pays an order is usually its last.
func (p mercadoPago) paymentsWith(
	ctx context.Context, client provider.Doer, search payment.Search,
) (payments []gjson.Result, err error) {
	query := url.Values{
		"external_reference": {search.Reference},
		"range":              {"date_created"},
		"begin_date":         {webhook.Time(search.From).String()},
		"end_date":           {webhook.Time(search.Until).String()},
		"sort":               {"date_created"},
		"criteria":           {"desc"},
		"limit":              {strconv.Itoa(pageSize)},
	}
	for len(payments) < maxMatches {
		query.Set("offset", strconv.Itoa(len(payments)))
		answer, err := p.Get(ctx, client, "/v1/payments/search?"+query.Encode())
		if err != nil {
			return nil, err
		}
		list, page, err := answer.List("results")
		payments = append(payments, page...)
		if err != nil || len(page) == 0 || len(payments) >= int(list.Get("paging.total").Int()) {
			return payments, err
		}
	}
	return payments, nil
}

// ordersWith returns the orders of the Orders API that Mercado Pago shows for a reference.
func (p mercadoPago) ordersWith(
	ctx context.Context, client provider.Doer, search payment.Search,
) ([]gjson.Result, error) {
	query := url.Values{
		"external_reference": {search.Reference},
		"begin_date":         {search.From.UTC().Format(time.RFC3339)},
		"end_date":           {search.Until.UTC().Format(time.RFC3339)},
	}
	answer, err := p.Get(ctx, client, "/v1/orders?"+query.Encode())
	// A refusal is no failure, because the account may have no Orders API.
	if err != nil || isRefused(answer) && answer.Status != http.StatusUnauthorized {
		return nil, err
	}
	_, orders, err := answer.SparseList("data")
	return orders, err
}
