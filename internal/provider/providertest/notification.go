package providertest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"net/url"
	"time"
)

// Notification is a webhook about one change. A mock sends nothing itself, so a test can drop,
// repeat, delay and reorder notifications.
type Notification struct {
	PaymentID string // the one that the merchant was given
	State     State  // of the payment just after this change
	Shape     Shape  // likewise
	Query     url.Values
	Body      []byte
	sign      func(at time.Time) http.Header
}

// Header returns the headers of an attempt at that time, signed with the mock's secret.
func (n Notification) Header(at time.Time) http.Header {
	header := n.sign(at)
	if header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	return header
}

// Request returns an attempt at that time to deliver the notification to a URL that has no query.
func (n Notification) Request(ctx context.Context, target string, at time.Time) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(n.Body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery, request.Header = n.Query.Encode(), n.Header(at)
	return request, nil
}

func (c change) mac(text string) []byte {
	hash := hmac.New(sha256.New, []byte(c.secret))
	hash.Write([]byte(text))
	return hash.Sum(nil)
}
