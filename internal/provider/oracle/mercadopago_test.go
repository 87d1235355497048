package oracle

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mercadopago/sdk-go/pkg/config"
	"github.com/mercadopago/sdk-go/pkg/payment"
	mpwebhook "github.com/mercadopago/sdk-go/pkg/webhook"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
)

// toLoopback sends the library's requests to the mock, since its host is a constant.
type toLoopback struct{ server *httptest.Server }

func (l toLoopback) Do(r *http.Request) (*http.Response, error) {
	r.URL.Scheme, r.URL.Host, r.Host = "http", l.server.Listener.Addr().String(), ""
	return l.server.Client().Do(r)
}

func mercadoPagoClient(t *testing.T, mock *providertest.Mock, token string) payment.Client {
	server := httptest.NewServer(mock)
	t.Cleanup(server.Close)
	return payment.NewClient(must(config.New(token, config.WithHTTPClient(toLoopback{server}))))
}

func TestMercadoPagoMockPayments(t *testing.T) {
	mock := providertest.MercadoPago(providertest.Options{})
	client := mercadoPagoClient(t, mock, providertest.Token)
	check := func(n providertest.Notification, status, detail string, refunded float64) {
		t.Helper()
		request := must(n.Request(t.Context(), "http://127.0.0.1/in/mercadopago", time.Now()))
		id := request.URL.Query().Get("data.id")
		signature, requestID := request.Header.Get("x-signature"), request.Header.Get("x-request-id")
		if err := mpwebhook.ValidateSignature(signature, requestID, id, providertest.Secret, mpwebhook.WithTolerance(time.Hour)); err != nil {
			t.Error(err)
		}
		got := must(client.Get(t.Context(), must(strconv.Atoi(id))))
		if strconv.Itoa(got.ID) != n.PaymentID || got.Status != status || got.StatusDetail != detail ||
			got.TransactionAmountRefunded != refunded || got.DateLastUpdated.IsZero() {
			t.Errorf("%d is %s, %s with %v refunded; want %s, %s and %v", got.ID, got.Status, got.StatusDetail, got.TransactionAmountRefunded, status, detail, refunded)
		}
	}
	created := mock.Create(1000)
	check(created, "pending", "pending_waiting_payment", 0)
	check(mock.Move(created.PaymentID, providertest.Paid), "approved", "accredited", 0)
	check(mock.Refund(created.PaymentID, 250), "approved", "partially_refunded", 2.5)
	check(mock.Refund(created.PaymentID, 750), "refunded", "refunded", 10)
	for want, client := range map[string]payment.Client{"not_found": client, "unauthorized": mercadoPagoClient(t, mock, "other")} {
		if _, err := client.Get(t.Context(), 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMercadoPagoMockSearch(t *testing.T) {
	now := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	mock := providertest.MercadoPago(providertest.Options{Now: func() time.Time { return now }})
	var ids []string
	for range 70 {
		ids = append(ids, mock.Create(1).PaymentID)
		now = now.Add(time.Second)
	}
	mock.Move(ids[10], providertest.Paid)
	want := slices.Concat(ids[3:10], ids[11:], ids[10:11])

	client := mercadoPagoClient(t, mock, providertest.Token)
	var got []string
	for range 3 {
		page := must(client.Search(t.Context(), payment.SearchRequest{Offset: len(got), Filters: map[string]string{
			"range": "date_last_updated", "sort": "date_last_updated", "criteria": "asc",
			"begin_date": "2026-01-31T08:00:03.000-04:00", "end_date": "2026-02-01T00:00:00.000Z",
		}}))
		if page.Paging != (payment.PagingResponse{Total: len(want), Limit: 30, Offset: len(got)}) {
			t.Errorf("paging is %+v", page.Paging)
		}
		for _, result := range page.Results {
			got = append(got, strconv.Itoa(result.ID))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
