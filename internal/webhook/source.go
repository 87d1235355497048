package webhook

import (
	"maps"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// Limits and defaults of reconciliation.
const (
	DefaultEvery        = Duration(5 * time.Minute)
	MinEvery            = Duration(100 * time.Millisecond)
	DefaultLookupRate   = 20
	DefaultFailingAfter = Duration(15 * time.Minute)
)

// DefaultRecheck are the ages at which a final payment is looked up again, if no list would show its changes.
var DefaultRecheck = []Duration{Duration(time.Hour), Duration(Day), Duration(7 * Day), Duration(30 * Day)}

// AmountUnits says how a provider writes amounts.
type AmountUnits string

// The units of amounts.
const (
	MinorUnits AmountUnits = "minor" // 1250
	MajorUnits AmountUnits = "major" // 12.50
)

// SettleUnder chooses between Mercado Pago's two records of the same money.
type SettleUnder string

// The choices. Without one, both settle and are joined where that is possible.
const (
	SettleOrders   SettleUnder = "orders"
	SettlePayments SettleUnder = "payments"
)

// Capture says whether a provider takes the money when it authorises a payment.
type Capture string

// The kinds of capture.
const (
	AutomaticCapture Capture = "automatic"
	ManualCapture    Capture = "manual"
)

// SourceSettings say how a provider's webhooks are read and its payments looked up.
// A ${variable} in a tag stands for a list of providers, which catalog.HelpVariables supplies.
type SourceSettings struct {
	Provider        string      `json:"provider" enum:"${provider_enum}" doc:"Says how webhooks are verified and payments looked up. It cannot be changed."`
	Description     string      `json:"description,omitzero" doc:"A note for people."`
	TypeField       string      `json:"type_field,omitzero" doc:"For ${takes_type_field}: the path of the event's type in the body."`
	PaymentIDField  FieldPaths  `json:"payment_id_field,omitzero" doc:"For ${takes_payment_id_field}: the path of the payment's id in the body, or a list of which the first that has a value counts."`
	KeepHeaders     []string    `json:"keep_headers,omitzero" doc:"Further headers of the provider's to pass on in source.headers."`
	UnsignedHints   bool        `json:"unsigned_hints,omitzero" doc:"For ${takes_unsigned_hints}: take their unsigned webhooks as reasons to look a payment up. They never become events."`
	Capture         Capture     `json:"capture,omitzero" enum:"automatic,manual" doc:"Required for ${takes_capture}: with automatic an authorisation is paid, and with manual only a capture is."`
	NotificationURL string      `json:"notification_url,omitzero" doc:"Required for ${takes_notification_url}: the URL exactly as it is registered there, since the provider signs it."`
	CertificateURL  string      `json:"certificate_url,omitzero" doc:"For ${takes_certificate_url} in tests: the origin from which certificates are fetched, in place of the provider's hosts."`
	HMAC            *HMAC       `json:"hmac,omitzero" doc:"The signature of the provider hmac."`
	Token           *FixedToken `json:"token,omitzero" doc:"Where the provider token has its secret and the event's id."`
	Reconcile       *Reconcile  `json:"reconcile,omitzero" doc:"With this, payments are looked up and payment.reconciled is sent."`
}

// HMAC describes the HMAC signature of a provider that Chasqui does not know by name.
type HMAC struct {
	Header          string `json:"header" doc:"The header that holds the signature."`
	Prefix          string `json:"prefix,omitzero" doc:"Text before the signature in that header, such as sha256=; it can hold {timestamp}."`
	Algorithm       string `json:"algorithm,omitzero" doc:"sha256, which is the default, sha512 or sha1."`
	Encoding        string `json:"encoding,omitzero" enum:"hex,base64" doc:"Of the signature; hex by default."`
	SignedText      string `json:"signed_text,omitzero" doc:"What is signed, with {body}, {timestamp} and {header:Name}; {body} by default."`
	TimestampHeader string `json:"timestamp_header,omitzero" doc:"The header that holds {timestamp}."`
	IDField         string `json:"id_field,omitzero" doc:"The path of the event's id in the body."`
	IDHeader        string `json:"id_header,omitzero" doc:"The header that holds the event's id."`
}

// FixedToken describes a provider that signs nothing, and sends the source's secret itself in a header.
type FixedToken struct {
	Header  string `json:"header" doc:"The header whose whole value is the secret; Authorization for Basic authentication."`
	IDField string `json:"id_field,omitzero" doc:"The path of the event's id in the body."`
}

// Reconcile says how to ask a provider for the real state of its payments.
type Reconcile struct {
	BaseURL       string     `json:"base_url,omitzero" doc:"The provider's API, and the only place that the token goes to."`
	Token         string     `json:"token,omitzero" doc:"Never shown. It is not needed with oauth."`
	OAuth         *OAuth     `json:"oauth,omitzero" doc:"For a provider whose tokens expire. Setting it replaces a stored token."`
	Every         Duration   `json:"every,omitzero" doc:"Between catch-up runs, and before an open payment's next lookup; 5m by default."`
	RateLimit     float64    `json:"rate_limit,omitzero" doc:"Requests a second over all nodes; 20 by default."`
	LookupPath    string     `json:"lookup_path,omitzero" doc:"The lookup route under base_url, with {id} once in its path."`
	TokenHeader   string     `json:"token_header,omitzero" doc:"A header that takes the bare token, in place of Authorization: Bearer."`
	StatusField   string     `json:"status_field,omitzero" doc:"The path of the status in the lookup's answer."`
	FinalStatuses []string   `json:"final_statuses,omitzero" doc:"The statuses after which a payment is no longer open."`
	ChangeFields  []string   `json:"change_fields,omitzero" doc:"Paths whose values, beside the status, make a change."`
	Headers       Headers    `json:"headers,omitzero" doc:"Sent with every request, such as Stripe-Version. Values are shown masked, except those of names that end in -Version."`
	Recheck       []Duration `json:"recheck,omitzero" doc:"The ages at which a payment with a final status is looked up again; 1h, 1d, 7d and 30d by default where no catch-up would show a change. [] is never."`

	AmountField    string      `json:"amount_field,omitzero" doc:"The path of the amount; amount, beside the status, by default."`
	RefundedField  string      `json:"refunded_field,omitzero" doc:"The path of the refunded amount; amount_refunded, refunded_amount or refunded, beside the status, by default."`
	AmountUnits    AmountUnits `json:"amount_units,omitzero" enum:"minor,major" doc:"minor (1250) or major (12.50). Required for ${needs_units}."`
	CurrencyField  string      `json:"currency_field,omitzero" doc:"The path of the currency; currency, beside the status, by default."`
	Currency       string      `json:"currency,omitzero" doc:"The code of ISO 4217 for answers that name no currency."`
	ReferenceField string      `json:"reference_field,omitzero" doc:"The path of the merchant's order; reference, external_reference or order_id, beside the status, by default."`
	States         *StateMap   `json:"states,omitzero" doc:"The provider's statuses for each state. By default, common words such as approved and declined are understood."`
	Settle         SettleUnder `json:"settle,omitzero" enum:"orders,payments" doc:"For ${takes_reconcile_settle}: settle only orders, or only payments. By default both, joined by reference and amount."`
}

// Masked leaves out the token, and hides the client secret and the values of headers other than those that choose a
// version.
func (r Reconcile) Masked() Reconcile {
	r.Token, r.OAuth, r.Headers = "", r.OAuth.masked(), maps.Clone(r.Headers)
	for name := range r.Headers {
		if !strings.HasSuffix(strings.ToLower(name), "-version") {
			r.Headers[name] = Mask
		}
	}
	return r
}

// Resolve makes settings that a caller gave fit to store in place of stored: it cleans a new base URL,
// and puts back the secrets that masks stand for.
func (r *Reconcile) Resolve(stored Reconcile) error {
	client, _, err := ZeroIfNull(r.OAuth).resolved(ZeroIfNull(stored.OAuth))
	if err != nil {
		return apperr.Within("oauth", err)
	}
	if r.OAuth = NullIfZero(client); r.OAuth != nil && r.Token == stored.Token {
		r.Token = ""
	}
	if r.BaseURL != "" && r.BaseURL != stored.BaseURL {
		parsed, err := ParseURL("base_url", r.BaseURL)
		if err != nil {
			return err
		}
		if err := unmaskPath("base_url", parsed, stored.BaseURL); err != nil {
			return err
		}
		r.BaseURL = parsed.String()
	}
	for name, value := range r.Headers {
		var isStored bool
		if strings.TrimSpace(value) != Mask {
			continue
		}
		if r.Headers[name], isStored = stored.Headers.value(name); !isStored {
			return apperr.Invalid("headers",
				"has the mask %s under a name for which no value is stored; give the real one", Mask)
		}
	}
	return nil
}

// RefusalCause says why the inbox turned a request away.
type RefusalCause string

// The causes of refusals.
const (
	RefusedUnsigned  RefusalCause = "unsigned"
	RefusedSignature RefusalCause = "wrong_secret"
	RefusedClock     RefusalCause = "clock"
	RefusedTooLarge  RefusalCause = "too_large"
	RefusedNoSecret  RefusalCause = "no_secret"
	// RefusedFormat is a signature in another scheme or encoding than the source expects.
	RefusedFormat RefusalCause = "wrong_format"
	// RefusedAltered is a request that was changed between the provider and Chasqui.
	RefusedAltered RefusalCause = "altered"
	// RefusedUnverifiable is a kind of request that the provider does not sign with the source's secret.
	RefusedUnverifiable RefusalCause = "unverifiable"
)

// RefusalCauses lists every cause.
var RefusalCauses = []RefusalCause{
	RefusedUnsigned, RefusedSignature, RefusedClock, RefusedTooLarge, RefusedNoSecret, RefusedFormat, RefusedAltered,
	RefusedUnverifiable,
}

// IsOfSignedRequest reports whether a request that was refused for this cause was probably the provider's.
func (c RefusalCause) IsOfSignedRequest() bool {
	return c != RefusedUnsigned && c != RefusedUnverifiable
}

// Refusal counts the requests that a source turned away for one cause.
type Refusal struct {
	Cause  RefusalCause `json:"cause" enum:"unsigned,wrong_secret,clock,too_large,no_secret,wrong_format,altered,unverifiable" doc:"Why the requests were turned away."`
	Count  int64        `json:"count" doc:"How many, since the source was created."`
	LastAt Time         `json:"last_at" doc:"When the last one came."`
	Detail string       `json:"detail" doc:"What was wrong with the last one."`
}

// SourceChange is all that a caller can set on a source.
type SourceChange struct {
	SourceSettings
	Secret         string `json:"secret,omitzero" doc:"Never shown. Until it is set the source answers 503."`
	PreviousSecret string `json:"previous_secret,omitzero" doc:"Also accepted, until it is set to null. Never shown."`
}

// NewSource is the request to create a source.
type NewSource struct {
	ID string `json:"id,omitzero" doc:"Unique on the server; src_… by default."`
	SourceChange
}

// SourceRotation replaces a source's secret.
type SourceRotation struct {
	Secret  string    `json:"secret" doc:"The provider's new secret."`
	Overlap *Duration `json:"overlap,omitzero" doc:"How long the old secret stays valid; 24h by default."`
}

// Source is a source as callers see it.
type Source struct {
	ID     string `json:"id" doc:"Unique on the server."`
	Tenant string `json:"tenant" doc:"The tenant that gets the source's events."`
	Path   string `json:"path" doc:"Where the provider posts."`
	URL    string `json:"url,omitzero" doc:"That path at the server's --public-url; absent if it has none."`
	SourceSettings
	Damaged        bool            `json:"damaged,omitzero" doc:"Its stored settings cannot be read, so those shown are not its own. A PATCH with its provider, its secret and all its settings mends it."`
	HasSecret      bool            `json:"has_secret" doc:"Until it has one, the source answers 503."`
	Rotating       bool            `json:"rotating" doc:"A previous secret is still accepted."`
	RotatingUntil  *Time           `json:"rotating_until,omitzero" doc:"Until when, if that has an end."`
	LastWebhookAt  *Time           `json:"last_webhook_at" doc:"When the source last accepted a webhook, even a duplicate; null if none is recorded. What catch-up finds does not count."`
	Refusals       []Refusal       `json:"refusals" doc:"The requests that the source has turned away, by cause."`
	Warnings       []Warning       `json:"warnings" doc:"Settings that are valid but probably cannot work."`
	Health         SourceHealth    `json:"health" doc:"Whether its payments settle and can reach the application."`
	Reconciliation *Reconciliation `json:"reconciliation,omitzero" doc:"How reconciliation is going; absent without reconcile."`
	CreatedAt      Time            `json:"created_at" doc:"When the source was created."`
}
