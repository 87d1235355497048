package provider

import (
	"cmp"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var shopify = kind{name: "shopify", newReader: shopifyReader, headerPrefixes: []string{"X-Shopify-", "Shopify-"}}

func shopifyReader(_ webhook.SourceSettings, secrets []string) (reader, error) {
	return func(r Request, _ time.Time) (webhook.Arrival, error) {
		// Shopify's Events product sends the same headers without "X-".
		header := func(name string) string { return cmp.Or(r.Header.Get(name), r.Header.Get(name[len("X-"):])) }
		signature := header("X-Shopify-Hmac-Sha256")
		if signature == "" {
			return webhook.Arrival{}, unsigned("the header X-Shopify-Hmac-Sha256")
		}
		if err := verifyHMAC(secrets, []string{signature}, inBase64, r.Body); err != nil {
			return webhook.Arrival{}, err
		}
		return webhook.Arrival{
			EventID: header("X-Shopify-Webhook-Id"),
			Type:    refined(header("X-Shopify-Topic"), r.Header.Get("Shopify-Action")),
			Account: header("X-Shopify-Shop-Domain"),
		}, nil
	}, nil
}
