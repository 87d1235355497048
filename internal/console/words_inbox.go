package console

import "github.com/chasqui-hooks/chasqui/internal/provider/catalog"

// providerWords takes each provider's title, and its own hints for settings, from the catalog.
func providerWords() map[string]string {
	found := map[string]string{}
	for _, k := range catalog.Kinds() {
		found["provider."+k.Name] = k.Title
		for setting, help := range k.Help {
			found[providerHint(k.Name, setting)] = help
		}
	}
	return found
}

func providerHint(providerName, setting string) string { return "help." + providerName + "." + setting }

var inboxWords = joined(providerWords(), map[string]string{
	"refusal.unsigned":     "No signature",
	"refusal.wrong_secret": "Wrong signature",
	"refusal.clock":        "Signed time too far off",
	"refusal.too_large":    "Too large",
	"refusal.no_secret":    "No secret set",
	"refusal.wrong_format": "Signature in another format",
	"refusal.altered":      "Changed on the way",
	"refusal.unverifiable": "Cannot be verified",
	"remedy.unsigned":      "The request was not signed as this provider signs. Check that the right provider posts here.",
	"remedy.wrong_secret":  "Check that the source has the provider’s current secret, and that no proxy changes the body.",
	"remedy.clock":         "It was signed more than five minutes away from this server’s time. Check both clocks.",
	"remedy.too_large":     "The body was over the server’s limit. Raise --max-body.",
	"remedy.no_secret":     "Set the source’s secret, and the provider’s retries will be accepted.",
	"remedy.wrong_format":  "The signature has another scheme or encoding than the source expects. Check its provider and its settings.",
	"remedy.altered":       "The body, the query or a signed header was changed after signing. Check the proxies in front of this server.",
	"remedy.unverifiable":  "The provider does not sign this kind of request with the source’s secret. Turn that kind off at the provider, or send it elsewhere.",
	"payment.pending":      "Pending",
	"payment.authorized":   "Authorized",
	"payment.paid":         "Paid",
	"payment.refunded":     "Refunded",
	"payment.charged_back": "Charged back",
	"payment.failed":       "Failed",
	"payment.cancelled":    "Cancelled",
	"payment.expired":      "Expired",
	"payment.unknown":      "Unknown",
	"dispute.open":         "Not decided yet",
	"dispute.won":          "Won",
	"dispute.lost":         "Lost",
	"found.webhook":        "Webhook",
	"found.application":    "Application",
	"found.catch_up":       "Catch-up",
	"found.backfill":       "Import",
	"found.schedule":       "Scheduled lookup",

	"notice.looking":                   "Lookup requested. Deliveries being sent again: %d.",
	"notice.warn_looking":              "Lookup requested, but some deliveries were not sent. Deliveries being sent again: %d.",
	"notice.only_looking":              "Lookup requested. No delivery was waiting or failed, so none was sent again.",
	"notice.not_looking":               "The source does not look payments up. Deliveries being sent again: %d.",
	"notice.warn_not_looking":          "The source does not look payments up, and some deliveries were not sent. Deliveries being sent again: %d.",
	"notice.warn_nothing_to_reconcile": "The provider was not asked: no payment is open, and it has no list to catch up with.",
	"notice.source_created":            "Source created. Give the provider the address below.",
	"notice.source_saved":              "Changes saved.",
	"notice.source_secret":             "The source has the new secret.",
	"notice.old_secret_dropped":        "The old secret is no longer accepted.",

	"label.id":                            "Id",
	"label.secret":                        "Signing secret",
	"label.capture":                       "Capture",
	"label.notification_url":              "Notification URL",
	"label.certificate_url":               "Origin of certificates",
	"label.type_field":                    "Path of the event’s type",
	"label.payment_id_field":              "Paths of the payment’s id",
	"label.keep_headers":                  "Headers to pass on",
	"label.unsigned_hints":                "Look a payment up when an unsigned webhook names it",
	"label.hmac":                          "Signature",
	"label.hmac.header":                   "Header of the signature",
	"label.hmac.prefix":                   "Text before the signature",
	"label.hmac.algorithm":                "Algorithm",
	"label.hmac.encoding":                 "Encoding",
	"label.hmac.signed_text":              "Signed text",
	"label.hmac.timestamp_header":         "Header of the timestamp",
	"label.hmac.id_field":                 "Path of the event’s id",
	"label.hmac.id_header":                "Header of the event’s id",
	"label.token.header":                  "Header of the webhooks’ token",
	"label.token.id_field":                "Path of the event’s id",
	"label.reconcile":                     "Look payments up at the provider",
	"label.reconcile.token":               "API token",
	"label.reconcile.base_url":            "URL of the API",
	"label.reconcile.oauth.client_id":     "OAuth client id",
	"label.reconcile.oauth.client_secret": "OAuth client secret",
	"label.reconcile.oauth.token_url":     "OAuth token URL",
	"label.reconcile.oauth.audience":      "OAuth audience",
	"label.reconcile.every":               "Time between lookups",
	"label.reconcile.rate_limit":          "Requests a second",
	"label.reconcile.lookup_path":         "Lookup route",
	"label.reconcile.token_header":        "Header of the token",
	"label.reconcile.status_field":        "Path of the status",
	"label.reconcile.final_statuses":      "Final statuses",
	"label.reconcile.amount_field":        "Path of the amount",
	"label.reconcile.amount_units":        "Units of the amount",
	"label.reconcile.currency_field":      "Path of the currency",
	"label.reconcile.reference_field":     "Path of the reference",
	"label.reconcile.settle":              "Settle only",

	"choice.automatic": "Automatic: an authorisation is paid",
	"choice.manual":    "Manual: only a capture is paid",
	"choice.minor":     "Minor, as in 1250",
	"choice.major":     "Major, as in 12.50",
	"choice.orders":    "Only orders",
	"choice.payments":  "Only payments",

	"hint.secret":                    "What the provider signs its webhooks with. You can set it later, and webhooks are refused until then.",
	"hint.payment_id_field":          "Separated by commas, such as data.id. The first that has a value counts.",
	"hint.keep_headers":              "Their names, separated by commas.",
	"hint.hmac.signed_text":          "With {body}, {timestamp} and {header:Name}. The default is {body}.",
	"hint.reconcile.token":           "A key that may read payments. With it they are looked up, so a lost webhook does no harm.",
	"hint.reconcile.base_url":        "The only place that the token goes to. For test money, give the provider’s sandbox if it has one.",
	"hint.reconcile.oauth.client_id": "With the client’s id and secret, payments are looked up.",
	"hint.reconcile.every":           "From 100ms to 1d. The default is 5m.",
	"hint.reconcile.lookup_path":     "Such as /v1/payments/{id}",
	"hint.reconcile.final_statuses":  "Separated by commas. A payment that has one is no longer open.",
})
